"""Searching 1,000 scenes against the bare reader, and diffing against parsing every parm.

python benchmarks/bench_show.py FOLDER_OF_SCENES [COPIES]
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from synapse import Session, hip
from synapse.scene.show.searching import scenes_under

sys.path.insert(0, str(Path(__file__).parents[1] / "packages/synapse-hip/tests/support"))
from hip_builder import large_scene

SYNAPSE = str(Path(sysconfig.get_path("scripts"), "synapse"))
READER = (
    "import gc, sys; from synapse import hip; gc.freeze()\n"
    "for file in sys.stdin.read().splitlines(): hip.read(file); gc.collect()"
)
QUERIES = (
    "--type attribwrangle",
    "--text pcopen",
    "--text $HIP/",
    "--parm file --value *.ply",
    "--parm tx --value 2",
    "--value 0.25",
)


def measured(commands):
    """Seconds, CPU seconds and the largest process in MB, for commands run side by side. POSIX only."""
    start, running = time.perf_counter(), []
    for words, given in commands:
        running.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True))
        with running[-1].stdin as stream:
            stream.write(given)
    usage = [os.wait4(each.pid, 0)[2] for each in running]
    peak = max(each.ru_maxrss for each in usage) / (1024**2 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, sum(each.ru_utime + each.ru_stime for each in usage), peak


def searching(scenes, count, folder):
    originals = [shutil.copy(each, folder) for each in scenes]
    show = Path(folder, "show")
    show.mkdir()
    for number, file in enumerate(islice(cycle(originals), count)):
        os.link(file, show / f"{number * 7919 % count:05}{Path(file).suffix}")
    files, cores = scenes_under([str(show)]), os.cpu_count()
    print(
        f"{len(files)} scenes, {sum(Path(each).stat().st_size for each in files) / 1e6:.0f} MB, {cores} cores"
    )
    reading = [([sys.executable, "-c", READER], "\n".join(files[first::cores])) for first in range(cores)]
    for query in QUERIES:
        floor, ours = measured(reading), measured([([SYNAPSE, "find", str(show), *query.split()], "")])
        print(
            f"{query:28} {ours[0]:5.1f} s ({ours[0] / floor[0]:.2f}x the reader's {floor[0]:.1f}), "
            f"CPU {ours[1]:5.1f} s ({ours[1] / floor[1]:.2f}x), {ours[2]:.0f} MB"
        )


def diffing(nodes, folder):
    scene = large_scene(nodes)
    old = scene.save(Path(folder, "old.hip"))
    scene.node("/obj/added", "geo")
    new = scene.save(Path(folder, "new.hip"))
    start = time.process_time()
    files = [hip.read(old), hip.read(new)]
    reading = time.process_time() - start
    parms = sum(len(node.parms) for file in files for node in file.nodes.values())
    parsing = time.process_time() - start
    del files
    with Session.open() as session:
        start = time.process_time()
        found = session.call("synapse_diff", file=old, to=new).data["count"]
        took = time.process_time() - start
    print(
        f"diff of {nodes} nodes: {took:.2f} s CPU, {found} found; "
        f"opening both: {reading:.2f} s; with their {parms} parms: {parsing:.2f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SYNAPSE_HOME"] = scratch
        searching(scenes_under([sys.argv[1]]), int(sys.argv[2]) if sys.argv[2:] else 1000, scratch)
        for size in (2500, 25000):
            diffing(size, scratch)
