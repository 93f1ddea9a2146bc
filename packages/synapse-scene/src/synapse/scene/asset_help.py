"""The optional ability to read the help that digital assets carry, and where they come from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol


class AssetHelp(Protocol):
    def asset_help(self) -> Mapping[tuple[str, str], str]:
        """Wiki markup by category and type name, for the assets that did not come with Houdini."""

    def asset_libraries(self) -> Mapping[str, Sequence[str]]:
        """The node types in each library that did not come with Houdini. A path may hold variables."""
