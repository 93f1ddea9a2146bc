"""The optional ability to see what the host's own network editor shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

Rect = tuple[float, float, float, float]
"""The least x and y, then width and height."""


@dataclass(frozen=True, slots=True)
class EditorView:
    network: str
    pane: Rect
    """The whole pane on the desktop, in Qt's units."""
    size: tuple[float, float]
    """Of the part that shows nodes, in pixels."""
    bounds: Rect
    """What that part shows, in network units, with y upwards."""


class NetworkEditor(Protocol):
    """For the UI thread only. Neither method waits, cooks or changes anything."""

    def view(self) -> EditorView | None:
        """None while no network editor is on show."""

    def node_rects(self, paths: Sequence[str]) -> Mapping[str, Rect]:
        """In network units, for those of the nodes that are in the editor's network."""
