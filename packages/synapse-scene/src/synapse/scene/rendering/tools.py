"""The tools that make pictures."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from synapse.core.calls import Action
from synapse.core.tools import tool
from synapse.scene.rendering import checks
from synapse.scene.rendering.renderers import Quality, Render, Renderer, Shot, Viewport
from synapse.scene.rendering.reporting import develop
from synapse.scene.scene import Scene

Pixels = Annotated[int, Field(ge=16, le=4096)]


@tool("job")
def houdini_render(
    scene: Scene,
    node: str | None = None,
    camera: str | None = None,
    frame: float | None = None,
    width: Pixels | None = None,
    height: Pixels | None = None,
    quality: Quality | None = None,
    compare: bool = False,
) -> Action:
    """Render a node (default: the displayed LOP) and see the image. compare: beside the last one."""
    shot = Shot(frames_of(scene, frame), node, camera, None, width, height, quality)
    renderer = scene.needs(Renderer, "Rendering")  # type: ignore[type-abstract]
    return action_for(renderer.plan_render(scene, shot), shot, compare=compare)


@tool("job")
def houdini_capture_viewport(
    scene: Scene,
    node: Annotated[str | None, Field(description="Default: the displayed LOP.")] = None,
    camera: Annotated[str | None, Field(description="A camera prim to look through.")] = None,
    focus: Annotated[str | None, Field(description="A prim to frame instead; / for everything.")] = None,
    frame: float | None = None,
    width: Pixels | None = None,
    height: Pixels | None = None,
    compare: Annotated[bool, Field(description="Show it beside the last picture of this view.")] = False,
) -> Action:
    """Take a quick look at the scene. Without Houdini, this is a draft preview render."""
    shot = Shot(frames_of(scene, frame), node, camera, focus, width, height)
    viewport = scene.needs(Viewport, "Capturing the viewport")  # type: ignore[type-abstract]
    return action_for(viewport.plan_capture(scene, shot), shot, compare=compare)


def action_for(render: Render, shot: Shot, *, compare: bool = False) -> Action:
    checks.require_libraries()
    return Action(
        f"{render.kind} of {render.node}",
        render.effects,
        record_of(render, shot),
        lambda call: develop(call, render, shot, compare=compare),
    )


def record_of(render: Render, shot: Shot) -> dict[str, Any]:
    return {**asdict(replace(shot, variants=())), **render.record}


def frames_of(scene: Scene, frame: float | None) -> tuple[float, ...]:
    return (scene.graph.timeline().frame if frame is None else frame,)
