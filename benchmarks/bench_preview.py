"""A 640x360 preview of the example, against the time that Mitsuba and its denoiser alone take for it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mitsuba as mi
import mitsuba_oidn as oidn
import numpy as np
from pxr import Gf, Usd, UsdLux

from synapse import Session
from synapse.standalone.preview.assembly import Assembly, instanced, scene_of
from synapse.standalone.preview.order import Order
from synapse.standalone.preview.renderer import SAMPLES
from synapse.standalone.preview.tracing import PATHS

EXAMPLE = Path(__file__).parent.parent / "examples" / "still_life.usda"
LIGHTS = {"key": ((-1, 1.1, 0.9), 7), "fill": ((1.3, 0.5, 1), 1.6), "rim": ((0.7, 1, -1.1), 5)}
ROUNDS = 3


def lit_example(folder: Path) -> Path:
    stage = Usd.Stage.CreateNew(str(folder / "lit.usda"))
    stage.GetRootLayer().subLayerPaths.append(EXAMPLE.resolve().as_posix())
    for name, (place, intensity) in LIGHTS.items():
        light = UsdLux.RectLight.Define(stage, f"/{name}")
        light.CreateIntensityAttr(intensity)
        light.AddTransformOp().Set(Gf.Matrix4d().SetLookAt(place, (0, 0.1, 0), (0, 1, 0)).GetInverse())
    stage.Save()
    return folder / "lit.usda"


def floor(file: Path) -> Callable[[], object]:
    """Mitsuba already imported and the scene already loaded: only the tracing and the denoising."""
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    stage = Usd.Stage.Open(str(file))
    parts = Assembly(stage, Order("", "", 1, 640, 360, SAMPLES["good"], "/World/camera"))
    scene, sensor = scene_of([*parts.shapes, *parts.lamps]), mi.load_dict(parts.sensor)
    geometry = scene_of(instanced(parts.plain, np.eye(4)[None]))
    paths, aovs = mi.load_dict(PATHS), mi.load_dict({"type": "aov", "aovs": "a:albedo,n:sh_normal"})
    device = oidn.Device(oidn.DeviceType.CPU)

    def run() -> object:
        passes = [paths.render(scene, sensor, seed=n, spp=4) for n in range(SAMPLES["good"] // 4)]
        guides = np.array(aovs.render(geometry, sensor, spp=4))
        images = np.mean(passes, axis=0), guides[..., -6:-3], guides[..., -3:]
        return oidn.denoise(*images, hdr=True, clean_aux=True, quality=oidn.Quality.Balanced, device=device)

    return run


def timed(work: Callable[[], object]) -> tuple[float, float]:
    cpu, start = sum(os.times()[:4]), time.perf_counter()
    work()
    return time.perf_counter() - start, sum(os.times()[:4]) - cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SYNAPSE_HOME"] = str(Path(folder, "home"))
        file = lit_example(Path(folder))
        synapse = shutil.which("synapse", path=Path(sys.executable).parent) or "synapse"
        command = [synapse, "call", "houdini_render", "--scene", str(file)]
        with Session.open(file) as session:

            def library(tool: str = "houdini_render") -> None:
                receipt = session.wait(session.call(tool))
                assert (receipt.data.get("verdict"), receipt.data.get("width")) == ("ok", 640), receipt.text

            cases = {
                "Mitsuba alone": floor(file),
                "Session.call": library,
                "synapse call": lambda: subprocess.run(command, check=True, capture_output=True),
                "draft capture": lambda: library("houdini_capture_viewport"),
            }
            rounds = [{name: timed(work) for name, work in cases.items()} for _ in range(ROUNDS)]
            held = min(timed(lambda: session.call("houdini_render", preview=True))[0] for _ in range(9))
    best = {name: np.min([each[name] for each in rounds], axis=0) for name in cases}
    for name, (wall, cpu) in best.items():
        ratios = best[name] / best["Mitsuba alone"]
        print(f"{name:14} {wall:5.1f} s ({ratios[0]:.2f}x)   CPU {cpu:5.1f} s ({ratios[1]:.2f}x)")
    print(f"Planning holds the scene for {held * 1000:.1f} ms")


if __name__ == "__main__":
    main()
