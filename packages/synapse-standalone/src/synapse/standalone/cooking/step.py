"""The cook of one node: what it may read, and where it writes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from pxr import Sdf, Usd

from synapse.scene.nodes import Node
from synapse.scene.wording import listed, number
from synapse.standalone.cooking import patterns
from synapse.standalone.cooking.benches import Benches, Slot
from synapse.standalone.cooking.problems import CookError, NeedsHoudini, Problem
from synapse.standalone.cooking.reading import At, Watched
from synapse.standalone.cooking.streams import MOST_NODES_A_LAYER, Layer, Stream
from synapse.standalone.file_source import FileSource

T = TypeVar("T")
Samples = Mapping[float | None, T]
"""Values by frame, or one value under None."""

_INPUT_PRIMS = re.compile(r"""`\s*lopinputprim(s?)\(\s*(["'])\.\2\s*,\s*(\d+)\s*\)\s*`""")
_URI = re.compile(r"\w{2,}:")


@dataclass(frozen=True)
class Setting:
    """What is the same for every node of a cook."""

    file: FileSource
    variables: Mapping[str, str]
    benches: Benches
    empty: Stream
    frame: float
    frames: tuple[float, ...]


class Step:
    def __init__(
        self, setting: Setting, source: Watched, node: Node, inputs: Sequence[Stream | None]
    ) -> None:
        self.setting = setting
        self.source = source
        self.node = node
        self.inputs = inputs
        self.stream = (inputs[0] if inputs else None) or setting.empty
        """The result so far."""
        self.modified: list[Sdf.Path] = []
        self.problems: dict[str, dict[Problem, None]] = {}
        self.timed = False
        self._open: tuple[Usd.Stage, Slot] | None = None

    def report(
        self, kind: Literal["error", "limit", "warning"], message: str, node: Node | None = None
    ) -> None:
        if kind == "error" and any(each and each.incomplete for each in self.inputs):
            kind = "limit"  # What it misses may be the work of a node that only Houdini cooks.
        self.problems.setdefault((node or self.node).path, {})[Problem(kind, message)] = None

    def sampled(
        self, read: Callable[[At], T], *, varying: bool = False, node: Node | None = None
    ) -> Samples[T]:
        """`varying` says that the result depends on something animated besides the parms."""
        setting = self.setting
        now = At(self.source, setting.variables, node or self.node, setting.frame)
        try:
            value = read(now)
        finally:
            self.timed |= varying or now.timed
        if not (varying or now.timed):
            return {None: value}
        return {
            frame: value if frame == now.frame else read(At(self.source, setting.variables, now.node, frame))
            for frame in setting.frames
        }

    def get(
        self,
        name: str,
        absent: Any = None,
        *,
        node: Node | None = None,
        swap: Mapping[str, str] | None = None,
    ) -> Any:
        """A parm that decides what is authored, and so cannot become time samples."""
        samples = self.sampled(lambda at: at.get(name, absent, swap), node=node)
        if len(set(samples.values())) > 1:
            shown = number(self.setting.frame)
            self.report(
                "limit", f"{name} changes over time, which one layer cannot hold; this is frame {shown}."
            )
        return samples[None] if None in samples else samples[self.setting.frame]

    def text(self, name: str, *, node: Node | None = None, swap: Mapping[str, str] | None = None) -> str:
        return str(self.get(name, "", node=node, swap=swap)).strip()

    def on(self, name: str, absent: bool = False) -> bool:
        return self.get(name, absent) not in (False, "off")

    def enabled(self, multiparm: str, toggle: str = "enable") -> list[int]:
        """The numbers of the instances that are switched on."""
        count = min(int(self.get(multiparm, 0)), len(self.node.parms))
        return [index for index in range(1, count + 1) if self.on(f"{toggle}{index}", True)]

    def file(self, text: str) -> str:
        """Relative paths start from the scene's folder, as they do in a Houdini launched on it."""
        if not text or _URI.match(text):
            return text
        anchored = Path(self.setting.variables.get("HIP", "")) / text.replace("\\", "/")
        return Path(os.path.normpath(anchored.absolute())).as_posix()

    def pattern(self, name: str) -> str:
        raws = [value.raw for value in self.node.parms.get(name, ()) if isinstance(value.raw, str)]
        swap = {}
        for found in _INPUT_PRIMS.finditer("".join(raws)):
            index = int(found[3])
            paths = (self.inputs[index] if index < len(self.inputs) else None) or self.setting.empty
            if paths.modified is None:
                raise NeedsHoudini("It works on the prims of a node that was not cooked.")
            swap[found[0]] = " ".join(map(str, paths.modified if found[1] else paths.modified[:1]))
        return self.text(name, swap=swap)

    def prims(self, name: str, *, proxies: bool = False) -> list[Usd.Prim]:
        """Those that a pattern parm matches. Prims inside instances cannot be edited."""
        pattern = self.pattern(name)
        found = patterns.match(self.stage, pattern)
        if pattern and not found:
            self.report("warning", f"{name} matches no prim: {pattern[:200]}")
        if not proxies and (inside := [str(prim.GetPath()) for prim in found if prim.IsInstanceProxy()]):
            raise CookError(f"{listed(inside, 3, ', ')} is inside an instance, where nothing can be edited.")
        return found

    @property
    def stage(self) -> Usd.Stage:
        """The result so far, ready for edits."""
        if self._open is None:
            bench = self.setting.benches.of(self.stream)
            self._open = (bench.stage, bench.show(self.stream, editing=True))
        return self._open[0]

    def view(self, stream: Stream | None = None) -> Usd.Stage:
        """A stream as a stage to read. Prims fetched before this are no longer valid."""
        self.settle()
        bench = self.setting.benches.of(stream or self.stream)
        bench.show(stream or self.stream)
        return bench.stage

    def settle(self) -> None:
        """Move the edits made to `stage` into `stream`."""
        if self._open:
            slot, self._open = self._open[1], None
            slot.holds = Sdf.Layer.CreateAnonymous("LOP")
            slot.holds.TransferContent(slot.sdf)
            room, layers = self.stream.room, self.stream.layers
            kept = replace(self.stream, layers=layers[:-1]) if room else self.stream
            self.stream = kept.under(Layer(slot.holds), room=(room or MOST_NODES_A_LAYER) - 1)


def write(attribute: Usd.Attribute, samples: Samples[Any]) -> None:
    if attribute.GetNumTimeSamples():
        attribute.Clear()  # Samples that an earlier node left in this layer would outrank a plain value.
    if attribute.GetVariability() == Sdf.VariabilityUniform and None not in samples:
        first, *rest = samples.values()
        if any(each != first for each in rest):
            raise NeedsHoudini(f"{attribute.GetName()} changes over time, and USD holds one value for it.")
        samples = {None: first}
    for frame, value in samples.items():
        attribute.Set(value, Usd.TimeCode.Default() if frame is None else frame)
