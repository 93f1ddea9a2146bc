"""The ability of a host to cook a LOP node into a USD stage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from pxr import Usd


@dataclass(frozen=True)
class Cooked:
    stage: Usd.Stage
    """Only for reading, and only until the visit ends or the next cook: the host may reuse it."""
    node: str
    frame: float
    """Read the stage at this time code."""
    uncooked: tuple[str, ...] = ()
    """The nodes whose work is missing from the stage, in whole or in part."""
    errors: Mapping[str, str] = field(default_factory=dict)
    """Why, by node."""

    @property
    def partial(self) -> bool:
        return bool(self.uncooked or self.errors)


class Stages(Protocol):
    def cook(self, node: str, frame: float | None = None) -> Cooked:
        """The stage that a LOP node puts out, by default at the current frame.

        Call it inside a visit. Inside a plan's `check` it shows the edit, which may yet be rolled back.
        """
