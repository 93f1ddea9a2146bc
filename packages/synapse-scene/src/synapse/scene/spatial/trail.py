"""Draws a camera's path on the stage, as a guide that does not render."""

from __future__ import annotations

from itertools import groupby

from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from synapse.core.errors import Refusal
from synapse.scene.edits import SetDetail
from synapse.scene.nodes import Node
from synapse.scene.parm_edits import set_parm
from synapse.scene.spatial.tracking import Track
from synapse.scene.usd import chain, values
from synapse.scene.usd.drafts import Draft, NotShown, shown


def draw(draft: Draft, track: Track) -> tuple[Sdf.Path, Node]:
    """Drawing the same camera again updates its curve."""
    places = (Gf.Vec3f(pose.matrix.ExtractTranslation()) for pose in track.poses)
    points = Vt.Vec3fArray([point for point, _ in groupby(places)])
    if len(points) < 2:
        raise Refusal(f"{track.camera} stays in one place, so there is no path to draw.", code="no_path")
    name = values.identifier(f"{track.camera.strip('/').removeprefix('cameras/')}_path")
    path, label = Sdf.Path(f"/guides/{name}"), f"The path of a camera, as {name}"
    node = next(
        (each for each in draft.upstream() if label + '"' in str(chain.raw_of(each, "usdsource"))), None
    )
    if node is None:
        draft.free_path(str(path))

    def author(stage: Usd.Stage) -> None:
        curve = UsdGeom.BasisCurves.Define(stage, path)
        box = UsdGeom.PointBased.ComputeExtent(points)
        width = (box[1] - box[0]).GetLength() / 300
        curve.CreateTypeAttr("linear")
        curve.CreateCurveVertexCountsAttr([len(points)])
        curve.CreatePointsAttr(points)
        curve.CreateWidthsAttr([width])
        curve.SetWidthsInterpolation("constant")
        curve.CreateExtentAttr(UsdGeom.Curves.ComputeExtent(points, [width]))
        curve.CreateDisplayColorAttr([(1.0, 0.5, 0.1)])
        curve.CreatePurposeAttr("guide")
        curve.SetResetXformStack(True)
        curve.GetPrim().SetDocumentation(label)

    def verify(stage: Usd.Stage, frame: float) -> str:
        if shown(stage, path).GetAttribute("points").Get(frame) != points:
            raise NotShown(f"On the stage {path} has other points than the camera's.")
        return f"{path}, a guide curve of {len(points)} points"

    scratch = Usd.Stage.CreateInMemory()
    author(scratch)
    node = node or draft.add("inlineusd", name, {})
    set_parm(draft.scene, node.path, "usdsource", scratch.GetRootLayer().ExportToString())
    # Without the usual mark, the other USD tools put nothing in this node that a redraw would lose.
    draft.scene.record(SetDetail(node.path, "comment", node.comment, "Camera path, drawn by Synapse"))
    draft.foresee(node, author)
    draft.promise(path, "points", node, verify)
    return path, node
