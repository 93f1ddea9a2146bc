"""Tools that cook a node and tell what it puts out."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from synapse.core.calls import Call
from synapse.core.errors import Refusal
from synapse.core.receipts import Answer
from synapse.core.tokens import Budget
from synapse.core.tools import tool
from synapse.hom.production import geometry_text as words
from synapse.hom.production.cooking import Outputs
from synapse.hom.production.measuring import plain, shown, spread
from synapse.hom.production.thumbnails import thumbnail
from synapse.scene.scene import Scene
from synapse.scene.tools import NodePath, Tokens
from synapse.scene.wording import listed

Frame = Annotated[float | None, Field(ge=-1e6, le=1e6, description="Default: the current one.")]
Names = Annotated[str, Field(max_length=2000, description="Names, with * wildcards.")]
Output = Annotated[int, Field(ge=0, description="Which output, from 0.")]
Samples = Annotated[int, Field(ge=0, le=200, description="Values to show of each.")]


@tool("read", bulk=True)
def houdini_inspect_geometry(
    scene: Scene,
    node: NodePath,
    attributes: Names = "*",
    samples: Samples = 0,
    start: Annotated[int, Field(ge=0, description="The first point, prim or vertex to sample.")] = 0,
    frame: Frame = None,
    output: Output = 0,
    budget: Tokens = 1000,
) -> Answer:
    """Cook a SOP or object and describe its geometry: point and prim counts, bounds, groups, volumes, and each
    attribute's statistics and sample values. Finds NaNs.
    """
    outputs = scene.needs(Outputs, "Reading geometry")  # type: ignore[type-abstract]
    wanted = words.matcher(attributes)
    geometry = outputs.geometry(scene.node(node).path, wanted, frame, output)
    measured = [
        words.attribute_line(each, start, samples) for each in geometry.attributes if wanted(each.name)
    ]
    volumes = [words.volume_line(each) for each in geometry.volumes if wanted(each.name)]
    faulty = [line[1]["name"] for line in (*measured, *volumes) if words.is_faulty(line)]

    page = Budget(budget - 25)
    page.add(
        f"Cooked {geometry.node} at frame {geometry.frame:g}: {words.counts_text(geometry)}.", always=True
    )
    if faulty:
        page.add(f"NaN or infinite values in {listed(faulty, 6, ', ')}.", always=True)
    lines = [f"Warning: {each[:300]}" for each in geometry.warnings[:3]]
    if not measured and not volumes and geometry.attributes:
        lines.append(
            f"No attribute matches. It has {listed((each.name for each in geometry.attributes), 30, ', ')}."
        )
    lines += [line[0] for line in sorted((*volumes, *measured), key=lambda line: not words.is_faulty(line))]
    lines += [f"{kind} group {name}: {size}" for kind, name, size in geometry.groups]
    if cut := sum(not page.add(line) for line in lines):
        page.add(f"{cut} lines cut; name attributes, or raise budget.", always=True)
    data = {
        "node": geometry.node,
        "frame": geometry.frame,
        "counts": dict(geometry.counts),
        "prim_types": dict(geometry.prim_types),
        "bounds": geometry.bounds and {"min": plain(geometry.bounds[0]), "max": plain(geometry.bounds[1])},
        "groups": [{"owner": kind, "name": name, "size": size} for kind, name, size in geometry.groups],
        "attributes": [line[1] for line in measured],
        "volumes": [line[1] for line in volumes],
        "not_finite": faulty,
    }
    return Answer(page.text(), data)


@tool("read", bulk=True)
def houdini_inspect_cop(
    scene: Scene, call: Call, node: NodePath, frame: Frame = None, output: Output = 0, image: bool = True
) -> Answer:
    """Cook a Copernicus (COP) node and show its image layer: resolution, pixel statistics, NaNs, a thumbnail."""
    outputs = scene.needs(Outputs, "Reading a COP layer")  # type: ignore[type-abstract]
    path = scene.node(node).path
    layer = outputs.layer(path, frame, output)
    measured = spread(layer.pixels.rows())
    picture, scaled = thumbnail(layer, measured, call.id) if image else (None, False)
    text = (
        f"Cooked {path} at frame {layer.frame:g}: {layer.width}x{layer.height}, "
        f"{layer.pixels.size} x {layer.storage}, {measured}."
        + " Every pixel is the same." * (measured.min == measured.max)
        + " The thumbnail is scaled to that range." * scaled
        + " Bad pixels are magenta." * bool(picture and measured.first_bad is not None)
    )
    data = {
        "node": path,
        "resolution": [layer.width, layer.height],
        "storage": layer.storage,
        **asdict(measured),
    }
    return Answer(text, data, (str(picture),) if picture else ())


@tool("read", bulk=True)
def houdini_inspect_chop(
    scene: Scene,
    node: NodePath,
    channels: Names = "*",
    samples: Samples = 8,
    start: Annotated[float | None, Field(ge=-1e9, le=1e9, description="First frame.")] = None,
    end: Annotated[float | None, Field(ge=-1e9, le=1e9, description="Last frame.")] = None,
    budget: Tokens = 1000,
) -> Answer:
    """Cook a CHOP and show its channels (tracks): the range of each, NaNs, and samples spread over the frames."""
    outputs = scene.needs(Outputs, "Reading a CHOP")  # type: ignore[type-abstract]
    path = scene.node(node).path
    clip = outputs.channels(path, words.matcher(channels))
    tracks = {name: numbers.rows() for name, numbers in clip.tracks.items()}
    length = max(map(len, tracks.values()), default=0)
    if not length:
        return Answer(
            f"Cooked {path}: of its {clip.count} channels, none that matches has samples.", {"channels": []}
        )

    def frame_of(index: int) -> float:
        return round(clip.first_frame + index * clip.frames_per_sample, 4)

    first = 0 if start is None else max(0, round((start - clip.first_frame) / clip.frames_per_sample))
    last = (
        length - 1
        if end is None
        else min(length - 1, round((end - clip.first_frame) / clip.frames_per_sample))
    )
    if first > last:
        hint = f"It runs from frame {frame_of(0):g} to {frame_of(length - 1):g}."
        raise Refusal(f"{path} has no samples there.", hint=hint, code="bad_frames")
    picks = sorted({first + round(step * (last - first) / max(1, samples - 1)) for step in range(samples)})
    page, frames = Budget(budget - 25), [frame_of(index) for index in picks]
    page.add(
        f"Cooked {path}: {clip.count} channels, frames {frame_of(first):g} to {frame_of(last):g}.",
        always=True,
    )
    lines: list[words.Line] = []
    for name, rows in tracks.items():
        measured, values = spread(rows[first : last + 1]), rows[picks, 0]
        entry: dict[str, Any] = {"name": name, **asdict(measured), "samples": plain(values)}
        lines.append((f"{name}: {measured}" + f"; {shown(values)}" * bool(picks), entry))
    texts = [f"Sampled at frames {shown(frames)}"] * bool(picks)
    texts += [line[0] for line in sorted(lines, key=lambda line: not words.is_faulty(line))]
    if cut := sum(not page.add(text) for text in texts):
        page.add(f"{cut} lines cut; name channels, or raise budget.", always=True)
    return Answer(page.text(), {"node": path, "frames": frames, "channels": [line[1] for line in lines]})
