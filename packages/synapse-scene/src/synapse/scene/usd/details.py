"""All that is worth knowing about one prim, the most telling first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pxr import Usd, UsdGeom, UsdLux

from synapse.scene.usd import lights, prims, space, survey, values
from synapse.scene.usd.opinions import layer_name
from synapse.scene.wording import bare, listed, quoted

Fact = tuple[str, Any, list[str]]
"""Its key in `data`, its value there, and its lines of text."""


def facts(prim: Usd.Prim, frame: float) -> Iterator[Fact]:
    yield "type", prim.GetTypeName(), [f"{prim.GetPath()} {survey.summary(prim, frame)}".rstrip()]
    if prim.IsA(UsdGeom.Xformable):
        matrix = space.world_matrix(prim, frame)
        parts = dict(zip(("translate", "rotate", "scale"), space.decomposed(matrix), strict=True))
        moving = " (animated)" * UsdGeom.Xformable(prim).TransformMightBeTimeVarying()
        line = "world " + " ".join(f"{name} {values.text(part)}" for name, part in parts.items()) + moving
        yield "world_transform", values.plain({**parts, "matrix": matrix}), [line]
    if box := space.bounds(prim, frame):
        line = f"world bounds {values.text(box.low)} to {values.text(box.high)}, size {values.text(box.size)}"
        yield "bounds", {"min": list(box.low), "max": list(box.high)}, [line]
    if prim.IsPseudoRoot():
        return
    if material := prims.bound_material(prim)[0] or prims.bound_material(prim, "preview")[0]:
        yield "material", prims.path_text(material), [f"material {material.GetPath()}"]
    for fact in (_variants(prim), _arcs(prim), _instancer(prim, frame), _collections(prim)):
        if fact[2]:
            yield fact
    if names := prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
        yield "child_count", len(names), [f"children: {listed(names, 8)}"]
    yield _primvars(prim, frame)
    yield _properties(prim, frame)


def _variants(prim: Usd.Prim) -> Fact:
    sets = {name: prim.GetVariantSet(name) for name in prim.GetVariantSets().GetNames()}
    data = {
        name: {"selected": each.GetVariantSelection(), "choices": each.GetVariantNames()}
        for name, each in sets.items()
    }
    lines = [
        f"variant {bare(name)}={bare(each['selected'])} of {listed(map(bare, each['choices']), 20)}"
        for name, each in data.items()
    ]
    return "variants", data, lines


def _arcs(prim: Usd.Prim) -> Fact:
    rows = []
    for spec in prim.GetPrimStack():
        for arc, items in (("reference", spec.referenceList), ("payload", spec.payloadList)):
            rows += [
                {"arc": arc, "file": each.assetPath, "prim": str(each.primPath), "by": layer_name(spec.layer)}
                for each in items.GetAddedOrExplicitItems()
            ]
        for arc, items in (("inherit", spec.inheritPathList), ("specialize", spec.specializesList)):
            rows += [
                {"arc": arc, "file": "", "prim": str(each), "by": layer_name(spec.layer)}
                for each in items.GetAddedOrExplicitItems()
            ]
    loaded = "(loaded)" if prim.IsLoaded() else "(not loaded)"
    lines = [
        (
            row["arc"],
            row["file"] and quoted(row["file"], 160),
            row["prim"],
            loaded * (row["arc"] == "payload"),
        )
        for row in rows
    ]
    return "arcs", rows, [" ".join(filter(None, words)) for words in lines]


def _instancer(prim: Usd.Prim, frame: float) -> Fact:
    if not prim.IsA(UsdGeom.PointInstancer):
        return "instancer", None, []
    instancer = UsdGeom.PointInstancer(prim)
    uses = Counter(instancer.GetProtoIndicesAttr().Get(frame) or ())
    counts = {str(path): uses[index] for index, path in enumerate(instancer.GetPrototypesRel().GetTargets())}
    hidden = list(instancer.ComputeMaskAtTime(frame)).count(False)
    each = listed((f"{path} x{count}" for path, count in counts.items()), 6, ", ")
    data = {"instances": uses.total(), "hidden": hidden, "prototypes": counts}
    return "instancer", data, [f"{uses.total()} instances, {hidden} hidden, of {each}"]


def _collections(prim: Usd.Prim) -> Fact:
    data, lines = {}, []
    for collection in Usd.CollectionAPI.GetAllCollections(prim):
        name, members = collection.GetName(), lights.members(collection)
        data[name] = members.plain()
        if not (members.is_everything and prim.HasAPI(UsdLux.LightAPI)):
            lines.append(f"collection {name}: {members}")
    return "collections", data, lines


def _primvars(prim: Usd.Prim, frame: float) -> Fact:
    data, lines = {}, []
    for primvar in UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance():
        name, owner, value = primvar.GetPrimvarName(), primvar.GetAttr().GetPrim(), primvar.Get(frame)
        kind, spread = str(primvar.GetTypeName()), primvar.GetInterpolation()
        count = len(value) if values.is_array(value) else 1
        data[name] = {"type": kind, "interpolation": spread, "count": count, "indexed": primvar.IsIndexed()}
        inherited = f" (from {owner.GetPath()})" * (owner != prim)
        indexed = " indexed" * primvar.IsIndexed()
        lines.append(f"primvar {name} {kind} {bare(spread)}{indexed} {values.text(value, 1)}{inherited}")
    return "primvars", data, lines


def _properties(prim: Usd.Prim, frame: float) -> Fact:
    data, lines, unset = {}, [], []
    for held in prim.GetProperties():
        name = held.GetName()
        if not held.IsAuthored():
            unset.append(name)
        elif not name.startswith(("primvars:", "collection:")):
            value = value_of(held, frame)
            data[name] = {"length": len(value)} if _is_long(value) else values.plain(value)
            lines.append(f"{name} {values.text(value, 1 if _is_long(value) else 4)}{remarks(held)}")
    return "attributes", data, [*lines, f"at their defaults: {listed(unset, 30)}"] if unset else lines


def _is_long(value: Any) -> bool:
    return values.is_array(value) and len(value) > 16


def value_of(held: Usd.Property, frame: float) -> Any:
    return held.Get(frame) if isinstance(held, Usd.Attribute) else [str(each) for each in held.GetTargets()]


def remarks(held: Usd.Property) -> str:
    if not isinstance(held, Usd.Attribute):
        return ""
    samples, sources = held.GetNumTimeSamples(), held.GetConnections()
    words = [f"{samples} time samples"] * (samples > 1) + [f"connected to {each}" for each in sources[:1]]
    return f" ({', '.join(words)})" if words else ""
