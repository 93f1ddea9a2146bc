import pytest
from houdini_standin import files
from houdini_standin.basics import world

MOVE, KIT = "/obj/geo1/move", "/obj/geo1/kit"


def test_a_switch_reports_the_values_that_it_changed(session, geo):
    session.call("houdini_set_take", take="wide", create=True, include=[f"{MOVE}/tx"])
    session.call("houdini_set_parm", node=MOVE, parm="tx", value=5)
    outside = session.call("houdini_set_parm", node=MOVE, parm="sx", value=5)

    back = session.call("houdini_set_take", take="Main")

    assert outside.outcome == "rolled_back" and "take" in outside.text
    assert [(each["parm"], each["new"][0]["raw"]) for each in back.data["changes"]] == [("t", 0)]
    assert session.call("houdini_list_takes").text == f"Main is current\nwide (under Main): {MOVE}/t"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"take": "main"}, "unknown_take"),
        ({"take": "a b", "create": True}, "bad_name"),
        ({"take": "a", "create": True, "include": [f"{MOVE}/nope"]}, "unknown_parm"),
    ],
)
def test_a_bad_request_makes_no_take(session, hou, geo, arguments, code):
    assert session.call("houdini_set_take", **arguments).error.code == code
    assert not hou.takes.rootTake().children()


@pytest.fixture
def kit(hou, geo, tmp_path):
    subnet = geo.createNode("subnet", "kit")
    subnet.setInput(0, geo.node("shape"))
    geo.node("move").setInput(0, subnet)
    push = subnet.createNode("xform", "push")
    push.setInput(0, subnet.indirectInputs()[0])
    push.parm("ty").set(3)
    hou.hipFile.save(str(tmp_path / "shot.hip"))


def save(session, **more):
    return session.call("houdini_save_asset", node=KIT, **more)


def test_an_asset_keeps_its_wires_values_and_controls_and_lands_beside_the_scene(
    session, geo, kit, asked, tmp_path
):
    session.call("houdini_add_spare_parm", node=KIT, parm="seed", default=7)

    receipt = save(session, name="studio::kit", promote=["push/t as offset"], help="Lifts.")

    assert receipt.data["file"] == str(tmp_path / "otls/sop_studio.kit.1.0.hda")
    assert set(asked[-1].kinds) == {"write_file", "install_asset"}
    assert geo.node("move").geometry().boundingBox().minvec()[1] == 2.5 and geo.node("kit").isLockedHDA()
    fresh = geo.createNode("studio::kit::1.0")
    assert (fresh.parm("offsety").eval(), fresh.parm("push/ty").eval(), fresh.parm("seed").eval()) == (
        3,
        3,
        7,
    )
    assert fresh.type().definition().embeddedHelp() == "Lifts."


def test_a_next_version_leaves_the_earlier_library_as_it_was(session, kit, tmp_path):
    save(session, version="2.9")
    first = tmp_path / "otls/sop_kit.2.9.hda"
    before = first.read_bytes()

    assert save(session, promote=["push/s"]).data["type"] == "kit::2.10" and first.read_bytes() == before
    assert save(session, version="2.9").error.code == save(session, file=str(first)).error.code == "exists"
    listing = session.call("houdini_list_assets", query="KIT").data["assets"]
    assert [(each["name"], each["instances"]) for each in listing] == [("kit::2.10", 1), ("kit::2.9", 0)]


def test_every_problem_is_reported_before_anyone_is_asked(session, geo, kit, asked):
    geo.parm("kit/push/rx").setExpression("$F")
    text = save(session, promote=["push/r", "push/nope", "../move/t", "push/t", "push/s as t"]).text
    assert "4 problems" in text and not asked
    assert save(session, name="box").error.code == "name_taken"
    assert session.call("houdini_save_asset", node=MOVE).error.code == "not_a_subnet"


def test_a_failure_midway_leaves_the_subnet_and_no_file(session, geo, kit, tmp_path):
    world.extra["disk_full"] = True
    receipt = save(session, promote=["push/t"], help="Lifts.")
    assert receipt.outcome == "rolled_back", receipt.text
    assert geo.node("kit").type().name() == "subnet" and geo.node("move").inputs() == (geo.node("kit"),)
    assert not list(tmp_path.glob("otls/*")) and not geo.parm("kit/push/ty").keyframes()


def test_the_person_sees_an_assets_scripts_and_approves_that_very_file(session, hou, kit, asked, tmp_path):
    library = files.read(save(session).data["file"])
    files.write(tmp_path / "other.hda", {**library, "name": "other", "sections": {"OnCreated": "launch()"}})
    (tmp_path / "junk.hda").write_bytes(b"")

    assert session.call("houdini_install_asset", file="junk.hda").error.code == "bad_file"
    assert session.call("houdini_install_asset", file="$HIP/other.hda").outcome == "applied"
    assert asked[-1].level == "critical" and "launch()" in repr(asked[-1])
    assert session.call("houdini_create_node", parent="/obj/geo1", type="other").outcome == "applied"
