import json
import math
import time

import houdini_standin
import pytest
from houdini_standin import cooking, rendering
from houdini_standin.basics import world

MOVE, SIM = "/obj/geo1/move", "/obj/geo1/sim"


def done(session, tool, **arguments):
    return session.wait(session.call(tool, **arguments))


@pytest.fixture
def sim(geo):
    solver = geo.createNode("solver", "sim")
    solver.setInput(0, geo.node("move"))
    geo.createNode("xform", "later").setInput(0, solver)
    return solver


def test_only_edits_that_reach_a_simulation_warn(session, hou, geo, sim):
    hou.node("/obj").createNode("null", "control")
    geo.parm("shape/sizex").setExpression('ch("/obj/control/tx")')
    hou.node("/obj").createNode("dopnet", "dops").createNode("emptyobject", "thing")

    def warning(node, parm):
        return session.call("houdini_set_parm", node=node, parm=parm, value=3).text.partition(
            "simulated by "
        )[2]

    assert warning(MOVE, "tx").startswith(f"{SIM} are stale")
    assert warning("/obj/control", "tx").startswith(SIM) and warning(SIM, "startframe").startswith(SIM)
    assert warning("/obj/dops/thing", "numobjects").startswith("/obj/dops are")
    assert not warning("/obj/geo1/later", "tx")
    assert "stale" not in session.call("houdini_modify_node", node=MOVE, comment="Tidy").text
    assert "stale" in session.call("houdini_delete_node", node="/obj/dops/thing").text


def test_a_reset_happens_at_the_start_frame(session, hou, sim, asked):
    sim.parm("startframe").set(10)
    hou.setFrame(200)

    receipt = done(session, "houdini_simulate", node=f"{SIM}/d", reset=True, steps=3)

    assert (world.extra["reset_at"], hou.frame(), receipt.data["node"]) == (10, 13, SIM)
    assert "8 points" in receipt.text and "cook" in asked[0].kinds


def test_a_dop_network_shows_its_objects(session, hou):
    hou.node("/obj").createNode("dopnet", "dops").createNode("emptyobject", "thing")
    text = session.call("houdini_inspect_simulation", node="/obj/dops").text
    assert "holds 2 kB" in text and "thing: Position" in text
    assert "/obj/dops" in session.call("houdini_inspect_simulation").text


def test_a_spare_button_is_never_pressed_as_a_reset(session, hou, geo):
    group = geo.parmTemplateGroup()
    group.append(hou.ButtonParmTemplate("resimulate", "Reset", script_callback="raise SystemExit"))
    geo.setParmTemplateGroup(group)
    assert done(session, "houdini_simulate", node="/obj/geo1", reset=True).error.code == "spare_button"


def test_stepping_can_be_cancelled_between_frames(session, hou, sim):
    started = session.call("houdini_simulate", node=SIM, steps=5000)
    session.call("synapse_job", job=started.id, wait=0.05)
    session.call("synapse_cancel", job=started.id)
    assert session.wait(started).error.code == "cancelled" and 1 < hou.frame() < 5000


def test_a_frame_may_take_longer_than_a_caller_would_wait(session, host, sim, monkeypatch):
    host.main.patience = 0.02
    monkeypatch.setattr(cooking.SopNode, "cook", lambda *_, **__: time.sleep(0.06))
    assert done(session, "houdini_simulate", node=SIM, steps=1).outcome == "applied"


def test_a_profile_ranks_by_time_and_sets_cached_nodes_apart(session, hou, geo, sim):
    geo.parm("move/tx").setExpression("$F")
    geo.node("later").cook()
    world.extra["costs"] = {"shape": 900, "move": 5, "later": 20}

    data = done(session, "houdini_profile", node="/obj/geo1/later", frames="2-8x2").data

    assert data["nodes"][:2] == [
        {"node": "/obj/geo1/later", "ms": 80, "cooks": 4},
        {"node": MOVE, "ms": 20, "cooks": 4},
    ]
    assert data["cached"] == [{"node": "/obj/geo1/shape", "ms": 900}] and hou.frame() == 1


@pytest.fixture
def shot(hou, geo, tmp_path, monkeypatch):
    for name, value in rendering.install_hython(tmp_path / "hfs").items():
        monkeypatch.setenv(name, value)
    (folder := tmp_path / "my shöt").mkdir()
    hou.hipFile.save(str(folder / "shot.hip"))
    return folder / "geo" / "shot.geo1.move"


def wrangle(geo, code):
    node = geo.createNode("attribwrangle", "code")
    node.setInput(0, geo.node("move"))
    node.parm("snippet").set(code)
    return node.path()


def test_a_cache_has_an_estimate_first_then_a_new_version_with_the_unsaved_work(session, hou, geo, shot):
    (shot / "v007").mkdir(parents=True)
    geo.parm("move/tx").setExpression("$F")

    preview = session.call("houdini_cache", node=MOVE, frames="3,-1,2", preview=True)
    assert preview.data["estimate"]["bytes"] == 3 * 4 * (24 + 24) and not (shot / "v008").exists()
    receipt = done(session, "houdini_cache", node=MOVE, frames="3,-1,2")

    back = hou.Geometry()
    back.loadFromFile(receipt.data["pattern"].replace("$F4", "0003"))
    assert back.boundingBox().maxvec()[0] == 3.5 and hou.hipFile.hasUnsavedChanges()
    manifest = json.loads((shot / "v008/cache.json").read_bytes())
    assert manifest["complete"] and [each["frame"] for each in manifest["frames"]] == [-1, 2, 3]


def test_a_cache_that_blows_up_fails_and_names_the_frames(session, geo, shot):
    receipt = done(session, "houdini_cache", node=wrangle(geo, "@P.x = sqrt(2 - @Frame);"), frames="1-4")
    assert receipt.outcome == "failed" and "frames 3-4 have NaN" in receipt.text
    assert not math.isnan(geo.node("code").geometry().boundingBox().minvec()[0])


def test_a_cache_stops_at_the_frame_that_does_not_cook(session, geo, shot):
    node = wrangle(geo, "@P.x = 1 if @Frame < 3 else missing();")
    receipt = done(session, "houdini_cache", node=node, frames="1-4")
    assert receipt.outcome == "failed" and "Frame 3" in receipt.text and "2 of 4 frames" in receipt.text


def test_a_hython_that_dies_is_reported_with_its_last_words(session, geo, shot):
    node = wrangle(geo, "@P.x = 1 if @Frame < 2 else exit('No licence');")
    receipt = done(session, "houdini_cache", node=node, frames="1-2")
    assert receipt.outcome == "failed" and "exited with 1: No licence" in receipt.text


def test_the_halt_ends_a_cache_and_its_hython(session, geo, shot, monkeypatch):
    from synapse.hom.production import hython

    children, launch = [], hython.launch
    monkeypatch.setattr(hython, "launch", lambda *given: children.append(launch(*given)) or children[0])
    node = wrangle(geo, "@P.x = 1 if @Frame < 2 else __import__('time').sleep(60);")
    started = session.call("houdini_cache", node=node, frames="1-9", folder=str(shot))
    while not (started.outcome != "started" or (shot / "v001/code.0001.bgeo.sc").exists()):
        started = session.call("synapse_job", job=started.id, wait=0.05)

    houdini_standin.meanwhile(lambda: session.call("synapse_halt"), every=0.005)

    assert session.wait(started).error.code == "cancelled" and children[0].poll() is not None
    assert not json.loads((shot / "v001/cache.json").read_bytes())["complete"]
