"""Polygon arithmetic. A corner is one face's use of one point, and all shading data is kept by corner."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), (0, 0, 1))


def summed(groups: Array, values: Array, count: int) -> Array:
    """The sum of the rows of `values` in each group."""
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)


def transformed(points: Array, matrices: Array) -> Array:
    """USD's convention: points are rows. With several matrices, one set of points for each."""
    moved: Array = points @ matrices[..., :3, :3] + matrices[..., 3:, :3]
    return moved


@dataclass(frozen=True)
class Polygons:
    points: Array
    counts: Array
    indices: Array

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    @cached_property
    def face_of(self) -> Array:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def following(self) -> Array:
        following = np.arange(1, len(self.indices) + 1)
        used = self.counts > 0
        following[(self.starts + self.counts - 1)[used]] = self.starts[used]
        return following

    @cached_property
    def preceding(self) -> Array:
        preceding = np.empty_like(self.following)
        preceding[self.following] = np.arange(len(preceding))
        return preceding

    @cached_property
    def face_normals(self) -> Array:
        """As long as twice the face's area."""
        spokes = self.points[self.indices] - self.points[self.indices[self.starts[self.face_of]]]
        return summed(self.face_of, np.cross(spokes, spokes[self.following]), len(self.counts))

    def face_means(self, values: Array) -> Array:
        means: Array = summed(self.face_of, values, len(self.counts)) / np.maximum(self.counts, 1)[:, None]
        return means

    def flat_normals(self) -> Array:
        return unit(self.face_normals)[self.face_of]

    def smooth_normals(self, hard_points: Array) -> Array:
        flat = self.flat_normals()
        smooth = unit(summed(self.indices, flat, len(self.points)))[self.indices]
        return np.where(np.isin(self.indices, hard_points)[:, None], flat, smooth)

    def triangles(self) -> Array:
        """Rows of three corners."""
        first = self.starts[self.face_of]
        middle = np.flatnonzero((np.arange(len(first)) != first) & (self.following != first))
        fans = np.stack([first[middle], middle, middle + 1], axis=1)
        faces = self.face_of[middle]
        a, b, c = self.points[self.indices[fans.T]]
        backwards = np.einsum("ij,ij->i", np.cross(b - a, c - a), self.face_normals[faces]) < 0
        concave = np.unique(faces[backwards])
        if not len(concave):
            return fans
        return np.concatenate([fans[~np.isin(faces, concave)], *map(self._ears, concave)])

    def _ears(self, face: int) -> Array:
        ring = list(range(self.starts[face], self.starts[face] + self.counts[face]))
        normal = self.face_normals[face]
        axis = int(np.abs(normal).argmax())
        plane = self.points[self.indices[ring]][:, [(axis + 1) % 3, (axis + 2) % 3]]
        at = dict(zip(ring, (plane * (1, np.sign(normal[axis]))).tolist(), strict=True))

        def turn(a: int, b: int, c: int) -> float:
            (ax, ay), (bx, by), (cx, cy) = at[a], at[b], at[c]
            return float((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))

        def is_ear(a: int, b: int, c: int) -> bool:
            return turn(a, b, c) >= 0 and not any(
                turn(a, b, p) >= 0 and turn(b, c, p) >= 0 and turn(c, a, p) >= 0
                for p in ring
                if at[p] not in (at[a], at[b], at[c])
            )

        ears = []
        while len(ring) > 2:
            tips = (n for n in range(len(ring)) if is_ear(ring[n - 2], ring[n - 1], ring[n]))
            after = next(tips, 0)  # A face that crosses itself may have no ear.
            ears.append((ring[after - 2], ring[after - 1], ring[after]))
            del ring[after - 1]
        return np.array(ears)
