"""Ranks what could be done next with some nodes: fixes, saved choices, then recipes. No model is asked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synapse.core.calls import Call
from synapse.core.errors import Refusal
from synapse.core.receipts import Answer
from synapse.scene import usd
from synapse.scene.checks import flow
from synapse.scene.checks.diagnosis.causes import SYMPTOMS
from synapse.scene.checks.diagnosis.diagnosing import diagnose, target_of
from synapse.scene.checks.findings import Fix, set_parm, together
from synapse.scene.files import is_cache
from synapse.scene.nodes import Node
from synapse.scene.parm_names import find_parm
from synapse.scene.scene import Scene
from synapse.scene.usd.chain import kind_of
from synapse.scene.wording import bare, listed, quoted

_MOST_DIAGNOSED = 5
_PLACES = frozenset("t tx ty tz r rx ry rz primpath primpattern".split())
"""What makes a node itself, and so is not offered to another."""
# The kind of the selected node, words of the recipes that usually follow it, and why.
_FOLLOWS = (
    (r"solver|dopnet|dopimport|remesh|vdb|erode|fracture|boolean", "cache", "it is slow to cook"),
    (r"^(grid|planarpatch)", "cloth scattered displaces", "it is a surface"),
    (r"^(box|sphere|torus|tube|platonic|testgeometry)", "fractures smoke scattered", "it is a solid"),
    (r"^(line|curve|guide|hair)", "hair", "it makes curves"),
    (r"^heightfield", "scattered cache", "it is a terrain"),
    (r"^(null|output|filecache|file|alembic)$", "solaris component", "it is finished geometry"),
    (
        r"^(reference|assetreference|sublayer|sopimport|sopcreate|component)",
        "lookdev turntable",
        "it brings in an asset",
    ),
    (r"^material", "lookdev turntable", "it is a look to judge"),
    (r"^camera", "karma turntable", "it is a camera"),
)
# What a LOP chain needs, in order: the nodes that supply it, words of the recipes that do, and its name.
_NEEDS = (
    (r"light$|sky$", "light lighting lights daylight", "light"),
    (r"^material|^assignmaterial", "material", "material"),
    (r"^camera", "camera", "camera"),
    (r"render(settings|properties)|^karma$", "karma", "render setup"),
)


@dataclass(frozen=True, slots=True)
class Step:
    score: float
    kind: str
    node: str
    why: str
    call: Fix


def suggest(call: Call, scene: Scene, paths: Sequence[str], limit: int) -> Answer:
    chosen = list(paths or scene.host.selection()[:50])
    nodes = [scene.node(each) for each in chosen] or [target_of(scene, None)]
    recipes = call.forward("synapse_list_recipes", {})
    notes = [] if chosen else [f"Nothing is selected, so this is for {bare(nodes[0].path)}."]
    notes += [] if recipes.succeeded else ["Recipes were not looked at: synapse-routing is not installed."]
    steps: list[Step] = []
    for index, node in enumerate(nodes):
        if index < _MOST_DIAGNOSED:
            try:
                steps += _fixes(scene, node)
            except Refusal as refusal:
                notes.append(f"{bare(node.path)} was not diagnosed. {refusal}")
        steps += _recipes(scene, node, recipes.data.get("recipes", ()))
    notes += [f"Only the first {_MOST_DIAGNOSED} nodes were diagnosed."] * (len(nodes) > _MOST_DIAGNOSED)
    steps += _saved_choices(call, scene, nodes, notes)
    best: dict[str, Step] = {}
    for step in sorted(steps, key=lambda each: -each.score):
        best.setdefault(step.call.arguments.get("recipe") or str(step.call), step)
    ranked = list(best.values())[:limit]
    lines = [
        f"{place}. {each.kind} for {bare(each.node)}: {each.why}\n  {each.call}"
        for place, each in enumerate(ranked, 1)
    ]
    rows = [{"kind": each.kind, "node": each.node, "why": each.why, **each.call.plain()} for each in ranked]
    return Answer("\n".join([*notes, *(lines or ["Nothing fits."])]), {"steps": rows, "notes": notes})


def _fixes(scene: Scene, node: Node) -> Iterator[Step]:
    if node.category == "Object" and kind_of(node) != "geo":
        return
    for cause in diagnose(scene, node.path).causes:
        # Being ahead of the display flag's end, or unlit so far, is no fault in a node that is being worked on.
        if cause.fix and cause.kind != "wrong_display":
            score = 55 if cause.kind == "no_light" else 100 - SYMPTOMS.index(cause.symptom)
            yield Step(score, "fix", cause.node or node.path, cause.message, cause.fix)


def _recipes(scene: Scene, node: Node, recipes: Sequence[Mapping[str, Any]]) -> Iterator[Step]:
    if node.category == "Object" and node.holds == "Sop":
        node = next((each for each in scene.host.children(node.path) if "display" in each.flags), node)
    is_network = node.category in (None, "Object") or node.type is None
    category, network = (node.holds, node.path) if is_network else (node.category, node.parent)
    kinds = {kind_of(each) for each in scene.host.children(network)}
    cached = is_cache(node) or any(
        is_cache(each) and node in flow.wired_into(scene.host, each) for each in scene.host.children(network)
    )
    lacking, has = _stage_needs(scene, node, kinds) if category == "Lop" else ([], [])
    is_bare = category == "Lop" and not _has_geometry(scene, network)
    for recipe in recipes:
        if is_bare and "target" in recipe["arguments"]:
            continue
        name = set(recipe["name"].split("_"))
        words = name | set(re.findall(r"[a-z]+", recipe["summary"].lower()))
        takes = [key for key, each in recipe["arguments"].items() if each["type"] == "node"]
        takes = takes if node.category == "Sop" else []
        builds = recipe.get("builds") or None
        if not (takes or builds == category or (category == "Object" and builds == "Sop")) or (
            cached and "cache" in name
        ):
            continue
        reasons = (
            [(20.0, f"it can start from {bare(node.name)}")]
            if takes
            else [(10.0, "it builds in this kind of network")]
        )
        for pattern, wanted, why in _FOLLOWS:
            if re.search(pattern, kind_of(node)):
                reasons += [(40.0 - place, why) for place, word in enumerate(wanted.split()) if word in words]
        reasons += [
            (50.0 - place, f"there is no {noun} yet")
            for place, (wanted, noun) in enumerate(lacking)
            if name & wanted
        ]
        if any(name & wanted for wanted in has):
            reasons = [(5.0, "the stage has one already, but it builds here")]
        score, why = max(reasons)
        arguments: dict[str, Any] = {"recipe": recipe["name"]}
        if takes:
            arguments["arguments"] = {"surface" if "surface" in takes else takes[0]: node.path}
        elif builds == category:
            arguments["network"] = network
        yield Step(
            score,
            "recipe",
            node.path,
            f"{quoted(recipe['summary'], 120)} Why: {why}.",
            Fix("synapse_run_recipe", arguments),
        )


def _has_geometry(scene: Scene, network: str) -> bool:
    try:
        cooked = usd.chain.cook(scene, network)
    except Refusal:
        return False
    return usd.space.bounds(cooked.stage.GetPseudoRoot(), cooked.frame) is not None


def _stage_needs(
    scene: Scene, node: Node, kinds: set[str]
) -> tuple[list[tuple[set[str], str]], list[set[str]]]:
    """What is lacking and what is there, by the network's nodes and, since files bring things too, by the stage."""
    try:
        stage = usd.chain.cook(scene, node.path).stage
        kinds = kinds | {each.lower() for each in usd.survey.census(stage.GetPseudoRoot()).types}
    except Refusal:
        pass
    met = [any(re.search(pattern, each) for each in kinds) for pattern, _, _ in _NEEDS]
    needs = [(set(words.split()), noun) for _, words, noun in _NEEDS]
    return [each for each, ok in zip(needs, met, strict=True) if not ok], [
        each[0] for each, ok in zip(needs, met, strict=True) if ok
    ]


def _saved_choices(call: Call, scene: Scene, nodes: Sequence[Node], notes: list[str]) -> Iterator[Step]:
    """Parm values that a memory holds for this node, or for another of its type."""
    found = call.forward("synapse_search", {"limit": 500, "budget": 100})
    if not found.succeeded:
        notes.append("Memory was not looked at: it is not installed, or cannot be read.")
    standing = [
        each for each in found.data.get("results", ()) if each["values"] and not each["superseded_by"]
    ]
    for age, memory in enumerate(standing):
        for node in nodes:
            own = [each for each in memory["values"] if each["node"] == node.path]
            alike = [
                each
                for each in memory["values"]
                if (other := scene.host.node(each["node"]))
                and other.type == node.type
                and each["parm"] not in _PLACES
            ]
            values = own or [each for each in alike if each["node"] == alike[0]["node"]]
            changes = [each for each in values if _differs(scene, node, each["parm"], each["value"])]
            if fix := together(set_parm(node.path, each["parm"], each["value"]) for each in changes):
                origin = "it" if own else bare(values[0]["node"])
                names = listed((bare(each["parm"]) for each in changes), 4, ", ")
                why = f"{names} as saved for {origin} (advice only): {quoted(memory['summary'], 160)}"
                yield Step((80 if own else 60) - age / 1000, "saved choice", node.path, why, fix)


def _differs(scene: Scene, node: Node, parm: str, value: Any) -> bool:
    """Only plain values are offered, and only for a parm that nothing drives."""
    try:
        ref = find_parm(scene.host, node, parm, suggest=False)
    except Refusal:
        return False
    held = node.parms.get(ref.name, ())
    held = held if ref.index is None else held[ref.index : ref.index + 1]
    wanted = value if isinstance(value, list) else [value]
    is_text = ref.template.kind in ("string", "menu")
    plain = all(isinstance(each, int | float) or (is_text and isinstance(each, str)) for each in wanted)
    if not plain or len(held) != len(wanted) or any(each.keys for each in held):
        return False
    return any(
        abs(each.raw - other) > 1e-6 * abs(other)
        if isinstance(each.raw, float) and not isinstance(other, str)
        else each.raw != other
        for each, other in zip(held, wanted, strict=True)
    )
