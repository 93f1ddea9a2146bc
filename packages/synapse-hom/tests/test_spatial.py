"""A camera's path in a live scene."""


def test_the_path_is_drawn_in_one_undo_step(session, hou):
    nodes = [{"type": "camera", "name": "cam", "parms": {"tx": {"keys": [[1, 0], [5, 4]]}}}]
    assert session.call("synapse_build", parent="/stage", nodes=nodes).outcome == "applied"
    receipt = session.call("houdini_draw_camera_path", end=8)
    assert receipt.outcome == "applied", receipt.text
    assert "1-5 trucks right 4 m" in receipt.text and "5-8 holds" in receipt.text
    assert hou.node(receipt.data["node"]) and hou.frame() == 1
    hou.undos.performUndo()
    assert [each.name() for each in hou.node("/stage").children()] == ["cam"]
