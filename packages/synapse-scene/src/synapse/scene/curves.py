"""Scales and shifts keyframed curves, and recognises one that was only scaled or shifted."""

from __future__ import annotations

import math
from dataclasses import astuple, replace

from synapse.scene.nodes import INTERPOLATIONS, Key, Value


def rescaled(value: Value, factor: float = 1.0, shift: float = 0.0) -> Value:
    """The curve that is `factor` times this one, plus `shift`, at every frame."""

    def level(number: float | None) -> float | None:
        return None if number is None else number * factor + shift

    def handle(slope: float | None, accel: float | None) -> tuple[float | None, float | None]:
        if slope is None:
            return None, accel
        # An acceleration is the length of the handle, whose reach in time must stay as it is.
        return slope * factor, accel and accel * (math.hypot(1, slope * factor) / math.hypot(1, slope))

    def moved(key: Key) -> Key:
        (slope, accel), (in_slope, in_accel) = (
            handle(key.slope, key.accel),
            handle(key.in_slope, key.in_accel),
        )
        levels = replace(key, value=level(key.value), in_value=level(key.in_value))
        return replace(levels, slope=slope, accel=accel, in_slope=in_slope, in_accel=in_accel)

    return replace(value, keys=tuple(map(moved, value.keys)))


def is_curve(value: Value) -> bool:
    """Whether it is two or more keys of plain numbers, with no expression between them."""
    return len(value.keys) > 1 and all(
        key.value is not None and key.expr in INTERPOLATIONS for key in value.keys
    )


def keeps_shape(old: Value, new: Value) -> bool:
    """Whether `new` is `old` shifted, or scaled by a positive factor, so that the old curve can be had back."""
    if not (is_curve(old) and is_curve(new)) or len(old.keys) != len(new.keys) or old.outside != new.outside:
        return False
    pairs = [(was.value or 0.0, now.value or 0.0) for was, now in zip(old.keys, new.keys, strict=True)]
    was, now = max(pairs, key=lambda pair: abs(pair[0]))
    guesses = [rescaled(old, shift=now - was), *([rescaled(old, now / was)] if was * now > 0 else [])]
    return any(all(map(_alike, guess.keys, new.keys)) for guess in guesses)


def _alike(first: Key, second: Key) -> bool:
    return all(
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for a, b in zip(astuple(first), astuple(second), strict=True)
    )
