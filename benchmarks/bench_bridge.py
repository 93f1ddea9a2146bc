"""The bridge beside a bare `websockets` echo. With --soak: 16 clients and 100,000 mixed calls instead.

With --large the scene has 25,000 nodes. Every server is a process of its own, on a loopback port that it chose.
"""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import orjson
from websockets.sync.client import connect

from synapse import Session
from synapse.server.access import user_token

ECHO = """
import orjson
from websockets.sync.server import serve

def echo(socket):
    for frame in socket:
        socket.send(orjson.dumps(orjson.loads(frame)), text=True)

with serve(echo, "127.0.0.1", 0, compression=None) as server:
    print(f"port:{server.socket.getsockname()[1]}", flush=True)
    server.serve_forever()
"""
SYNAPSE = "import sys; from synapse.core.cli import main; sys.exit(main())"
ROUNDS, CALLS = 100, 7
CLIENTS, SOAK_CALLS = 16, 100_000


@contextlib.contextmanager
def running(*arguments):
    process = subprocess.Popen([sys.executable, "-c", *arguments], stdout=subprocess.PIPE, text=True)
    try:
        yield process, int(re.search(r":(\d+)", process.stdout.readline())[1])
    finally:
        process.terminate()
        process.wait()


def serving(folder):
    """On a saved scene, whose journal is shared with other processes: the dearer case."""
    sys.path.insert(0, str(Path(__file__).parent.parent / "packages/synapse-hip/tests/support"))
    from hip_builder import SceneBuilder, large_scene

    builder = large_scene(25_000) if "--large" in sys.argv else SceneBuilder()
    scene = builder.save(Path(folder, "shot", "shot.hip"))
    return running(SYNAPSE, "serve", "--port", "0", "--scene", str(scene))


def median_seconds(work):
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def latency(folder):
    with (
        running(ECHO) as (_, echo_port),
        serving(folder) as (_, port),
        connect(f"ws://127.0.0.1:{echo_port}", compression=None, proxy=None) as echo,
        connect(f"ws://127.0.0.1:{port}", compression=None, proxy=None) as bridge,
        Session.connect(port=port) as session,
    ):
        values = itertools.count(1)

        def ask(socket, kind, **payload):
            frame = {"type": kind, "id": "1", "payload": payload, "sequence": 1, "timestamp": time.time()}
            socket.send(orjson.dumps(frame), text=True)
            answer = orjson.loads(socket.recv())
            assert answer.get("success", True), answer

        def call(tool, **arguments):
            receipt = session.call(tool, **arguments)
            assert receipt.succeeded, receipt.text

        bridge.recv()
        ask(bridge, "authenticate", key=user_token())
        ask(bridge, "create_node", parent="/stage", type="xform", name="xf")
        parm = {"node": "/stage/xf", "parm": "tx"}
        cases = {
            "bare echo": lambda: ask(echo, "ping"),
            "ping": lambda: ask(bridge, "ping"),
            "get_parm": lambda: ask(bridge, "get_parm", **parm),
            "set_parm": lambda: ask(bridge, "set_parm", **parm, value=next(values)),
            "set_parm, Session.connect()": lambda: call("houdini_set_parm", **parm, value=next(values)),
        }
        rounds = [{name: median_seconds(work) for name, work in cases.items()} for _ in range(ROUNDS)]
        for name in cases:
            best, floor = (min(each[key] for each in rounds) for key in (name, "bare echo"))
            ratio = statistics.median(each[name] / each["bare echo"] for each in rounds)
            print(
                f"{name:<30}best round {best * 1e3:.3f} ms, {best / floor:.2f}x; median of rounds {ratio:.2f}x"
            )


async def through_mcp(folder):
    """A whole call as an MCP client makes it: client, MCP server, bridge and scene."""
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    stdio = StdioServerParameters(
        command=sys.executable, args=["-m", "synapse.mcp_server"], env=dict(os.environ)
    )
    values, parm = itertools.count(10**6), {"node": "/stage/xf", "parm": "tx"}
    with serving(folder), running(SYNAPSE, "mcp", "--http", "--port", "0") as (_, port):
        web = httpx2.AsyncClient(headers={"Authorization": f"Bearer {user_token()}"}, trust_env=False)
        http = streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=web)
        for name, transport in (("stdio", stdio), ("HTTP", http)):
            async with Client(transport) as client:
                times = []
                for _ in range(150):
                    start = time.perf_counter()
                    result = await client.call_tool("houdini_set_parm", {**parm, "value": next(values)})
                    times.append(time.perf_counter() - start)
                    assert not result.is_error, result
            print(f"{f'set_parm, MCP over {name}':<30}median {statistics.median(times) * 1e3:.1f} ms")


def soak_client(job):
    """Counts on a node of its own, so that an edit lost or made twice shows in what it reads back."""
    port, number = job
    node, count, outcomes = f"/stage/n{number}", 0, Counter()
    with Session.connect(port=port, client=f"client {number}") as session:
        session.call("houdini_create_node", parent="/stage", type="xform", name=f"n{number}")
        edit = None
        for step in range(SOAK_CALLS // CLIENTS):
            match step % 10:
                case 0 | 3 | 6:
                    count += 1
                    edit = {"node": node, "parm": "tx", "value": count, "call_id": f"edit {count}"}
                    receipt = first = session.call("houdini_set_parm", **edit)
                    assert f"({count - 1}, 0, 0) -> ({count}, 0, 0)" in receipt.text, receipt.text
                case 1 | 7:
                    receipt = session.call("houdini_get_parm", node=node, parm="tx")
                    assert receipt.data["value"] == count, receipt.text
                case 4:
                    receipt = session.call("houdini_set_parm", **edit)
                    assert receipt == first, receipt.text
                case 5:
                    receipt = session.call("houdini_set_parm", node=node, parm="tx", value="north")
                    assert receipt.outcome == "refused", receipt.text
                case other:
                    tool = {2: "synapse_ping", 8: "houdini_scene_info", 9: "synapse_health"}[other]
                    receipt = session.call(tool)
                    assert receipt.outcome == "ok", receipt.text
            outcomes[receipt.outcome] += 1
            if step % 500 == 499:
                session.backend.hang_up()
    return count + 1, outcomes


def soak(folder):
    from synapse.core.audit import AuditLog
    from synapse.core.places import Project

    start, memory = time.monotonic(), {}
    with serving(folder) as (process, port), multiprocessing.Pool(CLIENTS) as pool:
        results = pool.map_async(soak_client, [(port, number) for number in range(CLIENTS)], 1)
        with Session.connect(port=port) as session:
            while not results.ready():
                results.wait(1)
                calls = sum(each["calls"] for each in session.call("synapse_metrics").data["tools"].values())
                kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
                memory[calls // 10_000] = int(kilobytes) // 1024
        edits, outcomes = (sum(each[1:], each[0]) for each in zip(*results.get(), strict=True))
    print(f"{outcomes.total()} calls in {time.monotonic() - start:.0f} s: {dict(outcomes)}")
    print("server MB by the end of each 10,000 calls:", *memory.values())
    audit = AuditLog(Project(Path(folder, "shot")))
    applied = [
        each.data["receipt"] for each in audit.get_entries(limit=10**6) if each.data["stage"] == "applied"
    ]
    print(f"edits sent {edits}, audited {len(applied)}, distinct {len(set(applied))}")
    assert edits == len(applied) == len(set(applied)) and audit.verify_chain()[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SYNAPSE_HOME"] = str(Path(scratch, "home"))
        Path(scratch, "shot").mkdir()
        if "--soak" in sys.argv:
            soak(scratch)
        else:
            latency(scratch)
            asyncio.run(through_mcp(scratch))
