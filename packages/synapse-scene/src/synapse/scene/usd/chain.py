"""A network of LOPs as a chain: which node to look at, what feeds it, and where an edit belongs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from synapse.core.errors import Refusal
from synapse.scene.graph import consumers, output_of
from synapse.scene.host import CannotEvaluate, walk
from synapse.scene.nodes import Node, child_of
from synapse.scene.scene import Scene
from synapse.scene.types import base_name
from synapse.scene.usd.stages import Cooked, Stages
from synapse.scene.wording import bare, listed, number, quoted

MARK = "Added by Synapse"
"""The comment on the nodes that the USD tools add. They add more only to nodes that still have it."""

_ENDS = frozenset({"usdrender_rop", "usd_rop", "karma", "output"})
_RENDER_SETUP = frozenset(
    """rendersettings renderproduct rendervar renderpass additionalrendervars karmarenderproperties
    karmarendersettings karmarenderproducts karmastandardrendervars karmacryptomatte""".split()
)


@dataclass(frozen=True, slots=True)
class Slot:
    """Where new nodes go, as `building.build` takes it. With neither name, the network is empty."""

    network: str
    after: str | None = None
    before: str | None = None


def kind_of(node: Node) -> str:
    return base_name(node.type or "")


def lop_of(scene: Scene, node: str | None = None) -> Node:
    """The LOP that a path stands for: itself, or the one a LOP network displays; the network, if it is empty."""
    found = scene.node(node) if node else _default_network(scene)
    if found.category == "Lop":
        return found
    if found.holds != "Lop":
        raise Refusal(
            f"{found.path} is not a LOP node or network, so it has no USD stage.",
            hint="Name a node in /stage, or leave it out for the displayed one.",
            code="not_a_lop",
        )
    children = [each for each in scene.graph.children(found.path) if each.category == "Lop"]
    shown = output_of(scene.graph, found.path, "display")
    return scene.node(child_of(found.path, shown)) if shown else children[-1] if children else found


def _default_network(scene: Scene) -> Node:
    stage = scene.node("/stage")
    if scene.graph.children(stage.path):
        return stage
    others = (each for each in walk(scene.graph) if each.holds == "Lop" and kind_of(each) == "lopnet")
    return next((each for each in others if not each.sealed and scene.graph.children(each.path)), stage)


def cook(scene: Scene, node: str | None = None, frame: float | None = None) -> Cooked:
    """The stage of a LOP, by default the displayed one, as the host has it: without the draft's edits."""
    stages = scene.needs(Stages, "Cooking a USD stage")  # type: ignore[type-abstract]
    lop = lop_of(scene, node)
    return stages.cook(lop.path, frame) if lop.category == "Lop" else empty(scene, lop.path, frame)


def empty(scene: Scene, network: str, frame: float | None = None) -> Cooked:
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    return Cooked(stage, network, scene.graph.timeline().frame if frame is None else frame)


def gaps(cooked: Cooked, most: int = 3) -> str:
    """What is missing from a partial stage, in words."""
    if not cooked.partial:
        return ""
    nodes = list(dict.fromkeys([*cooked.errors, *cooked.uncooked]))
    why = f" ({quoted(cooked.errors[nodes[0]], 40 * most)})" if nodes[0] in cooked.errors and most > 1 else ""
    named = [bare(nodes[0]) + why, *map(bare, nodes[1:])]
    return f"The stage is partial; not fully cooked: {listed(named, most, ', ')}."


def heading(cooked: Cooked, most: int = 3) -> str:
    return f"Cooked {bare(cooked.node)} at frame {number(cooked.frame)}. {gaps(cooked, most)}".rstrip()


@contextmanager
def explaining(cooked: Cooked) -> Iterator[Cooked]:
    """Where something is not found on a partial stage, say that it may only be missing for that reason."""
    try:
        yield cooked
    except Refusal as refusal:
        if cooked.partial and refusal.code.startswith(("unknown_", "no_")):
            raise Refusal(refusal.message, hint=f"{refusal.hint} {gaps(cooked)}", code=refusal.code) from None
        raise


def source_of(scene: Scene, node: Node) -> Node | None:
    """The sibling on a node's first input."""
    wire = node.inputs[0] if node.inputs else None
    return scene.node(child_of(node.parent, wire.source)) if wire and not wire.from_outside else None


def upstream(scene: Scene, node: Node) -> Iterator[Node]:
    """The node and the working LOPs that feed it, nearest first, looking inside subnets that can be edited."""
    pending, seen = [node] if node.category == "Lop" else [], set()
    while pending:
        each = pending.pop()
        if each.path in seen:
            continue
        seen.add(each.path)
        bypassed = "bypass" in each.flags
        wires = each.inputs[:1] if bypassed else each.inputs
        pending += [scene.node(child_of(each.parent, w.source)) for w in wires if w and not w.from_outside]
        if bypassed:
            continue
        yield each
        if each.holds == "Lop" and not each.sealed:
            inside = scene.graph.children(each.path)
            ends = [child for child in inside if kind_of(child) == "output"]
            pending += ends[:1] or [child for child in inside if "display" in child.flags]


def past_own_nodes(scene: Scene, node: Node) -> Node:
    """The last of the nodes that the USD tools have added straight after this one."""
    while node.category == "Lop":
        added = [each for each in consumers(scene.graph, node) if each.comment == MARK]
        if len(added) != 1:
            break
        node = added[0]
    return node


def slot_for(scene: Scene, node: Node, *, after_settings: bool = False) -> Slot:
    """After the node, but ahead of the render and output nodes that end its chain.

    An edit of a render settings prim must come `after_settings`, since the prim is not there before.
    """
    if node.category != "Lop":
        return Slot(node.path)
    ends, first_end = _ENDS if after_settings else _ENDS | _RENDER_SETUP, None
    each: Node | None = node
    while each and (kind_of(each) in ends or (kind_of(each) == "null" and each.name.upper()[:3] == "OUT")):
        first_end, each = each, source_of(scene, each)
    return Slot(node.parent, before=first_end.name) if first_end else Slot(node.parent, after=node.name)


def text_of(scene: Scene, node: Node, parm: str) -> str | None:
    """What a string parm comes to, also on a node that is only in the draft. None where that is not known."""
    values = node.parms.get(parm)
    if not values:
        return None
    raw = values[0].raw
    if isinstance(raw, str) and not {"$", "`"} & set(text := raw.replace("$OS", node.name)):
        return text
    try:
        return None if scene.is_new(node) else str(scene.host.evaluate(node.path, parm, 0))
    except CannotEvaluate:
        return None


def raw_of(node: Node, parm: str) -> object:
    return node.parms[parm][0].raw if node.parms.get(parm) else None


def creates_prim(node: Node) -> bool:
    return "primpath" in node.parms and raw_of(node, "createprims") not in ("off", "forceedit", 0, 2)


def prim_of(scene: Scene, node: Node) -> str | None:
    """The prim, or the pattern of prims, that a node such as a light or an Edit Properties is about."""
    text = text_of(scene, node, "primpath" if creates_prim(node) else "primpattern")
    return text and "/" + text.strip().strip("/")
