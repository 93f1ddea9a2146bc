"""The edits that Synapse has made to a scene, kept so that any of them can be reverted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from synapse.scene.edits import Edit, from_json

KEPT = 2000


@dataclass(frozen=True, slots=True)
class Entry:
    receipt: str
    label: str
    client: str
    edits: tuple[Edit, ...]
    made: Mapping[str, str]
    """The fingerprint of each node that it added, as it was left."""
    text: str
    data: Mapping[str, Any]
    reverts: str | None = None
    """The receipts that it took back, with spaces between."""

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = orjson.loads(orjson.dumps(self))
        return plain

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> Entry:
        return cls(**{**plain, "edits": from_json(plain["edits"])})


class History:
    """The newest entries are held in memory. `archive` finds an older one, where a host stores them."""

    def __init__(self, archive: Callable[[str], Entry | None] | None = None) -> None:
        self._archive = archive
        self._recent: dict[str, Entry] = {}
        self._reverted_by: dict[str, str] = {}

    def add(self, entry: Entry) -> None:
        self._recent[entry.receipt] = entry
        for reverted in (entry.reverts or "").split():
            self._reverted_by[reverted] = entry.receipt
        if len(self._recent) > KEPT:
            del self._recent[next(iter(self._recent))]

    def recent(self, receipt: str) -> Entry | None:
        return self._recent.get(receipt)

    def get(self, receipt: str) -> Entry | None:
        return self._recent.get(receipt) or (self._archive(receipt) if self._archive else None)

    def newest_first(self) -> Iterator[Entry]:
        return reversed(list(self._recent.values()))

    def reverted_by(self, receipt: str) -> str | None:
        """The revert that stands against this edit. Reverting a revert puts the edit back in force."""
        chain = [receipt]
        while (following := self._reverted_by.get(chain[-1])) and following not in chain:
            chain.append(following)
        return chain[-1] if len(chain) % 2 == 0 else None
