"""Runs a planned render, looks at what came out, and says what it saw."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from synapse.core.calls import Call
from synapse.core.errors import SynapseError
from synapse.core.receipts import Answer
from synapse.scene.rendering import images
from synapse.scene.rendering.album import Album, Earlier
from synapse.scene.rendering.renderers import Picture, Render, Shot
from synapse.scene.wording import number

_FAULTS = {
    "empty": "The image is empty: no geometry is in view.",
    "black": "The image is black: no light reaches what is in view. Check the lights' aim and exposure.",
    "blown_out": "The image is blown out: most of what is in view is pure white. Lower the lights' exposure.",
}
_WARNINGS = {"dark": "It is very dark.", "bright": "Much of it is overexposed."}
_MIDDLE_GREY = 0.18
_MOST_SHOWN = 3


@dataclass(frozen=True)
class _Seen:
    verdict: images.Verdict
    lines: list[str]
    data: dict[str, Any]
    small: Path


def develop(call: Call, render: Render, shot: Shot, *, compare: bool) -> Answer:
    """A render of which no picture shows anything has failed."""
    assert call.job
    album = Album(call)
    seen = [_look(album, render, shot, each, compare) for each in render.run(call.job, album.path_for)]
    if not seen:
        raise SynapseError(f"{render.node} made no image.", code="no_image")
    shown = sorted(seen, key=lambda each: each.verdict not in _FAULTS)[:_MOST_SHOWN]
    lines = list(dict.fromkeys(line for each in shown for line in each.lines))
    if len(seen) > len(shown):
        faulty = sum(each.verdict in _FAULTS for each in seen)
        lines.append(f"{len(seen)} images in all, {faulty} of them empty, black or blown out.")
    if all(each.verdict in _FAULTS for each in seen):
        raise SynapseError("\n".join(lines), code=f"{seen[0].verdict}_image")
    data = {"kind": render.kind.lower(), "node": render.node, **seen[-1].data}
    if len(seen) > 1:
        data["pictures"] = [each.data for each in seen]
    return Answer("\n".join(lines), data, tuple(str(each.small) for each in shown))


def _look(album: Album, render: Render, shot: Shot, picture: Picture, compare: bool) -> _Seen:
    image, file = images.opened(picture.file), picture.output or picture.file
    reading, light = images.read(image, picture.matte), picture.light
    through = f" through {picture.camera}" if picture.camera else ""
    size = f"{image.width}x{image.height}"
    lines = [_FAULTS[reading.verdict]] if reading.verdict in _FAULTS else []
    lines.append(f"{render.kind} of {render.node} at frame {number(picture.frame)}{through}, {size}: {file}")
    if light:
        stops = math.log2(light / _MIDDLE_GREY)
        warning = _WARNINGS.get(reading.verdict, "")
        lines.append(f"Mean light {light:.3g}, {stops:+.1f} stops from middle grey. {warning}".rstrip())
    elif reading.verdict in _WARNINGS:
        lines.append(_WARNINGS[reading.verdict])
    data: dict[str, Any] = {
        "path": str(file),
        "frame": picture.frame,
        "camera": picture.camera,
        "width": image.width,
        "height": image.height,
        "verdict": reading.verdict,
        "light": light,
        "coverage": reading.coverage,
        "notes": list(picture.notes),
    }
    view, small = picture.camera or f"framing {shot.focus or '/'}", album.small_copy(picture.file)
    earlier = album.latest(view) if compare else None
    if earlier:
        data |= _compare(earlier, picture, image, small)
        lines.append(_difference(data))
    else:
        images.save_small(image, small)
        if compare:
            lines.append("There is no earlier picture through this camera to compare it with.")
    album.remember(picture.file, view, light)
    return _Seen(reading.verdict, [*lines, *picture.notes], data, small)


def _compare(earlier: Earlier, picture: Picture, image: Image.Image, small: Path) -> dict[str, Any]:
    before, file = images.opened(earlier.file), picture.file.with_suffix(".compared.png")
    sheet = images.side_by_side(before, image)
    sheet.save(file)
    images.save_small(sheet, small, 3 * images.SMALL_SIDE // 2)
    return {
        "before": str(earlier.file),
        "comparison": str(file),
        "changed": images.changed_share(before, image),
        "stops": math.log2(picture.light / earlier.light) if picture.light and earlier.light else None,
    }


def _difference(data: dict[str, Any]) -> str:
    change = f"{data['changed']:.1%} of the pixels changed" if data["changed"] else "Nothing visibly changed"
    stops = "" if data["stops"] is None else f", and the light by {data['stops']:+.2f} stops"
    return f"{change}{stops if data['changed'] else ''}. Before and after: {data['comparison']}"
