"""The durable log: one append-only, checksummed file per writer. docs/storage.md gives the format."""

from synapse.core.log.durable import DurableLog
from synapse.core.log.segments import Damage, LogDamaged, LogError
from synapse.core.log.upkeep import Compaction

__all__ = ["Compaction", "Damage", "DurableLog", "LogDamaged", "LogError"]
