"""A camera's track as moves and holds, in a camera operator's words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from pxr import Gf

from synapse.scene.spatial.tracking import Pose, Track
from synapse.scene.wording import bare, listed, number

_WORDS = (
    ("trucks right", "trucks left", "m"),
    ("rises", "drops", "m"),
    ("dollies in", "dollies out", "m"),
    ("pans left", "pans right", "degrees"),
    ("tilts up", "tilts down", "degrees"),
    ("rolls anticlockwise", "rolls clockwise", "degrees"),
    ("zooms in", "zooms out", "mm"),
)
_STILL = (1e-4,) * 3 + (1e-2,) * 3 + (1e-3,)
"""For each of those, the most in a second that still counts as a hold."""
_MINOR = 0.15


@dataclass(frozen=True, slots=True)
class Move:
    start: float
    end: float
    hold: bool
    distance: float
    """In metres, along the path."""
    top_speed: float
    top_frame: float
    words: str


@dataclass(frozen=True, slots=True)
class _Step:
    start: float
    end: float
    seconds: float
    amounts: tuple[float, ...]
    """One for each of `_WORDS`."""

    @property
    def distance(self) -> float:
        return math.hypot(*self.amounts[:3])

    @property
    def still(self) -> bool:
        return all(abs(each) <= most * self.seconds for each, most in zip(self.amounts, _STILL, strict=True))


def moves_of(track: Track, fps: float) -> list[Move]:
    steps = [_step(track, first, second, fps) for first, second in pairwise(track.poses)]
    moves = []
    for hold, group in groupby(steps, key=lambda step: step.still):
        run = list(group)
        fastest = max(run, key=lambda step: round(step.distance / step.seconds, 6))
        distance, speed = sum(step.distance for step in run), fastest.distance / fastest.seconds
        words = "holds" if hold else ", ".join(_doings(run))
        moves.append(Move(run[0].start, run[-1].end, hold, distance, speed, fastest.start, words))
    return moves


def _step(track: Track, first: Pose, second: Pose, fps: float) -> _Step:
    """Travel is measured level with the ground, so that looking down does not make a dolly a rise."""
    up = track.up
    right = first.matrix.GetRow3(0) + second.matrix.GetRow3(0)
    back = first.matrix.GetRow3(2) + second.matrix.GetRow3(2)
    level = Gf.Cross(up, back) if Gf.Cross(up, back).GetLength() > 1e-3 else right - up * Gf.Dot(right, up)
    level, ahead = level.GetNormalized(), -back.GetNormalized()
    travel = (second.matrix.ExtractTranslation() - first.matrix.ExtractTranslation()) * track.meters_per_unit
    turn = first.matrix.ExtractRotation().GetInverse() * second.matrix.ExtractRotation()
    spin = turn.axis * ((turn.angle + 180) % 360 - 180)
    tilt, forward = Gf.Dot(spin, level), Gf.Cross(up, level)
    reach = Gf.Dot(ahead, forward)
    roll = -Gf.Dot(spin, forward) / reach if abs(reach) > 0.02 else 0.0
    pan = Gf.Dot(spin, up) + roll * Gf.Dot(ahead, up)
    amounts = (*(Gf.Dot(travel, axis) for axis in (level, up, forward)), pan, tilt, roll)
    zoom = second.focal_length - first.focal_length
    return _Step(first.frame, second.frame, (second.frame - first.frame) / fps, (*amounts, zoom))


def _doings(run: Sequence[_Step]) -> Iterator[str]:
    """There and back are told apart, in the order that they begin; what is minor for its kind is left out."""
    totals: dict[tuple[int, bool], float] = {}
    for step in run:
        for axis, amount in enumerate(step.amounts):
            if abs(amount) > _STILL[axis] * step.seconds:
                totals[axis, amount < 0] = totals.get((axis, amount < 0), 0) + abs(amount)
    for (axis, backwards), total in totals.items():
        if total >= _MINOR * max(each for (other, _), each in totals.items() if other // 3 == axis // 3):
            yield f"{_WORDS[axis][backwards]} {_figure(total)} {_WORDS[axis][2]}"


def _figure(value: float) -> str:
    return number(float(f"{value:.3g}"))


def _span(start: float, end: float) -> str:
    return number(start) if start == end else f"{number(start)}-{number(end)}"


def _place(pose: Pose) -> str:
    return f"({', '.join(_figure(round(each, 6) + 0.0) for each in pose.matrix.ExtractTranslation())})"


def told(track: Track, moves: Sequence[Move], fps: float) -> list[str]:
    first, last = track.poses[0], track.poses[-1]
    head = f"{bare(track.camera)}, frames {_span(first.frame, last.frame)} at {number(fps)} fps"
    if (step := track.poses[1].frame - first.frame if len(track.poses) > 2 else 1) != 1:
        head += f", sampled every {number(step)}"
    lines = [f"{head}: {_figure(first.focal_length)} mm lens at {_place(first)}"]
    if all(move.hold for move in moves):
        lines[0] += ". It does not move."
    else:
        lines[0] += f", ending at {_place(last)} after {_figure(sum(move.distance for move in moves))} m."
    lines += [track.caveat] if track.caveat else []
    for move in moves if not all(move.hold for move in moves) else ():
        line = f"{_span(move.start, move.end)} {move.words}"
        if not move.hold and move.top_speed > _STILL[0]:
            average = move.distance * fps / (move.end - move.start)
            line += f"; {_figure(average)} m/s"
            if move.top_speed > 1.05 * average:
                line += f", at most {_figure(move.top_speed)} at frame {number(move.top_frame)}"
        lines.append(line)
    for _, group in groupby(track.seen, key=lambda frame: set(track.seen[frame])):
        frames = list(group)
        subjects = (
            listed(map(bare, track.seen[frames[0]]), 6, ", ")
            or "nothing" + " that was cooked" * track.partial
        )
        lines.append(f"In view at {_span(frames[0], frames[-1])}: {subjects}")
    return lines
