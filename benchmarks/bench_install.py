"""What the plugin costs Houdini's start, and how long installing takes. It works in a scratch home folder."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / "houdini_plugin/tests/support"), str(ROOT / "packages/synapse-hom/tests/support")]

import plugged_houdini  # noqa: E402
from workstation import PYTHON, Workstation  # noqa: E402

from synapse.houdini.libraries import Index  # noqa: E402
from synapse.houdini.pieces import Environment  # noqa: E402

RUNS = 9

# The stand-in imports some of Synapse and its libraries. These are dropped, so that the hooks do all their work.
HOUDINI = """
import json, sys, threading, time, types
support, libs, eager = sys.argv[1:]
sys.path += [support, libs]

def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started

def hook(name):
    exec(open(f"{libs}/{name}.py").read(), {})

spent = timed(lambda: hook("pythonrc"))
library = sys.path[0]
sys.dont_write_bytecode = True
import houdini_standin
sys.dont_write_bytecode = False
houdini_standin.start()
for name, module in list(sys.modules.items()):
    if (getattr(module, "__file__", None) or "").startswith(library):
        del sys.modules[name]
began = time.perf_counter()
if eager:
    import synapse_hook
    spent += timed(synapse_hook._start)
else:
    spent += timed(lambda: hook("uiready"))
pause = 0
while any(thread.name == "synapse-startup" for thread in threading.enumerate()):
    spent += timed(houdini_standin.tick)
    pause = max(pause, timed(lambda: time.sleep(0.005)) - 0.005)
ready = time.perf_counter() - began
spent += timed(houdini_standin.tick)
from synapse.server.discovery import discover
assert discover()
print(json.dumps([spent, pause, ready]))
"""


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def start(station, *, eager=False):
    support = plugged_houdini.command(station)[-2]
    words = [support, str(station.build / f"python{PYTHON}libs"), "yes" if eager else ""]
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", HOUDINI, *words],
        env={**os.environ, "SYNAPSE_PORT": "0"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return [1000 * each for each in json.loads(done.stdout)]


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(SYNAPSE_HOME=f"{folder}/state", UV_CACHE_DIR=f"{folder}/uv")
        station = Workstation(folder)
        station.houdini(python=PYTHON)
        station.houdini("22.0.368", "3.13")
        for name in ("install, with downloads", "install again"):
            print(f"{name}: {seconds(lambda: station.install(Environment(), index=Index())):.2f} s")
        size = sum(file.stat().st_size for file in station.libraries(PYTHON).rglob("*") if file.is_file())
        print(f"one Python's folder: {size / 1e6:.0f} MB")
        rows = {"first start": [start(station)], "later starts": [], "all on the main thread": []}
        for _ in range(RUNS):
            rows["later starts"].append(start(station))
            rows["all on the main thread"].append(start(station, eager=True))
        for name, runs in rows.items():
            spent, pause, ready = map(statistics.median, zip(*runs, strict=True))
            worst = max(run[0] for run in runs)
            print(
                f"{name}: main thread {spent:.0f} ms (worst {worst:.0f}), "
                f"longest wait for the GIL {pause:.0f} ms, bridge ready after {ready:.0f} ms"
            )


if __name__ == "__main__":
    main()
