"""Lists the renders that Houdini runs in the background."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

import hou

from synapse.hom.host import HoudiniHost
from synapse.hom.production.renders import BackgroundRender

# The process id, host, command and frame. A render that has ended stays listed, with an id of -1.
_LISTED = re.compile(r"^[ \t]*(\d+)[ \t]+(.*)", re.MULTILINE)
_RENDERER = re.compile(r"\b(husk|mantra)\b")


class LiveRenderList:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def running(self) -> Sequence[BackgroundRender]:
        return self._host.on_main(lambda: list(map(_described, _LISTED.finditer(hou.hscript("rps")[0]))))


def _described(line: re.Match[str]) -> BackgroundRender:
    named = re.search(rf"usdrender_{os.getpid()}_(\d+)_", line[2])
    node = hou.nodeBySessionId(int(named[1])) if named else None
    program = _RENDERER.search(line[2])
    return BackgroundRender(
        int(line[1]), program[1] if program else "A render", node.path() if node else None
    )
