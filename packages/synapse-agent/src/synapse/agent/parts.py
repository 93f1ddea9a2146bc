"""Turns a plan's steps into calls. Scene edits that follow one another become one, all or nothing."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from synapse.agent.protocol import AgentStep
from synapse.agent.scene_access import registry_of
from synapse.core.effects import GateLevel
from synapse.core.session import Session

_LEVELS_BY_VERB = {
    GateLevel.INFORM: "get inspect list find query read search recall context ping scene stage changes",
    GateLevel.REVIEW: "create set connect modify build add decide rename copy adjust assign",
    GateLevel.CRITICAL: "execute",
}


@dataclass
class Part:
    kind: Literal["read", "edits", "other"]
    steps: list[AgentStep]
    calls: list[dict[str, Any]]

    @property
    def call(self) -> dict[str, Any]:
        return (
            {"tool": "synapse_batch", "arguments": {"steps": self.calls}}
            if self.kind == "edits"
            else self.calls[0]
        )


def parts_of(steps: Sequence[AgentStep], session: Session) -> list[Part]:
    """Raises a `Refusal` for a step that names no tool."""
    registry, parts, batchable = registry_of(session), list[Part](), dict[str, bool]()
    names = set(registry.names())
    for step in steps:
        tool = registry.get(_tool_name(step.action, names))
        usual = {"parent": "/obj"} if tool.name == "houdini_create_node" and _lacks_parent(step) else {}
        call = {"tool": tool.name, "arguments": usual | step.payload}
        if tool.kind == "edit" and tool.name not in batchable:
            tried = session.call("synapse_batch", steps=[call], preview=True)
            batchable[tool.name] = not (tried.error and tried.error.code == "not_batchable")
        if not batchable.get(tool.name):
            parts.append(Part("read" if tool.read_only else "other", [step], [call]))
        elif parts and parts[-1].kind == "edits":
            parts[-1].steps.append(step)
            parts[-1].calls.append(call)
        else:
            parts.append(Part("edits", [step], [call]))
    return parts


def level_by_name(action: str) -> GateLevel:
    """For a dry run, which has no scene to judge effects on. A verb that is not known needs approval."""
    verb = action.lower().removeprefix("houdini_").removeprefix("synapse_").partition("_")[0]
    return next(
        (level for level, verbs in _LEVELS_BY_VERB.items() if verb in verbs.split()), GateLevel.APPROVE
    )


def _tool_name(action: str, names: Collection[str]) -> str:
    spellings = (
        f"{prefix}{stem}"
        for stem in (action, action.removeprefix("get_"))
        for prefix in ("", "houdini_", "synapse_")
    )
    return next((each for each in spellings if each in names), action)


def _lacks_parent(step: AgentStep) -> bool:
    return not any(key.startswith("parent") or key == "network" for key in step.payload)
