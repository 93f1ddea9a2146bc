"""Catmull-Clark subdivision, with creases, corners and sharp boundaries."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synapse.standalone.preview.polygons import Array, Polygons, summed


@dataclass(frozen=True)
class Cage:
    polygons: Polygons
    creases: Array
    """Rows of two points."""
    crease_sharpness: Array
    point_sharpness: Array
    pinned_boundary_corners: bool = True

    def hard_points(self) -> Array:
        return np.union1d(self.creases[self.crease_sharpness > 0], np.flatnonzero(self.point_sharpness > 0))

    def refined(self) -> Cage:
        """Each corner becomes a quad, in the same order."""
        mesh, points = self.polygons, self.polygons.points
        size = len(points)

        def keys(a: Array, b: Array) -> Array:
            found: Array = np.minimum(a, b) * size + np.maximum(a, b)
            return found

        edges, edge_of, uses = np.unique(
            keys(mesh.indices, mesh.indices[mesh.following]), return_inverse=True, return_counts=True
        )
        ends = np.stack(np.divmod(edges, size))
        wanted = keys(self.creases[:, 0], self.creases[:, 1])
        places = np.searchsorted(edges, wanted).clip(max=len(edges) - 1)
        real = edges[places] == wanted
        creased = np.zeros(len(edges))
        creased[places[real]] = self.crease_sharpness[real]
        sharpness = np.where(uses == 2, creased, 10)

        centres = mesh.face_means(points[mesh.indices])
        middles = points[ends].mean(axis=0)
        rounded = (middles + summed(edge_of, centres[mesh.face_of], len(edges)) / uses[:, None]) / 2
        edge_points = _blend(rounded, middles, sharpness)

        moved = self._moved(ends, sharpness, centres)
        edge_ids, centre_ids = edge_of + size, mesh.face_of + size + len(edges)
        quads = np.stack([mesh.indices, edge_ids, centre_ids, edge_ids[mesh.preceding]], axis=1)
        finer = Polygons(np.concatenate([moved, edge_points, centres]), np.full(len(quads), 4), quads.ravel())
        lasting = np.flatnonzero(creased > 1)
        return Cage(
            finer,
            np.stack([ends[:, lasting].ravel(), np.tile(lasting + size, 2)], axis=1),
            np.tile(creased[lasting] - 1, 2),
            np.pad((self.point_sharpness - 1).clip(0), (0, len(finer.points) - size)),
            self.pinned_boundary_corners,
        )

    def _moved(self, ends: Array, sharpness: Array, centres: Array) -> Array:
        mesh, points = self.polygons, self.polygons.points
        size = len(points)
        here, there, sharpness = ends.ravel(), ends[::-1].ravel(), np.tile(sharpness, 2)
        valence = np.bincount(here, minlength=size).clip(1)[:, None]
        faces = np.bincount(mesh.indices, minlength=size)
        around = summed(mesh.indices, centres[mesh.face_of], size) / faces.clip(1)[:, None]
        smooth = (around + summed(here, points[there], size) / valence + (valence - 2) * points) / valence

        sharp = sharpness > 0
        meeting = np.bincount(here[sharp], minlength=size)
        along = (summed(here[sharp], points[there[sharp]], size) + 6 * points) / 8
        strength = np.bincount(here, sharpness, size) / meeting.clip(1) * (meeting > 1)
        moved = _blend(smooth, np.where((meeting == 2)[:, None], along, points), strength)
        pinned = faces <= (1 if self.pinned_boundary_corners else 0)
        return _blend(moved, points, np.where(pinned, 1, self.point_sharpness))


def refined_values(coarse: Polygons, values: Array) -> Array:
    """Corner values for the faces that `Cage.refined` makes of `coarse`, spread linearly."""
    after, before = (values + values[coarse.following]) / 2, (values + values[coarse.preceding]) / 2
    centres = coarse.face_means(values)[coarse.face_of]
    return np.stack([values, after, centres, before], axis=1).reshape(-1, values.shape[1])


def _blend(soft: Array, hard: Array, sharpness: Array) -> Array:
    blended: Array = soft + (hard - soft) * sharpness.clip(0, 1)[:, None]
    return blended
