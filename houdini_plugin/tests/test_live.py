"""The whole chain over one real install: MCP client, stdio server, socket, and the plugin in another process."""

import asyncio
import json
import os
import shlex
import subprocess
from pathlib import Path

import mcp
import plugged_houdini
import pytest
from plugged_houdini import Houdini
from workstation import PYTHON, Workstation, distribution_files, write_files

from synapse.core.audit import AuditLog
from synapse.core.cli import main
from synapse.core.places import Project
from synapse.houdini import pieces
from synapse.houdini.machine import Machine

BUILD = {"parent": "/obj/geo1", "nodes": [{"name": f"n{n}", "type": "xform"} for n in range(20)]}
CHILDREN = "len(hou.node('/obj/geo1').children())"
STALL = """
import os, time
def stall(child_node, **_):
    if {children} == 10 and not os.path.exists({go!r}):
        print("midway", flush=True)
        while not os.path.exists({go!r}):
            time.sleep(0.01)
hou.node('/obj/geo1').addEventCallback((hou.nodeEventType.ChildCreated,), stall)
"""
STATUSES = ("pass", "warn", "fail")
STUDIO = """
def broken(session):
    raise SystemExit("no licence")
def slate(session):
    return session.call("houdini_scene_info").host
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    station = Workstation(tmp_path)
    station.houdini(python=PYTHON)
    write_files(station.home, {".claude.json": "{}"})
    points = "[synapse.startup]\na-broken = show:broken\nslate = show:slate\n"
    write_files(station.site, distribution_files("show", "1.0", {"show.py": STUDIO}, points=points))
    monkeypatch.syspath_prepend(station.site)
    monkeypatch.setattr(Machine, "here", lambda: station.machine)
    environment = pieces.Environment()  # Read once, or saving a source file meanwhile would fail the test.
    monkeypatch.setattr(pieces, "Environment", lambda: environment)
    assert main(["install", "--no-model"]) == 0
    return station


@pytest.fixture
def servers(monkeypatch):
    """The processes that the test starts; the MCP client does not tell its own."""
    started, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda self, *a, **k: started.append(self) or start(self, *a, **k)
    )
    return started


def claude(station):
    entry = json.loads((station.home / ".claude.json").read_bytes())["mcpServers"]["synapse"]
    write_files(station.folder / "cwd", {"mcp.py": "raise SystemExit", "synapse/__init__.py": ""})
    entry["env"]["PYTHONHOME"] = "as in a Houdini shell"
    return mcp.Client(mcp.StdioServerParameters(**entry, cwd=station.folder / "cwd"))


def outcome(result):
    return result.meta["synapse/receipt"]["outcome"]


def stages(shot):
    log = AuditLog(Project(shot.parent))
    return [entry.data["stage"] for entry in log.get_entries(operation="synapse_build")]


async def stalled_build(client, houdini, go, **more):
    houdini.artist(f"exec({STALL.format(children=CHILDREN, go=str(go))!r})")
    call = asyncio.ensure_future(client.call_tool("synapse_build", {**BUILD, **more}))
    assert await asyncio.wait_for(asyncio.to_thread(houdini.line), 60) == "midway"
    return call


async def test_claude_works_in_the_installed_houdini_and_either_side_may_die(installed, servers, capsys):
    shot = installed.folder / "shot é/shot.hip"
    shot.parent.mkdir()
    with Houdini(installed) as houdini:
        houdini.artist(f"hou.node('/obj').createNode('geo', 'geo1'); hou.hipFile.save({str(shot)!a})")
    await houdini_dies_mid_edit(installed, shot)
    with Houdini(installed, "--scene", shot) as houdini:
        houdini.wait_for_start_up()
        await the_server_dies_mid_edit(installed, shot, houdini, servers)
        only_the_plugin_is_loaded(installed, houdini)
        await asyncio.to_thread(doctor_sees_each_link, capsys)
    if os.name != "nt":  # The fake hython is a shell script.
        selftest_runs_under_hython(installed, capsys)
    assert main(["uninstall"]) == 0 and not installed.package_files


async def houdini_dies_mid_edit(station, shot):
    async with claude(station) as client:
        closed = await client.call_tool("houdini_scene_info", {})
        assert closed.is_error and "Start Houdini" in closed.content[0].text
        with Houdini(station, "--scene", shot) as houdini:
            houdini.wait_for_start_up()
            assert outcome(await client.call_tool("houdini_scene_info", {})) == "ok"
            call = await stalled_build(client, houdini, station.folder / "never")
            houdini.process.kill()
            assert outcome(await call) == "unknown"
        assert stages(shot) == ["intent"]
        with Houdini(station, "--scene", shot) as houdini:
            houdini.wait_for_start_up()
            again = await client.call_tool("houdini_scene_info", {})
            assert outcome(again) == "ok" and "restarted" in again.content[0].text
            assert houdini.artist(CHILDREN) == 0


async def the_server_dies_mid_edit(station, shot, houdini, servers):
    undo_steps = len(houdini.artist("hou.undos.undoLabels()"))
    async with claude(station) as client:
        call = await stalled_build(client, houdini, station.folder / "go", call_id="once")
        assert "synapse.mcp_server" in servers[-1].args
        servers[-1].kill()
        with pytest.raises(mcp.MCPError):
            await call
    (station.folder / "go").touch()
    async with claude(station) as client:
        retried = await client.call_tool("synapse_build", {**BUILD, "call_id": "once"})
        assert retried.meta["synapse/receipt"]["host"] == "houdini" and outcome(retried) == "applied"
        assert (
            houdini.artist(CHILDREN) == 20 and len(houdini.artist("hou.undos.undoLabels()")) == undo_steps + 1
        )
        assert stages(shot) == ["intent", "intent", "applied"]
        revert = {"receipt": retried.meta["synapse/receipt"]["id"]}
        assert outcome(await client.call_tool("synapse_revert", revert)) == "applied"
        assert houdini.artist(CHILDREN) == 0
    assert main(["audit", "verify", "--project", str(shot.parent)]) == 0


def only_the_plugin_is_loaded(station, houdini):
    library = station.libraries(PYTHON)
    loaded = houdini.artist("[__import__('sys').modules[n].__file__ for n in ('synapse.hom', 'websockets')]")
    assert all(Path(file).is_relative_to(library) for file in loaded)
    names = {each.name.partition("-")[0].lower() for each in library.iterdir()}
    assert not names & {"numpy", "pyside6", "pxr", "mcp", "onnxruntime", "uv", "shiboken6"}


def doctor_sees_each_link(capsys):
    capsys.readouterr()
    assert main(["doctor", "--json"]) == 1
    findings = json.loads(capsys.readouterr().out)["findings"]
    said = {status: [each["message"] for each in findings if each["status"] == status] for status in STATUSES}
    assert (said["fail"], said["warn"]) == (["a-broken: SystemExit: no licence"], [])
    for expected in ("slate: houdini", "bridge: Synapse started", "read the scene", "starts and lists"):
        assert any(expected in message for message in said["pass"])


def selftest_runs_under_hython(station, capsys):
    hython, report = station.applications / "hfs21.0.631/bin/hython", station.folder / "report.json"
    variables = [f"{name}={value}" for name, value in plugged_houdini.variables(station).items()]
    words = ["env", *variables, *plugged_houdini.command(station), "--hython", "--script"]
    hython.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$1"\n', "utf-8")
    hython.chmod(0o755)
    assert main(["selftest", "--report", str(report)]) == 0, capsys.readouterr().out
    (run,) = json.loads(report.read_bytes())["runs"]
    assert run["houdini"] == "21.0.631" and sum(each["status"] == "pass" for each in run["results"]) > 10
    hython.write_text(f"#!/bin/sh\necho No licence for {Path.home()}/x; exit 3\n", "utf-8")
    assert main(["selftest", "--report", str(report)]) == 1
    assert json.loads(report.read_bytes())["runs"][0]["output"] == "No licence for ~/x"
