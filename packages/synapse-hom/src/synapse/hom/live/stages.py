"""The USD stage that a LOP node puts out."""

from __future__ import annotations

import hou

from synapse.core.errors import Refusal, SynapseError
from synapse.hom import reading
from synapse.hom.host import HoudiniHost
from synapse.hom.privacy import redacted
from synapse.scene.usd.stages import Cooked


class LiveStages:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def cook(self, node: str, frame: float | None = None) -> Cooked:
        return self._host.on_main(lambda: _cooked(node, frame))


def _cooked(path: str, frame: float | None) -> Cooked:
    live = reading.op_node(path)
    if not isinstance(live, hou.LopNode):
        raise Refusal(f"{path} is not a LOP node.", hint="Name a node in /stage.", code="not_a_lop")
    stage = live.stage(ignore_errors=True, frame=frame)
    errors = {
        each.path(): redacted(" ".join(each.errors()))
        for each in (live, *live.inputAncestors())
        if each.errors()
    }
    if stage is None:
        why = " ".join(f"{node}: {text}" for node, text in errors.items())
        raise SynapseError(f"{path} did not cook. {why}".rstrip(), code="cook_failed")
    return Cooked(stage, path, hou.frame() if frame is None else frame, tuple(errors), errors)
