"""Tokens, time and memory of reading and editing a scene. See docs/performance/scene.md."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson
from mcp import Client, StdioServerParameters
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "packages/synapse-hip/tests/support"))

from hip_builder import large_scene  # noqa: E402

from synapse import Session  # noqa: E402
from synapse.core.tokens import estimate  # noqa: E402

REAL_SCENES = ROOT.parent / "shared/data/scenes/hip"
GPT2 = Tokenizer.from_pretrained("openai-community/gpt2").compile()

EMPTY_SERVER = """
import asyncio
import mcp_types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

async def list_tools(ctx, params):
    return mcp_types.ListToolsResult(tools=[])

async def main():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

asyncio.run(main())
"""
FIRST_LOOK = """
import sys, time
start = time.perf_counter()
from synapse import Session
text = Session.open(sys.argv[1]).call("synapse_inspect_scene").text
seconds = time.perf_counter() - start
status = open("/proc/self/status") if sys.platform == "linux" else ()
peak = next((line.split()[1] for line in status if "VmHWM" in line), 0)
print(seconds, int(peak) / 1000, text, sep="\\n", end="")
"""


def tokens(text):
    return len(GPT2.encode(text).ids)


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def server(*arguments):
    return StdioServerParameters(command=sys.executable, args=list(map(str, arguments)), env=dict(os.environ))


async def tool_list(scene):
    async def launch(parameters):
        start = time.perf_counter()
        async with Client(parameters) as client:
            tools = (await client.list_tools()).tools
            return time.perf_counter() - start, tools

    ours, empty = [], []
    for _ in range(9):
        empty.append((await launch(server("-c", EMPTY_SERVER)))[0])
        seconds, tools = await launch(server("-m", "synapse.mcp_server", "--scene", scene))
        ours.append(seconds)
    listed = orjson.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    print(f"Default tool list: {len(tools)} tools, {len(listed)} bytes, {tokens(listed.decode())} tokens")
    print(f"Launch to tool list: {min(ours):.2f} s, {min(ours) / min(empty):.2f}x an empty server")


def real_scenes(project):
    if not REAL_SCENES.is_dir():
        print("Real scenes: skipped, as ../shared/data/scenes/hip is absent")
        return
    cost, nodes, ratios, firsts = 0, 0, [], []
    for file in sorted(REAL_SCENES.iterdir()):
        with Session.open(file, project) as session:
            whole = session.call("synapse_inspect_scene", budget=10**8)
            firsts.append(tokens(session.call("synapse_inspect_scene").text))
        cost, nodes = cost + tokens(whole.text), nodes + whole.data["nodes_shown"]
        ratios.append(estimate(whole.text) / tokens(whole.text))
    print(f"Full outline of {nodes} real nodes: {cost / nodes:.1f} tokens a node")
    print(
        f"Largest first look: {max(firsts)} tokens. Estimate over count: {min(ratios):.2f} to {max(ratios):.2f}"
    )


async def over_mcp(scene, node):
    async with Client(server("-m", "synapse.mcp_server", "--scene", scene)) as client:
        await client.call_tool("synapse_inspect_node", {"node": node})
        start = time.perf_counter()
        for value in range(200):
            result = await client.call_tool("houdini_set_parm", {"node": node, "parm": "tx", "value": value})
            assert not result.is_error
        return (time.perf_counter() - start) / 200


def large(scene, nodes):
    runs = [
        subprocess.check_output([sys.executable, "-X", "utf8", "-c", FIRST_LOOK, scene], encoding="utf-8")
        for _ in range(3)
    ]
    seconds, megabytes, text = min((run.split("\n", 2) for run in runs), key=lambda run: float(run[0]))
    print(
        f"\n{nodes} nodes\nFirst look: {float(seconds):.2f} s, {float(megabytes):.0f} MB, {tokens(text)} tokens"
    )
    with Session.open(scene, approver=lambda proposal: True) as session:

        def show(title, tool, **arguments):
            seconds, receipt = timed(lambda: session.call(tool, **arguments))
            assert receipt.succeeded, receipt.text
            print(f"{title}: {seconds * 1000:.1f} ms, {tokens(receipt.text)} tokens")
            return receipt

        session.call("synapse_inspect_scene")
        show("Outline again", "synapse_inspect_scene")
        parent = (
            show("Find by type", "synapse_find", type="xform").data["matches"][0]["node"].rpartition("/")[0]
        )
        show("Find code or text", "synapse_find", text="sin(")
        show("Find by parm value", "synapse_find", parm="tx", value=1.25)
        show("Find by a value that most nodes have", "synapse_find", parm="tx", value=0)
        chain = [
            {"name": f"new{n}", "type": "xform", "parms": {"ty": n}, "inputs": [f"new{n - 1}"][:n]}
            for n in range(500)
        ]
        session.call("synapse_build", parent=parent, nodes=chain[:2], preview=True)
        built = show("Build 500 nodes", "synapse_build", parent=parent, nodes=chain)
        show("Revert them", "synapse_revert", receipt=built.id)
        show("Build 50 nodes", "synapse_build", parent=parent, nodes=chain[:50])
        session.call("synapse_changes")
        session.call("houdini_set_parm", node=f"{parent}/new7", parm="tx", value=2.5)
        show("Look again after one edit", "synapse_changes")
        show("Rename, following references", "houdini_rename_node", node=f"{parent}/new8", name="renamed")
        seconds, _ = timed(
            lambda: [
                session.call("houdini_set_parm", node=f"{parent}/new7", parm="tx", value=n)
                for n in range(500)
            ]
        )
    remote = asyncio.run(over_mcp(scene, f"{parent}/new9"))
    print(f"Set a parm: {seconds * 2:.2f} ms in the library, {remote * 1000:.2f} ms over MCP")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SYNAPSE_HOME"] = str(Path(folder, "home"))
        asyncio.run(tool_list(large_scene(250).save(Path(folder, "small.hip"))))
        real_scenes(folder)
        for nodes in map(int, sys.argv[1:] or (2585, 25_850, 258_500)):
            large(large_scene(nodes).save(Path(folder, f"large{nodes}.hip")), nodes)


if __name__ == "__main__":
    main()
