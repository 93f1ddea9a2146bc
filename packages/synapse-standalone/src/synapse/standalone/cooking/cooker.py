"""Walks up a LOP network, and cooks only the nodes whose last result no longer holds."""

from __future__ import annotations

import re
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, replace

from pxr import Tf, Usd, UsdUtils

from synapse.core.errors import Refusal, SynapseError
from synapse.scene.host import CannotEvaluate, Source
from synapse.scene.nodes import Node, Wire, child_of
from synapse.standalone.cooking import composition, links, materials, prims, properties, references
from synapse.standalone.cooking.benches import Benches
from synapse.standalone.cooking.problems import CookError, NeedsHoudini, Problem
from synapse.standalone.cooking.reading import Watched, same
from synapse.standalone.cooking.recipes import RECIPES, recipe
from synapse.standalone.cooking.step import Setting, Step
from synapse.standalone.cooking.streams import Stream
from synapse.standalone.file_source import FileSource

_MODULES_WITH_RECIPES = (composition, links, materials, prims, properties, references)
_PASSING = frozenset({"null", "output", "cache::2.0", "usd_rop", "usdrender_rop"})
_SWITCH = recipe(lambda step: None, "input badinput fallback inputname selectinput.* selectfallbackname")

Place = tuple[str, int]
"""A node and one of its outputs."""
Walk = Generator[Place | None, Stream | None, Stream]
"""Yields the places whose streams it needs, so that a chain of any length needs no recursion."""


@dataclass(frozen=True, slots=True)
class _Result:
    node: Node
    inputs: list[Stream | None]
    read: Watched
    time: tuple[float, tuple[float, ...]] | None
    stream: Stream


class Cooker:
    def __init__(self, file: FileSource, variables: Mapping[str, str]) -> None:
        self._file = file
        self._variables = variables
        self._benches = Benches()
        self._results: dict[str, _Result] = {}
        self._timeline: object = None
        self._empty = Stream({})

    def cook(
        self, source: Source, path: str, frame: float, frames: Sequence[float]
    ) -> tuple[str, Stream, Usd.Stage, Collection[str]]:
        """The node that was cooked, its result, that as a stage, and every node that was reached."""
        node = source.node(path)
        if node and node.category != "Lop" and node.holds == "Lop":
            node = _displayed(source, node) or node
        if node is None or "Lop" not in (node.category, node.holds):
            raise Refusal(f"{path} is not a LOP node, so it has no stage.", hint="Name a node in /stage.")
        # While this lives, USD's warnings do not reach the terminal. Those that matter are put on nodes.
        quiet = UsdUtils.CoalescingDiagnosticDelegate()
        try:
            self._refresh(source)
            times = tuple(sorted({frame, *frames}))
            setting = Setting(self._file, self._variables, self._benches, self._empty, frame, times)
            streams = self._pull(source, setting, (node.path, 0))
            stream = streams[node.path, 0]
            bench = self._benches.of(stream)
            bench.show(stream)
        except Tf.ErrorException as error:
            self._timeline = None
            raise SynapseError(f"OpenUSD could not open the stage: {usd_reason(error)}") from None
        finally:
            del quiet
        if len(self._results) > 2 * len(streams) + 1000:
            self._results = {each: result for each, result in self._results.items() if source.node(each)}
        return node.path, stream, bench.stage, {each for each, _ in streams}

    def _refresh(self, source: Source) -> None:
        now = source.timeline()
        timeline = (now.fps, now.frame_range, now.playback_range)
        if self._benches.refresh() or timeline != self._timeline:
            self._results.clear()
            self._timeline = timeline
            rates = dict.fromkeys(("timeCodesPerSecond", "framesPerSecond"), float(now.fps))
            self._empty = Stream({"upAxis": "Y", "metersPerUnit": 1.0, **rates})

    def _pull(self, source: Source, setting: Setting, goal: Place) -> dict[Place, Stream]:
        done: dict[Place, Stream] = {}
        walks = {goal: self._walk(source, setting, goal)}
        answer: Stream | None = None
        while walks:
            place = next(reversed(walks))
            try:
                wanted = walks[place].send(answer)
            except StopIteration as end:
                answer = done[place] = end.value
                walks.popitem()
                continue
            if wanted in walks:
                raise Refusal(f"The wires into {place[0]} form a loop.", hint="Cut one of them.", code="loop")
            answer = done.get(wanted) if wanted else None
            if wanted and answer is None:
                walks[wanted] = self._walk(source, setting, wanted)
        return done

    def _walk(self, source: Source, setting: Setting, place: Place) -> Walk:
        node = source.node(place[0])
        if node is None or node.category != "Lop":
            return self._empty
        feeds = [_feed(source, node, wire) for wire in node.inputs]
        if "bypass" in node.flags or node.type in _PASSING:
            return (yield feeds[0] if feeds else None) or self._empty
        if node.type == "subnet":
            inner = _output(source, node, place[1])
            return (yield (inner.path, 0) if inner else feeds[0] if feeds else None) or self._empty
        if node.type == "switch":
            step = Step(setting, Watched(source), node, ())
            step.stream = (yield _chosen(step, feeds)) or self._empty
            return _with_problems(step.stream, step) if step.problems else step.stream
        inputs: list[Stream | None] = []
        for feed in feeds if node.type in RECIPES else feeds[:1]:
            inputs.append((yield feed))
        last, time = self._results.get(node.path), (setting.frame, setting.frames)
        if not (
            last
            and same(last.node, node)
            and last.inputs == inputs
            and last.time in (None, time)
            and last.read.holds_in(source)
        ):
            step = Step(setting, Watched(source), node, inputs)
            stream = _cooked(step)
            last = self._results[node.path] = _Result(
                node, inputs, step.source, time if step.timed else None, stream
            )
        return last.stream


def usd_reason(error: Tf.ErrorException) -> str:
    said = [each.commentary.strip() for each in error.args if isinstance(each, Tf.Error)]
    return re.sub(r"anon:\w+:?", "", " ".join(said[0].split()) if said else str(error))[:300]


def _cooked(step: Step) -> Stream:
    passed = step.stream
    try:
        found = RECIPES.get(step.node.type or "")
        if found is None:
            raise NeedsHoudini(f"Only Houdini can cook a {step.node.type} node.")
        found.cook(step)
        step.settle()
        found.check(step, step.node)
        return _with_problems(replace(step.stream, modified=tuple(dict.fromkeys(step.modified))), step)
    except (NeedsHoudini, CannotEvaluate) as reason:
        step.report("limit", str(reason))
    except CookError as reason:
        step.report("error", str(reason))
    except Tf.ErrorException as error:
        step.report("error", usd_reason(error))
    except (TypeError, ValueError, OverflowError) as error:  # From pxr, or from a parm of the wrong shape.
        step.report("error", f"A parm has a value that does not fit: {' '.join(str(error).split())[:200]}")
    return _with_problems(replace(passed, modified=None), step)


def _with_problems(stream: Stream, step: Step) -> Stream:
    problems: dict[str, tuple[Problem, ...]] = dict(stream.problems)
    for each in filter(None, step.inputs[1:]):
        problems |= each.problems
    problems |= {path: tuple(found) for path, found in step.problems.items()}
    return replace(stream, problems=problems) if problems else stream


def _feed(source: Source, node: Node, wire: Wire | None) -> Place | None:
    while wire and wire.from_outside:
        index, parent = wire.source.strip("()"), source.node(node.parent)
        if parent is None or not index.isdecimal() or int(index) >= len(parent.inputs):
            return None
        node, wire = parent, parent.inputs[int(index)]
    return (child_of(node.parent, wire.source), wire.output) if wire else None


def _displayed(source: Source, network: Node) -> Node | None:
    return next((child for child in source.children(network.path) if "display" in child.flags), None)


def _output(source: Source, subnet: Node, index: int) -> Node | None:
    for child in source.children(subnet.path):
        if child.type == "output" and [value.raw for value in child.parms.get("outputidx", ())] == [index]:
            return child
    return None if index else _displayed(source, subnet)


def _chosen(step: Step, feeds: Sequence[Place | None]) -> Place | None:
    try:
        _SWITCH.check(step, step.node)
        index, response = int(step.get("input", 0)), step.text("badinput")
        if index not in range(len(feeds)):
            if response in ("warn", "error"):
                step.report("error" if response == "error" else "warning", f"It has no input {index}.")
            elif response == "clamp":
                index = max(0, min(index, len(feeds) - 1))
            elif response == "fallback":
                index = int(step.get("fallback", 0))
    except CannotEvaluate as reason:
        step.report("limit", reason.message)
        index = 0
    return feeds[index] if index in range(len(feeds)) else None
