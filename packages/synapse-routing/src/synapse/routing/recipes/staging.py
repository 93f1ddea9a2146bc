"""The steps of a recipe that put lights, cameras, materials and props around the subject of a USD stage.

Lengths are in radii of the subject and angles are from the shot camera, so one recipe suits any scene.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom

from synapse.core.errors import Refusal
from synapse.routing.recipes.bindings import Reader
from synapse.routing.recipes.body import Backdrop, Ball, Camera, Light, Material, faulty
from synapse.routing.recipes.subjects import Subject
from synapse.routing.recipes.values import Values
from synapse.scene.nodes import Node
from synapse.scene.usd import cameras, chain, light_edits, material_edits, placing, prims, space
from synapse.scene.usd.drafts import foresee_transform, shown


class Staging:
    def __init__(self, reader: Reader, values: Values, *, may_keep: bool) -> None:
        self.reader, self.draft, self.values = reader, reader.draft, values
        self.may_keep = may_keep
        """Nothing was stated, so a light that an earlier run made is the one that is asked for."""
        self.z_up = space.up_axis(self.draft.stage) == "Z"
        self._shot_camera = self._camera_before()

    def _camera_before(self) -> Usd.Prim | None:
        try:
            return cameras.shot_camera(self.draft.stage)
        except Refusal:
            return None

    @property
    def subject(self) -> Subject:
        if self.reader.subject is None:
            raise faulty("this step needs a subject", 'Add target = "subject" under [reads].')
        self.values.used.add(self.reader.subject_name)
        return self.reader.subject

    @cached_property
    def front(self) -> float:
        """The azimuth from which the shot is seen."""
        camera, note = self._shot_camera, self.draft.scene.note
        if camera is None:
            note(f"Angles are from {'-Y' if self.z_up else '+Z'}, as the stage has no one shot camera.")
            return 0.0
        note(f"Angles are from the shot camera, {camera.GetPath()}.")
        x, y, z = -space.facing(camera, self.draft.frame)
        return round(math.degrees(math.atan2(x, -y if self.z_up else z)), 3)

    def light(self, step: Light) -> Node:
        if self.may_keep and (earlier := self._made_earlier(f"/lights/{step.name}")):
            self.draft.scene.note(f"/lights/{step.name} is already there, and is left as it is.")
            return earlier
        where: dict[str, Any] = {}
        if step.kind != "dome":
            where = {"azimuth": self.front + step.azimuth, "elevation": step.elevation}
        if step.kind != "dome" and (step.kind != "distant" or self.reader.subject):
            subject = self.subject
            where |= {
                "target": self.draft.stage.GetPrimAtPath(subject.path),
                "box": subject.box,
                "distance": step.distance * subject.box.radius,
                "size": step.size and float(f"{step.size * subject.box.radius:.3g}"),
            }
        look = step.model_dump(include={"intensity", "exposure", "color", "kelvin", "texture"})
        return light_edits.create_light(self.draft, step.kind, step.name, **where, **look)[1]

    def _made_earlier(self, path: str) -> Node | None:
        ours = (
            each
            for each in self.draft.upstream()
            if each.comment == chain.MARK and "light" in chain.kind_of(each)
        )
        return next((each for each in ours if chain.prim_of(self.draft.scene, each) == path), None)

    def camera(self, step: Camera) -> Node:
        draft = self.draft
        path = draft.free_path(f"/cameras/{step.rig}/{step.name}" if step.rig else f"/cameras/{step.name}")
        if step.stands_for:
            self.values.known[step.stands_for] = str(path)
        if self.reader.subject is None and not step.rig:
            eye = space.direction(draft.stage, step.azimuth, step.elevation) * 10
            translate, rotate = placing.pose(draft, path, eye, (0, 0, 0))
            parms = {
                "primpath": str(path),
                "t": translate,
                "r": rotate,
                "focalLength": step.focal_length or 50,
            }
            node = draft.add("camera", path.name, parms)
            draft.promise(path, "exists", node, lambda stage, _: shown(stage, path) and str(path))
            return node
        box, azimuth = self.subject.box, self.front + step.azimuth
        if step.turn or step.around:
            box = self._widened(box, step.around)
        if step.rig:
            azimuth = self._rig(step, path.GetParentPath(), azimuth)
        return cameras.frame_prim(
            draft,
            draft.stage.GetPrimAtPath(self.subject.path),
            str(path),
            azimuth=azimuth,
            elevation=step.elevation,
            margin=step.margin,
            focal_length=step.focal_length,
            box=box,
        )[1]

    def _widened(self, box: space.Bounds, radii: float | None) -> space.Bounds:
        """To so many radii on every side, or else to the room that the subject takes as it turns."""
        x, y, z = box.size
        across = 2 * radii * box.radius if radii else math.hypot(x, y if self.z_up else z)
        half = Gf.Vec3d(*((across, across, z) if self.z_up else (across, y, across))) / 2
        return space.Bounds(
            space.vector(Gf.Vec3d(*box.center) - half), space.vector(Gf.Vec3d(*box.center) + half)
        )

    def _rig(self, step: Camera, path: Sdf.Path, azimuth: float) -> float:
        """A pivot in the subject, whose Z axis the camera sits on. Gives its azimuth at the current frame."""
        draft = self.draft
        around: object = azimuth
        if step.turn:
            start = round(draft.scene.graph.timeline().frame_range[0])
            around = {"expression": f"{azimuth:g} + ($FF {-start:+}) * 360 / {step.turn}"}
            azimuth += (draft.frame - start) * 360 / step.turn
            draft.scene.note(f"One turn takes frames {start} to {start + step.turn - 1}.")

        def rotation(turn: object) -> list[Any]:
            return [90 - step.elevation, 0, turn] if self.z_up else [-step.elevation, turn, 0]

        translate = placing.pose(draft, path, self.subject.box.center, None)[0]
        parms = {"primpath": str(draft.free_path(str(path))), "t": translate, "r": rotation(around)}
        node = draft.add("createxform", path.name, parms)
        draft.foresee(node, lambda stage: stage.DefinePrim(path, "Xform"))
        placing.expect_transform(draft, node, path, translate, space.vector(rotation(azimuth)))
        draft.refresh()
        return azimuth

    def material(self, step: Material) -> Node:
        path, node = material_edits.create_material(self.draft, step.name, step.look)
        if step.assign:
            self.draft.refresh()
            material_edits.assign(self.draft, path, [step.assign])
        return node

    def ball(self, step: Ball) -> Node:
        draft, path = self.draft, self.draft.free_path(step.path)
        radius = float(f"{step.radius * self.subject.box.radius:.4g}")
        translate = placing.pose(draft, path, self._point(*step.at), None)[0]
        node = draft.add("sphere", path.name, {"primpath": str(path), "radius": radius, "t": translate})

        def define(stage: Usd.Stage) -> None:
            UsdGeom.Sphere.Define(stage, path).CreateRadiusAttr(radius)
            foresee_transform(stage.GetPrimAtPath(path), translate, (0, 0, 0), (1, 1, 1))

        draft.foresee(node, define)
        draft.promise(path, "exists", node, lambda stage, _: shown(stage, path) and "")
        return node

    def backdrop(self, step: Backdrop) -> Node:
        """A floor that curves up into a wall behind the subject."""
        draft, path, size = self.draft, self.draft.free_path(step.path), step.size
        bend, lift = size / 4, 0.002  # Clear of a floor that the scene may have at the same height.
        arc = (math.radians(each) for each in range(0, 91, 5))
        profile = [
            (lift, size),
            *((lift + bend * (1 - math.cos(a)), -bend * (1 + math.sin(a))) for a in arc),
            (size, -2 * bend),
        ]
        points = [Gf.Vec3f(self._point(x, up, ahead)) for up, ahead in profile for x in (-size, size)]
        faces = range(0, len(points) - 2, 2)

        def define(stage: Usd.Stage) -> None:
            for above in path.GetPrefixes()[:-1]:
                if not stage.GetPrimAtPath(above):
                    UsdGeom.Xform.Define(stage, above)
            mesh = UsdGeom.Mesh.Define(stage, path)
            mesh.CreatePointsAttr(points)
            mesh.CreateFaceVertexCountsAttr([4] * len(faces))
            mesh.CreateFaceVertexIndicesAttr([at + corner for at in faces for corner in (0, 1, 3, 2)])
            mesh.CreateSubdivisionSchemeAttr("none")
            mesh.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))

        alone = Usd.Stage.CreateInMemory()
        define(alone)
        node = draft.add("inlineusd", path.name, {"usdsource": alone.GetRootLayer().ExportToString()})
        draft.foresee(node, define)
        draft.promise(path, "exists", node, lambda stage, _: prims.path_text(shown(stage, path)))
        return node

    def _point(self, right: float, up: float, ahead: float) -> Gf.Vec3d:
        """From the middle of the subject's foot, as the camera sees it."""
        stage, box = self.draft.stage, self.subject.box
        above = space.up_vector(stage)
        foot = Gf.Vec3d(*box.center) - above * (box.size[2 if self.z_up else 1] / 2)
        sideways, forwards = (space.direction(stage, self.front + turn, 0) for turn in (90, 0))
        return foot + (sideways * right + above * up + forwards * ahead) * box.radius
