"""The tool that caches a SOP to disk in the background."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from synapse.core.calls import Action, Call
from synapse.core.effects import Effect, EffectKind
from synapse.core.errors import Refusal, SynapseError
from synapse.core.receipts import Answer
from synapse.core.tools import tool
from synapse.hom.production.caches import Cache, Copies, Writing, bytes_per_frame, next_version
from synapse.hom.production.cooking import Cooks, Outputs
from synapse.hom.production.measuring import size_text
from synapse.hom.production.waiting import job_of, on_main
from synapse.hom.tools.scene_files import located
from synapse.scene.rendering.frames import FrameRange, parsed, written
from synapse.scene.scene import Scene
from synapse.scene.tools import NodePath


@tool("job")
def houdini_cache(
    scene: Scene,
    node: NodePath,
    frames: Annotated[
        FrameRange | None, Field(description="Such as 1-100. Default: the scene's range.")
    ] = None,
    folder: Annotated[
        str | None, Field(max_length=4096, description="Holds the versions. Default: in $HIP/geo.")
    ] = None,
) -> Action:
    """Cache (bake) a SOP or simulation to disk in the background, as a new version, and check every frame.
    A preview gives the estimate of its size and time. Needs approval.
    """
    copies, cooks = scene.needs(Copies, "Caching"), scene.needs(Cooks, "Caching")  # type: ignore[type-abstract]
    program, found = copies.hython(), scene.node(node)
    first, last = map(round, scene.graph.timeline().frame_range)
    wanted = sorted(parsed(frames or f"{first}-{last}"))  # The only order that a simulation can follow.
    default = f"geo/{Path(scene.host.title).stem}.{found.path[1:].removeprefix('obj/').replace('/', '.')}"
    version = next_version(located(scene, folder or default))
    existing = next(each for each in version.parents if each.exists())
    if not existing.is_dir():
        raise Refusal(f"{existing} is not a folder.", code="bad_file")

    geometry = scene.needs(Outputs, "Caching").geometry(found.path, lambda _: False)  # type: ignore[type-abstract]
    cache = Cache(geometry.node, version, found.name, wanted)
    size, free = bytes_per_frame(geometry) * len(wanted), shutil.disk_usage(existing).free
    seconds = (
        sum(each.last_ms for each in cooks.timings(cache.node).values() if each.animated) * len(wanted) / 1000
    )
    told = (
        f"Write frames {written(wanted)} of {cache.node} to {cache.pattern}, in another hython.\n"
        f"Estimate, from cooking frame {geometry.frame:g}: {size_text(size)} before compression, of "
        f"{size_text(free)} free, and {seconds:.0f} s of cooking. A simulation that grows will need more."
        + "\nIt may not fit on the disk."
        * (size > free)
    )

    def run(call: Call) -> Answer:
        with tempfile.TemporaryDirectory(prefix="synapse-cache-", ignore_cleanup_errors=True) as scratch:
            copy = on_main(call, lambda: copies.copy_scene(Path(scratch)))
            try:
                version.mkdir(parents=True)
            except FileExistsError:
                raise Refusal(f"Someone has just made {version}.", hint="Ask again.", code="exists") from None
            writing = Writing(cache, Path(scratch))
            try:
                writing.run(program, copy, job_of(call))
            except SynapseError as error:
                hint = f"{len(writing.reports)} of {len(wanted)} frames are in {version}."
                raise SynapseError(error.message, hint=hint, code=error.code) from None
        return _verdict(cache, writing)

    effects = [Effect(EffectKind.COOK, cache.node), Effect(EffectKind.WRITE_FILE, str(version))]
    record = {"node": cache.node, "frames": written(wanted), "folder": str(version)}
    estimate = {"pattern": cache.pattern, "estimate": {"bytes": size, "seconds": seconds, "free_bytes": free}}
    return Action(f"Cache {found.name} as {version.name}", effects, record, run, lambda _: told, estimate)


def _verdict(cache: Cache, writing: Writing) -> Answer:
    empty, reports = writing.having("empty"), writing.reports.values()
    faults = {
        "are missing": writing.missing(),
        "have NaN or infinite positions or velocities": writing.having("not_finite"),
        "are all empty": empty if len(empty) == len(cache.frames) else [],
    }
    if wrong := [f"frames {written(frames)[:200]} {what}" for what, frames in faults.items() if frames]:
        raise SynapseError(f"In {cache.folder}, {'; '.join(wrong)}.", code="bad_cache")
    size, points = sum(each["bytes"] for each in reports), [each["points"] for each in reports]
    text = (
        f"Cached and read back {len(reports)} frames, {size_text(size)}, {min(points)} to {max(points)} points. "
        f"To use them, give a File SOP {cache.pattern}"
    )
    text += f"\nFrames {written(empty)[:200]} are empty." if empty else ""
    text += "\nNo point moves from frame to frame." * (
        len({each["positions"] for each in reports}) == 1 < len(reports)
    )
    return Answer(
        text, {"pattern": cache.pattern, "folder": str(cache.folder), "frames": len(reports), "bytes": size}
    )
