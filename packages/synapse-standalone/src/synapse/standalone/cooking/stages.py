"""The standalone host's `Stages`. It loads OpenUSD at the first cook, and remembers what went wrong."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from synapse.core.errors import Refusal
from synapse.scene.host import Source
from synapse.scene.nodes import Node, Parms
from synapse.scene.usd.stages import Cooked
from synapse.standalone.cooking.problems import Problem
from synapse.standalone.file_source import FileSource

if TYPE_CHECKING:
    from synapse.standalone.cooking.cooker import Cooker
    from synapse.standalone.cooking.streams import Stream


def require_usd() -> None:
    if find_spec("pxr") is None:
        raise Refusal(
            "USD stages need OpenUSD, which is not installed.",
            hint='In the Synapse repository, run: pip install "./packages/synapse-standalone[usd]"',
            code="needs_usd",
        )


class StandaloneStages:
    def __init__(self, graph: Callable[[], Source], file: FileSource, variables: Mapping[str, str]) -> None:
        self._graph = graph
        self._file = file
        self._variables = variables
        self._cooker: Cooker | None = None
        self.problems: dict[str, tuple[Parms, tuple[Problem, ...]]] = {}
        """By node, from the last cook that reached it, with the parms that it had then."""

    def cook(self, node: str, frame: float | None = None) -> Cooked:
        return self.cook_over(node, frame, ())[0]

    def cook_over(self, node: str, frame: float | None, frames: Sequence[float]) -> tuple[Cooked, Stream]:
        """With a time sample at each of `frames` for whatever is animated."""
        if self._cooker is None:
            require_usd()
            from synapse.standalone.cooking.cooker import Cooker

            self._cooker = Cooker(self._file, self._variables)
        graph = self._graph()
        frame = graph.timeline().frame if frame is None else frame
        path, stream, stage, visited = self._cooker.cook(graph, node, frame, frames)
        self.problems = {each: found for each, found in self.problems.items() if each not in visited}
        errors = {}
        for each, problems in stream.problems.items():
            if culprit := graph.node(each):
                self.problems[each] = (culprit.parms, problems)
            if reasons := [problem.message for problem in problems if problem.kind != "warning"]:
                errors[each] = " ".join(reasons)
        return Cooked(stage, path, frame, tuple(errors), errors), stream

    def annotated(self, node: Node) -> Node:
        parms, problems = self.problems.get(node.path, (None, ()))
        if parms is not node.parms:
            return node
        return replace(
            node,
            errors=tuple(each.message for each in problems if each.kind == "error"),
            warnings=tuple(each.message for each in problems if each.kind != "error"),
        )
