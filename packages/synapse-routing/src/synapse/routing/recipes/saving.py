"""Writes some nodes of a scene down as a recipe."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import TypeAdapter

from synapse.core.errors import Refusal
from synapse.routing.recipes.headers import FORMAT
from synapse.routing.recipes.values import literal
from synapse.scene.nodes import ONE_OUTPUT, Node, Parm, Value, default_parm
from synapse.scene.parm_names import control_of, templates_of
from synapse.scene.scene import Scene
from synapse.scene.types import ParmTemplate
from synapse.scene.wording import listed

MOST_NODES = 5000
_PARM, _TEMPLATE = TypeAdapter(tuple[Value, ...]), TypeAdapter(ParmTemplate)


def recipe_of(
    scene: Scene, paths: Sequence[str], name: str, summary: str
) -> tuple[dict[str, Any], list[str]]:
    """The recipe's document, and what the person should know of it. What feeds the nodes becomes an argument."""
    top, notes = _in_order(scene, paths), list[str]()
    inner = [each for node in top for each in _contents(scene, node, notes)]
    if len(top) + len(inner) > MOST_NODES:
        raise Refusal(f"A recipe can have {MOST_NODES} nodes.", hint="Select fewer.", code="too_large")
    category, network, ours = top[0].category or "", top[0].parent, {node.name for node in top}
    outside = [wire.source for node in top for wire in node.inputs if wire and wire.source not in ours]
    slots = {each: f"source{n if n > 1 else ''}" for n, each in enumerate(dict.fromkeys(outside), 1)}
    nodes = [_table(scene, node, network, slots) for node in (*top, *inner)]

    reads, branch = {}, category == "Lop"
    if category == "Lop" and top[0].inputs[:1] and top[0].inputs[0]:
        # That wire is the stage. One chain is spliced into it; anything else hangs off it.
        del slots[outside[0]]
        if outside.count(outside[0]) == 1 and _has_output(scene, top[-1]):
            nodes[0]["inputs"][0], branch = "", False
        else:
            reads["source"] = "lop"
    elif category == "Sop" and slots:
        reads["source"] = "selected_sop"
    ends = [table for table, node in zip(nodes, top, strict=False) if _has_output(scene, node)]
    if category == "Lop" and not branch:
        for table in ends:
            table.pop("display", None)
    elif category in ONE_OUTPUT and ends and not any("display" in table for table in ends):
        ends[-1]["display"] = True

    arguments = {slot: {"type": "node", "about": f"In place of {each}."} for each, slot in slots.items()}
    said = (
        {"source": {**arguments["source"], "says": ["(on|for|from|after) {}"]}}
        if "source" in arguments
        else {}
    )
    notes += [f"What {source} fed is now the argument {slot}." for source, slot in slots.items()]
    notes += [
        f"The frozen geometry of {each.path} is not saved."
        for each in (*top, *inner)
        if "frozen" in each.flags
    ]
    document = {
        "format": FORMAT,
        "name": name,
        "summary": summary or f"{len(top)} {category} nodes, saved from {network}.",
        "builds": category,
        "phrases": [f"({' '.join(name.lower().replace('_', ' ').split())}|{name.lower()}) [recipe]"],
        "optional": [key for key, reading in reads.items() if reading == "selected_sop"],
        "arguments": arguments | said,
        "reads": reads,
        "steps": [{"branch": True, "nodes": nodes} if branch else {"nodes": nodes}],
    }
    return {key: each for key, each in document.items() if each}, notes


def _in_order(scene: Scene, paths: Sequence[str]) -> list[Node]:
    """Each after those that feed it."""
    chosen = list(map(scene.editable, paths))
    if not chosen:
        raise Refusal("Nothing is selected.", hint="Select some nodes, or name them.", code="no_selection")
    if len(networks := sorted({node.parent for node in chosen})) > 1:
        hint = f"These are in {listed(networks, 4, ', ')}."
        raise Refusal("A recipe's nodes must be in one network.", hint=hint, code="wrong_network")
    named = {node.name: node for node in chosen}
    feeds = {key: [w.source for w in node.inputs if w and w.source in named] for key, node in named.items()}
    try:
        return [named[key] for key in TopologicalSorter(feeds).static_order()]
    except CycleError:
        raise Refusal("These nodes are wired in a loop.", hint="Cut one wire.", code="loop") from None


def _contents(scene: Scene, node: Node, notes: list[str]) -> Iterator[Node]:
    """Those that could be made inside a new node of its type."""
    kind = scene.type_of(node)
    if kind and kind.sealed and not node.sealed:
        notes.append(f"{node.path} is an unlocked asset, and what was changed inside it is not saved.")
    elif node.holds:
        for child in scene.graph.children(node.path):
            if child.type and not node.sealed:
                yield child
            yield from _contents(scene, child, notes)


def _has_output(scene: Scene, node: Node) -> bool:
    kind = scene.type_of(node)
    return kind is None or kind.max_outputs != 0


def _table(scene: Scene, node: Node, network: str, slots: dict[str, str]) -> dict[str, Any]:
    def source(index: int) -> str:
        wire = node.inputs[index]
        slot = slots.get(wire.source) if wire and node.parent == network else None
        return f"{{{{{slot}}}}}" if slot else str(wire or "")

    templates = templates_of(scene.graph, node)
    parms: dict[str, Any] = {}
    stored = {}
    for name, parm in _changed(scene, node):
        parms.pop(name, None)  # The last to be named is set last.
        if isinstance(parm, tuple) and not _is_plain(templates.get(name), parm):
            stored[name] = _PARM.dump_python(parm, mode="json", exclude_none=True, exclude_defaults=True)
        else:
            parms[name] = _given(parm) if isinstance(parm, tuple) else parm
    spare = [
        _TEMPLATE.dump_python(each, mode="json", exclude_defaults=True) for each in node.parms.spare.values()
    ]
    texts = {"comment": node.comment, "spare": spare, "parms": parms, "stored": stored}
    table = {
        "name": node.path[len(network) + 1 :],
        "type": node.type,
        "inputs": list(map(source, range(len(node.inputs)))),
        "display": "display" in node.flags and node.category in ONE_OUTPUT,
        "bypass": "bypass" in node.flags,
        **_escaped(texts),
    }
    return {key: each for key, each in table.items() if each}


def _is_plain(template: ParmTemplate | None, parm: Parm) -> bool:
    """Whether it can be written as a person would give it. A row of buttons stores no item of its menu."""
    items = template.menu if template and template.kind == "menu" else ()
    return all(each.expression if each.keys else not items or each.raw in items for each in parm)


def _changed(scene: Scene, node: Node) -> Iterator[tuple[str, Parm | list[dict[str, Any]]]]:
    """Those not known to be as a new node has them. A ramp is given as its points."""
    templates, kind = templates_of(scene.graph, node), scene.type_of(node)
    controls: dict[str, Parm] = {}
    in_ramps: set[str] = set()
    for name, parm in node.parms.items():
        template = templates.get(name)
        if template and template.kind == "ramp":
            numbers = range(template.first, template.first + int(str(parm[0].raw or 0)))
            rows = [[each.name for each in templates.instance(name, number)] for number in numbers]
            in_ramps |= {each for row in rows for each in row}
            if points := [_point(node, row) for row in rows if all(each in node.parms for each in row)]:
                yield name, points
    for name, parm in node.parms.items():
        template = templates.get(name)
        if not template or template.kind in ("button", "data", "layout", "ramp") or name in in_ramps:
            continue
        fresh = (Value(kind.initial[name]),) if kind and name in kind.initial else default_parm(template)
        unlocked = tuple(Value(each.raw, each.keys, outside=each.outside) for each in parm)
        if unlocked != fresh and all(each.keys or each.raw is not None for each in parm):
            if control := control_of(node, name):
                controls[control] = node.parms[control]
            yield name, unlocked
    # Setting a USD parm switches it on, so its switch is set again afterwards.
    yield from controls.items()


def _point(node: Node, row: list[str]) -> dict[str, Any]:
    ends = {name: re.search("pos$|interp$|$", name) for name in row}
    return {(end[0] if end else "") or "value": _given(node.parms[name]) for name, end in ends.items()}


def _given(parm: Parm) -> Any:
    values = [
        {"expression": each.expression.expr, "language": each.expression.language}
        if each.expression
        else each.raw
        for each in parm
    ]
    return values if values[1:] else values[0]


def _escaped(given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _escaped(each) for key, each in given.items()}
    if isinstance(given, list):
        return list(map(_escaped, given))
    return literal(given) if isinstance(given, str) else given
