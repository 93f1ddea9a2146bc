"""Makes prims, brings in files, and changes what is not an attribute: metadata, variants, payloads, collections."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

from pxr import Kind, Sdf, Tf, Usd, UsdGeom

from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.nodes import Node
from synapse.scene.parm_edits import set_parm, set_parms
from synapse.scene.usd import chain, lights, prims, values
from synapse.scene.usd.attribute_edits import set_attribute
from synapse.scene.usd.drafts import Draft, NotShown, shown
from synapse.scene.usd.files import existing
from synapse.scene.wording import bare, listed, quoted

_OWN_NODES = ("Cube", "Sphere", "Cone", "Camera")
"""The Cylinder and Capsule nodes of newer Houdinis make other types, `Cylinder_1` and `Capsule_1`."""


def create_prim(
    draft: Draft, text: str, type: str = "Xform", kind: str | None = None
) -> tuple[Sdf.Path, Node]:
    path, schema = draft.free_path(text), prims.schema_named(type, concrete=True)
    short = Usd.SchemaRegistry.GetSchemaTypeName(schema)
    if short in _OWN_NODES:
        node = draft.add(short.lower(), path.name, {"primpath": str(path)})
    else:
        parms = {"primpath": str(path), "primtype": schema.typeName}
        movable = schema.IsA(Tf.Type.Find(UsdGeom.Xformable))
        node = draft.add("createxform" if movable else "primitive", path.name, parms, for_prim=str(path))
    draft.foresee(node, lambda stage: _define(stage, path, short))
    _expect(draft, node, path, "type", Usd.Prim.GetTypeName, short)
    if kind:
        set_parm(draft.scene, node.path, "primkind", _known_kind(kind))
        _expect(draft, node, path, "kind", lambda prim: Usd.ModelAPI(prim).GetKind(), _known_kind(kind))
    return path, node


def _define(stage: Usd.Stage, path: Sdf.Path, type: str) -> Usd.Prim:
    for above in path.GetPrefixes()[:-1]:
        if not stage.GetPrimAtPath(above):
            stage.DefinePrim(above, "Xform")
    return stage.DefinePrim(path, type)


def _expect(
    draft: Draft, node: Node, path: Sdf.Path, what: str, read: Callable[[Usd.Prim], Any], wanted: Any
) -> None:
    def verify(stage: Usd.Stage, frame: float) -> str:
        seen = read(shown(stage, path))
        if seen != wanted:
            raise NotShown(f"On the stage {path} has {what} {values.text(seen)}, not {values.text(wanted)}.")
        return f"{path} {what} {values.text(seen)}"

    draft.promise(path, what, node, verify)


def _known_kind(kind: str) -> str:
    known = Kind.Registry.GetAllKinds()
    found = next((each for each in known if each.lower() == kind.strip().lower()), None)
    if found is None:
        hint = f"The kinds are {', '.join(sorted(known))}."
        raise Refusal(f"USD has no kind {kind[:80]!r}.", hint=hint, code="bad_value")
    return str(found)


def configure(
    draft: Draft,
    prim: Usd.Prim,
    *,
    kind: str | None = None,
    active: bool | None = None,
    instanceable: bool | None = None,
) -> Node:
    """Change a prim's metadata, on a Configure Primitive node."""
    scene, path = draft.scene, prims.editable(prim).GetPath()
    node = draft.own("configureprimitive", lambda each: chain.prim_of(scene, each) == str(path)) or draft.add(
        "configureprimitive", f"configure_{path.name}", {"primpattern": str(path)}, for_prim=str(path)
    )
    metadata: dict[str, object] = {}
    if kind is not None:
        metadata["kind"] = _known_kind(kind)
        set_parms(scene, node.path, {"setkind": True, "kind": metadata["kind"]})
        _expect(draft, node, path, "kind", lambda each: Usd.ModelAPI(each).GetKind(), metadata["kind"])
    if active is not None:
        metadata["active"] = active
        set_parms(scene, node.path, {"setactivation": True, "activation": active})
        _expect(draft, node, path, "active", Usd.Prim.IsActive, active)
    if instanceable is not None:
        metadata["instanceable"] = instanceable
        choice = "instanceable" if instanceable else "notinstanceable"
        set_parms(scene, node.path, {"setinstanceable": True, "instanceable": choice})
        _expect(draft, node, path, "instanceable", Usd.Prim.IsInstanceable, instanceable)
    if active is False or instanceable:
        draft.release(path)
    draft.foresee(
        node, lambda stage: [stage.GetPrimAtPath(path).SetMetadata(*each) for each in metadata.items()]
    )
    return node


def set_visible(draft: Draft, prim: Usd.Prim, visible: bool, *, replace_keys: bool = False) -> Node:
    above = [draft.stage.GetPrimAtPath(each) for each in prim.GetPath().GetPrefixes()[:-1]] if visible else []
    for each in above:
        if each.IsA(UsdGeom.Imageable) and each.GetAttribute("visibility").Get(draft.frame) == "invisible":
            raise Refusal(
                f"{prim.GetPath()} is hidden because {each.GetPath()} is.",
                hint="Make that one visible.",
                code="hidden_above",
            )
    value = "inherited" if visible else "invisible"
    return set_attribute(draft, prim, "visibility", value, type="token", replace_keys=replace_keys)


def set_variant(draft: Draft, prim: Usd.Prim, variant_set: str, variant: str) -> Node:
    path, sets = prims.editable(prim).GetPath(), prim.GetVariantSets()
    if not draft.blind or sets.GetNames():
        variant_set = _one_of(sets.GetNames(), variant_set, f"{path} has no variant set")
        choices = sets.GetVariantSet(variant_set).GetVariantNames()
        variant = _one_of(choices, variant, f"The set {variant_set} of {path} has no variant")
    key = {"primpattern": str(path), "variantset": variant_set}

    def has_prim(node: Node) -> bool:
        return chain.raw_of(node, "primpattern1") == str(path)

    node = draft.own("setvariant", has_prim) or draft.add("setvariant", f"variant_{path.name}", {})
    number = draft.entry_for(node, "num_variants", "primpattern", key)
    set_parm(draft.scene, node.path, f"variantname{number}", variant)
    draft.release(path)
    what = f"variant {bare(variant_set)}"
    _expect(
        draft, node, path, what, lambda each: each.GetVariantSet(variant_set).GetVariantSelection(), variant
    )
    draft.foresee(
        node, lambda stage: stage.GetPrimAtPath(path).GetVariantSet(variant_set).SetVariantSelection(variant)
    )
    return node


def _one_of(known: Sequence[str], name: str, problem: str) -> str:
    folded = [each for each in known if each.casefold() == name.strip().casefold()]
    if name in known or len(folded) == 1:
        return name if name in known else folded[0]
    hint = did_you_mean(name, known, otherwise=f"It has {listed(map(bare, known), 20, ', ') or 'none'}.")
    raise Refusal(f"{problem} {name[:80]!r}.", hint=hint, code="unknown_variant")


def set_loaded(draft: Draft, prim: Usd.Prim, loaded: bool) -> Node:
    """Load or unload the payloads at and below a prim."""
    path = prims.editable(prim).GetPath()
    payloads = draft.stage.FindLoadable(path)
    if not payloads:
        raise Refusal(f"There is no payload at or below {path}.", code="no_payload")
    node = draft.own("configurestage") or draft.add("configurestage", "payloads", {"editload": "addremove"})
    for parm, wanted in (("loadpaths", loaded), ("unloadpaths", not loaded)):
        others = str(chain.raw_of(node, parm)).split()
        kept = [each for each in others if each != str(path) and not each.startswith(f"{path}/")]
        set_parm(draft.scene, node.path, parm, " ".join([*kept, *[str(path)] * wanted]))
    draft.release(path)
    _expect(draft, node, payloads[0], "loaded", Usd.Prim.IsLoaded, loaded)
    draft.foresee(node, lambda stage: (stage.Load if loaded else stage.Unload)(path))
    return node


def set_collection(
    draft: Draft, name: str, holder: str, include: Sequence[Usd.Prim], exclude: Sequence[Usd.Prim]
) -> tuple[Sdf.Path, Node]:
    """A collection of these prims and all below them. It replaces one of that name which these tools made."""
    if not Sdf.Path.IsValidIdentifier(name):
        hint = f"Use letters, digits and underscores, as in {values.identifier(name)}."
        raise Refusal(f"{name[:80]!r} is not a valid name.", hint=hint, code="bad_name")
    path = draft.place_for(holder)
    earlier = draft.stage.GetRelationshipAtPath(path.AppendProperty(f"collection:{name}:excludes"))
    if any(each.IsPseudoRoot() for each in (*include, *exclude)):
        raise Refusal(
            "/ is the stage itself, not a prim.", hint="For everything, use /*.", code="bad_argument"
        )
    taken, left = [each.GetPath() for each in include], [each.GetPath() for each in exclude]
    node = draft.own("collection", prims_may_follow=False) or draft.add("collection", "collections", {})
    number = draft.entry_for(
        node, "collectioncount", "includepattern", {"collectionname": name, "primpath": str(path)}
    )
    entry = {
        "expansionrule": "expandPrims",
        "includepattern": " ".join(map(str, taken)),
        "doexclusions": bool(
            left or (earlier and earlier.GetTargets())
        ),  # An empty list clears earlier ones.
        "excludepattern": " ".join(map(str, left)),
    }
    set_parms(draft.scene, node.path, {f"{key}{number}": value for key, value in entry.items()})

    def verify(stage: Usd.Stage, frame: float) -> str:
        collection = Usd.CollectionAPI(shown(stage, path), name)
        holds, members = collection.ComputeMembershipQuery().IsPathIncluded, lights.members(collection)
        if not all(holds(each) for each in taken if each not in left) or any(map(holds, left)):
            raise NotShown(f"On the stage the collection {name} holds {members}.")
        return f"{collection.GetCollectionPath()} holds {members}"

    draft.promise(path, f"collection:{name}", node, verify)
    return path.AppendProperty(f"collection:{name}"), node


def bring_in(
    draft: Draft,
    file: str,
    text: str | None,
    mode: str = "reference",
    source: str | None = None,
    *,
    instanceable: bool = False,
) -> tuple[Sdf.Path | None, Node]:
    """Reference, payload or sublayer a USD file. `source` is the prim in the file; by default, its default prim."""
    ref = existing(draft.scene, file)
    try:
        layer = Sdf.Layer.FindOrOpen(ref.path)
    except RuntimeError:
        layer = None
    if not layer:
        raise Refusal(f"{ref.path[:300]!r} is not a USD file that can be read.", code="bad_file")
    stem = values.identifier(PurePosixPath(ref.path).stem)
    if mode == "sublayer":
        if text or source or instanceable:
            raise Refusal(
                "A sublayer keeps the file's own prim paths.", hint="Leave out prim, or use a reference."
            )
        node = draft.add("sublayer", stem, {"filepath1": ref.parm})
        draft.foresee(node, lambda stage: stage.GetSessionLayer().subLayerPaths.insert(0, ref.path))
        _expect_layer(draft, node, Sdf.Path.absoluteRootPath, layer)
        return None, node

    path = prims.path_of(text) if text else _numbered(draft.stage, stem)
    draft.place_for(str(path))
    inside = _prim_in(layer, source)
    parms = {"primpath1": str(path), "filepath1": ref.parm, "instanceable1": instanceable}
    parms |= {"reftype1": "payload" if mode == "payload" else "file"}
    if source or not layer.defaultPrim:
        parms |= {"filerefprim1": "", "filerefprimpath1": str(inside)}
    node = draft.add("reference", path.name, parms)

    def add_arc(stage: Usd.Stage) -> None:
        prim = _define(stage, path, "")
        (prim.GetPayloads().AddPayload if mode == "payload" else prim.GetReferences().AddReference)(
            ref.path, inside
        )
        prim.SetInstanceable(instanceable)

    draft.foresee(node, add_arc)
    _expect_layer(draft, node, path, layer)
    _note_units(draft, layer)
    return path, node


def _numbered(stage: Usd.Stage, stem: str) -> Sdf.Path:
    number = 1
    while stage.GetPrimAtPath(path := Sdf.Path(f"/{stem}{number if number > 1 else ''}")):
        number += 1
    return path


def _prim_in(layer: Sdf.Layer, source: str | None) -> Sdf.Path:
    if layer.defaultPrim and not source:
        return prims.path_of(layer.defaultPrim)
    stage = Usd.Stage.Open(layer, Usd.Stage.LoadAll if source else Usd.Stage.LoadNone)
    if source:
        return prims.find(stage, source).GetPath()
    roots = stage.GetPseudoRoot().GetFilteredChildrenNames(Usd.PrimIsDefined & ~Usd.PrimIsAbstract)
    if len(roots) != 1:
        hint = f"Give source_prim ({listed(roots, 8, ', ') or 'it has none'}), or use mode sublayer."
        raise Refusal("The file has no default prim.", hint=hint, code="no_default_prim")
    return Sdf.Path(f"/{roots[0]}")


def _expect_layer(draft: Draft, node: Node, path: Sdf.Path, layer: Sdf.Layer) -> None:
    def verify(stage: Usd.Stage, frame: float) -> str:
        prim = stage.GetPrimAtPath(path) or shown(stage, path)
        if not prim.IsLoaded():
            return f"{path}, with its payload not loaded"
        if layer.realPath not in {each.realPath for each in stage.GetUsedLayers()}:
            raise NotShown(f"The stage does not use {quoted(layer.identifier, 200)}.")
        return f"{sum(1 for _ in prims.everything(prim))} prims at {path}"

    draft.promise(path, f"layer {layer.identifier}", node, verify)


def _note_units(draft: Draft, layer: Sdf.Layer) -> None:
    """USD converts neither, so such a file arrives on its side, or a hundred times too large."""
    for key in ("upAxis", "metersPerUnit"):
        theirs, ours = layer.pseudoRoot.GetInfo(key), draft.stage.GetMetadata(key)
        if layer.pseudoRoot.HasInfo(key) and not values.same(theirs, ours):
            draft.scene.note(
                f"The file's {key} is {values.text(theirs)} and the stage's {values.text(ours)}. USD does not "
                "convert it: turn or scale the prim with houdini_modify_usd_prim."
            )
