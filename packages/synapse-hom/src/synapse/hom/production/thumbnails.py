"""Small pictures of COP layers. They go to the user's own folder, since reading writes nothing in a project."""

from __future__ import annotations

from pathlib import Path

from synapse.core.places import user_home
from synapse.hom.production.cooking import Layer
from synapse.hom.production.measuring import Spread

SIDE = 512
_KEPT = 50


def thumbnail(layer: Layer, measured: Spread, name: str) -> tuple[Path, bool]:
    """The file, and whether the values were scaled to fit, as heights and ids have to be."""
    import numpy
    from PIL import Image

    whole = layer.pixels.rows().reshape(layer.height, layer.width, -1)[::-1]
    step = -(-max(layer.width, layer.height) // SIDE)
    pixels = numpy.nan_to_num(whole[::step, ::step, :3].astype("float64"), posinf=0, neginf=0)
    ends = [each for each in (*measured.min, *measured.max) if each is not None] or [0]
    low, high, channels = min(ends), max(ends), pixels.shape[2]
    scaled = channels < 3 and low < high and (low < 0 or high > 1)
    pixels = ((pixels - low) / (high - low) if scaled else pixels).clip(0, 1)
    if channels == 3:
        pixels = numpy.where(pixels > 0.0031308, 1.055 * pixels ** (1 / 2.4) - 0.055, pixels * 12.92)
    pixels = numpy.pad(pixels, ((0, 0), (0, 0), (0, 3 - channels)), "edge" if channels == 1 else "constant")
    if measured.first_bad is not None:  # From the whole layer, or a lone bad pixel would be skipped.
        rows, columns = (~numpy.isfinite(whole).all(axis=2)).nonzero()
        pixels[rows // step, columns // step] = (1, 0, 1)

    folder = user_home() / "thumbnails"
    folder.mkdir(parents=True, exist_ok=True)
    for old in sorted(folder.glob("*.png"), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
        old.unlink(missing_ok=True)
    file = folder / f"{name}.png"
    Image.fromarray((pixels * 255).round().astype("uint8")).save(file)
    return file, scaled
