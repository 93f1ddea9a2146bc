"""A USD file as a scene: a /stage with one node, which sublayers it."""

from __future__ import annotations

import re
from pathlib import Path

import xxhash

from synapse.scene import edits as e
from synapse.scene.graph import Graph
from synapse.scene.host import Source
from synapse.scene.nodes import Timeline, Value
from synapse.standalone.cooking.stages import require_usd
from synapse.standalone.file_source import UnreadableScene

SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")


def digest_of(file: Path) -> str:
    digest = xxhash.xxh3_64()
    try:
        with file.open("rb") as stream:
            while chunk := stream.read(2**20):
                digest.update(chunk)
    except OSError as error:
        raise UnreadableScene(f"{file} cannot be read: {error.strerror}.", hint="Check the path.") from None
    return digest.hexdigest()


def scene_of(file: Path, empty: Source) -> Source:
    name = re.sub(r"\W", "_", file.stem, flags=re.ASCII)
    name = name if re.match(r"[A-Za-z_]", name) else f"_{name}"
    path, graph = f"/stage/{name}", Graph(empty)
    # From $HIP, so that the edits still fit when the folder has moved.
    filepath = "$HIP/" + re.sub(r"([$`])", r"\\\1", file.name)
    for edit in (
        e.Create(path, "sublayer"),
        e.SetParm(path, "filepath1", None, (Value(filepath),)),
        e.SetOutput("/stage", "display", None, name),
        e.SetTimeline(Timeline(), _timeline(file)),
    ):
        graph.apply(edit)
    return graph


def _timeline(file: Path) -> Timeline:
    require_usd()
    from pxr import Sdf, Tf

    from synapse.standalone.cooking.composition import rate_of
    from synapse.standalone.cooking.cooker import usd_reason

    try:
        layer, reason = Sdf.Layer.OpenAsAnonymous(file.as_posix(), metadataOnly=True), "it is not USD"
    except Tf.ErrorException as error:
        layer, reason = None, usd_reason(error)
    if not layer or not rate_of(layer) > 0:
        raise UnreadableScene(f"{file.name} cannot be read: {reason}", hint="Check it with usdchecker.")
    frames = (layer.startTimeCode, layer.endTimeCode)
    if not (layer.HasStartTimeCode() and frames[0] < frames[1]):
        frames = Timeline().frame_range
    return Timeline(rate_of(layer), frames[0], frames, frames)
