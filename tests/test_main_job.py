"""A real MCP client opens a scene, looks, builds, sees the change, is stopped at a delete, and reverts."""

import re
import sys

import orjson
import pytest
from hip_builder import SceneBuilder
from mcp import Client, StdioServerParameters

from synapse import Session
from synapse.mcp_server.link import SessionLink
from synapse.mcp_server.server import build_server
from synapse.scene.compliance import snapshot
from synapse.standalone.host import StandaloneHost

ERAS = pytest.mark.parametrize("era", [{}, {"mode": "legacy"}], ids=["stateless", "handshake"])
NODES = [
    {"name": "syn_move", "type": "xform", "parms": {"ty": "2.5"}},
    {"name": "syn_sun", "type": "distantlight", "inputs": ["syn_move"]},
]


async def main_job(client):
    async def call(tool, outcome, **arguments):
        result = await client.call_tool(tool, arguments)
        assert result.meta["synapse/receipt"]["outcome"] == outcome, result.content[0].text
        assert result.structured_content is None
        return result.content[0].text

    first_look = await call("synapse_inspect_scene", "ok")
    revision = re.search(r"revision (\d+)", first_look)[1]
    built = await call("synapse_build", "applied", parent="/stage", nodes=NODES)
    assert "+ /stage/syn_sun distantlight" in await call("synapse_changes", "ok", since=revision)
    assert "synapse gates approve" in await call(
        "houdini_delete_node", "needs_approval", node="/stage/syn_move"
    )
    await call("synapse_revert", "applied", receipt=re.match(r"Receipt (\w+)", built)[1])
    assert "no changes" in await call("synapse_changes", "ok", since=revision)
    assert (await call("synapse_inspect_scene", "ok")).splitlines()[1:] == first_look.splitlines()[1:]


@ERAS
async def test_over_stdio(era, tmp_path, synapse_home):
    scene = SceneBuilder()
    scene.node("/stage/crate", "cube", flags=["display"], comment="café 雪")
    file = scene.save(tmp_path / "shot é.hipnc")
    arguments = ["-m", "synapse.mcp_server", "--scene", str(file)]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, env={"SYNAPSE_HOME": str(synapse_home)}
    )
    async with Client(server, **era) as client:
        await main_job(client)
        assert "café 雪" in (await client.read_resource("synapse://scene")).contents[0].text
        assert "synapse_revert" in (await client.read_resource("synapse://audit")).contents[0].text
    assert snapshot(StandaloneHost(file)) == snapshot(StandaloneHost(file, tmp_path / "untouched"))


@ERAS
async def test_on_every_real_scene(era, shared_data, tmp_path):
    for name, facts in orjson.loads((shared_data / "scenes" / "expected.json").read_bytes())["hip"].items():
        with Session.open(shared_data / "scenes" / "hip" / name, tmp_path) as session:
            info = session.call("houdini_scene_info").data
            keys = ("fps", "frame_range", "node_count", "wire_count")
            assert [info[key] for key in keys] == [facts[key] for key in keys], name
            before = snapshot(session.backend.host, "/stage" if era else "/")
            async with Client(build_server(SessionLink(session=session)), **era) as client:
                await main_job(client)
            assert snapshot(session.backend.host, "/stage" if era else "/") == before, name
