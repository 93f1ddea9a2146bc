"""Synapse in a Houdini pane, or in a window of its own."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from synapse.panel.window import SynapsePanel as SynapsePanel
else:

    def __getattr__(name: str) -> object:
        if name != "SynapsePanel":
            raise AttributeError(f"module 'synapse.panel' has no attribute {name!r}")
        return import_module("synapse.panel.window").SynapsePanel
