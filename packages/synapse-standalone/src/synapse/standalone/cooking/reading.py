"""A node's parms as a cook sees them, and a record of all else that it looked at."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from synapse.scene.host import CannotEvaluate, Saved, Source
from synapse.scene.nodes import Item, Node, Timeline
from synapse.scene.types import NodeType
from synapse.scene.wording import plain_name, stored_name
from synapse.standalone.evaluation import Evaluator

stored = lru_cache(maxsize=4096)(stored_name)
plain = lru_cache(maxsize=4096)(plain_name)


def same(was: Node | None, now: Node | None) -> bool:
    """As far as a cook can tell. Moving a node, or displaying it, changes nothing."""
    if was is now or was is None or now is None:
        return was is now
    return (
        was.parms is now.parms
        and (was.path, was.type, was.inputs) == (now.path, now.type, now.inputs)
        and ("bypass" in was.flags) == ("bypass" in now.flags)
    )


class Watched:
    """A `Source` that notes what is read from it, so that a node recooks when any of that changes."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._nodes: dict[str, Node | None] = {}
        self._networks: dict[str, Sequence[Node]] = {}

    def holds_in(self, source: Source) -> bool:
        if not all(same(node, source.node(path)) for path, node in self._nodes.items()):
            return False
        return all(
            len(now := source.children(path)) == len(was) and all(map(same, was, now))
            for path, was in self._networks.items()
        )

    def node(self, path: str) -> Node | None:
        return self._nodes.setdefault(path, self._source.node(path))

    def children(self, path: str) -> Sequence[Node]:
        return self._networks.setdefault(path, self._source.children(path))

    def items(self, path: str) -> Mapping[str, Item]:
        return self._source.items(path)

    def timeline(self) -> Timeline:
        return self._source.timeline()

    def selection(self) -> tuple[str, ...]:
        return ()

    def node_type(self, category: str, name: str, *, exact: bool = True) -> NodeType | None:
        return self._source.node_type(category, name, exact=exact)

    def may_refer_to(self, path: str) -> Iterable[str]:
        return ()

    def saved(self, token: str) -> Saved | None:
        return None


class At:
    """One node's parms at one frame, by their plain names."""

    def __init__(self, source: Source, variables: Mapping[str, str], node: Node, frame: float) -> None:
        self._source = source
        self._variables = variables
        self.node = node
        self.frame = frame
        self.timed = False
        """Whether what was read depends on the frame."""

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._source, self._variables, self.frame)

    def get(self, name: str, absent: Any = None, swap: Mapping[str, str] | None = None) -> Any:
        """A value, or a tuple of them. `absent` stands in for a parm that an older Houdini did not have.

        `swap` gives the values of backtick expressions that only the cook can answer.
        """
        parm = self.node.parms.get(stored(name))
        if not parm:
            if absent is None:
                raise CannotEvaluate(f"It has no parm {name}.")
            return absent
        if len(parm) == 1:
            return self.component(name, 0, swap)
        return tuple(self.component(name, index, swap) for index in range(len(parm)))

    def component(self, name: str, index: int, swap: Mapping[str, str] | None = None) -> Any:
        raw = self.node.parms[stored(name)][index].raw
        if raw is not None and not (isinstance(raw, str) and ("$" in raw or "`" in raw)):
            return raw
        try:
            if raw is None:
                return self._evaluator.component(self.node.path, stored(name), index)
            for expression, answer in (swap or {}).items():
                raw = raw.replace(expression, answer)
            return self._evaluator.expand(self.node, raw)
        except CannotEvaluate as reason:
            raise CannotEvaluate(f"{name}: {reason.message}") from None
        finally:
            self.timed |= self._evaluator.timed
