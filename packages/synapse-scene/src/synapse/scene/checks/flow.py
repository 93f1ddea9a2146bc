"""What a scene puts out, and which nodes go into it. Nothing here cooks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from synapse.scene.files import is_cache, setting
from synapse.scene.host import SceneHost
from synapse.scene.nodes import Node, child_of, is_within
from synapse.scene.references import references_from
from synapse.scene.usd.chain import kind_of

_PLUMBING = frozenset({"", "null", "merge", "subnet", "switch", "fetch", "prepost", "batch", "wedge"})
KARMA_SETTINGS = ("karmarendersettings", "karmarenderproperties", "karma")
_SETS_UP = re.compile(
    r"karma(|render\w+|standard\w+|crypto\w+)|render(?!geom)\w+|additionalrendervars|\w+_rop"
)
_SHAPES = re.compile(r"sop(import|create|modify)|geometrysequence|componentgeometry|rendergeometrysettings")
_USD_RENDERS = frozenset({"usdrender_rop", "usdrender"})


def hiding(host: SceneHost, uncooked: Iterable[str], *, geometry: bool) -> bool:
    """Whether nodes that were not cooked could bring lights or cameras to a stage; or else, any geometry."""
    kinds = (kind_of(node) for path in uncooked if (node := host.node(path)) and not node.errors)
    return any(not _SETS_UP.fullmatch(each) and (geometry or not _SHAPES.fullmatch(each)) for each in kinds)


def is_writer(node: Node) -> bool:
    """A ROP, in whatever network. Houdini makes `mantra_ipr` by itself, for the Render View."""
    if "bypass" in node.flags or node.category == "Vop":
        return False
    kind = kind_of(node)
    if node.category == "Driver":
        return kind not in _PLUMBING and node.name != "mantra_ipr"
    return kind.startswith("rop_") or kind.endswith("_rop")


def renders_usd(node: Node) -> bool:
    return is_writer(node) and kind_of(node) in _USD_RENDERS


def renders_objects(node: Node) -> bool:
    return is_writer(node) and node.category == "Driver" and kind_of(node) in ("ifd", "karma", "opengl")


def ends_of(host: SceneHost, network: Node) -> Sequence[Node]:
    """The children that a network's result comes from."""
    children = host.children(network.path)
    if network.holds not in ("Sop", "Lop"):
        return children if network.holds != "Object" else list(filter(is_shown, children))
    outputs = [each for each in children if kind_of(each) == "output"]
    flagged = [each for each in children if {"display", "render"} & each.flags or each.type is None]
    if network.category in ("Sop", "Lop") and outputs:
        return outputs
    return [*outputs, *flagged]


def is_shown(node: Node) -> bool:
    return "display" in node.flags or "light" in kind_of(node)


def outputs(host: SceneHost, nodes: Sequence[Node]) -> list[Node]:
    """The ROPs, and what the viewport shows."""
    shown = [end for path in ("/stage", "/obj") if (top := host.node(path)) for end in ends_of(host, top)]
    return [*filter(is_writer, nodes), *shown]


def wired_into(host: SceneHost, node: Node) -> Iterator[Node]:
    """The nodes whose output this one uses. A switch uses one, and a cache that loads from disk none."""
    wires = node.inputs
    if "bypass" in node.flags:
        wires = wires[:1]
    elif "frozen" in node.flags or (is_cache(node) and setting(host, node, "loadfromdisk")):
        wires = ()
    elif (chosen := switch_choice(host, node)) is not None and chosen < len(wires):
        wires = wires[chosen : chosen + 1]
    for wire in filter(None, wires):
        holder, source = node, wire
        while source.from_outside:
            above, index = host.node(holder.parent), source.source.strip("()")
            outer = above.inputs[int(index) :] if above and index.isdecimal() else ()
            if not (above and outer and outer[0]):
                break
            holder, source = above, outer[0]
        if found := host.node(child_of(holder.parent, source.source)):
            yield found


def switch_choice(host: SceneHost, node: Node) -> int | None:
    """None unless the node is a switch that stays on one input."""
    values = node.parms.get("input") if kind_of(node) == "switch" else None
    raw = values[0].raw if values else None
    return int(raw) if isinstance(raw, int | float) and raw >= 0 else None


def feeding(host: SceneHost, ends: Iterable[Node]) -> dict[str, Node]:
    """These nodes and all that goes into them, by path. Each comes after what feeds it."""
    done: dict[str, Node] = {}
    seen: set[str] = set()
    read: list[Node] = []
    pending = [(each, False) for each in reversed(list(ends))]
    while pending:
        node, opened = pending.pop()
        if opened:
            done[node.path] = node
        elif node.path not in seen:
            seen.add(node.path)
            pending.append((node, True))
            pending += [(each, False) for each in reversed(list(_sources(host, node, read)))]
    # Of a node that is only read with ch(), the parms matter but the inputs do not.
    controls: dict[str, Node] = {}
    while read:
        if (node := read.pop()).path not in done and node.path not in controls:
            controls[node.path] = node
            targets = (each.target for each in references_from(host, node) if each.target_parm)
            read += filter(None, map(host.node, targets))
    return controls | done


def _sources(host: SceneHost, node: Node, read: list[Node]) -> Iterator[Node]:
    yield from wired_into(host, node)
    if {"bypass", "frozen"} & node.flags:
        return
    if node.holds:
        yield from ends_of(host, node)
    for reference in references_from(host, node):
        target = host.node(reference.target)
        if target and reference.target_parm:
            read.append(target)
        elif target and not is_within(node.path, target.path):
            yield target
    if renders_objects(node) and (objects := host.node("/obj")):
        yield from ends_of(host, objects)


def frames_of(host: SceneHost, node: Node) -> tuple[float, float, float] | None:
    """The first frame, last frame and step of a ROP or cache. None where they are not known without cooking."""
    mode = setting(host, node, "trange")
    if mode in ("off", 0, "0"):
        return host.timeline().frame, host.timeline().frame, 1.0
    parts = [setting(host, node, "f", index) for index in range(3)]
    numbers = [float(each) for each in parts if isinstance(each, int | float)]
    known = mode not in (None, "stage", 3) and len(numbers) == 3
    return (numbers[0], numbers[1], numbers[2]) if known else None
