"""How fast scene files open, and in how much memory. See docs/performance/hip.md."""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "packages/synapse-hip/tests/support"))

from hip_builder import CONTAINERS, large_scene  # noqa: E402

from synapse import hip  # noqa: E402

REAL_SCENES = ROOT.parent / "shared/data/scenes/hip"
NODES = 25_850


def best_of(runs, work, prepare=lambda: None):
    """The least CPU time that `work(prepare())` takes, in seconds."""
    times = []
    for _ in range(runs):
        prepared = prepare()
        start = time.process_time()
        result = work(prepared)
        times.append(time.process_time() - start)
        del result
    return min(times)


def peak_megabytes(path):
    tracemalloc.start()
    hip.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def parse_parms(scenes):
    return [(node.parms, node.channels) for scene in scenes for node in scene.nodes.values()]


def real_scenes():
    if not REAL_SCENES.is_dir():
        print("Real scenes: skipped, as ../shared/data/scenes/hip is absent")
        return
    paths = sorted(REAL_SCENES.iterdir())
    megabytes = sum(path.stat().st_size for path in paths) / 1e6

    def read_all(_=None):
        return [hip.read(path) for path in paths]

    seconds = best_of(7, read_all)
    print(f"{len(paths)} real scenes, {megabytes:.1f} MB")
    print(f"  open: {seconds:.3f} s, {megabytes / seconds:.0f} MB/s")
    print(f"  parse all parms and channels: {best_of(3, parse_parms, read_all):.2f} s")
    seconds = best_of(1, lambda scenes: [list(scene.definitions.values()) for scene in scenes], read_all)
    count = sum(len(scene.definitions) for scene in read_all())
    print(f"  parse one asset definition, mean of {count}: {seconds / count * 1000:.1f} ms")


def report_opening(path, runs):
    seconds = best_of(runs, lambda _: hip.read(path))
    size = path.stat().st_size / 1e6
    print(f"  open {path.stem}, {size:.0f} MB: {seconds:.2f} s, peak {peak_megabytes(path):.0f} MB")


def synthetic_scenes(folder):
    print(f"{NODES:,} nodes with 20 parms each")
    builder = large_scene(NODES, 20)
    paths = [builder.save(folder / f"{container}.hip", container) for container in CONTAINERS]
    del builder
    for path in paths:
        report_opening(path, 5)
    nodes, others = (list(hip.read(path).nodes.values()) for path in paths[:2])
    search = best_of(3, lambda _: [node for node in nodes if node.may_contain("NOISE(", ignore_case=True)])
    compare = best_of(3, lambda _: list(map(hip.Node.same_parms, nodes, others)))
    parse = best_of(1, parse_parms, lambda: [hip.read(paths[0])])
    print(f"  every node: may_contain {search:.2f} s, same_parms {compare:.2f} s, parse all {parse:.2f} s")


def tenfold_scene(folder):
    print(f"{NODES * 10:,} nodes with 20 parms each")
    report_opening(large_scene(NODES * 10, 20).save(folder / "cpio.hip"), 2)


if __name__ == "__main__":
    real_scenes()
    with tempfile.TemporaryDirectory() as scratch:
        synthetic_scenes(Path(scratch))
        tenfold_scene(Path(scratch))
