"""Identify: what each node does, what was changed on it, and what is wrong with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from synapse.routing.knowledge.index import KnowledgeIndex
from synapse.scene.inspection import sorted_parms
from synapse.scene.nodes import Node, Point
from synapse.scene.scene import Scene
from synapse.scene.wording import bare, listed, parm_text, plain_name, quoted

MOST_NODES = 60
_PARMS_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Bubble:
    node: str
    type: str
    category: str
    label: str
    position: Point
    changed: dict[str, str]
    defaults_unknown: int
    """How many more parms may have been changed. Without Houdini, not every default is known."""
    bypassed: bool
    deprecated: bool
    errors: tuple[str, ...]
    warnings: tuple[str, ...]
    does: str = ""
    source: str = ""

    def lines(self) -> list[str]:
        changed = listed(
            (f"{bare(name)} {value}" for name, value in self.changed.items()), _PARMS_SHOWN, ", "
        )
        unknown = f"Parms with no known default: {self.defaults_unknown}" if self.defaults_unknown else ""
        return [
            quoted(self.does, 240)
            if self.does
            else f"No help here describes {quoted(self.label or self.type)}.",
            *(["Bypassed."] if self.bypassed else []),
            *(["Its type is deprecated."] if self.deprecated else []),
            *(f"Error: {quoted(each, 200)}" for each in self.errors[:2]),
            *(f"Warning: {quoted(each, 200)}" for each in self.warnings[:2]),
            "; ".join(filter(None, (changed and f"Changed: {changed}", unknown)))
            or "All parms are at their defaults.",
        ]


def read_bubbles(scene: Scene, paths: Sequence[str]) -> list[Bubble]:
    """The part that needs the scene. It cooks nothing."""
    return [_bubble(scene, scene.node(path)) for path in paths[:MOST_NODES]]


def described(bubble: Bubble, index: KnowledgeIndex) -> Bubble:
    page = index.about_type(bubble.category, bubble.type)
    if page is None:
        return bubble
    return replace(
        bubble, does=page.summary, source=page.source, deprecated=bubble.deprecated or page.deprecated
    )


def _bubble(scene: Scene, node: Node) -> Bubble:
    kind, parms = scene.type_of(node), sorted_parms(scene.host, node)
    return Bubble(
        node.path,
        node.type or "",
        node.category or "",
        kind.label if kind else "",
        node.position,
        {
            plain_name(each.name).removeprefix("inputs:"): parm_text(node.parms[each.name], 40)
            for each in parms.changed
            if not plain_name(each.name).endswith("_control")
        },
        len(parms.unknown),
        "bypass" in node.flags,
        bool(kind and kind.deprecated),
        node.errors,
        node.warnings,
    )
