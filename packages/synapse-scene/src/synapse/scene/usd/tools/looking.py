"""Tools that read a stage. Each cooks the LOP, says so, and keeps to a budget."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

from synapse.core.errors import Refusal
from synapse.core.receipts import Answer
from synapse.core.tokens import Budget, estimate
from synapse.core.tools import tool
from synapse.scene import usd
from synapse.scene.scene import Scene
from synapse.scene.tools import Tokens
from synapse.scene.usd.stages import Cooked
from synapse.scene.usd.tools import Frame, Lop, PrimPath
from synapse.scene.wording import bare, listed, number

Cursor = Annotated[int, Field(ge=0, le=10**9, description="From an answer that was cut.")]
_MOST_COUNTED = 100_000


def _page(cooked: Cooked, budget: int) -> Budget:
    page = Budget(budget)
    page.add(usd.chain.heading(cooked, 3 if budget >= 300 else 1), always=True)
    return page


def _fill(page: Budget, lines: Iterable[str], rest: str = "Cut to fit: raise budget for more.") -> None:
    """Add the lines that fit, and `rest` if some do not."""
    page.left -= estimate(rest) + 1
    if not all(map(page.add, lines)):
        page.add(rest, always=True)


def _answer(page: Budget, cooked: Cooked, data: dict[str, Any]) -> Answer:
    about = {"node": cooked.node, "frame": cooked.frame, "partial": cooked.partial}
    gaps = {"uncooked": list(cooked.uncooked), "errors": dict(cooked.errors)} if cooked.partial else {}
    return Answer(page.text(), {**data, **about, **gaps}, subjects={cooked.node: {}})


@tool("read")
def houdini_stage_info(
    scene: Scene,
    node: Lop = None,
    prim: Annotated[PrimPath, Field(description="Look only below this prim.")] = "/",
    frame: Frame = None,
    budget: Tokens = 1000,
) -> Answer:
    """Look at a LOP's USD stage (Solaris): counts by type, up axis, scale, and the tree of prims."""
    with usd.chain.explaining(usd.chain.cook(scene, node, frame)) as cooked:
        stage, root = cooked.stage, usd.prims.find(cooked.stage, prim)
    census, page = usd.survey.census(root), _page(cooked, budget)
    up, scale = usd.space.up_axis(stage), usd.space.meters_per_unit(stage)
    page.add(f"{census.count} prims, {bare(up)} up, {number(scale)} m per unit", always=True)
    if census.types:
        types = listed((f"{count} {bare(name)}" for name, count in census.types.most_common()), 16, ", ")
        page.add(types + f" (with {census.extra} inactive, unloaded or abstract)" * bool(census.extra))
    lines, shown = usd.survey.outline(root, cooked.frame, page.left, census.count)
    page.fill(lines)
    data = {"prim_count": census.count, "prims_shown": shown, "types": dict(census.types)}
    return _answer(page, cooked, {**data, "up_axis": up, "meters_per_unit": scale})


@tool("read")
def houdini_query_prims(
    scene: Scene,
    query: Annotated[
        str | None, Field(max_length=500, description="Part of a name, or a path with * and **.")
    ] = None,
    type: Annotated[str | None, Field(description="Such as Mesh, Camera, Gprim or light.")] = None,
    kind: str | None = None,
    has: Literal["variants", "payload", "reference", "instance", "collection", "animation", "no_material"]
    | None = None,
    material: Annotated[str | None, Field(description="Geometry that shows this material.")] = None,
    prim: Annotated[PrimPath, Field(description="Look only below this prim.")] = "/",
    node: Lop = None,
    budget: Tokens = 1000,
    cursor: Cursor = 0,
) -> Answer:
    """Find USD prims by name, path, type, kind, material or what they have; inside instances too."""
    with usd.chain.explaining(usd.chain.cook(scene, node)) as cooked:
        root = usd.prims.find(cooked.stage, prim)
        bound = usd.materials.find_material(cooked.stage, material) if material else None
    found = usd.survey.search(root, name=query, type=type, kind=kind, material=bound, has=has)
    skipped, page = sum(1 for _ in islice(found, cursor)), _page(cooked, budget)
    page.left -= 20
    paths: list[str] = []
    left = 0
    for each in found:
        line = f"{each.GetPath()} {usd.survey.summary(each, cooked.frame)}".rstrip()
        if not page.add(line, always=not paths):
            left = 1 + sum(1 for _ in islice(found, _MOST_COUNTED))
            break
        paths.append(usd.prims.path_text(each))
    count, onward = skipped + len(paths) + left, skipped + len(paths) if left else None
    at_least = "At least " * (left > _MOST_COUNTED)
    page.add(f"{at_least}{count} found" + (f"; the rest from cursor {onward}." if left else "."), always=True)
    return _answer(page, cooked, {"prims": paths, "count": count, "cursor": onward})


@tool("read")
def houdini_inspect_prim(
    scene: Scene, prim: PrimPath, node: Lop = None, frame: Frame = None, budget: Tokens = 1000
) -> Answer:
    """All about one USD prim: world transform and bounds, material, variants, references and payloads,
    collections and light links, point instancer, primvars and attributes. For / the bounds of the stage.
    """
    with usd.chain.explaining(usd.chain.cook(scene, node, frame)) as cooked:
        found = usd.prims.find(cooked.stage, prim)
    facts, page = list(usd.details.facts(found, cooked.frame)), _page(cooked, budget)
    _fill(page, (line for _, _, lines in facts for line in lines))
    return _answer(
        page, cooked, {"prim": usd.prims.path_text(found), **{key: data for key, data, _ in facts}}
    )


@tool("read")
def houdini_get_usd_attribute(
    scene: Scene,
    prim: PrimPath,
    attribute: Annotated[
        str, Field(max_length=500, description="Such as radius or intensity; or a relationship.")
    ],
    node: Lop = None,
    frame: Frame = None,
    budget: Tokens = 1000,
    cursor: Annotated[Cursor, Field(description="The first item to show of a long array.")] = 0,
) -> Answer:
    """Read a USD attribute or primvar, with which layer wins its value and why, and the opinions that lose."""
    with usd.chain.explaining(usd.chain.cook(scene, node, frame)) as cooked:
        found = usd.prims.find(cooked.stage, prim)
        held = usd.prims.property_named(found, attribute)
        if held is None:
            raise usd.prims.unknown_property(found, attribute)
    value, page = usd.details.value_of(held, cooked.frame), _page(cooked, budget)
    kind = str(held.GetTypeName()) if hasattr(held, "GetTypeName") else "relationship"
    opinions = usd.opinions.opinions(held)
    why = usd.opinions.verdict(held, opinions, cooked.frame)
    data: dict[str, Any] = {"prim": usd.prims.path_text(found), "attribute": held.GetName(), "type": kind}
    is_array = usd.values.is_array(value)
    most, room = budget, page.left * 0.7
    while True:
        shown = value[cursor : cursor + most] if is_array else value
        words = "no value" if value is None else usd.values.text(shown, most, most * 2)
        if is_array and len(shown) < len(value):
            words += f" (items from {cursor}: {len(shown)} of {len(value)})"
        line = f"{held.GetPath()} {kind} = {words}{usd.details.remarks(held)}"
        if most == 1 or estimate(line) <= room:
            break
        most = max(1, min(most - 1, int(most * room / estimate(line))))
    page.add(line, always=True)
    if is_array:
        data |= {"length": len(value), "cursor": cursor + most if cursor + most < len(value) else None}
    stack = [f"{place}. {each}" for place, each in enumerate(opinions, 1)] if len(opinions) > 1 else []
    _fill(page, [why, *stack], "(cut)")
    data["opinions"] = [
        {key: getattr(each, key) for key in ("layer", "prim", "arc", "value")} for each in opinions
    ]
    return _answer(page, cooked, {**data, "value": usd.values.plain(shown), "why": why})


@tool("read")
def houdini_read_material(
    scene: Scene,
    prim: Annotated[PrimPath, Field(description="Geometry or a material. Default: the whole stage.")] = "/",
    node: Lop = None,
    frame: Frame = None,
    budget: Tokens = 1000,
) -> Answer:
    """Read a material, or those on a prim and below it: shaders, input values, and textures, missing or not."""
    with usd.chain.explaining(usd.chain.cook(scene, node, frame)) as cooked:
        found = usd.prims.find(cooked.stage, prim)
    if found.GetTypeName() == "Shader":
        raise Refusal(
            f"{found.GetPath()} is a shader.", hint="Name its material, or use houdini_inspect_prim."
        )
    lines, data = usd.materials.report(found, cooked.frame)
    page = _page(cooked, budget)
    _fill(page, lines)
    return _answer(page, cooked, data)


@tool("read")
def houdini_list_lights(
    scene: Scene, node: Lop = None, frame: Frame = None, budget: Tokens = 1500, cursor: Cursor = 0
) -> Answer:
    """List the lights of a USD stage: intensity, exposure, colour, kelvin, place, aim and light links."""
    cooked = usd.chain.cook(scene, node, frame)
    found, page = usd.lights.light_prims(cooked.stage), _page(cooked, budget)
    page.add(f"{len(found)} light{'s' * (len(found) != 1)}.", always=True)
    page.left -= 10
    rows: list[object] = []
    for prim in found[cursor:]:
        light = usd.lights.read_light(prim, cooked.frame)
        if not page.add(str(light), always=not rows and budget >= 200):
            break
        rows.append(usd.values.plain(asdict(light)))
    onward = cursor + len(rows) if cursor + len(rows) < len(found) else None
    if onward is not None:
        page.add(f"The rest from cursor {onward}.", always=True)
    return _answer(page, cooked, {"lights": rows, "count": len(found), "cursor": onward})
