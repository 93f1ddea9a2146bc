"""The value of a keyframed curve between its keys."""

from __future__ import annotations

import math
from collections.abc import Sequence

from synapse.scene.host import CannotEvaluate
from synapse.scene.nodes import Key


def between(keys: Sequence[Key], index: int, frame: float, fps: float) -> float:
    """The value at `frame`, which lies strictly between key `index` and the next."""
    start, end = keys[index], keys[index + 1]
    first, last = start.value or 0.0, (end.value or 0.0) if end.in_value is None else end.in_value
    share, seconds = (frame - start.frame) / (end.frame - start.frame), (end.frame - start.frame) / fps
    if start.expr == "constant()":
        return first
    if start.expr == "linear()":
        return first + (last - first) * share
    if start.expr not in ("bezier()", "cubic()"):
        raise CannotEvaluate(f"Only Houdini can evaluate {start.expr} between keys.")

    slope_out = _automatic_slope(keys, index, fps) if start.slope is None else start.slope
    slope_in = _automatic_slope(keys, index + 1, fps) if end.in_slope is None else end.in_slope
    reach_out = reach_in = seconds / 3
    if (
        start.expr == "bezier()"
    ):  # An acceleration is the length of the handle, in seconds and value together.
        reach_out = min(seconds, start.accel / math.hypot(1, slope_out)) if start.accel else reach_out
        reach_in = min(seconds, end.in_accel / math.hypot(1, slope_in)) if end.in_accel else reach_in
    low, high = 0.0, 1.0
    for _ in range(48):
        along = (low + high) / 2
        early = _bezier(0, reach_out, seconds - reach_in, seconds, along) < share * seconds
        low, high = (along, high) if early else (low, along)
    return round(_bezier(first, first + slope_out * reach_out, last - slope_in * reach_in, last, low), 10)


def _automatic_slope(keys: Sequence[Key], index: int, fps: float) -> float:
    """Flat at the ends and at peaks, else through the neighbours. Houdini's own choice may differ a little."""
    if index in (0, len(keys) - 1):
        return 0.0
    before, here, after = (key.value or 0.0 for key in keys[index - 1 : index + 2])
    rising = (here - before) * (after - here) > 0
    return (after - before) * fps / (keys[index + 1].frame - keys[index - 1].frame) if rising else 0.0


def _bezier(a: float, b: float, c: float, d: float, t: float) -> float:
    return a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3
