"""What can go wrong in a cook."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Problem:
    kind: Literal["error", "limit", "warning"]
    """An error would be one in Houdini too; a limit is ours. Either makes the stage partial."""
    message: str


class CookError(Exception):
    """The node is wrong. Its input passes through."""


class NeedsHoudini(Exception):
    """The node may be right, but is beyond this host. Its input passes through."""
