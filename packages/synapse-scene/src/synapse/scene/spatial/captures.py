"""Reads a Gaussian splat .ply and a collider .glb, to know that they are sound and where they lie."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from synapse.core.errors import Refusal

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_BYTES = 4 * 1024**3
_SPLAT_FIELDS = "x y z opacity f_dc_0 f_dc_1 f_dc_2 scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split()
_DEGREES = {0: 0, 9: 1, 24: 2, 45: 3}
"""Of the spherical harmonics, by how many `f_rest` fields they take."""


@dataclass(frozen=True, slots=True)
class Capture:
    name: str
    digest: str
    count: int
    """Of splats, or of triangles."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    degree: int = 0

    def meets(self, other: Capture) -> bool:
        return all(
            self.low[axis] <= other.high[axis] and other.low[axis] <= self.high[axis] for axis in range(3)
        )


def read_splats(file: str) -> Capture:
    with _reading(file, "a PLY file") as digest, Path(file).open("rb") as stream:
        from trimesh.exchange.ply import load_ply

        loaded = load_ply(stream, skip_materials=True, fix_texture=False)
        vertex = loaded["metadata"]["_ply_raw"].get("vertex", {"properties": {}})
    fields = list(vertex["properties"])
    if missing := [name for name in _SPLAT_FIELDS if name not in fields]:
        raise Refusal(
            f"{file} holds no Gaussian splats: its points have no {', '.join(missing[:4])}.",
            hint="Export the splats as a full PLY, not a compressed one, a mesh or a plain point cloud.",
            code="bad_file",
        )
    degree = _DEGREES.get(sum(name.startswith("f_rest_") for name in fields), 0)
    return _measured(file, digest, loaded.get("vertices"), vertex["length"], degree)


def read_collider(file: str) -> Capture:
    with _reading(file, "a GLB file") as digest:
        import trimesh

        mesh = trimesh.load_scene(file, file_type="glb", skip_materials=True).to_mesh()
    return _measured(file, digest, mesh.vertices if len(mesh.faces) else None, len(mesh.faces))


def collider_beside(file: str) -> Path | None:
    """One that is named for the splats, or the only one in the folder that is called a collider."""
    splats = Path(file)
    beside = sorted(each for each in splats.parent.iterdir() if each.is_file())
    meshes = [each for each in beside if each.suffix.lower() == ".glb"]
    stem = splats.stem.casefold()
    names = {stem, *(f"{stem}{gap}collider{more}" for gap in "_-." for more in ("", "_mesh"))}
    found = [each for each in meshes if each.stem.casefold() in names]
    if not found and sum(each.suffix.lower() == ".ply" for each in beside) == 1:
        found = [each for each in meshes if "collider" in each.stem.casefold()]
    if len(found) > 1:
        hint = f"Give one as collider: {', '.join(each.name for each in found[:8])}."
        raise Refusal(
            f"Several files could be the collider of {splats.name}.", hint=hint, code="ambiguous_file"
        )
    return found[0] if found else None


@contextmanager
def _reading(file: str, what: str) -> Iterator[str]:
    if not (find_spec("trimesh") and find_spec("numpy")):
        raise Refusal(
            "Reading splats and colliders needs trimesh, which is not installed.",
            hint='In the Synapse repository, run: pip install "./packages/synapse-scene[worlds]"',
            code="needs_trimesh",
        )
    try:
        if Path(file).stat().st_size > MOST_BYTES:
            raise Refusal(f"{file} is over {MOST_BYTES // 1024**3} GiB.", code="too_large")
        digest = xxhash.xxh3_64()
        with Path(file).open("rb") as stream:
            while block := stream.read(2**20):
                digest.update(block)
        yield digest.hexdigest()
    except Refusal:
        raise
    except Exception as error:  # What trimesh raises for a damaged file is of any type.
        raise Refusal(
            f"{file} cannot be read as {what}: {str(error)[:120]!r}.",
            hint="It may be cut short, or of another format. Export or download it again.",
            code="bad_file",
        ) from None


def _measured(file: str, digest: str, points: NDArray[Any] | None, count: int, degree: int = 0) -> Capture:
    import numpy as np

    if points is None or not (sound := np.isfinite(points).all(axis=1)).any():
        raise Refusal(f"{file} holds no geometry.", code="bad_file")
    axes = [points[:, axis][sound] for axis in range(3)]
    low, high = tuple(float(each.min()) for each in axes), tuple(float(each.max()) for each in axes)
    return Capture(Path(file).name, digest, count, low, high, degree)
