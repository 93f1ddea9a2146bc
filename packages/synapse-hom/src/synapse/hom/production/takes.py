"""Takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from synapse.scene.edits import Edit


@dataclass(frozen=True, slots=True)
class Take:
    name: str
    parent: str | None
    current: bool
    parms: Sequence[str]
    """The paths of the parm tuples that it overrides."""


class Takes(Protocol):
    def all(self) -> Sequence[Take]:
        """Parents first."""

    def switch(
        self, name: str, parent: str | None, include: Sequence[tuple[str, str]], author: str
    ) -> Sequence[Edit]:
        """Make it current, first making it if it has a `parent`. Returns how the scene's values changed."""
