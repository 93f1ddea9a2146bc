"""Renders that Houdini itself runs in the background."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class BackgroundRender:
    pid: int
    program: str
    node: str | None
    """Only Karma's command line tells."""


class BackgroundRenders(Protocol):
    def running(self) -> Sequence[BackgroundRender]:
        """These are the artist's: Synapse's own are processes of its jobs, and are never among them."""
