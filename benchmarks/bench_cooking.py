"""How long LOP networks take to cook and to cook again; and, given a folder of scenes, how many LOPs cook.

python benchmarks/bench_cooking.py [FOLDER_OF_HIP_FILES]
"""

import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from pxr import Sdf, Usd

from synapse import Session
from synapse.scene.host import walk
from synapse.scene.usd.stages import Stages
from synapse.standalone.host import StandaloneHost

KINDS = ("cube", "xform", "light", "sphere", "xform", "camera")
NOT_STAGES = {"usd_rop", "usdrender_rop", "sopnet", "ropnet", "copnet", "matnet", "topnet", "lopnet"}


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def chain(length, scene=None, project=None, *, animated=False):
    host = StandaloneHost(scene, project)
    session = Session.over(host, approver=lambda proposal: True)
    before = [node.name for node in host.children("/stage")]
    nodes = [
        {
            "type": KINDS[index % len(KINDS)],
            "name": f"n{index}",
            "inputs": [f"n{index - 1}"] if index else before,
            "parms": {"tx": {"expression": "$F"} if animated and index % 10 == 0 else index},
            "display": index == length - 1,
        }
        for index in range(length)
    ]
    assert session.call("synapse_build", parent="/stage", nodes=nodes).succeeded
    return host, session


def recook(length, scene=None, runs=5):
    first, again, unchanged = [], [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as project:
            host, session = chain(length, scene, project)

            def cook(host=host):
                assert not host.visit(lambda: host.capability(Stages).cook("/stage")).partial

            first.append(seconds(cook))
            assert session.call(
                "houdini_set_parm", node=f"/stage/n{length - 1}", parm="ty", value=1
            ).succeeded
            again.append(seconds(cook))
            unchanged.append(seconds(cook))
            session.close()
            del host, session, cook
    print(
        f"{length} nodes{' over 100,000 prims' if scene else ''}: first cook {min(first) * 1e3:.0f} ms, "
        f"after an edit at the end {min(again) * 1e3:.1f} ms ({min(again) / min(first):.3f} of it), "
        f"unchanged {min(unchanged) * 1e3:.1f} ms"
    )


def large_file(path):
    layer = Sdf.Layer.CreateNew(str(path))
    with Sdf.ChangeBlock():
        for group in range(100):
            parent = Sdf.PrimSpec(layer, f"group{group}", Sdf.SpecifierDef, "Xform")
            for index in range(999):
                Sdf.PrimSpec(parent, f"box{index}", Sdf.SpecifierDef, "Cube")
    layer.Save()
    return path


def share(folder):
    total, cooked, whole, left = 0, 0, 0, Counter()
    for file in sorted(folder.glob("*.hip*")):
        with tempfile.TemporaryDirectory() as project:
            host = StandaloneHost(file, project)
            for node in [each for each in walk(host) if each.category == "Lop" and each.type]:
                if node.type not in NOT_STAGES:
                    errors = host.capability(Stages).cook(node.path).errors
                    own = [why for path, why in errors.items() if f"{path}/".startswith(f"{node.path}/")]
                    total, cooked, whole = total + 1, cooked + (not own), whole + (not errors)
                    left.update(cause(node, why) for why in own[:1])
            host.close()
    print(
        f"{total} LOP nodes: {cooked} cook ({cooked / total:.0%}), {whole} with a whole stage ({whole / total:.0%})"
    )
    print("The rest:", dict(left.most_common()))


def cause(node, why):
    if node.type == "subnet":
        return "a node inside the subnet"
    if "can cook" in why:
        return "pythonscript" if node.type == "pythonscript" else "another type"
    return "a file that is not here" if "no file" in why or "$HH" in why else "a parm, expression or shader"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SYNAPSE_HOME"] = scratch
        recook(200)
        recook(2000, runs=2)
        large = large_file(Path(scratch) / "large.usdc")
        floor = min(seconds(lambda: Usd.Stage.Open(str(large))) for _ in range(2))
        print(f"Usd.Stage.Open of 100,000 prims: {floor * 1e3:.0f} ms")
        recook(200, large, runs=2)
        _, session = chain(200, animated=True)
        took = seconds(
            lambda: print(session.call("synapse_export", path=f"{scratch}/out.usdc").outcome, end=": ")
        )
        print(f"export of 200 nodes, 20 of them animated, over 240 frames {took * 1e3:.0f} ms")
        session.close()
        if sys.argv[1:]:
            share(Path(sys.argv[1]))
