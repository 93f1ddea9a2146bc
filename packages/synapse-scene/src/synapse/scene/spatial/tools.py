"""The tools for a camera's path and for Gaussian splat worlds."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from synapse.core.receipts import Answer
from synapse.core.tools import tool
from synapse.scene import usd
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.spatial import captures
from synapse.scene.tools import Tokens
from synapse.scene.tools.finding import Skip, paged
from synapse.scene.usd.files import existing
from synapse.scene.usd.tools import Lop, Prims
from synapse.scene.wording import quoted

if TYPE_CHECKING:
    from synapse.scene.spatial.tracking import Track

Camera = Annotated[str | None, Field(max_length=4096, description="A prim or node. Default: the shot's.")]
End = Annotated[float | None, Field(ge=-1e7, le=1e7, description="Default: the scene's range.")]
Step = Annotated[float | None, Field(gt=0, le=1e7, description="Frames between samples.")]
File = Annotated[str, Field(max_length=4096)]
Name = Annotated[str, Field(min_length=1, max_length=100)]


@tool("read")
def synapse_camera_path(
    scene: Scene,
    camera: Camera = None,
    node: Lop = None,
    start: End = None,
    end: End = None,
    step: Step = None,
    budget: Tokens = 1000,
    skip: Skip = 0,
) -> Answer:
    """How the shot's camera moves: its path, speed and holds, and what it sees."""
    _, lines, data = _followed(scene, camera, node, start, end, step)
    return Answer(paged(lines[0], lines[1:], budget, skip), data)


@tool("edit")
def houdini_draw_camera_path(
    scene: Scene,
    camera: Camera = None,
    node: Lop = None,
    start: End = None,
    end: End = None,
    step: Step = None,
) -> Plan:
    """Draw the path of the shot's camera as a guide curve on the stage, in one undo step."""
    track, lines, data = _followed(scene, camera, node, start, end, step)
    with usd.drafts.editing(scene, node) as draft:
        from synapse.scene.spatial.trail import draw

        prim, made = draw(draft, track)
        scene.note("\n".join(lines[:12]))
        return draft.plan(f"Draw the path of {track.camera}", {**data, "prim": str(prim), "node": made.path})


def _followed(
    scene: Scene,
    camera: str | None,
    node: str | None,
    start: float | None,
    end: float | None,
    step: float | None,
) -> tuple[Track, list[str], dict[str, Any]]:
    vector = usd.space.vector  # First, since it explains a missing OpenUSD.
    from synapse.scene.spatial import moves, tracking

    fps = scene.host.timeline().fps
    track = tracking.track(scene, camera, node, tracking.frames_of(scene, start, end, step))
    found = moves.moves_of(track, fps)
    data = {
        "camera": track.camera,
        "distance": sum(move.distance for move in found),
        "moves": list(map(asdict, found)),
        "path": [[pose.frame, *vector(pose.matrix.ExtractTranslation(), 7)] for pose in track.poses],
        "in_view": [{"frame": frame, "prims": seen} for frame, seen in track.seen.items()],
    }
    return track, moves.told(track, found, fps), data


@tool("edit")
def houdini_import_world(
    scene: Scene,
    file: Annotated[File, Field(description="A Gaussian splat .ply.")],
    collider: Annotated[
        File | None, Field(description='A .glb; "" for none. Default: one named for it.')
    ] = None,
    name: Name | None = None,
    axis: Annotated[
        Literal["y_down", "y_up", "z_down", "z_up"], Field(description="In the files.")
    ] = "y_down",
    scale: Annotated[float, Field(ge=1e-6, le=1e6)] = 1.0,
    node: Lop = None,
) -> Plan:
    """Import a Gaussian splat world and its collider as an editable network, with an import record."""
    with usd.drafts.editing(scene, node) as draft:
        from synapse.scene.spatial.worlds import Part, import_world

        source = existing(scene, file)
        splats, mesh = Part(source, captures.read_splats(source.path)), None
        if beside := captures.collider_beside(source.path) if collider is None else collider:
            source = existing(scene, str(beside))
            mesh = Part(source, captures.read_collider(source.path))
        made = import_world(draft, name, splats, mesh, axis, scale)
        size = " x ".join(
            f"{(b - a) * scale:.3g}" for a, b in zip(splats.capture.low, splats.capture.high, strict=True)
        )
        scene.note(
            f"{splats.capture.count} splats, {size} across; "
            + (
                f"collider {quoted(mesh.capture.name)}, {mesh.capture.count} triangles."
                if mesh
                else "no collider."
            )
        )
        scene.note(f"A PLY does not say which way is up; {axis} was taken. Turn it in {made['transform']}.")
        if mesh and not mesh.capture.meets(splats.capture):
            scene.note("The collider lies wholly outside the splats, so it may be of another world.")
        data = {**made, "splats": asdict(splats.capture), "collider": mesh and asdict(mesh.capture)}
        return draft.plan(f"Import the world {made['prim']}", data)


@tool("edit")
def houdini_scatter_instances(
    scene: Scene,
    prototypes: Annotated[Prims, Field(min_length=1, description="The prims to scatter copies of.")],
    count: Annotated[int, Field(ge=1, le=1_000_000)] = 1000,
    seed: Annotated[int, Field(ge=0, le=2**31 - 1)] = 0,
    name: Name = "scatter",
    camera: Camera = None,
    world: Annotated[File | None, Field(description="Default: the only imported one.")] = None,
    node: Lop = None,
) -> Plan:
    """Scatter instances on an imported world's ground, in the camera's view. Needs Houdini 22 to cook.

    It finds the camera, world, collider and place in the chain, and says where; or answers unknown.
    """
    with usd.drafts.editing(scene, node) as draft:
        from synapse.scene.spatial.scattering import bindings_of, scatter, told

        bindings = bindings_of(draft, camera, world)
        scene.note("\n".join(told(bindings)))
        prim, made = scatter(draft, bindings, prototypes, name, count, seed)
        data = {"prim": str(prim), "node": made.path, "bindings": {k: asdict(v) for k, v in bindings.items()}}
        return draft.plan(f"Scatter over {bindings['world'].value}", data)
