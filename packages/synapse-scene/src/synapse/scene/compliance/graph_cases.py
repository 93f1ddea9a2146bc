"""Promises about nodes, wires, flags and what surrounds them."""

from __future__ import annotations

from synapse.scene.compliance.trial import Trial


def case_a_build_is_wired_placed_and_reverted(t: Trial) -> None:
    with t.unchanged():
        places = {name: t.node(name).position for name in ("shape", "move", "out")}
        built = t.build(
            {"name": "both", "type": "merge", "inputs": ["out", "ball"]}, {"name": "ball", "type": "sphere"}
        )
        t.equal(t.inputs("both"), ["out", "ball"])
        t.equal({name: t.node(name).position for name in places}, places, "Nodes that were there moved.")
        t.equal(
            len({*places.values(), t.node("both").position, t.node("ball").position}), 5, "Nodes overlap."
        )
        t.revert(built)
    t.equal(t.asked, [])


def case_a_preview_changes_nothing(t: Trial) -> None:
    with t.unchanged():
        t.equal(t.build({"name": "ball", "type": "sphere"}, preview=True).outcome, "previewed")


def case_a_taken_name_gains_a_number(t: Trial) -> None:
    made = t.do("houdini_create_node", parent=t.net, type="sphere", name="shape")
    t.equal(
        (made.data["path"], t.node("shape1").type, t.node("shape").type), (t.path("shape1"), "sphere", "box")
    )


def case_a_type_name_means_its_newest_version(t: Trial) -> None:
    made = t.do("houdini_create_node", parent=t.net, type="scatter")
    t.equal(t.node("scatter1").type, made.data["type"])
    t.expect(made.data["type"].startswith("scatter::"), f"a versioned scatter, got {made.data['type']}")


def case_an_insertion_keeps_the_output_and_the_merge_order(t: Trial) -> None:
    t.build({"name": "both", "type": "merge", "inputs": ["shape", "move", "out"]})
    with t.unchanged():
        inserted = t.build({"name": "extra", "type": "null"}, after="move")
        t.equal((t.inputs("extra"), t.inputs("out")), (["move"], ["extra"]))
        t.equal(t.inputs("both"), ["shape", "extra", "out"])
        t.equal(t.asked, [], "An insertion keeps the stream flowing, so it needs no approval.")
        t.revert(inserted)


def case_a_deleted_node_comes_back_whole(t: Trial) -> None:
    t.build(
        {"name": "sub", "type": "subnet", "inputs": ["move"]},
        {"name": "sub/inner", "type": "xform", "inputs": ["(0)"]},
    )
    t.build({"name": "end", "type": "null", "inputs": ["sub"]})
    t.set("sub/inner", "tx", {"keys": [[1, 0], [10, 5]]})
    t.do("houdini_add_spare_parm", node=t.path("sub"), parm="amount", default=0.5)
    t.do("houdini_modify_node", node=t.path("sub"), display=True, comment="keep me")
    with t.unchanged():
        deleted = t.do("houdini_delete_node", node=t.path("sub"))
        t.equal(t.inputs("end"), ["move"])
        t.refused("unknown_node", "synapse_inspect_node", node=t.path("sub/inner"))
        t.revert(deleted)
    t.equal([proposal.level for proposal in t.asked], ["approve"])


def case_a_rename_keeps_wires_and_references(t: Trial) -> None:
    t.set("shape", "sizex", 3)
    t.set("move", "ty", {"expression": 'ch("../shape/sizex")'})
    with t.unchanged():
        renamed = t.do("houdini_rename_node", node=t.path("shape"), name="crate")
        t.equal(t.inputs("move"), ["crate"])
        t.equal((t.get("move", "ty")["raw"], t.get("move", "ty")["value"]), ('ch("../crate/sizex")', 3))
        t.revert(renamed)
    t.equal(t.asked, [])


def case_a_copy_has_the_parms_and_inputs(t: Trial) -> None:
    t.set("move", "t", [1, 2, 3])
    with t.unchanged():
        copied = t.do("houdini_copy_node", node=t.path("move"), name="again")
        t.equal((t.get("again", "t")["value"], t.inputs("again")), ([1, 2, 3], ["shape"]))
        t.revert(copied)


def case_one_node_has_the_display_flag(t: Trial) -> None:
    with t.unchanged():
        shown = t.do("houdini_modify_node", node=t.path("shape"), display=True, bypass=True, comment="look")
        t.equal([name for name in ("shape", "move", "out") if "display" in t.node(name).flags], ["shape"])
        t.equal(("bypass" in t.node("shape").flags, t.node("shape").comment), (True, "look"))
        t.revert(shown)


def case_boxes_notes_and_the_timeline_revert(t: Trial) -> None:
    with t.unchanged():
        boxed = t.do("houdini_network_box", nodes=[t.path("shape"), t.path("move")], title="Source")
        noted = t.do("houdini_sticky_note", parent=t.net, text="Check the scale")
        timed = t.do("houdini_set_frame", frame=1010, frame_range=[1001, 1050])
        t.equal(t.do("houdini_scene_info").data["frame_range"], [1001, 1050])
        t.equal(t.node("move").box, boxed.data["path"].rpartition("/")[2])
        t.expect(
            "Check the scale" in t.do("synapse_inspect_scene", root=t.net).text, "the note in the outline"
        )
        for receipt in (timed, noted, boxed):
            t.revert(receipt)


def case_the_selection_is_set_and_read(t: Trial) -> None:
    chosen = t.do("houdini_set_selection", nodes=[t.path("move")])
    t.equal(t.do("houdini_get_selection").data["nodes"], [t.path("move")])
    t.revert(chosen)


def case_changes_include_the_artists(t: Trial) -> None:
    revision = t.do("synapse_inspect_scene", root=t.net).data["revision"]
    t.equal(t.do("synapse_changes", since=revision).data["changes"], [])
    t.artist.set(t.path("move"), "tx", 4)
    t.artist.create(t.net, "null", "theirs")
    t.set("shape", "scale", 2)
    changes = t.do("synapse_changes", since=revision).data["changes"]
    t.equal(
        sorted((change["node"].rpartition("/")[2], change["kind"], change["by"]) for change in changes),
        [("move", "parm", "artist"), ("shape", "parm", "selftest"), ("theirs", "created", "artist")],
    )
