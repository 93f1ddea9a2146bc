"""Which camera of a USD stage a picture is taken through, and at what size."""

from __future__ import annotations

from dataclasses import dataclass

from pxr import Sdf, Usd, UsdGeom, UsdRender

from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.rendering.renderers import Shot
from synapse.scene.wording import listed


@dataclass(frozen=True, slots=True)
class Viewpoint:
    camera: str | None
    focus: str | None
    width: int
    height: int
    note: str = ""


def viewpoint(stage: Usd.Stage, shot: Shot, longest_side: int) -> Viewpoint:
    """The camera asked for, else that of the render settings, else the first; in the settings' shape."""
    if shot.camera and shot.focus:
        raise Refusal("A picture cannot have both a camera and a focus.", hint="Leave one out.")
    cameras, settings = [], UsdRender.Settings.GetStageRenderSettings(stage)
    for prim in stage.Traverse():
        if (kind := prim.GetTypeName()) == "Camera":
            cameras.append(str(prim.GetPath()))
        elif kind == "RenderSettings" and not settings:
            settings = UsdRender.Settings(prim)
    size = size_of(shot, settings.GetResolutionAttr().Get() if settings else (16, 9), longest_side)
    if shot.focus:
        if not _prim(stage, shot.focus):
            raise Refusal(
                f"There is no prim {shot.focus[:200]!r}.",
                hint="Give its whole path, as houdini_stage_info lists it.",
                code="unknown_prim",
            )
        return Viewpoint(None, shot.focus, *size, f"An automatic camera frames {shot.focus}.")
    if shot.camera:
        return Viewpoint(_named(stage, shot.camera, cameras), None, *size)
    for target in map(str, settings.GetCameraRel().GetForwardedTargets() if settings else ()):
        if target in cameras:
            return Viewpoint(target, None, *size)
    if not cameras:
        return Viewpoint(None, None, *size, "The stage has no camera, so an automatic one frames everything.")
    others = f"Other cameras: {listed(cameras[1:], 3, ', ')}." if cameras[1:] else ""
    return Viewpoint(cameras[0], None, *size, others)


def _prim(stage: Usd.Stage, path: str) -> Usd.Prim | None:
    return stage.GetPrimAtPath(path) if path[0] == "/" and Sdf.Path.IsValidPathString(path) else None


def _named(stage: Usd.Stage, name: str, cameras: list[str]) -> str:
    if (prim := _prim(stage, name)) and prim.IsA(UsdGeom.Camera):
        return str(prim.GetPath())
    alike = [path for path in cameras if path.rpartition("/")[2] == name]
    if len(alike) == 1:
        return alike[0]
    known = f"The stage has {listed(cameras, 5, ', ')}." if cameras else "Leave it out for an automatic one."
    raise Refusal(
        f"{name[:200]!r} names {len(alike) or 'no'} camera{'s' * bool(alike)} on the stage.",
        hint=did_you_mean(name, cameras, otherwise=known),
        code="unknown_camera",
    )


def size_of(shot: Shot, shape: tuple[int, int], longest_side: int) -> tuple[int, int]:
    aspect = min(8.0, max(1 / 8, shape[0] / shape[1])) if min(shape) > 0 else 16 / 9
    width = shot.width or (shot.height * aspect if shot.height else longest_side * min(1, aspect))
    return max(1, round(width)), max(1, shot.height or round(width / aspect))
