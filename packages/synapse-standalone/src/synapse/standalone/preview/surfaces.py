"""Any drawable prim as polygons with normals: meshes, the intrinsic shapes, points and curves."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from synapse.standalone.preview.polygons import Array, Polygons, unit
from synapse.standalone.preview.subdivision import Cage, refined_values

DIMENSIONS = {
    "Cube": ("size",),
    "Sphere": ("radius",),
    "Plane": ("width", "length", "axis"),
    "Cone": ("radius", "height", "axis"),
    "Cylinder": ("radius", "height", "axis"),
    "Capsule": ("radius", "height", "axis"),
    "Cylinder_1": ("radiusBottom", "radiusTop", "height", "axis"),
    "Capsule_1": ("radiusBottom", "radiusTop", "height", "axis"),
}
DRAWN = {"Mesh", "Points", "BasisCurves", "NurbsCurves", *DIMENSIONS}
_FROM_Z = {"X": [2, 0, 1], "Y": [1, 2, 0], "Z": [0, 1, 2]}
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
_MOST_LEVELS = 4


class Malformed(Exception):
    """The prim's arrays do not agree with each other."""


@dataclass
class Surface:
    polygons: Polygons
    normals: Array
    uvs: Array | None = None
    """For a shape that brings its own."""
    coarser: list[Polygons] = field(default_factory=list)
    """The authored mesh and each level of subdivision before the last."""
    elements: dict[str, Array] = field(default_factory=dict)
    """By interpolation, which element of a primvar each authored corner takes."""
    holes: Array = field(default_factory=lambda: np.empty(0, int))

    def authored_faces(self) -> Array:
        faces = (self.coarser[0] if self.coarser else self.polygons).face_of
        return np.repeat(faces, 4 ** len(self.coarser))

    def spread(self, values: Array, interpolation: str) -> Array:
        """A primvar's value at each corner; or its one value, where it is constant or does not fit."""
        elements = self.elements.get(interpolation)
        if elements is None or elements.max() >= len(values):
            first: Array = values[0]
            return first
        values = values[elements]
        for level in self.coarser:
            values = refined_values(level, values)
        return values


def rows(value: Any) -> Array:
    """A USD value or array as rows of floats."""
    array = np.atleast_1d(np.array(value, dtype=np.float64))
    return array.reshape(len(array), -1) if type(value).__name__.endswith("Array") else array.reshape(1, -1)


def surface_of(prim: Usd.Prim, time: Usd.TimeCode, most_faces: int) -> Surface | None:
    """None where there is nothing to draw. `most_faces` limits only subdivision."""
    kind = prim.GetTypeName()
    if kind in DIMENSIONS:
        return shape(kind, *(prim.GetAttribute(name).Get(time) for name in DIMENSIONS[kind]))
    points = np.array(prim.GetAttribute("points").Get(time) or [], float).reshape(-1, 3)
    if not len(points):
        return None
    if not np.isfinite(points).all():
        raise Malformed
    if kind == "Mesh":
        return _mesh(prim, time, points, most_faces)
    widths = _primvar_or_attribute(prim, "widths", time)
    radii = np.ones(1) / 2 if widths is None else widths[:, 0] / 2
    radii = radii if len(radii) == len(points) else np.full(len(points), radii.mean())
    if kind == "Points":
        return _beads(points, radii)
    return _tubes(points, radii, _integers(prim, "curveVertexCounts", time))


def _integers(prim: Usd.Prim, name: str, time: Usd.TimeCode) -> Array:
    return np.array(prim.GetAttribute(name).Get(time) or [], np.int64)


def _primvar_or_attribute(prim: Usd.Prim, name: str, time: Usd.TimeCode) -> Array | None:
    primvar = UsdGeom.PrimvarsAPI(prim).GetPrimvar(name)
    value = (primvar and primvar.ComputeFlattened(time)) or prim.GetAttribute(name).Get(time)
    return rows(value) if value else None


def _mesh(prim: Usd.Prim, time: Usd.TimeCode, points: Array, most_faces: int) -> Surface | None:
    counts, indices = _integers(prim, "faceVertexCounts", time), _integers(prim, "faceVertexIndices", time)
    if not len(counts) or counts.max() < 3:
        return None
    if counts.min() < 0 or counts.sum() != len(indices) or indices.min() < 0 or indices.max() >= len(points):
        raise Malformed
    mesh, polygons = UsdGeom.Mesh(prim), Polygons(points, counts, indices)
    elements = {"uniform": polygons.face_of, "faceVarying": np.arange(len(indices))}
    elements |= {"vertex": indices, "varying": indices}
    surface = Surface(polygons, np.empty(0), elements=elements, holes=_integers(prim, "holeIndices", time))
    facing = -1 if mesh.GetOrientationAttr().Get() == "leftHanded" else 1
    if mesh.GetSubdivisionSchemeAttr().Get() in ("catmullClark", "loop"):
        cage = _cage(prim, time, polygons)
        while len(cage.polygons.indices) <= most_faces and len(surface.coarser) < _MOST_LEVELS:
            surface.coarser.append(cage.polygons)
            cage = cage.refined()
        surface.polygons = cage.polygons
        surface.normals = cage.polygons.smooth_normals(cage.hard_points()) * facing
    elif (normals := _primvar_or_attribute(prim, "normals", time)) is not None:
        primvar = UsdGeom.PrimvarsAPI(prim).GetPrimvar("normals")
        how = primvar.GetInterpolation() if primvar.HasAuthoredValue() else mesh.GetNormalsInterpolation()
        surface.normals = surface.spread(normals, how)
    if surface.normals.shape[1:] != (3,):
        surface.normals = polygons.flat_normals() * facing
    return surface


def _cage(prim: Usd.Prim, time: Usd.TimeCode, polygons: Polygons) -> Cage:
    chain, lengths = _integers(prim, "creaseIndices", time), _integers(prim, "creaseLengths", time)
    corners = _integers(prim, "cornerIndices", time)
    of_creases, of_corners = (
        np.array(prim.GetAttribute(name).Get(time) or [], float)
        for name in ("creaseSharpnesses", "cornerSharpnesses")
    )
    of_points = np.zeros(len(polygons.points))
    try:
        firsts = np.delete(np.arange(len(chain)), np.cumsum(lengths) - 1)
        creases = np.stack([chain[firsts], chain[firsts + 1]], axis=1)
        if len(of_creases) != len(creases):
            of_creases = np.repeat(of_creases, lengths - 1)
        of_points[corners] = of_corners
    except (IndexError, ValueError):
        raise Malformed from None
    pinned = prim.GetAttribute("interpolateBoundary").Get(time) != "edgeOnly"
    return Cage(polygons, creases, of_creases, of_points, pinned)


def shape(kind: str, *dimensions: Any) -> Surface:
    """An intrinsic shape, given the values of its `DIMENSIONS`."""
    axes = _FROM_Z.get(dimensions[-1], _FROM_Z["Z"])
    if kind in ("Cube", "Plane"):
        square = np.pad(_SQUARE - 0.5, ((0, 0), (0, 1)))
        if kind == "Plane":
            # Width lies along Z where the axis is X, and otherwise along X.
            width, length = dimensions[:2] if dimensions[2] == "Z" else dimensions[1::-1]
            points = (square * (width, length, 0))[:, axes]
        else:
            lid = np.add(square, (0, 0, 0.5)) * dimensions[0]
            points = np.concatenate([s[:, a] for s in (lid, lid * (-1, 1, -1)) for a in _FROM_Z.values()])
        polygons = Polygons(points, np.full(len(points) // 4, 4), np.arange(len(points)))
        return Surface(polygons, polygons.flat_normals(), np.tile(_SQUARE, (len(points) // 4, 1)))
    if kind == "Sphere":
        return _turned(_arc(dimensions[0], 0, -90, 90, 33), axes)
    *radii, height, _ = dimensions
    low, high, half = radii[0], 0 if kind == "Cone" else radii[-1], height / 2
    if kind.startswith("Capsule"):
        return _turned(np.concatenate([_arc(low, -half, -90, 0, 17), _arc(high, half, 0, 90, 17)]), axes)
    side = (height, low - high)
    floor, lid = [(0, -half, 0, -1), (low, -half, 0, -1)], [(high, half, 0, 1), (0, half, 0, 1)]
    return _turned(np.array([*floor, (low, -half, *side), (high, half, *side), *lid]), axes)


def _arc(radius: float, height: float, start: float, end: float, steps: int) -> Array:
    angles = np.radians(np.linspace(start, end, steps))
    out, up = np.cos(angles), np.sin(angles)
    return np.stack([radius * out, radius * up + height, out, up], axis=1)


def _turned(profile: Array, axes: list[int], sides: int = 64) -> Surface:
    """Spin rows of (radius, height, outward normal, upward normal) about Z."""
    u, v = np.meshgrid(np.linspace(0, 1, sides + 1), np.linspace(0, 1, len(profile)))

    def spun(out: Array, up: Array) -> Array:
        around = out[:, None] * np.exp(2j * np.pi * u)
        return np.stack([around.real, around.imag, up[:, None] + 0 * u], axis=-1).reshape(-1, 3)[:, axes]

    firsts = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    indices = np.add(firsts, (0, 1, sides + 2, sides + 1)).ravel()
    polygons = Polygons(spun(profile[:, 0], profile[:, 1]), np.full(len(firsts), 4), indices)
    uvs = np.stack([u.ravel(), v.ravel()], axis=1)
    return Surface(polygons, unit(spun(profile[:, 2], profile[:, 3]))[indices], uvs[indices])


def _beads(centres: Array, radii: Array) -> Surface:
    rings = 7 if len(centres) < 20_000 else 3
    bead = _turned(_arc(1, 0, -90, 90, rings), _FROM_Z["Z"], 2 * rings - 2)
    one, count = bead.polygons, len(centres)
    points = (centres[:, None] + one.points * radii[:, None, None]).reshape(-1, 3)
    indices = (one.indices + len(one.points) * np.arange(count)[:, None]).ravel()
    elements = dict.fromkeys(("vertex", "varying"), indices // len(one.points))
    polygons = Polygons(points, np.tile(one.counts, count), indices)
    return Surface(polygons, np.tile(bead.normals, (count, 1)), elements=elements)


def _tubes(centres: Array, radii: Array, counts: Array) -> Surface | None:
    """Four-sided tubes through the control points."""
    if not len(counts) or counts.min() < 1 or counts.sum() != len(centres):
        raise Malformed
    firsts = np.delete(np.arange(len(centres)), np.cumsum(counts) - 1)
    if not len(firsts):
        return None
    steps = centres[firsts + 1] - centres[firsts]
    along = np.zeros_like(centres)
    along[firsts] += steps
    along[firsts + 1] += steps
    across = unit(np.cross(along, (0.27, 0.53, 0.8)))
    other = np.cross(unit(along), across)
    outward = np.stack([across, other, -across, -other], axis=1)
    quads = np.array([(n, (n + 1) % 4, (n + 1) % 4 + 4, n + 4) for n in range(4)])
    indices = (4 * firsts[:, None] + quads.ravel()).ravel()
    points = (centres[:, None] + outward * radii[:, None, None]).reshape(-1, 3)
    elements = {"vertex": indices // 4, "uniform": np.repeat(np.arange(len(counts)), counts)[indices // 4]}
    polygons = Polygons(points, np.full(len(indices) // 4, 4), indices)
    return Surface(polygons, outward.reshape(-1, 3)[indices], elements=elements)
