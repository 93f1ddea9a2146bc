"""Promises about failure, gates, and other people's work."""

from __future__ import annotations

from synapse.scene.compliance.trial import Trial


def case_a_failure_midway_leaves_the_scene_as_it_was(t: Trial) -> None:
    t.artist.set(t.path("move"), "rx", 45)
    with t.unchanged():
        t.equal(t.session.call("fail_after_editing", network=t.net).outcome, "rolled_back")


def case_every_problem_is_reported_and_nothing_is_made(t: Trial) -> None:
    nodes = [
        {"name": "good", "type": "null"},
        {"type": "xfrom"},
        {"type": "box", "parms": {"siez": 1}, "inputs": ["shpe"]},
    ]
    refusal = t.refused("unknown_type", "synapse_build", parent=t.net, nodes=nodes)
    t.expect(
        all(word in refusal.text for word in ("xform", "size", "shape")),
        f"three suggestions in: {refusal.text}",
    )


def case_a_locked_parm_stops_the_whole_batch(t: Trial) -> None:
    t.artist.lock(t.path("move"), "tx")
    steps = [
        {"tool": "houdini_create_node", "arguments": {"parent": t.net, "type": "null"}},
        {"tool": "houdini_set_parm", "arguments": {"node": t.path("move"), "parm": "tx", "value": 4}},
    ]
    t.refused("parm_locked", "synapse_batch", steps=steps)
    t.set("move", "ty", 4)


def case_a_no_stops_deletes_cuts_and_code(t: Trial) -> None:
    t.answer = False
    t.refused("rejected", "houdini_delete_node", node=t.path("move"))
    t.refused("rejected", "houdini_connect_nodes", source=t.path("shape"), target=t.path("out"), input=0)
    t.refused("rejected", "houdini_set_parm", node=t.path("move"), parm="group", value='`system("echo")`')
    t.refused(
        "rejected", "synapse_build", parent=t.net, nodes=[{"type": "python", "parms": {"python": "print(1)"}}]
    )
    t.equal([proposal.level for proposal in t.asked], ["approve", "approve", "critical", "critical"])
    t.expect("print(1)" in t.asked[-1].preview, "the person to be shown the code")


def case_a_revert_leaves_later_work_alone(t: Trial) -> None:
    moved = t.set("move", "tx", 2)
    t.artist.set(t.path("move"), "ty", 3)
    t.revert(moved)
    t.equal(t.get("move", "t")["value"], [0, 3, 0])


def case_a_revert_is_refused_where_it_would_lose_work(t: Trial) -> None:
    moved = t.set("move", "tx", 2)
    built = t.build({"name": "ball", "type": "sphere"}, {"name": "sub", "type": "subnet"})
    t.artist.set(t.path("move"), "tx", 3)
    t.artist.create(t.path("sub"), "null", "theirs")
    t.expect(
        "move" in t.refused("conflict", "synapse_revert", receipt=moved.id).text,
        "the reason to name the node",
    )
    t.expect(
        "sub" in t.refused("conflict", "synapse_revert", receipt=built.id).text, "the reason to name the node"
    )


def case_a_retry_does_not_repeat_the_edit(t: Trial) -> None:
    call_id = f"retry {t.do('houdini_scene_info').id}"
    first = t.do("houdini_create_node", call_id=call_id, parent=t.net, type="sphere")
    with t.unchanged():
        t.equal(t.do("houdini_create_node", call_id=call_id, parent=t.net, type="sphere"), first)
