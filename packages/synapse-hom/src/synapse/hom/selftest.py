"""Runs the host compliance suite in this Houdini."""

from __future__ import annotations

import hou

from synapse.hom import compliance
from synapse.hom.host import HoudiniHost
from synapse.scene import compliance as shared
from synapse.scene.compliance import Result, run_suite

CASES = shared.CASES | compliance.CASES


class HoudiniArtist:
    """Changes the scene through `hou`, as a person at the interface would: Synapse is not told."""

    def __init__(self, host: HoudiniHost) -> None:
        self._run = host.main.run

    def create(self, parent: str, type: str, name: str) -> None:
        self._run(lambda: _node(parent).createNode(type, name))

    def set(self, path: str, parm: str, value: float) -> None:
        self._run(lambda: _parm(path, parm).set(value))

    def lock(self, path: str, parm: str) -> None:
        self._run(lambda: _parm(path, parm).lock(True))


def run() -> list[Result]:
    """Each case works in a scratch network, and removes it. From the main thread, or while that is served."""
    host = HoudiniHost()
    try:
        return list(run_suite(host, HoudiniArtist(host), CASES))
    finally:
        host.close()


def _node(path: str) -> hou.Node:
    node = hou.node(path)
    if node is None:
        raise LookupError(path)
    return node


def _parm(path: str, name: str) -> hou.Parm:
    parm = hou.parm(f"{path}/{name}")
    if parm is None:
        raise LookupError(f"{path}/{name}")
    return parm
