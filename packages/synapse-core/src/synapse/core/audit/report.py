"""What a verification found."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

SHOWN = 20


class FaultKind(StrEnum):
    EDITED = "edited"
    DROPPED = "dropped"
    REORDERED = "reordered"
    REPEATED = "repeated"
    TRUNCATED = "truncated"
    EMPTIED = "emptied"
    DELETED = "deleted"
    RENAMED = "renamed"


@dataclass(frozen=True)
class Fault:
    """`entry` is the first entry affected, counted from 1 in its chain."""

    kind: FaultKind
    chain: str
    entry: int
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: chain {self.chain}, entry {self.entry}: {self.detail}"


@dataclass(frozen=True)
class Unverified:
    """A chain that claims another key: someone else's, or a forgery. This key cannot tell which."""

    chain: str
    key: str
    entries: int


@dataclass(frozen=True)
class Verification:
    verified: int = 0
    faults: tuple[Fault, ...] = ()
    unverified: tuple[Unverified, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        """`tampered` if there is a fault; else `unverified` if a chain claims another key; else `intact`."""
        return "tampered" if self.faults else "unverified" if self.unverified else "intact"

    @property
    def valid(self) -> bool:
        return self.status == "intact"

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, **asdict(self)}

    def __str__(self) -> str:
        shown = [f"{self.status.capitalize()}. Entries verified: {self.verified:,}."]
        for remarks in (self.faults, self.notes):
            shown += map(str, remarks[:SHOWN])
            if len(remarks) > SHOWN:
                shown.append(f"... and {len(remarks) - SHOWN:,} more; --json lists them all.")
        for key in sorted({each.key for each in self.unverified}):
            count = sum(each.entries for each in self.unverified if each.key == key)
            shown.append(
                f"Not verifiable with your key: {count:,} under key {key}. "
                "Its owner can check them with `synapse audit verify --mine`."
            )
        return "\n".join(shown)
