"""An audit entry, and the signed form in which it is stored.

{"mac":"<32 hex>","prev":"<32 hex>","key":"<12 hex>","number":<10 wide>,"time":...}
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from synapse.core.errors import SynapseError, did_you_mean
from synapse.core.keys import fingerprint
from synapse.core.log import lines

SECRET = "audit"
MAC, PREVIOUS, KEY, NUMBER = slice(8, 40), slice(50, 82), slice(91, 103), slice(114, 124)
NO_PREVIOUS = b"0" * 32


class _Choice(StrEnum):
    @classmethod
    def named(cls, name: str) -> Self:
        """The member of that name in any letter case, or an error that lists them."""
        if member := cls.__members__.get(str(name).strip().upper()):
            return member
        known = [each.value for each in cls]
        hint = did_you_mean(str(name), known, otherwise=f"Use one of {', '.join(known)}.")
        raise SynapseError(
            f"There is no audit {cls.__name__.removeprefix('Audit').lower()} {name!r}.", hint=hint
        )


class AuditLevel(_Choice):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"
    AGENT_ACTION = "agent_action"
    HUMAN_DECISION = "human_decision"


class AuditCategory(_Choice):
    LIGHTING = "lighting"
    MATERIAL = "material"
    RENDER = "render"
    SCENE = "scene"
    PIPELINE = "pipeline"
    MEMORY = "memory"
    GATE = "gate"
    SYSTEM = "system"


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """Entry `number` (from 1) of one writer's `chain`, signed with the key named `key`."""

    time: datetime
    level: AuditLevel
    category: AuditCategory
    operation: str
    message: str
    actor: str
    sequence_id: str
    data: dict[str, Any]
    chain: str
    number: int
    key: str

    @classmethod
    def from_stored(cls, mark: bytes, payload: bytes) -> AuditEntry:
        record = lines.decode(payload)
        return cls(
            datetime.fromisoformat(record["time"]),
            AuditLevel(record["level"]),
            AuditCategory(record["category"]),
            record["operation"],
            record["message"],
            record["actor"],
            record["sequence_id"],
            record["data"],
            mark[lines.WRITER_OF_MARK].decode(),
            record["number"],
            record["key"],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": self.time.isoformat(),
            "level": self.level.value,
            "category": self.category.value,
            "operation": self.operation,
            "message": self.message,
            "actor": self.actor,
            "sequence_id": self.sequence_id,
            "data": self.data,
            "chain": self.chain,
            "number": self.number,
            "key": self.key,
        }

    def __str__(self) -> str:
        text = (
            f"{self.time:%Y-%m-%d %H:%M:%S}Z {self.level} {self.category} "
            f"{self.actor or '-'} {self.operation}: {self.message}"
        )
        # Logged text must not be able to fake a second line or steer a terminal.
        return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Signer:
    """Keyed BLAKE2b over all of an entry: its place in the log, the MAC before it, and every field."""

    def __init__(self, secret: bytes) -> None:
        self.key = fingerprint(secret)
        self._keyed = hashlib.blake2b(key=secret, digest_size=16, person=b"synapse.audit.1")

    def sign(self, mark: bytes, previous: bytes, number: int, fields: bytes) -> bytes:
        signed = b'","prev":"%b","key":"%b","number":%10d,%b' % (
            previous,
            self.key.encode(),
            number,
            fields[1:],
        )
        return self._opening(mark, signed) + signed

    def signed(self, mark: bytes, payload: bytes) -> bool:
        return payload[: MAC.stop] == self._opening(mark, payload[MAC.stop :])

    def _opening(self, mark: bytes, signed: bytes) -> bytes:
        mac = self._keyed.copy()
        mac.update(mark + signed)
        return b'{"mac":"' + mac.hexdigest().encode()
