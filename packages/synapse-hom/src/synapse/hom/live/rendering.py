"""Karma and Mantra. A copy of the scene is rendered by another process, so the artist's is never touched."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hou

from synapse.core.effects import Effect, EffectKind
from synapse.core.errors import Refusal
from synapse.core.jobs import Job
from synapse.hom import privacy, reading
from synapse.hom.host import HoudiniHost
from synapse.hom.live import render_process, render_setup, render_worker
from synapse.hom.live.copies import LiveCopies
from synapse.hom.live.render_setup import Setup
from synapse.hom.production.waiting import visit_patiently
from synapse.hom.steps import reason
from synapse.scene.edits import SetParm
from synapse.scene.rendering import checks
from synapse.scene.rendering.renderers import Picture, Render, Shot
from synapse.scene.scene import Scene

# Without soho_foreground the call returns before any image exists; a range of the node's own would trim ours.
_ALWAYS = {"soho_foreground": 1, "trange": 0, "alfprogress": 1, "vm_alfprogress": 1}
_NOT_FOR_A_TRIAL = dict.fromkeys(
    ("tpostframe", "tpostrender", "husk_tpostframe", "husk_tpostrender", "dcm"), 0
)
"""What follows a frame usually publishes it."""

Planner = Callable[[Scene, Shot], Setup]


class LiveRenderer:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def plan_render(self, scene: Scene, shot: Shot) -> Render:
        return self.plan(scene, shot, render_setup.for_render, EffectKind.RENDER)

    def plan(self, scene: Scene, shot: Shot, planner: Planner, effect: EffectKind) -> Render:
        render_process.hython()
        setup, files = planned = _planned(scene, shot, planner)
        variants = [list(map(_override, variant)) for variant in shot.variants]
        effects = [Effect(effect, setup.node)]
        replacing = ", replacing what is there" * shot.overwrite
        effects += [Effect(EffectKind.WRITE_FILE, file + replacing) for file in files]

        def copy_to(folder: Path) -> dict[str, Any]:
            if _planned(Scene(self._host), shot, planner) != planned:
                hint = "Nothing was rendered. Ask again."
                raise Refusal(
                    f"{setup.node} changed after this was planned.", hint=hint, code="scene_changed"
                )
            return {
                **asdict(setup),
                **asdict(LiveCopies(self._host).copy_scene(folder)),
                "picture": setup.picture,
                "if_present": _ALWAYS | ({} if files else _NOT_FOR_A_TRIAL),
                "frames": shot.frames,
                "variants": variants,
                "in_place": bool(files),
                "overwrite": shot.overwrite,
                "suffix": ".png" if setup.kind == "flipbook" else ".exr",
            }

        def run(job: Job, path_for: Callable[[float], Path]) -> Iterator[Picture]:
            with tempfile.TemporaryDirectory(prefix="synapse-render-", ignore_cleanup_errors=True) as scratch:
                order = visit_patiently(self._host, job, lambda: copy_to(Path(scratch)))
                events = render_process.rendered(order, Path(scratch), job)
                try:
                    for event in events:
                        yield _picture(setup, event, path_for(event["ended"]), in_place=bool(files))
                finally:
                    events.close()

        formats = (".png",) if setup.kind == "flipbook" else (".exr", ".png")
        return Render(setup.title, setup.node, effects, asdict(setup), run, formats)


def _planned(scene: Scene, shot: Shot, planner: Planner) -> tuple[Setup, list[str]]:
    """With the files of the first and last frames, where they are to be written in place."""
    setup = planner(scene, shot)
    rop = reading.op_node(setup.rop) if setup.rop else None
    if not shot.in_place:
        try:
            render_worker.require_one_product(rop, setup.lop, shot.frames[0])
        except hou.Error as error:
            raise Refusal(reason(error)) from None
        return setup, []
    if setup.rop:
        scene.host.evaluate(setup.rop, setup.picture, 0)  # It refuses a path that holds a secret.
    ends = dict.fromkeys((shot.frames[0], shot.frames[-1]))
    try:
        files = [file for at in ends for file in render_worker.outputs_of(rop, setup.picture, setup.lop, at)]
    except hou.Error as error:
        raise Refusal(reason(error), code="cook_failed") from None
    if len(set(files)) < len(files):
        raise Refusal(f"Every frame would be written to {files[0]}.", hint="Put $F4 in its name.")
    if odd := [file for file in files if Path(file).suffix.lower() not in checks.SUFFIXES]:
        raise Refusal(f"{odd[0]} could not be checked.", hint="Render to .exr or .png, or give an output.")
    return setup, files


def _override(edit: SetParm) -> list[object]:
    """The node, the parm, and the new and old values of the components that change."""
    pairs = list(zip(edit.new or (), edit.old or (), strict=True))
    if named := privacy.secret_named(text for new, old in pairs if new != old for text in new.texts()):
        raise Refusal(f"{edit.node}/{edit.parm} would read {named}, which may be a secret.", code="secret")
    sides = ([None if pair[0] == pair[1] else pair[side].raw for pair in pairs] for side in (0, 1))
    return [edit.node, edit.parm, *sides]


def _picture(setup: Setup, event: dict[str, Any], png: Path, *, in_place: bool) -> Picture:
    files, notes = [Path(each) for each in event["files"]], list(setup.notes)
    if event["errors"]:
        notes.append(f"{setup.node} says: {privacy.redacted(event['errors'])[:600]}")
    if event["stale"] or not all(map(Path.is_file, files)):
        notes += [f"The renderer's last words: {event['log']}"] if event["log"] else []
    if not in_place:
        home = png.with_suffix(files[0].suffix)
        if files[0].is_file():
            shutil.move(files[0], home)
        files = [home]
    output = None if files[0] == png else files[0]
    more = {"others": tuple(files[1:]), "stale": event["stale"], "kept": event["kept"]}
    return Picture(png, event["ended"], setup.camera, output, notes=tuple(notes), **more)
