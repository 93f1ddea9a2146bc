"""`Shot`: what every check is given. Whatever several checks need is worked out once."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from synapse.core.calls import Call
from synapse.scene.checks import flow
from synapse.scene.checks.findings import Status
from synapse.scene.checks.rules import Rules
from synapse.scene.files import FileUse, files_of
from synapse.scene.host import SceneInfo, walk
from synapse.scene.nodes import Node, parent_of
from synapse.scene.scene import Scene

if TYPE_CHECKING:
    from synapse.scene.checks.renders import Render


class Shot:
    def __init__(
        self, call: Call, scene: Scene, rules: Rules | None = None, only: Node | None = None
    ) -> None:
        self.call = call
        self.scene = scene
        self.host = scene.host
        self.rules = rules or Rules()
        self.only = only
        """The one output to check, with all that feeds it."""

    @cached_property
    def info(self) -> SceneInfo:
        return self.host.info()

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes to check."""
        found = flow.feeding(self.host, [self.only]).values() if self.only else walk(self.host)
        return [each for each in found if each.type and not self.ignores(each.path)]

    @cached_property
    def live(self) -> dict[str, Node]:
        """The nodes that feed a ROP or the viewport, by path."""
        if self.only:
            return {each.path: each for each in self.nodes}
        return flow.feeding(self.host, flow.outputs(self.host, self.nodes))

    @cached_property
    def files(self) -> list[FileUse]:
        return files_of(self.host, self.nodes)

    @cached_property
    def renders(self) -> list[Render]:
        from synapse.scene.checks.renders import renders_of

        return renders_of(self)

    def ignores(self, path: str) -> bool:
        while self.rules.ignore and path != "/":
            if any(fnmatchcase(path, each.rstrip("/")) for each in self.rules.ignore):
                return True
            path = parent_of(path)
        return False

    def weight(self, node: str) -> tuple[Status, str]:
        """How bad a fault on this node is, and words to add. It fails only where it reaches an output."""
        return ("fail", "") if node in self.live else ("warn", " The node feeds no output.")
