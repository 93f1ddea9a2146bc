"""Lists the renders that Houdini runs in the background."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

import hou

from synapse.hom.host import HoudiniHost
from synapse.hom.production.renders import BackgroundRender

# A render that has ended stays listed, with a process id of -1.
_LISTED = re.compile(r"^\s*(\d+)\s+(\S+)(.*)", re.MULTILINE)


class LiveRenderList:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def running(self) -> Sequence[BackgroundRender]:
        return self._host.on_main(lambda: list(map(_described, _LISTED.finditer(hou.hscript("rps")[0]))))


def _described(line: re.Match[str]) -> BackgroundRender:
    named = re.search(rf"usdrender_{os.getpid()}_(\d+)_", line[3])
    node = hou.nodeBySessionId(int(named[1])) if named else None
    return BackgroundRender(int(line[1]), line[2], node.path() if node else None)
