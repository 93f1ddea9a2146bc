"""The optional ability to read the help that digital assets carry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol


class AssetHelp(Protocol):
    def asset_help(self) -> Mapping[tuple[str, str], str]:
        """Wiki markup by category and type name, for the assets that did not come with Houdini."""
