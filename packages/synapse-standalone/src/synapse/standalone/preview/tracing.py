"""From an assembled scene to pixels: trace, denoise, and fit the result to a screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mitsuba as mi
import mitsuba_oidn as oidn
import numpy as np

from synapse.standalone.preview.assembly import Assembly, instanced, scene_of
from synapse.standalone.preview.materials import rgb, two_sided
from synapse.standalone.preview.polygons import Array

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
_PASS = 4
_KNEE = 0.8
_MOST_GUIDED_INSTANCES = 16
PATHS = {"type": "path", "max_depth": 8, "rr_depth": 3}
_BLACK = {"type": "diffuse", "reflectance": rgb((0, 0, 0))}


def trace(assembly: Assembly, samples: int, report: Callable[[float, str], None]) -> tuple[Array, Array]:
    """Linear RGB, and how much of each pixel the geometry covers."""
    sensor, passes = mi.load_dict(assembly.sensor), max(1, samples // _PASS)

    def render(scene: Any, integrator: dict[str, Any], seed: int = 0) -> Array:
        image = mi.load_dict(integrator).render(scene, sensor, seed=seed, spp=_PASS)
        return np.asarray(np.nan_to_num(np.array(image), posinf=0, neginf=0))

    def traced(parts: list[Any], start: float, share: float) -> Array:
        scene, total = scene_of(parts), np.zeros(1, np.float32)
        for number in range(passes):
            report(start + share * number / passes, "tracing")
            total = total + render(scene, PATHS, number)[..., :3]
        return total / passes

    colour = traced([*assembly.shapes, *assembly.lamps, assembly.sky], 0.15, 0.6)
    # For every ray, the `aov` integrator spends time on each of a scene's shapes. So the plain meshes are
    # given to it as one shape, and where there are many instances the denoiser goes without its guides.
    plain = instanced(assembly.plain, np.eye(4)[None]) if assembly.plain else []
    crowded = len(assembly.instances) > _MOST_GUIDED_INSTANCES
    geometry, albedo, normal = scene_of([*plain, *assembly.instances]), None, None
    uncovered: Array = np.ones(1)
    if crowded:
        depth = render(geometry, {"type": "depth"})
        geometry, matte = scene_of(plain), depth[..., 3]
        if assembly.peak > 0:
            uncovered = np.isclose(depth, render(geometry, {"type": "depth"}), rtol=1e-3)[..., :1]
    else:
        guides = render(geometry, {"type": "aov", "aovs": "albedo:albedo,normal:sh_normal"})
        albedo, normal = guides[..., -6:-3].clip(0, 1), np.ascontiguousarray(guides[..., -3:])
        matte = np.linalg.norm(normal, axis=-1).clip(0, 1)
    if assembly.sees_emitters:
        # Lights are not to be seen, but `hide_emitters` crashes on instances in Mitsuba 3.9. So the same
        # rays are sent into a black copy of the scene, and what they find there is taken away.
        black = mi.load_dict(_BLACK)
        for mesh, _ in assembly.meshes:
            mesh.set_bsdf(black)
        colour = colour - traced([*assembly.shapes, *assembly.lamps], 0.75, 0.1)

    report(0.85, "denoising")
    colour = colour.clip(0)
    if colour.any():
        quality = oidn.Quality.Balanced if passes > 1 else oidn.Quality.Fast
        processor = oidn.Device(oidn.DeviceType.CPU)  # The same picture, whatever graphics card there is.
        colour = oidn.denoise(
            colour, albedo, normal, hdr=True, clean_aux=not crowded, quality=quality, device=processor
        )
    if assembly.peak > 0:
        _paint_with_glow(assembly)
        glow = render(geometry, {"type": "aov", "aovs": "glow:albedo"})[..., -3:]
        colour = colour + assembly.peak * glow * uncovered
    return colour * assembly.exposure, matte


def _paint_with_glow(assembly: Assembly) -> None:
    """Colour each mesh with the light that it gives, as a share of the brightest."""
    for mesh, material in assembly.meshes:
        glow = {"type": "diffuse", "reflectance": material.glow or rgb((0, 0, 0))}
        dimmed = {
            "type": "blendbsdf",
            "weight": max(material.peak, 0) / assembly.peak,
            "a": _BLACK,
            "b": glow,
        }
        mesh.set_bsdf(mi.load_dict(two_sided(dimmed), parallel=False))


def for_display(linear: Array) -> Array:
    """8-bit sRGB. Values up to 0.8 are exact; brighter ones roll off to white, keeping their hue."""
    peak = np.maximum(linear.max(axis=-1, keepdims=True), _KNEE)
    room = 1 - _KNEE
    rolled = 1 - room**2 / (peak - _KNEE + room)
    whiteness = 1 - 1 / (0.25 * (peak - rolled) + 1)
    shown = (linear * (rolled / peak) * (1 - whiteness) + rolled * whiteness).clip(0, 1)
    encoded: Array = np.where(shown < 0.0031308, shown * 12.92, 1.055 * shown ** (1 / 2.4) - 0.055)
    return np.asarray(encoded * 255 + 0.5, np.uint8)
