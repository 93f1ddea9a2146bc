"""Tools that add prims to a stage and change them. Each edit is an ordinary LOP, checked on the cooked stage."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from synapse.core.errors import Refusal
from synapse.core.tools import tool
from synapse.scene import usd
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.tools import ParmValue
from synapse.scene.usd.tools import Lop, PrimPath, Prims, Replace, Vector

Rotation = Annotated[Vector | None, Field(description="XYZ, in degrees.")]


@tool("edit")
def houdini_set_usd_attribute(
    scene: Scene,
    prim: PrimPath,
    attribute: Annotated[str, Field(min_length=1, max_length=500)],
    value: ParmValue,
    type: Annotated[
        str | None, Field(description="For a new attribute: float, color3f, token, int[]...")
    ] = None,
    node: Lop = None,
    replace: Replace = False,
) -> Plan:
    """Set a USD attribute, primvar or relationship: on the node that already sets it, else on a new one."""
    with usd.drafts.editing(scene, node) as draft:
        found = draft.prim(prim)
        holder = usd.attribute_edits.set_attribute(
            draft, found, attribute, value, type=type, replace_keys=replace
        )
        data = {"prim": usd.prims.path_text(found), "node": holder.path}
        return draft.plan(f"Set {attribute.strip()} on {found.GetName()}", data)


@tool("edit")
def houdini_create_usd_prim(
    scene: Scene,
    prim: Annotated[PrimPath, Field(description="The new prim's path.")],
    type: Annotated[str, Field(description="Such as Xform, Scope, Sphere, Cube, Plane or Camera.")] = "Xform",
    kind: Annotated[str | None, Field(description="Such as group, assembly or component.")] = None,
    translate: Vector | None = None,
    rotate: Rotation = None,
    scale: Vector | None = None,
    attributes: Annotated[dict[str, Any] | None, Field(description='Such as {"radius": 2}.')] = None,
    node: Lop = None,
) -> Plan:
    """Create a USD prim: a group, a shape or any other type."""
    with usd.drafts.editing(scene, node) as draft:
        path, made = usd.prim_edits.create_prim(draft, prim, type, kind)
        if translate or rotate or scale or attributes:
            draft.refresh()
        if translate or rotate or scale:
            usd.placing.set_transform(draft, draft.prim(str(path)), translate, rotate, scale)
        for name, value in (attributes or {}).items():
            draft.refresh()
            with scene.noting_problems():
                usd.attribute_edits.set_attribute(draft, draft.prim(str(path)), name, value)
        return draft.plan(f"Create {path}", {"prim": str(path), "node": made.path})


@tool("edit")
def houdini_modify_usd_prim(
    scene: Scene,
    prim: PrimPath,
    translate: Annotated[Vector | None, Field(description="Absolute, in its parent's space.")] = None,
    rotate: Rotation = None,
    scale: Vector | None = None,
    visible: bool | None = None,
    active: bool | None = None,
    kind: str | None = None,
    purpose: Literal["default", "render", "proxy", "guide"] | None = None,
    instanceable: bool | None = None,
    variants: Annotated[
        dict[str, str] | None, Field(description="The variant to select, by variant set.")
    ] = None,
    loaded: Annotated[bool | None, Field(description="Load or unload its payloads.")] = None,
    node: Lop = None,
    replace: Replace = False,
) -> Plan:
    """Change a USD prim: move it, hide it, deactivate it, select variants, load payloads, set kind or purpose."""
    with usd.drafts.editing(scene, node) as draft:
        edits, found, nodes = usd.prim_edits, draft.prim(prim), []
        path = usd.prims.path_text(found)
        if (kind, active, instanceable) != (None, None, None):
            nodes.append(edits.configure(draft, found, kind=kind, active=active, instanceable=instanceable))
        if loaded is not None:
            nodes.append(edits.set_loaded(draft, found, loaded))
        for variant_set, variant in (variants or {}).items():
            if nodes:  # One variant, or a payload, can hold the next variant set.
                draft.refresh()
            nodes.append(edits.set_variant(draft, draft.prim(path), variant_set, variant))
        if translate or rotate or scale:
            found = draft.prim(path)
            nodes.append(
                usd.placing.set_transform(draft, found, translate, rotate, scale, replace_keys=replace)
            )
        if visible is not None:
            nodes.append(edits.set_visible(draft, draft.prim(path), visible, replace_keys=replace))
        if purpose:
            nodes.append(
                usd.attribute_edits.set_attribute(draft, draft.prim(path), "purpose", purpose, type="token")
            )
        if not nodes:
            raise Refusal("Give something to change, such as visible or variants.", code="missing_argument")
        return draft.plan(f"Modify {path}", {"prim": path, "node": nodes[-1].path})


@tool("edit")
def houdini_reference_usd(
    scene: Scene,
    file: Annotated[str, Field(max_length=4096)],
    prim: Annotated[
        PrimPath | None, Field(description="Where it goes. Default: named after the file.")
    ] = None,
    mode: Literal["reference", "payload", "sublayer"] = "reference",
    source_prim: Annotated[
        str | None, Field(description="The prim in the file. Default: its default prim.")
    ] = None,
    instanceable: bool = False,
    node: Lop = None,
) -> Plan:
    """Bring (import) a USD file or asset onto the stage, as a reference, a payload or a sublayer."""
    with usd.drafts.editing(scene, node) as draft:
        path, made = usd.prim_edits.bring_in(draft, file, prim, mode, source_prim, instanceable=instanceable)
        return draft.plan(f"Add the {mode} {made.name}", {"prim": str(path or "/"), "node": made.path})


@tool("edit")
def houdini_set_collection(
    scene: Scene,
    name: Annotated[str, Field(max_length=200)],
    include: Annotated[Prims, Field(min_length=1)],
    exclude: Prims | None = None,
    prim: Annotated[PrimPath, Field(description="The prim that holds it.")] = "/collections",
    node: Lop = None,
) -> Plan:
    """Create or replace a USD collection: a named set of prims, with all that is below them."""
    with usd.drafts.editing(scene, node) as draft:
        path, made = usd.prim_edits.set_collection(
            draft, name, prim, draft.prims(include), draft.prims(exclude or ())
        )
        return draft.plan(f"Set the collection {name}", {"collection": str(path), "node": made.path})
