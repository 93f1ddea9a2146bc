"""Preflight and the hand-over page on large scenes, against reading every parm once."""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "packages/synapse-hip/tests/support"))

from hip_builder import large_scene

from synapse import Session
from synapse.core.tokens import estimate
from synapse.scene.host import walk
from synapse.standalone.host import StandaloneHost


def read_all(file):
    host = StandaloneHost(file)
    count = sum(len(node.parms) for node in walk(host))
    host.close()
    return f"{count} parms"


def answer(tool):
    def run(file):
        with Session.open(file) as session:
            return f"{estimate(session.call(tool).text)} tokens"

    return run


JOBS = {"read": read_all} | {
    name: answer(f"synapse_{name}") for name in ("preflight", "handover", "diagnose")
}

with tempfile.TemporaryDirectory() as folder:
    os.environ["SYNAPSE_HOME"] = folder
    for nodes, rounds in ((5000, 3), (50_000, 1)):
        file = large_scene(nodes).save(Path(folder, f"{nodes}.hip"))
        best, notes = dict.fromkeys(JOBS, float("inf")), {}
        for _ in range(rounds):
            for name, job in JOBS.items():
                start = time.process_time()
                notes[name] = job(file)
                best[name] = min(best[name], time.process_time() - start)
        for name, seconds in best.items():
            print(f"{nodes} nodes {name}: {seconds:.2f} s, {seconds / best['read']:.2f}x, {notes[name]}")
