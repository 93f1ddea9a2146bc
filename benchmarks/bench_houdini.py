"""What the Houdini host asks of the main thread, measured over the test stand-in with its 50 ms tick."""

import gc
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "packages/synapse-hom/tests/support"))

import houdini_standin
from houdini_standin.basics import world

from synapse import Session

NODES = int(sys.argv[1]) if len(sys.argv) > 1 else 25_850
collections = []


def time_collection(phase, info):
    """Python's full collections visit every object in the process, whichever code sets them off."""
    if info["generation"] == 2 and threading.current_thread() is threading.main_thread():
        collections.append(time.thread_time() * (-1 if phase == "start" else 1))


def large_scene(hou, count):
    """Networks of 500 nodes, in chains of ten."""
    with hou.undos.disabler():
        for number in range(count):
            if number % 500 == 0:
                network, last = hou.node("/obj").createNode("geo", f"geo{number}", exact_type_name=True), None
                continue
            node = network.createNode("xform", f"n{number}", exact_type_name=True)
            node.setInput(0, last if number % 10 else None)
            last = node


def measure(host, label, work):
    """A turn is one pass of the event loop that did some of our work. Its length is the thread's CPU time."""
    turns, ours, visits, started = [], [], host.visits, time.perf_counter()

    def turn():
        if world.posted or world.idle:
            began, collecting = time.thread_time(), sum(collections)
            houdini_standin.tick()
            turns.append(1000 * (time.thread_time() - began))
            ours.append(turns[-1] - 1000 * (sum(collections) - collecting))

    while not (receipt := houdini_standin.meanwhile(work, turn=turn)).succeeded:
        assert receipt.error.code == "busy", receipt.text  # Asking again goes on where it stopped.
    print(
        f"{label:<44}{host.visits - visits:>6} visits{len(turns):>5} turns, median {statistics.median(turns):5.1f} ms,"
        f" longest {max(ours):5.1f} ms ({max(turns):5.1f} with GC), {time.perf_counter() - started:6.2f} s in all"
    )


def main():
    hou = houdini_standin.start()
    from synapse.hom.host import HoudiniHost

    large_scene(hou, NODES)
    gc.callbacks.append(time_collection)
    print(f"{NODES} nodes")
    started = time.thread_time()
    host = HoudiniHost()
    print(f"Making the host: {1000 * (time.thread_time() - started):.1f} ms")
    with Session.over(host, approver=lambda _: True) as session:
        chain = [
            {"name": f"b{i}", "type": "xform", "parms": {"tx": i}, "inputs": [f"b{i - 1}"] * bool(i)}
            for i in range(50)
        ]
        calls = {
            "First outline of the scene": ("synapse_inspect_scene", {}),
            "Outline again": ("synapse_inspect_scene", {}),
            "First read of a parm": ("houdini_get_parm", {"node": "/obj/geo0/n1", "parm": "t"}),
            "Read of a parm": ("houdini_get_parm", {"node": "/obj/geo0/n2", "parm": "t"}),
            "First write of a parm": ("houdini_set_parm", {"node": "/obj/geo0/n1", "parm": "tx", "value": 1}),
            "Write of a parm": ("houdini_set_parm", {"node": "/obj/geo0/n2", "parm": "tx", "value": 1}),
            "Build of 50 nodes": ("synapse_build", {"parent": "/obj/geo0", "nodes": chain}),
            "Delete of a node": ("houdini_delete_node", {"node": "/obj/geo0/n5"}),
            "Changes": ("synapse_changes", {}),
            "Search of every node's parms": ("synapse_find", {"parm": "tx", "value": 1}),
            "Search again": ("synapse_find", {"parm": "tx", "value": 1}),
            "Delete, with every parm now read": ("houdini_delete_node", {"node": "/obj/geo0/n6"}),
        }
        for label, (tool, arguments) in calls.items():
            measure(host, label, lambda tool=tool, arguments=arguments: session.call(tool, **arguments))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SYNAPSE_HOME"] = home
        main()
