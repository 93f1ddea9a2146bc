"""A camera's path, and a scatter, in a live scene."""

import struct
from dataclasses import replace

import pytest
import trimesh
from houdini_standin import definitions


def test_the_path_is_drawn_in_one_undo_step(session, hou):
    nodes = [{"type": "camera", "name": "cam", "parms": {"tx": {"keys": [[1, 0], [5, 4]]}}}]
    assert session.call("synapse_build", parent="/stage", nodes=nodes).outcome == "applied"
    receipt = session.call("houdini_draw_camera_path", end=8)
    assert receipt.outcome == "applied", receipt.text
    assert "1-5 trucks right 4 m" in receipt.text and "5-8 holds" in receipt.text
    assert hou.node(receipt.data["node"]) and hou.frame() == 1
    hou.undos.performUndo()
    assert [each.name() for each in hou.node("/stage").children()] == ["cam"]


@pytest.mark.parametrize("first", [0, 1])
def test_a_scatter_fills_the_first_group_however_houdini_numbers_it(
    first, session, hou, tmp_path, monkeypatch
):
    converted = definitions._template
    monkeypatch.setattr(
        definitions,
        "_template",
        lambda ours, rest: converted(
            replace(ours, first=first) if ours.name == "protogroups" else ours, rest
        ),
    )
    fields = "x y z opacity f_dc_0 f_dc_1 f_dc_2 scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split()
    header = "ply\nformat binary_little_endian 1.0\nelement vertex 2\n"
    header += "".join(f"property float {name}\n" for name in fields) + "end_header\n"
    (tmp_path / "lane.ply").write_bytes(header.encode() + struct.pack("<28f", *range(28)))
    trimesh.creation.box().export(tmp_path / "lane_collider.glb")
    session.call("houdini_create_usd_prim", prim="/cam", type="Camera")
    session.call("houdini_create_usd_prim", prim="/rock", type="Sphere")
    world = session.call("houdini_import_world", file=tmp_path / "lane.ply", name="lane")
    assert world.outcome == "applied", world.text

    receipt = session.call("houdini_scatter_instances", prototypes=["/rock"], count=20)

    assert receipt.outcome == "applied" and "20 instances" in receipt.text, receipt.text
    assert hou.node(receipt.data["node"]).parm(f"protogroupprims{first}").eval() == "/rock"
