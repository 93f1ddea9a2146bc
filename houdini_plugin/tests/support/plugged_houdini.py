"""The `hou` stand-in as a process in which Synapse can come from nowhere but the installed plugin."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from workstation import PYTHON

# The stand-in takes its node types from Synapse. It borrows them, and then the hooks have to start afresh.
_BOOT = """
import runpy, sys
from importlib.machinery import PathFinder
support, library, with_numpy, *sys.argv[1:] = sys.argv[1:]

class HoudinisOwnNumpy:
    def find_spec(name, path, target=None):
        return PathFinder.find_spec(name, [with_numpy]) if name == "numpy" else None

sys.meta_path.append(HoudinisOwnNumpy)
sys.path[:0] = [support, library]
import houdini_standin
sys.path.remove(library)
for name in [name for name in sys.modules if name.partition(".")[0] == "synapse"]:
    del sys.modules[name]
runpy.run_module("houdini_standin", run_name="__main__")
"""


def command(station):
    support = Path(find_spec("houdini_standin").origin).parent.parent
    with_numpy = Path(find_spec("numpy").origin).parent.parent
    return [
        sys.executable,
        "-I",
        "-S",
        "-c",
        _BOOT,
        *map(str, (support, station.libraries(PYTHON), with_numpy)),
    ]


def variables(station):
    return {"HOUDINI_USER_PREF_DIR": str(station.package_files[0].parent.parent), "SYNAPSE_PORT": "0"}


class Houdini:
    def __init__(self, station, *options):
        self.process = subprocess.Popen(
            [*command(station), *map(str, options)],
            cwd=station.folder,
            env={**os.environ, **variables(station)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        assert self.line() == "ready"

    def line(self):
        return self.process.stdout.readline().strip()

    def artist(self, code):
        print(code, file=self.process.stdin, flush=True)
        answer = self.line()
        assert not answer.startswith("error"), answer
        return json.loads(answer)

    def wait_for_start_up(self):
        while self.artist("any(t.name == 'synapse-startup' for t in __import__('threading').enumerate())"):
            pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=20)
        finally:
            self.process.kill()
