"""Image files as arrays of RGBA, bottom row first, as USD addresses them."""

from __future__ import annotations

import io
from pathlib import PurePath

import mitsuba as mi
import numpy as np
from PIL import Image
from pxr import Ar, Sdf, Usd, UsdShade

from synapse.standalone.preview.notes import Notes
from synapse.standalone.preview.polygons import Array

_LEVELS = np.arange(256, dtype=np.float32) / 255
_FROM_SRGB = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)


class Textures:
    def __init__(self, side: int, time: Usd.TimeCode, notes: Notes) -> None:
        """Larger images are shrunk to about `side` pixels, which a preview cannot tell from the whole."""
        self._side, self._time, self._notes = side, time, notes
        self._read: dict[tuple[str, bool | None], Array | None] = {}

    def load(self, attribute: Usd.Attribute, srgb: bool | None) -> tuple[Array, tuple[int, int]] | None:
        """The image that an attribute names, and how many UDIM tiles it spans across and up.

        Where `srgb` is None, images in colour are taken as sRGB. Floating-point images are always linear.
        """
        asset = attribute.Get(self._time) if attribute else None
        if not isinstance(asset, Sdf.AssetPath) or not asset.path:
            return None
        files = {1001: asset.resolvedPath} if asset.resolvedPath else {}
        if "<UDIM>" in asset.path:
            layer = attribute.GetPropertyStack(self._time)[0].layer
            files = {int(n): file for file, n in UsdShade.UdimUtils.ResolveUdimTilePaths(asset.path, layer)}
        if not files:
            self._notes.add("Missing textures", asset.path)
        side = self._side if len(files) <= 4 else self._side // 2
        tiles = {
            n - 1001: im for n, file in files.items() if (im := self._image(file, srgb, side)) is not None
        }
        if list(tiles) in ([], [0]):
            return (tiles[0], (1, 1)) if tiles else None
        across, up = max(n % 10 for n in tiles) + 1, max(tiles) // 10 + 1
        side = min(side, max(64, *(len(tile) for tile in tiles.values())))
        atlas = np.zeros((up, side, across, side, 4), np.float32)
        for n, tile in tiles.items():
            atlas[n // 10, :, n % 10] = resized(tile, side, side)
        return atlas.reshape(up * side, across * side, 4), (across, up)

    def _image(self, file: str, srgb: bool | None, side: int) -> Array | None:
        if (file, srgb) not in self._read:
            try:
                self._read[file, srgb] = np.nan_to_num(_decoded(file, srgb, side)[::-1], posinf=0, neginf=0)
            except (OSError, RuntimeError, ValueError, Image.DecompressionBombError):
                self._notes.add("Textures that the preview cannot read", file)
                self._read[file, srgb] = None
        return self._read[file, srgb]


def resized(image: Array, height: int, width: int) -> Array:
    if image.shape[:2] == (height, width):
        return image
    planes = (Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in image.transpose(2, 0, 1))
    return np.stack([np.asarray(p.resize((width, height), Image.Resampling.BOX)) for p in planes], axis=-1)


def _decoded(file: str, srgb: bool | None, side: int) -> Array:
    asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(file))  # It also reaches into .usdz packages.
    if not asset:
        raise OSError(file)
    with asset:
        data = bytes(asset.GetBuffer())
    if PurePath(file.rstrip("]")).suffix.lower() in (".exr", ".hdr", ".pfm"):
        stream = mi.MemoryStream(len(data))
        stream.write(data)
        stream.seek(0)
        pixels = np.array(
            mi.Bitmap(stream).convert(mi.Bitmap.PixelFormat.RGBA, mi.Struct.Type.Float32, False)
        )
        shrink = max(1, max(pixels.shape) // side)
        return resized(pixels, max(1, pixels.shape[0] // shrink), max(1, pixels.shape[1] // shrink))
    image: Image.Image = Image.open(io.BytesIO(data))
    image.draft(None, (side, side))
    if srgb is None:
        srgb = image.mode in ("RGB", "RGBA", "P")
    if image.mode.startswith("I") or image.mode == "F":
        image = Image.fromarray(np.asarray(image, np.float32) * (255 if image.mode == "F" else 1 / 257))
    levels = np.asarray(image.convert("RGBA").reduce(max(1, max(image.size) // side)))
    linear: Array = (_FROM_SRGB if srgb else _LEVELS)[levels]
    linear[..., 3] = _LEVELS[levels[..., 3]]
    return linear
