"""Plans the network for a Gaussian splat world, and finds such a world again by its import record."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from pxr import Gf, Sdf, Usd, UsdGeom

from synapse.core.errors import Refusal
from synapse.scene import edits as e
from synapse.scene import node_edits
from synapse.scene.building import NodeSpec, build
from synapse.scene.nodes import child_of
from synapse.scene.parm_edits import set_parms
from synapse.scene.scene import Scene
from synapse.scene.spatial.captures import Capture
from synapse.scene.usd import space, values
from synapse.scene.usd.drafts import Draft, NotShown, shown
from synapse.scene.usd.files import FileRef

RECORD = "synapse:world"
VERSION = 1
_TURNS = {"y_up": 0.0, "y_down": 180.0, "z_up": -90.0, "z_down": 90.0}
"""The turn about X that brings a file's up to +Y."""
_WHOLE_SCENE = 3
"""The place of Scene in the Load By menu of the glTF SOP."""


@dataclass(frozen=True, slots=True)
class Part:
    file: FileRef
    capture: Capture


def import_world(
    draft: Draft, name: str | None, splats: Part, collider: Part | None, axis: str, scale: float
) -> dict[str, Any]:
    scene, name = draft.scene, values.identifier(name or PurePosixPath(splats.file.path).stem)
    world = draft.free_path(f"/{name}")
    holder = node_edits.create(scene, "/obj", "geo", name).path
    parts = {"splats": splats, **({"collider": collider} if collider else {})}
    _load(scene, holder, splats, collider)
    for part in parts:
        parms = {"soppath": child_of(holder, f"OUT_{part}"), "pathprefix": f"{world}/{part}"}
        draft.add("sopimport", f"{name}_{part}", parms)
    # The stage shows it, so /obj need not show it a second time.
    node_edits.set_flag(scene, holder, "display", False)

    record: dict[str, Any] = {"version": VERSION, "axis": axis}
    for part, each in parts.items():
        record[part] = {
            # Quoted, because Houdini expands dollars and backticks in this node's text.
            "file": quote(each.capture.name),
            "xxh3": each.capture.digest,
            "count": each.capture.count,
            "low": Gf.Vec3d(*each.capture.low),
            "high": Gf.Vec3d(*each.capture.high),
        }
    record["splats"]["harmonics"] = splats.capture.degree

    def author(stage: Usd.Stage) -> None:
        UsdGeom.Xform.Define(stage, world).GetPrim().SetCustomDataByKey(RECORD, record)
        if collider:
            UsdGeom.Xform.Define(stage, world.AppendChild("collider")).CreatePurposeAttr("guide")

    scratch = Usd.Stage.CreateInMemory()
    author(scratch)
    noted = draft.add("inlineusd", f"{name}_record", {"usdsource": scratch.GetRootLayer().ExportToString()})
    draft.foresee(noted, author)
    turn = (_TURNS[axis] + (90 if space.up_axis(draft.stage) == "Z" else 0), 0.0, 0.0)
    placed = draft.add("xform", f"{name}_place", {"primpattern": str(world), "r": turn, "scale": scale})

    def verify(stage: Usd.Stage, frame: float) -> str:
        if record_of(prim := shown(stage, world)) is None:
            raise NotShown(f"On the stage {world} has no import record.")
        if not space.alike(space.world_matrix(prim, frame), space.composed((0, 0, 0), turn, (scale,) * 3)):
            raise NotShown(f"On the stage {world} is not turned and scaled as it should be.")
        return f"{world}, with its import record"

    draft.promise(world, "record", noted, verify)
    return {"prim": str(world), "network": holder, "transform": placed.path}


def _load(scene: Scene, holder: str, splats: Part, collider: Part | None) -> None:
    specs = [
        NodeSpec(type="file", name="splats", parms={"file": splats.file.parm}),
        NodeSpec(type="bakegsplat", name="bake", inputs=["splats"]),
        NodeSpec(type="null", name="OUT_splats", inputs=["bake"], display=True),
    ]
    if collider:
        # By its exact name: Houdini 22 would make a gltf::2.0, which has other parms.
        scene.record(e.Create(path := child_of(holder, "collider"), "gltf"))
        scene.unplaced.add(scene.node(path).uid)
        set_parms(scene, path, {"filename": collider.file.parm, "loadby": _WHOLE_SCENE})
        specs.append(NodeSpec(type="null", name="OUT_collider", inputs=["collider"]))
    build(scene, holder, specs)


def record_of(prim: Usd.Prim) -> dict[str, Any] | None:
    record = prim.GetCustomDataByKey(RECORD)
    if not isinstance(record, dict):
        return None
    if record.get("version") != VERSION:
        raise Refusal(
            f"The import record of {prim.GetPath()} is from a newer Synapse.", hint="Upgrade Synapse."
        )
    return record


def worlds_on(stage: Usd.Stage) -> list[Sdf.Path]:
    return [prim.GetPath() for prim in stage.GetPseudoRoot().GetChildren() if record_of(prim)]
