"""Promises about parms."""

from __future__ import annotations

from synapse.scene.compliance.trial import Trial


def case_tuples_components_menus_and_toggles(t: Trial) -> None:
    with t.unchanged():
        receipts = [
            t.set("move", "t", "[1, 2, 3]"),
            t.set("move", "ty", "2.5"),
            t.set("move", "xOrd", "trs"),
            t.set("out", "copyinput", "false"),
        ]
        t.equal(t.get("move", "t")["value"], [1, 2.5, 3])
        t.equal((t.get("move", "xOrd")["value"], t.get("out", "copyinput")["value"]), ("trs", False))
        for receipt in reversed(receipts):
            t.revert(receipt)


def case_text_stays_text(t: Trial) -> None:
    for text in ("010", "[1, 2]", 'say "hi"; \\ é 雪'):
        t.set("move", "group", text)
        t.equal(t.get("move", "group")["raw"], text)


def case_expressions_and_keys_are_stored_and_evaluated(t: Trial) -> None:
    with t.unchanged():
        driven = t.set("move", "tx", {"expression": "$F * 2"})
        keyed = t.set("move", "ty", {"keys": [{"frame": 1, "value": 0, "interpolation": "linear"}, [11, 5]]})
        added = t.do("houdini_set_keyframe", node=t.path("move"), parm="ty", frame=21, value=9)
        t.equal((t.get("move", "tx", frame=4)["raw"], t.get("move", "tx", frame=4)["value"]), ("$F * 2", 8))
        t.equal([round(t.get("move", "ty", frame=frame)["value"], 5) for frame in (6, 21)], [2.5, 9])
        t.equal(t.asked, [])
        for receipt in (added, keyed, driven):
            t.revert(receipt)


def case_a_plain_write_never_goes_through_a_reference(t: Trial) -> None:
    t.set("move", "tx", {"expression": 'ch("../shape/sizex")'})
    refusal = t.refused("parm_driven", "houdini_set_parm", node=t.path("move"), parm="tx", value=5)
    t.expect("../shape/sizex" in refusal.text, "the refusal to name the driver")
    with t.unchanged():
        replaced = t.set("move", "tx", 5, replace=True)
        t.equal((t.get("move", "tx")["raw"], t.get("shape", "sizex")["value"]), (5, 1))
        t.revert(replaced)
    t.equal([proposal.kinds for proposal in t.asked], [("replace_animation",)])


def case_multiparms_grow_shrink_and_revert(t: Trial) -> None:
    t.build(
        {
            "name": "fetch",
            "type": "object_merge",
            "parms": {"numobj": [{"objpath": "../shape"}, {"objpath": "../move"}]},
        }
    )
    t.equal((t.get("fetch", "numobj")["value"], t.get("fetch", "objpath2")["raw"]), (2, "../move"))
    with t.unchanged():
        shrunk = t.set("fetch", "numobj", 1)
        t.refused("unknown_parm", "houdini_set_parm", node=t.path("fetch"), parm="objpath2", value="x")
        t.revert(shrunk)


def case_ramps_are_set_whole(t: Trial) -> None:
    t.build({"name": "tint", "type": "color", "parms": {"ramp": [[0, [0, 0, 0]], [1, [1, 1, 1]]]}})
    with t.unchanged():
        ramped = t.set(
            "tint",
            "ramp",
            [[0, [1, 0, 0]], {"pos": 0.5, "value": [0, 1, 0], "interp": "constant"}, [1, [0, 0, 1]]],
        )
        t.equal(
            [t.get("tint", name)["value"] for name in ("ramp", "ramp2c", "ramp2interp")],
            [3, [0, 1, 0], "constant"],
        )
        t.revert(ramped)


def case_spare_parms_can_drive_others(t: Trial) -> None:
    with t.unchanged():
        added = t.do(
            "houdini_add_spare_parm", node=t.path("out"), parm="lift", type="vector", default=[0, 2, 0]
        )
        linked = t.set("move", "ty", {"expression": 'ch("../out/lifty")'})
        t.equal(t.get("move", "ty")["value"], 2)
        t.revert(linked)
        t.revert(added)


def case_a_usd_parm_is_set_by_plain_name_with_its_switch(t: Trial) -> None:
    t.build(
        {"name": "lops", "type": "lopnet"},
        {"name": "lops/crate", "type": "cube"},
        {"name": "lops/sun", "type": "distantlight"},
    )
    with t.unchanged():
        receipts = [t.set("lops/sun", "intensity", 3), t.set("lops/crate", "displayColor", [1, 0, 0])]
        t.equal(t.get("lops/sun", "xn__inputsintensity_i0a")["value"], 3)
        t.equal(t.get("lops/crate", "xn__primvarsdisplayColor_control_qmb")["value"], "set")
        for receipt in receipts:
            t.revert(receipt)


def case_a_node_shows_what_differs_from_its_defaults(t: Trial) -> None:
    t.set("move", "sy", 4)
    t.equal(t.do("synapse_inspect_node", node=t.path("move")).data["changed"], ["s"])
