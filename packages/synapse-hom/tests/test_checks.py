"""Preflight, diagnosis, the hand-over and next steps on the Houdini host."""


def test_a_missing_file_is_seen_by_each(hou, session, geo, tmp_path):
    read = geo.createNode("file", "read")
    read.parm("file").set((tmp_path / "gone.abc").as_posix())
    hou.node("/obj/geo1/move").setInput(0, read)
    session.call("houdini_modify_node", node="/obj/geo1/move", display=True)

    preflight = session.call("synapse_preflight", budget=10**6)
    failed = [
        (each["check"], each["node"]) for each in preflight.data["findings"] if each["status"] == "fail"
    ]
    assert failed == [("files", "/obj/geo1/read")], preflight.text
    assert "check broke" not in preflight.text
    assert session.call("synapse_diagnose").data["cause"]["node"] == "/obj/geo1/read"
    assert 'gone.abc" MISSING' in session.call("synapse_handover").text
    assert session.call("synapse_next_steps", nodes=["/obj/geo1/move"]).outcome == "ok"


def test_a_stage_is_cooked_and_a_fix_applied(session):
    nodes = [{"type": "sphere", "name": "ball"}, {"type": "distantlight", "name": "sun", "inputs": ["ball"]}]
    assert session.call("synapse_build", parent="/stage", nodes=nodes).outcome == "applied"
    session.call("houdini_modify_node", node="/stage/sun", bypass=True)
    diagnosis = session.call("synapse_diagnose")
    assert diagnosis.data["cause"]["kind"] == "bypass", diagnosis.text
    assert (
        session.call(diagnosis.data["fix"]["tool"], **diagnosis.data["fix"]["arguments"]).outcome == "applied"
    )
    assert session.call("synapse_diagnose").data["cause"] is None
    assert "/stage/sun cooks without an error" in session.call("synapse_preflight").text
