"""Why geometry does not show: it is hidden, out of the camera's view, or badly shaded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from synapse.scene.checks.diagnosis.causes import Cause, Symptom
from synapse.scene.checks.findings import Fix
from synapse.scene.usd import cameras, materials, prims, space, survey, values
from synapse.scene.wording import listed, number

MOST_SHAPES = 2000


def is_shape(prim: Usd.Prim) -> bool:
    return bool(
        prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.PointInstancer) or "Particle" in prim.GetTypeName()
    )


def shapes(root: Usd.Prim) -> Iterator[Usd.Prim]:
    return filter(is_shape, prims.everything(root))


def would_render(prim: Usd.Prim, frame: float) -> bool:
    purpose = UsdGeom.Imageable(prim).ComputePurpose()
    return space.is_visible(prim, frame) and purpose in ("default", "render") and not _is_a_point(prim, frame)


def _is_a_point(prim: Usd.Prim, frame: float) -> bool:
    return not any(space.world_matrix(prim, frame).GetRow3(row).GetLength() for row in range(3))


def lineage(prim: Usd.Prim) -> list[Usd.Prim]:
    """From the top down to the prim itself."""
    return [prim.GetStage().GetPrimAtPath(each) for each in prim.GetPath().GetPrefixes()]


def on_prim(path: Sdf.Path, test: Callable[[Usd.Prim], object]) -> Callable[[Usd.Stage], bool]:
    return lambda stage: bool((prim := stage.GetPrimAtPath(path)) and test(prim))


def from_value(
    kind: str, symptom: Symptom, message: str, attribute: Usd.Attribute, frame: float, fix: Fix | None
) -> Cause:
    """A cause that is the value of one attribute."""
    name, value, path = attribute.GetName(), attribute.Get(frame), attribute.GetPrimPath()
    holds = on_prim(
        path, lambda prim: prim.HasAttribute(name) and prim.GetAttribute(name).Get(frame) == value
    )
    evidence = f"{attribute.GetPath()} is {values.text(value)} at frame {number(frame)}."
    return Cause(kind, symptom, message, evidence, fix, prim=str(path), attribute=name, holds=holds)


def modify(prim: Usd.Prim, **changes: Any) -> Fix:
    return Fix("houdini_modify_usd_prim", {"prim": prims.path_text(prim), **changes})


def set_attribute(attribute: Usd.Attribute, value: object) -> Fix:
    where = {"prim": str(attribute.GetPrimPath()), "attribute": attribute.GetName()}
    return Fix("houdini_set_usd_attribute", {**where, "value": value})


def hidden(prim: Usd.Prim, frame: float, symptom: Symptom = "empty", kind: str = "invisible") -> Cause | None:
    for each in lineage(prim):
        if (attribute := each.GetAttribute("visibility")) and attribute.Get(frame) == "invisible":
            return from_value(
                kind, symptom, f"{each.GetPath()} is invisible.", attribute, frame, modify(each, visible=True)
            )
    return None


def why_unseen(root: Usd.Prim, frame: float) -> Iterator[Cause]:
    """For a root with no shape that would render."""
    for shape in islice(shapes(root), 20):
        if cause := hidden(shape, frame):
            yield cause
        elif _is_a_point(shape, frame):
            flat = next(each for each in lineage(shape) if _is_a_point(each, frame))
            holds = on_prim(flat.GetPath(), lambda prim: _is_a_point(prim, frame))
            message, path = f"{flat.GetPath()} is scaled to nothing.", prims.path_text(flat)
            yield Cause(
                "zero_scale",
                "empty",
                message,
                "Its scale is 0 on every axis.",
                None,
                prim=path,
                attribute="scale",
                holds=holds,
            )
        else:
            for each in lineage(shape)[::-1]:
                if (purpose := each.GetAttribute("purpose")) and purpose.Get() in ("guide", "proxy"):
                    message = f"{each.GetPath()} has the purpose {purpose.Get()}, which renders leave out."
                    yield from_value(
                        "purpose", "empty", message, purpose, frame, modify(each, purpose="default")
                    )
                    break
    for prim in Usd.PrimRange(root, Usd.PrimIsDefined & ~Usd.PrimIsAbstract):
        path = prim.GetPath()
        if not prim.IsActive():
            holds = on_prim(path, lambda each: not each.IsActive())
            evidence = "Nothing at or below an inactive prim is on the stage."
            yield Cause(
                "inactive",
                "empty",
                f"{path} is deactivated.",
                evidence,
                modify(prim, active=True),
                prim=str(path),
                attribute="active",
                holds=holds,
            )
        elif prim.HasAuthoredPayloads() and not prim.IsLoaded():
            holds = on_prim(path, lambda each: not each.IsLoaded())
            message = f"The payload of {path} is not loaded."
            yield Cause(
                "unloaded",
                "empty",
                message,
                "Its geometry is in the payload.",
                modify(prim, loaded=True),
                prim=str(path),
                attribute="loadpayloads",
                holds=holds,
            )


def camera_of(stage: Usd.Stage) -> tuple[Usd.Prim | None, Cause | None]:
    settings, known = cameras.render_settings(stage), cameras.camera_prims(stage)
    if settings and (targets := settings.GetCameraRel().GetTargets()):
        path = targets[0]
        if (prim := stage.GetPrimAtPath(path)) and prim.IsA(UsdGeom.Camera):
            return prim, None
        fix = set_attribute(settings.GetCameraRel(), prims.path_text(known[0])) if len(known) == 1 else None
        return None, Cause(
            "no_camera",
            "empty",
            f"The render settings name the camera {path}, which is not on the stage.",
            f"The stage has {listed(map(prims.path_text, known), 5, ', ') or 'no camera'}.",
            fix if known else Fix("houdini_frame_prim", {"prim": "/", "camera": str(path)}),
            prim=str(settings.GetPath()),
            attribute="camera",
            holds=on_prim(
                settings.GetPath(),
                lambda prim: path in prim.GetRelationship("camera").GetTargets(),
            ),
        )
    return known[0] if len(known) == 1 else None, None


def out_of_view(camera: Usd.Prim, root: Usd.Prim, seen: Sequence[Usd.Prim], frame: float) -> Cause | None:
    cache, lens = UsdGeom.BBoxCache(frame, ["default", "render"]), UsdGeom.Camera(camera).GetCamera(frame)
    boxes = [box for each in seen if not (box := cache.ComputeWorldBound(each)).GetRange().IsEmpty()]
    frustum = lens.frustum
    if not boxes or (frustum.nearFar.min < frustum.nearFar.max and any(map(frustum.Intersects, boxes))):
        return None
    path, subject = prims.path_text(camera), prims.path_text(root)
    eye, ahead = frustum.position, frustum.ComputeViewDirection()
    whole = Gf.Range3d()
    for box in boxes:
        whole.UnionWith(box.ComputeAlignedRange())
    depths = [Gf.Dot(whole.GetCorner(index) - eye, ahead) for index in range(8)]
    near, far = max(min(depths), max(depths) / 1e4) / 2, max(depths) * 2
    frustum.nearFar = Gf.Range1d(near, far)
    if max(depths) > 0 and any(map(frustum.Intersects, boxes)):
        clip = UsdGeom.Camera(camera).GetClippingRangeAttr()
        wider = [
            float(f"{each:.3g}") for each in (min(clip.Get(frame)[0], near), max(clip.Get(frame)[1], far))
        ]
        message = f"{path} clips the geometry, which is {max(min(depths), 0):.4g} to {max(depths):.4g} away."
        return from_value("camera_clipping", "empty", message, clip, frame, set_attribute(clip, wider))
    angle = Gf.Rotation(ahead, whole.GetMidpoint() - eye).GetAngle()
    matrix = space.world_matrix(camera, frame)
    return Cause(
        "camera_facing_away",
        "empty",
        f"{path} looks away from {'all the geometry' if root.IsPseudoRoot() else subject}.",
        f"It is {angle:.0f} degrees off the middle of it, and no shape's bounds are in its view.",
        Fix("houdini_frame_prim", {"prim": subject, "camera": path}),
        prim=path,
        attribute="r" if angle > 1 else "t",
        holds=on_prim(camera.GetPath(), lambda prim: space.world_matrix(prim, frame) == matrix),
    )


def badly_shaded(seen: Sequence[Usd.Prim], frame: float) -> Iterator[Cause]:
    stage, bound, bare = seen[0].GetStage(), {}, []
    for shape in seen:
        material = prims.bound_material(shape)[0] or prims.bound_material(shape, "preview")[0]
        if material:
            bound[material.GetPath()] = material
        elif survey.lacks_material(shape):
            bare.append(shape)
        else:
            parts = (prims.bound_material(each)[0] for each in shape.GetChildren() if survey.is_shaded(each))
            bound.update({each.GetPath(): each for each in parts if each})
    if bare:
        every = (each for each in prims.everything(stage.GetPseudoRoot()) if each.IsA(UsdShade.Material))
        spare = [prims.path_text(each) for each in every if each.GetPath() not in bound]
        yield from islice(_unbound(bare, spare, is_all=len(bare) == len(seen)), 5)
    # One black or clear material among others is a choice.
    faults = [_unlit(material, frame) for material in bound.values()]
    yield from (each for each in faults if each and (each.kind == "no_surface" or (all(faults) and not bare)))


def _unbound(bare: Sequence[Usd.Prim], spare: Sequence[str], *, is_all: bool) -> Iterator[Cause]:
    def assign(paths: list[str]) -> Fix | None:
        return (
            Fix("houdini_assign_material", {"prim": paths, "material": spare[0]}) if len(spare) == 1 else None
        )

    has = f"Bound to nothing: {listed(spare, 4, ', ') or 'no material'}."
    binders = dict.fromkeys(
        each for shape in bare for each in lineage(shape) if each.HasRelationship("material:binding")
    )
    broken = False
    for binder in binders:
        for target in binder.GetRelationship("material:binding").GetTargets():
            if not binder.GetStage().GetPrimAtPath(target):
                broken, path = True, prims.path_text(binder)
                holds = on_prim(binder.GetPath(), lambda prim: prim.HasRelationship("material:binding"))
                message = f"{path} is bound to {target}, which is not on the stage."
                yield Cause(
                    "missing_material",
                    "look",
                    message,
                    has,
                    assign([path]),
                    prim=path,
                    attribute="matspecpath1",
                    holds=holds,
                )
    plain = [
        prims.path_text(each)
        for each in bare
        if not each.GetAttribute("primvars:displayColor").HasAuthoredValue()
    ]
    if not broken and spare and (plain or is_all):
        plain = plain or [prims.path_text(each) for each in bare]
        message = f"No material is bound to {listed(plain, 3, ', ')}."
        holds = on_prim(Sdf.Path(spare[0]), bool)
        yield Cause(
            "unbound_material",
            "look",
            message,
            has,
            assign(plain) if len(plain) <= 20 else None,
            prim=plain[0],
            holds=holds,
        )


def _unlit(material: Usd.Prim, frame: float) -> Cause | None:
    path, shader = material.GetPath(), next(iter(materials.surfaces(material).values()), None)
    if shader is None:
        if any(each.HasConnectedSource() for each in UsdShade.Material(material).GetOutputs()):
            return None
        evidence = "None of its outputs is connected."
        return Cause(
            "no_surface",
            "look",
            f"{path} has no surface shader.",
            evidence,
            prim=str(path),
            holds=on_prim(path, bool),
        )
    for names, kind, words, cure in (
        (("opacity",), "transparent", "is fully transparent", 1),
        (("base_color", "diffuseColor"), "black_material", "is black", 0.5),
    ):
        for given in filter(None, map(shader.GetInput, names)):
            value = None if given.HasConnectedSource() else given.Get(frame)
            glows = any(
                each.GetBaseName() in ("emission", "emissiveColor", "transmission")
                and (each.HasConnectedSource() or _is_on(each.Get(frame)))
                for each in shader.GetInputs()
            )
            if value is not None and not _is_on(value) and not glows:
                fix = set_attribute(given.GetAttr(), cure if isinstance(value, float) else [cure] * 3)
                return from_value(kind, "look", f"{path} {words}.", given.GetAttr(), frame, fix)
    return None


def _is_on(value: Any) -> bool:
    return any(value) if isinstance(value, Gf.Vec3f | Gf.Vec3d) else bool(value)
