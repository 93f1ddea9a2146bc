"""Project memory: durable notes and decisions, found by words and by meaning. See docs/memory.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from synapse.memory.models import Link as Link
    from synapse.memory.models import LinkType as LinkType
    from synapse.memory.models import Memory as Memory
    from synapse.memory.models import MemoryQuery as MemoryQuery
    from synapse.memory.models import MemoryTier as MemoryTier
    from synapse.memory.models import MemoryType as MemoryType
    from synapse.memory.models import ParmValue as ParmValue
    from synapse.memory.models import SearchResult as SearchResult
    from synapse.memory.store import SynapseMemory as SynapseMemory
else:
    _MODELS = "Link LinkType Memory MemoryQuery MemoryTier MemoryType ParmValue SearchResult".split()
    _HOMES = {**dict.fromkeys(_MODELS, "models"), "SynapseMemory": "store"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
