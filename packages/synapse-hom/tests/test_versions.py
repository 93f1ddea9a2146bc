"""Comparing the live scene with a file or a revision, and restoring from them."""

from hip_builder import SceneBuilder


def changes(session, **against):
    receipt = session.call("synapse_diff", **against)
    assert receipt.outcome == "ok", receipt.text
    return {(each["kind"], each["node"], each["by"]) for each in receipt.data["changes"]}


def test_the_live_scene_is_restored_from_a_file(session, hou, geo, tmp_path):
    saved = SceneBuilder()
    saved.node("/obj/geo1", "geo", flags=["display"])
    saved.node("/obj/geo1/shape", "box", parms={"size": (1, 2, 3)})
    saved.node("/obj/geo1/move", "xform", inputs=["shape"])
    saved.node("/obj/geo1/OUT", "null", inputs=["move"], flags=["display", "render"], comment="final")
    file = str(saved.save(tmp_path / "approved.hip"))
    session.call("houdini_set_parm", node="/obj/geo1/move", parm="tx", value=2)
    assert {
        ("parm", "/obj/geo1/move", "synapse"),
        ("parm", "/obj/geo1/shape", "artist"),
        ("deleted", "/obj/geo1/OUT", "artist"),
    } <= changes(session, file=file)

    receipt = session.call("synapse_restore", file=file, nodes=["/obj/geo1"])
    assert receipt.outcome == "applied", receipt.text
    assert changes(session, file=file) == set()
    assert geo.node("shape").parm("sizez").eval() == 3 and geo.node("OUT").comment() == "final"


def test_the_artists_changes_since_a_revision_are_restored(session, hou, geo):
    session.call("houdini_set_parm", node="/obj/geo1/move", parm="tx", value=2)
    start = session.call("synapse_inspect_scene").data["revision"]
    geo.node("move").parm("tx").set(9)
    geo.node("shape").setName("crate")
    assert changes(session, since=start) == {
        ("parm", "/obj/geo1/move", "artist"),
        ("renamed", "/obj/geo1/shape", "artist"),
    }
    receipt = session.call("synapse_restore", since=start, nodes=["/"])
    assert receipt.outcome == "applied", receipt.text
    assert geo.node("move").parm("tx").eval() == 2 and geo.node("shape")


def test_a_node_whose_parms_were_never_read_is_not_passed_off_as_restored(session, hou, geo):
    geo.node("shape").parm("sizex").set(5)
    start = session.call("houdini_scene_info").data["revision"]
    geo.node("shape").destroy()
    receipt = session.call("synapse_restore", since=start, nodes=["/obj/geo1/shape"])
    assert receipt.outcome == "refused" and "not recorded" in receipt.text, receipt.text
