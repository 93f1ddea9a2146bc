"""Scatters instances over an imported world. It reads each binding from the scene, or builds nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pxr import Sdf, Usd, UsdGeom

from synapse.core.errors import Refusal
from synapse.scene.files import files_of
from synapse.scene.nodes import Node
from synapse.scene.spatial.worlds import worlds_on
from synapse.scene.usd import cameras, chain, prims, space, values
from synapse.scene.usd.drafts import Draft, NotShown, shown
from synapse.scene.usd.files import existing
from synapse.scene.wording import bare, listed, quoted

_IMMEDIATE = 1
"""The default, Deferred, scatters only at render time, which leaves nothing on the stage to check."""
_UP_AXES = {"Y": 1, "Z": 2}


@dataclass(frozen=True, slots=True)
class Binding:
    value: str
    source: str
    """Where it was read."""


def bindings_of(draft: Draft, camera: str | None, world: str | None) -> dict[str, Binding]:
    found: dict[str, Binding] = {}
    unknown: list[str] = []
    readers: dict[str, Callable[[], Binding]] = {
        "camera": lambda: _camera(draft.stage, camera),
        "world": lambda: _world(draft.stage, world),
        "collider": lambda: _collider(draft, found["world"].value),
        "place": lambda: _place(draft, [found[name].value for name in ("camera", "world") if name in found]),
    }
    for name, read in readers.items():
        try:
            if name != "collider" or "world" in found:
                found[name] = read()
        except Refusal as why:
            unknown.append(f"The {name} is unknown. {why.message} {why.hint}".rstrip())
    if unknown:
        raise Refusal("\n".join(["Unknown, so nothing was built.", *unknown, *told(found)]), code="unbound")
    return found


def told(bindings: dict[str, Binding]) -> list[str]:
    return [f"{name}: {bare(each.value)}, {each.source}" for name, each in bindings.items()]


def _camera(stage: Usd.Stage, given: str | None) -> Binding:
    prim = prims.find(stage, given) if given else cameras.shot_camera(stage)
    if prim is None or not prim.IsA(UsdGeom.Camera):
        raise Refusal(f"{given} is not a camera." if given else "The stage has no camera.")
    settings = cameras.render_settings(stage)
    named = settings and prim.GetPath() in settings.GetCameraRel().GetTargets()
    source = f"named by {settings.GetPath()}" if settings and named else "the only one on the stage"
    return Binding(str(prim.GetPath()), "as given" if given else source)


def _world(stage: Usd.Stage, given: str | None) -> Binding:
    worlds = [each for each in worlds_on(stage) if not given or each == prims.find(stage, given).GetPath()]
    if not worlds:
        raise Refusal(
            f"{given} has no import record." if given else "No prim has an import record.",
            hint="houdini_import_world makes one.",
        )
    if len(worlds) > 1:
        raise Refusal("There are several.", hint=f"Say which: {listed(map(str, worlds), 8, ', ')}.")
    return Binding(str(worlds[0]), "by its import record")


def _collider(draft: Draft, world: str) -> Binding:
    scene, path = draft.scene, f"{world}/collider"
    imports = (each for each in draft.upstream() if chain.kind_of(each) == "sopimport")
    lop = next((each for each in imports if chain.text_of(scene, each, "pathprefix") == path), None)
    if lop is None:
        raise Refusal(f"No SOP Import makes {path}.", hint="Import the world with its collider .glb.")
    written = chain.text_of(scene, lop, "soppath") or ""
    sop: Node | None = scene.node(written if written.startswith("/") else f"{lop.path}/{written}")
    while sop and chain.kind_of(sop) != "gltf":
        sop = chain.source_of(scene, sop)
    use = next((each for each in files_of(scene.host, [sop] if sop else []) if each.role == "input"), None)
    if use is None or use.path is None:
        raise Refusal(f"{lop.path} is not fed by a glTF node whose file is known.")
    existing(scene, use.path)
    return Binding(path, f"made by {lop.path} from {quoted(use.raw, 200)} in {use.node}")


def _place(draft: Draft, needed: Sequence[str]) -> Binding:
    scene, end = draft.scene, draft.end()
    slot = chain.slot_for(scene, end)
    after = chain.source_of(scene, scene.node(f"{slot.network}/{slot.before}")) if slot.before else end
    if after is None or after.category != "Lop":
        raise Refusal(f"{slot.network} has no chain to add to.")
    stage = chain.cook(scene, after.path).stage
    absent = [path for path in needed if not stage.GetPrimAtPath(path)]
    draft.refresh()  # The host may have reused the draft's stage for that cook.
    if absent:
        raise Refusal(f"{absent[0]} is not yet on the stage at {after.path}, ahead of the render nodes.")
    return Binding(after.path, f"the last node ahead of {slot.before}" if slot.before else "the chain's end")


def scatter(
    draft: Draft, bindings: dict[str, Binding], prototypes: Sequence[str], name: str, count: int, seed: int
) -> tuple[Sdf.Path, Node]:
    sources = " ".join(str(prim.GetPath()) for prim in draft.prims(prototypes))
    path = draft.free_path(f"/{values.identifier(name)}")
    parms = {
        "primpath": str(path),
        "executionmode": _IMMEDIATE,
        "upaxis": _UP_AXES[space.up_axis(draft.stage)],
        "scattertargetgeometry": f"{bindings['collider'].value}/**",
        "scattercount": count,
        "scatterseed": seed,
        "enablecamera": True,
        "camerapath": bindings["camera"].value,
        "enablecameramask": True,
        "addprototypesfromsecondinput": False,
        "protogroups": [{"protogroupprims": sources}],
    }
    node = draft.add("scatterinstances", path.name, parms)

    def verify(stage: Usd.Stage, frame: float) -> str:
        made = [each for each in Usd.PrimRange(shown(stage, path)) if each.IsA(UsdGeom.PointInstancer)]
        total = sum(UsdGeom.PointInstancer(each).GetInstanceCount(frame) for each in made)
        if not total:
            raise NotShown("No instances came of it: the camera may see no part of the collider.")
        return f"{total} instances at {path}"

    if draft.cooked.partial:
        draft.scene.not_checked("that instances appear, since the stage is not fully cooked here")
    else:
        draft.promise(path, "instances", node, verify)
    return path, node
