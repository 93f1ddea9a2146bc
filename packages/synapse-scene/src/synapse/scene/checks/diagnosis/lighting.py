"""Why no light reaches the geometry."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from pxr import Gf, Usd, UsdGeom, UsdLux

from synapse.scene.checks.diagnosis.causes import Cause
from synapse.scene.checks.diagnosis.geometry import from_value, hidden, on_prim, set_attribute
from synapse.scene.checks.findings import Fix
from synapse.scene.usd import lights, materials, prims, space

_DARKEST = 2.0**-15
"""Intensity and exposure together. Scene scales vary so much that only next to nothing counts as off."""


def _glows(stage: Usd.Stage, seen: Sequence[Usd.Prim], frame: float) -> bool:
    """With no geometry to go by, any material may be the one that is used."""
    bound = {material for each in seen if (material := prims.bound_material(each)[0])}
    bound = bound if seen else {each for each in stage.Traverse() if each.GetTypeName() == "Material"}
    return any(
        each.HasConnectedSource() or any(value if isinstance(value := each.Get(frame), Gf.Vec3f) else [value])
        for material in bound
        for shader in materials.surfaces(material).values()
        for each in filter(None, map(shader.GetInput, ("emission", "emissiveColor", "emission_luminance")))
    )


def unlit(root: Usd.Prim, seen: Sequence[Usd.Prim], frame: float) -> Iterator[Cause]:
    """Nothing, if even one light reaches one shape."""
    subject, known = prims.path_text(root), lights.light_prims(root.GetStage())
    faults = []
    for light in known:
        fault = _dark(light, root, frame) or (_elsewhere(light, root, seen, frame) if seen else None)
        if fault is None:
            return
        faults.append(fault)
    if _glows(root.GetStage(), seen, frame):
        return
    yield from faults
    if not known:
        fix = Fix("houdini_create_light", {"name": "key", "target": subject})
        yield Cause(
            "no_light", "black", "The stage has no light.", "No prim is a light, and no material glows.", fix
        )


def _enough(prim: Usd.Prim, root: Usd.Prim, frame: float) -> float:
    """An intensity that lights the subject about as well as a plain distant light does."""
    light, box = UsdLux.LightAPI(prim), space.bounds(root, frame)
    sizes = [prim.GetAttribute(f"inputs:{name}") for name in ("width", "height", "radius")]
    width, height, radius = (each.Get(frame) if each else 0 for each in sizes)
    area = 1 if light.GetNormalizeAttr().Get(frame) else width * height or math.pi * radius**2
    needed = 1.0
    if box and area and (width or radius):
        needed = 2 * math.dist(space.position(prim, frame), box.center) ** 2 / area or 1
    return float(f"{needed / 2.0 ** max(-30, min(light.GetExposureAttr().Get(frame), 30)):.2g}")


def _dark(prim: Usd.Prim, root: Usd.Prim, frame: float) -> Cause | None:
    light, path = UsdLux.LightAPI(prim), prim.GetPath()
    intensity, exposure, color = light.GetIntensityAttr(), light.GetExposureAttr(), light.GetColorAttr()
    if cause := hidden(prim, frame, "black", "light_hidden"):
        return cause
    if intensity.Get(frame) <= 0:
        return from_value(
            "light_off",
            "black",
            f"{path} has no intensity.",
            intensity,
            frame,
            set_attribute(intensity, _enough(prim, root, frame)),
        )
    if intensity.Get(frame) * 2.0 ** min(exposure.Get(frame), 100) < _DARKEST:
        return from_value(
            "light_off",
            "black",
            f"{path} is exposed down to nothing.",
            exposure,
            frame,
            set_attribute(exposure, 0),
        )
    if max(color.Get(frame)) <= 0:
        return from_value(
            "light_off",
            "black",
            f"The colour of {path} is black.",
            color,
            frame,
            set_attribute(color, [1, 1, 1]),
        )
    return None


def _elsewhere(prim: Usd.Prim, root: Usd.Prim, seen: Sequence[Usd.Prim], frame: float) -> Cause | None:
    path, subject = prims.path_text(prim), prims.path_text(root)
    collection = UsdLux.LightAPI(prim).GetLightLinkCollectionAPI()
    link, query = lights.members(collection), collection.ComputeMembershipQuery()
    if not link.expression and not any(query.IsPathIncluded(each.GetPath()) for each in seen):
        include = list(dict.fromkeys([*link.includes, subject]))
        exclude = [
            each for each in link.excludes if not any(shape.GetPath().HasPrefix(each) for shape in seen)
        ]
        return Cause(
            "light_unlinked",
            "black",
            f"{path} is linked to none of the geometry.",
            f"It lights {link}.",
            Fix(
                "houdini_link_light",
                {"light": path, "include": ["/"] if "/" in include else include, "exclude": exclude},
            ),
            prim=path,
            attribute="link",
            holds=on_prim(
                prim.GetPath(),
                lambda each: lights.members(UsdLux.LightAPI(each).GetLightLinkCollectionAPI()) == link,
            ),
        )
    if not (prim.IsA(UsdLux.RectLight) or prim.IsA(UsdLux.DiskLight)):
        return None
    cache, matrix = UsdGeom.BBoxCache(frame, ["default", "render"]), space.world_matrix(prim, frame)
    place, ahead = matrix.ExtractTranslation(), space.facing(prim, frame)
    for shape in seen:
        box = cache.ComputeWorldBound(shape).ComputeAlignedRange()
        if box.IsEmpty() or any(Gf.Dot(box.GetCorner(index) - place, ahead) > 0 for index in range(8)):
            return None
    return Cause(
        "light_facing_away",
        "black",
        f"{path} shines away from the geometry.",
        "It emits from one side, and every shape is behind it.",
        Fix("houdini_adjust_light", {"light": path, "target": subject}),
        prim=path,
        attribute="r",
        holds=on_prim(prim.GetPath(), lambda each: space.world_matrix(each, frame) == matrix),
    )
