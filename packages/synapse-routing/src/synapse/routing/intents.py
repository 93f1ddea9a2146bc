"""What a sentence asks for, before any scene is consulted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

SELECTION = "$selection"

READING_OPS = frozenset(
    {"get_parm", "list_children", "recall", "summary", "list_decisions", "lookup", "identify", "list_recipes"}
)


@dataclass(frozen=True, slots=True)
class Intent:
    op: str
    args: dict[str, Any]
    category: str | None = None
    """The kind of node that was asked for, as in "a sphere lop"."""
    implied: tuple[str, ...] = ()
    """The arguments that were not said, and hold their default."""

    @property
    def changes(self) -> bool:
        return self.op not in READING_OPS
