"""Tools that make, change and bind materials."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from synapse.core.tools import tool
from synapse.scene import usd
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.usd.tools import Lop, Prims, Replace, Rgb, Share

Ior = Annotated[float, Field(ge=1, le=10)]
MaterialName = Annotated[str, Field(min_length=1, max_length=4096, description="A name, or a prim path.")]


def _shader_word(given: object) -> object:
    """Takes the names of the nodes and shaders too, such as `mtlxstandard_surface` and `UsdPreviewSurface`."""
    word = str(given).lower()
    return (
        "preview"
        if "preview" in word
        else "materialx"
        if word.startswith(("mtlx", "materialx", "standard"))
        else given
    )


def _given(**look: object) -> dict[str, Any]:
    return {name: value for name, value in look.items() if value is not None}


@tool("edit")
def houdini_create_material(
    scene: Scene,
    name: MaterialName,
    base_color: Rgb | None = None,
    roughness: Share | None = None,
    metalness: Share | None = None,
    opacity: Share | None = None,
    transmission: Share | None = None,
    coat: Share | None = None,
    ior: Ior | None = None,
    emission: Rgb | None = None,
    textures: Annotated[
        str | None, Field(description="A folder of texture maps, wired by their names.")
    ] = None,
    texture_set: Annotated[str | None, Field(description="Which, if it has several materials' maps.")] = None,
    shader: Annotated[Literal["materialx", "preview"] | None, BeforeValidator(_shader_word)] = None,
    assign: Annotated[Prims | None, Field(description="Prims to assign it to.")] = None,
    node: Lop = None,
) -> Plan:
    """Create a MaterialX or UsdPreviewSurface material (shader), from values or a folder of textures and UDIMs."""
    look = _given(base_color=base_color, roughness=roughness, metalness=metalness, opacity=opacity)
    look |= _given(transmission=transmission, coat=coat, ior=ior, emission=emission)
    with usd.drafts.editing(scene, node) as draft:
        shaders = {"materialx": usd.materials.STANDARD_SURFACE, "preview": usd.materials.PREVIEW_SURFACE}
        path, made = usd.material_edits.create_material(
            draft, name, look, shader=shaders.get(shader or ""), textures=textures, texture_set=texture_set
        )
        if assign:
            usd.material_edits.assign(draft, path, assign)
        return draft.plan(f"Create the material {path.name}", {"material": str(path), "node": made.path})


@tool("edit")
def houdini_modify_material(
    scene: Scene,
    material: MaterialName,
    base_color: Rgb | None = None,
    roughness: Share | None = None,
    metalness: Share | None = None,
    opacity: Share | None = None,
    transmission: Share | None = None,
    coat: Share | None = None,
    ior: Ior | None = None,
    emission: Rgb | None = None,
    node: Lop = None,
    replace: Replace = False,
) -> Plan:
    """Change the look of a material, whether it comes from a node or a file."""
    look = _given(base_color=base_color, roughness=roughness, metalness=metalness, opacity=opacity)
    look |= _given(transmission=transmission, coat=coat, ior=ior, emission=emission)
    with usd.drafts.editing(scene, node) as draft:
        found = usd.materials.find_material(draft.stage, material)
        changed = usd.material_edits.modify_material(draft, found, look, replace_keys=replace)
        data = {"material": usd.prims.path_text(found), "node": changed.path}
        return draft.plan(f"Modify the material {found.GetName()}", data)


@tool("edit")
def houdini_assign_material(
    scene: Scene, prim: Annotated[Prims, Field(min_length=1)], material: MaterialName, node: Lop = None
) -> Plan:
    """Assign (bind) a material to prims, so that it shows on them and on all that is below them."""
    with usd.drafts.editing(scene, node) as draft:
        trusted = draft.blind and "/" in material
        path = (
            draft.prim(material, "Material")
            if trusted
            else usd.materials.find_material(draft.stage, material)
        ).GetPath()
        made = usd.material_edits.assign(draft, path, prim)
        return draft.plan(f"Assign {path.name}", {"material": str(path), "node": made.path})
