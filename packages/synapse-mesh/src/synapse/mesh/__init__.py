"""Signed messages between agents, through files or an untrusted MQTT broker."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Broker": "settings",
    "Listener": "listener",
    "Mesh": "mesh",
    "Message": "envelope",
    "Runner": "runner",
    "Settings": "settings",
}
__all__ = ["Broker", "Listener", "Mesh", "Message", "Runner", "Settings"]

if TYPE_CHECKING:
    from synapse.mesh.envelope import Message
    from synapse.mesh.listener import Listener
    from synapse.mesh.mesh import Mesh
    from synapse.mesh.runner import Runner
    from synapse.mesh.settings import Broker, Settings
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
