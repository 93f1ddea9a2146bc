"""The open scene as it was at an earlier revision."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from synapse.scene.graph import Before, Graph
from synapse.scene.host import Source
from synapse.scene.nodes import Item, Node, Timeline


class Earlier(Graph):
    def __init__(self, now: Source, then: Before) -> None:
        super().__init__(now)
        self._then = then
        self._held: dict[str, list[Node]] = {}
        for node in filter(None, then.nodes.values()):
            self._held.setdefault(node.parent, []).append(node)

    def node(self, path: str) -> Node | None:
        return self._then.nodes[path] if path in self._then.nodes else self.base.node(path)

    def children(self, path: str) -> Sequence[Node]:
        untouched = (node for node in self.base.children(path) if node.path not in self._then.nodes)
        return [*untouched, *self._held.get(path, ())]

    def items(self, path: str) -> Mapping[str, Item]:
        return self._then.items[path] if path in self._then.items else self.base.items(path)

    def timeline(self) -> Timeline:
        return self._then.timeline or self.base.timeline()
