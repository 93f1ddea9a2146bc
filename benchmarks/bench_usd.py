"""A look at a 100,000-prim stage against a bare traversal of it, and the other USD tools on that stage."""

import os
import tempfile
import time
from pathlib import Path

from pxr import Sdf

from synapse import Session
from synapse.core.tokens import estimate
from synapse.scene.usd.stages import Stages
from synapse.standalone.host import StandaloneHost

ROUNDS = 9
SHAPES = {"flat": (100_000,), "wide": (100, 1000), "deep": (10, 10, 10, 10, 10), "tenfold": (1000, 1000)}
OTHERS = [
    ("houdini_query_prims", {"type": "Gprim", "query": "p99"}),
    ("houdini_list_lights", {}),
    ("houdini_inspect_prim", {"prim": "/"}),
    ("houdini_get_usd_attribute", {"prim": "/world/p1/p1", "attribute": "size"}),
    ("houdini_read_material", {}),
    ("houdini_set_usd_attribute", {"prim": "/world/p1/p1", "attribute": "size", "value": 3}),
    ("houdini_create_light", {"name": "key"}),
    ("houdini_adjust_light", {"light": "key", "stops": 1}),
    ("houdini_create_material", {"name": "clay", "assign": "/world"}),
    ("houdini_frame_prim", {}),
]


def write_stage(file, widths):
    layer = Sdf.Layer.CreateNew(str(file))
    with Sdf.ChangeBlock():
        level = [Sdf.PrimSpec(layer, "world", Sdf.SpecifierDef, "Xform")]
        for depth, width in enumerate(widths, 1):
            kind = "Cube" if depth == len(widths) else "Xform"
            level = [
                Sdf.PrimSpec(each, f"p{n}", Sdf.SpecifierDef, kind) for each in level for n in range(width)
            ]
    layer.Save()


def timed(work, *arguments, **options):
    start = time.process_time()
    result = work(*arguments, **options)
    return (time.process_time() - start) * 1000, result


def traverse(stage):
    for _ in stage.Traverse():
        pass


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["SYNAPSE_HOME"] = folder
        for name, widths in SHAPES.items():
            file = Path(folder, f"{name}.usdc")
            write_stage(file, widths)
            host = StandaloneHost(file)
            with Session.over(host) as session:
                first, receipt = timed(session.call, "houdini_stage_info")
                stage = host.capability(Stages).cook(receipt.data["node"]).stage
                pairs = [
                    (timed(traverse, stage)[0], timed(session.call, "houdini_stage_info")[0])
                    for _ in range(ROUNDS)
                ]
                bare, look = map(min, zip(*pairs, strict=True))
                print(
                    f"{name}: {receipt.data['prim_count']} prims, bare {bare:.0f} ms, look {look:.0f} ms, "
                    f"{look / bare:.2f}x, {estimate(receipt.text)} of 1000 tokens; with the first cook {first:.0f} ms"
                )
                for tool, arguments in OTHERS if name == "wide" else ():
                    spent, receipt = timed(session.call, tool, **arguments)
                    print(f"  {tool}: {spent:.0f} ms, {estimate(receipt.text)} tokens, {receipt.outcome}")


if __name__ == "__main__":
    main()
