"""What a parm comes to at a frame: variables, backticks, `ch()`, arithmetic and keys."""

from __future__ import annotations

import math
import posixpath
import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass

from synapse.core.errors import Refusal
from synapse.scene.host import CannotEvaluate, Source
from synapse.scene.nodes import INTERPOLATIONS, Node, Value
from synapse.scene.parm_names import find_parm, template_of
from synapse.scene.types import Raw
from synapse.scene.wording import number, plain_name
from synapse.standalone import expressions
from synapse.standalone.curves import between

_EXPANDED = re.compile(r"\\([$`])|`([^`]*)`|\$\{(\w+)\}|\$(\w+)", re.ASCII)
_MOST_HOPS = 24
_MOST_TEXT = 2**22


class Evaluator:
    """Only the scene's own variables are expanded: the environment may hold secrets, and is not Houdini's."""

    def __init__(self, source: Source, variables: Mapping[str, str], frame: float | None = None) -> None:
        self.source = source
        self.variables = variables
        self.timeline = source.timeline()
        self.frame = self.timeline.frame if frame is None else frame
        self.timed = False
        """Whether anything evaluated so far depends on the frame."""
        self._values: dict[tuple[str, str, int], Raw] = {}
        self._open: list[tuple[str, str, int]] = []

    def component(self, path: str, parm: str, index: int) -> Raw:
        key = (path, parm, index)
        if key not in self._values:
            if key in self._open or len(self._open) > _MOST_HOPS:
                raise CannotEvaluate(f"The references from {path}/{parm} go round in a loop, or very deep.")
            self._open.append(key)
            try:
                self._values[key] = self._computed(path, parm, index)
            finally:
                self._open.pop()
        return self._values[key]

    def expand(self, node: Node, text: str) -> str:
        return _At(self, node).expand(text)

    def _computed(self, path: str, parm: str, index: int) -> Raw:
        node = self.source.node(path)
        values = node.parms.get(parm, ()) if node else ()
        if node is None or index >= len(values) or values[index] == Value():
            raise CannotEvaluate(f"{path}/{plain_name(parm)} is at a default that is not known here.")
        value, here = values[index], _At(self, node)
        if not value.keys:
            return here.expand(value.raw) if isinstance(value.raw, str) else value.raw
        result, template = self._keyed(value, here), template_of(self.source, node, parm)
        if template.kind == "string" or isinstance(result, str):
            return result if isinstance(result, str) else number(result)
        if template.kind == "toggle":
            return bool(result)
        if template.kind == "menu" and result in range(len(template.menu)):
            return template.menu[int(result)]
        if template.kind == "float":
            return result
        if not result.is_integer():
            raise CannotEvaluate(
                f"{path}/{parm} comes to {number(result)}, and only Houdini knows how it rounds."
            )
        return int(result)

    def _keyed(self, value: Value, here: _At) -> expressions.Result:
        keys = value.keys
        self.timed |= len(keys) > 1
        index = max(0, bisect_right([key.frame for key in keys], self.frame) - 1)
        key, inside = keys[index], keys[0].frame <= self.frame <= keys[-1].frame
        if (
            not inside
            and len(keys) > 1
            and value.outside
            and value.outside[index > 0] not in ("extend", "default")
        ):
            raise CannotEvaluate(
                f"Only Houdini can evaluate keys that {value.outside[index > 0]} outside their range."
            )
        if key.expr in INTERPOLATIONS:
            on_key = not inside or key.frame == self.frame
            return float(key.value or 0) if on_key else between(keys, index, self.frame, self.timeline.fps)
        if key.language == "python":
            raise CannotEvaluate(
                "It is a Python expression, and code in a scene is only ever run by Houdini."
            )
        return expressions.evaluate(key.expr, here)


@dataclass(frozen=True)
class _At:
    """Evaluation as seen from one node."""

    evaluator: Evaluator
    node: Node
    depth: int = 0

    def variable(self, name: str) -> expressions.Result:
        frame, timeline = self.evaluator.frame, self.evaluator.timeline
        whole = math.floor(frame + 0.5)
        self.evaluator.timed |= bool(re.fullmatch(r"F[F2-9]?|T", name))
        if padded := re.fullmatch(r"F([2-9])", name):
            return str(whole).zfill(int(padded[1]))
        known: dict[str, expressions.Result] = {
            "F": float(whole),
            "FF": frame,
            "T": (frame - 1) / timeline.fps,
            "FPS": timeline.fps,
            "PI": math.pi,
            "OS": self.node.name,
            **dict(
                zip(
                    ("FSTART", "FEND", "RFSTART", "RFEND"),
                    (*timeline.frame_range, *timeline.playback_range),
                    strict=True,
                )
            ),
        }
        if name in known:
            return known[name]
        text = self.evaluator.variables.get(name)
        if text is None or self.depth > 4:
            raise CannotEvaluate(f"${name} is not one of the scene's variables.")
        return text if name.startswith("HIP") else _At(self.evaluator, self.node, self.depth + 1).expand(text)

    def channel(self, path: str, *, as_text: bool) -> expressions.Result:
        holder, _, name = posixpath.normpath(posixpath.join(self.node.path, path)).rpartition("/")
        node = self.evaluator.source.node(holder)
        if node is None:
            raise CannotEvaluate(f"It reads {path}, and there is no node {holder}.")
        try:
            ref = find_parm(self.evaluator.source, node, name, suggest=False)
        except Refusal:
            ref = None
        if ref is None or not name.startswith(ref.name) or (ref.index is None and ref.template.size > 1):
            raise CannotEvaluate(f"It reads {path}, and {holder} has no parm {name}.")
        value = self.evaluator.component(holder, ref.name, ref.index or 0)
        if as_text:
            return (
                value
                if isinstance(value, str)
                else ("on" if value else "off")
                if isinstance(value, bool)
                else number(value or 0)
            )
        if isinstance(value, str):
            if ref.template.kind != "menu" or value not in ref.template.menu:
                raise CannotEvaluate(f"It reads {path} as a number, and that is text.")
            return float(ref.template.menu.index(value))
        return float(value or 0)

    def expand(self, text: str) -> str:
        size = len(text)

        def expanded(found: re.Match[str]) -> str:
            nonlocal size
            if found[1]:
                return found[1]
            value = (
                expressions.evaluate(found[2], self)
                if found[2] is not None
                else self.variable(found[3] or found[4])
            )
            size += len(str(value))
            if size > _MOST_TEXT:
                raise CannotEvaluate("It expands to over 4 MB of text.")
            return value if isinstance(value, str) else f"{value:.12g}"

        return _EXPANDED.sub(expanded, text) if "$" in text or "`" in text else text
