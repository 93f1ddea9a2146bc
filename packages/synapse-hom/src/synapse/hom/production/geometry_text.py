"""Geometry in words and figures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from fnmatch import fnmatchcase
from itertools import islice
from math import isfinite
from typing import Any

from synapse.hom.production.cooking import Attribute, Geometry, Volume
from synapse.hom.production.measuring import plain, shown, spread
from synapse.scene.wording import listed

Line = tuple[str, dict[str, Any]]


def matcher(patterns: str) -> Callable[[str], bool]:
    words = patterns.replace(",", " ").replace("@", "").split() or ["*"]
    return lambda name: any(fnmatchcase(name, word) for word in words)


def counts_text(geometry: Geometry) -> str:
    counts = geometry.counts
    kinds = listed((f"{count} {name}" for name, count in geometry.prim_types.items()), 6, ", ")
    text = f"{counts['point']} points, {counts['prim']} prims{f' ({kinds})' * bool(kinds)}"
    bounds = f", bounds {shown(geometry.bounds[0])} to {shown(geometry.bounds[1])}" if geometry.bounds else ""
    return f"{text}, {counts['vertex']} vertices{bounds}"


def attribute_line(attribute: Attribute, start: int = 0, samples: int = 0) -> Line:
    text = f"{attribute.owner} {attribute.name} {attribute.kind}" + f"{attribute.size}" * (attribute.size > 1)
    data: dict[str, Any] = {key: getattr(attribute, key) for key in ("owner", "name", "kind", "size")}
    start = 0 if attribute.owner == "detail" else start
    if attribute.numbers:
        rows = attribute.numbers.rows()
        measured, picked = spread(rows), rows[start : start + samples]
        text += f": {measured}" if len(rows) else ""
        data |= {**asdict(measured), "samples": [plain(row) for row in picked]}
        words = [shown(row) for row in picked] if measured.min != measured.max else []
    elif attribute.strings is not None:
        distinct = dict.fromkeys(attribute.strings)
        text += f": {len(distinct)} distinct, " + ", ".join(repr(each[:80]) for each in islice(distinct, 4))
        data |= {
            "distinct": len(distinct),
            "samples": [each[:200] for each in attribute.strings[start : start + samples]],
        }
        words = [repr(each[:80]) for each in data["samples"]] if len(distinct) > 1 else []
    else:
        return f"{text}: not measured", data
    return text + f"; from {start}: {' '.join(words)}" * bool(words), data


def volume_line(volume: Volume) -> Line:
    low, high, mean = volume.values
    sound = all(map(isfinite, volume.values))
    text = (
        f"{volume.kind} {volume.name}: {'x'.join(map(str, volume.resolution))}, {volume.voxels} voxels of "
        f"{volume.voxel_size:.4g}, {low:.5g} to {high:.5g}, mean {mean:.5g}"
        + "; has NaN or INF"
        * (not sound)
    )
    data = asdict(volume) | dict(zip(("min", "max", "mean"), plain(volume.values), strict=True))
    del data["values"]
    return text, {**data, "finite": sound}


def is_faulty(line: Line) -> bool:
    return bool(line[1].get("nan") or line[1].get("infinite") or line[1].get("finite") is False)
