"""Any plan, with a fault at any step, leaves the scene as it was; without one, it reverts and reopens exactly."""

import tempfile
from pathlib import Path

import pytest
from hip_builder import Expr, Keys, SceneBuilder
from hypothesis import given, settings
from hypothesis import strategies as st

from synapse import Session
from synapse.core.log import DurableLog, LogError
from synapse.scene.compliance import snapshot
from synapse.scene.edits import Select, SetOutput
from synapse.standalone.host import StandaloneHost

NET = "/obj/geo"
names = st.sampled_from(["a", "b", "c", "m", "sub", "new"])
paths = st.one_of(names, names, st.just("sub/inner")).map(lambda name: f"{NET}/{name}")
values = st.sampled_from(
    [1.5, -2, {"expression": "$F"}, {"expression": 'ch("../a/ty")'}, {"keys": [[1, 0], [9, 4]]}]
)


def step(tool, **arguments):
    return st.fixed_dictionaries({"tool": st.just(tool), "arguments": st.fixed_dictionaries(arguments)})


types = st.sampled_from(["xform", "merge", "subnet", "object_merge"])
steps = st.one_of(
    step("houdini_create_node", parent=st.sampled_from([NET, f"{NET}/sub"]), type=types),
    step(
        "synapse_build", parent=st.just(NET), nodes=st.just([{"type": "xform", "name": "new"}]), after=names
    ),
    step("houdini_delete_node", node=paths, reconnect=st.booleans()),
    step("houdini_rename_node", node=paths, name=st.sampled_from(["new", "a", "z"])),
    step("houdini_copy_node", node=paths),
    step("houdini_connect_nodes", source=paths, target=paths),
    step("houdini_disconnect_nodes", node=paths),
    step(
        "houdini_set_parm",
        node=paths,
        parm=st.sampled_from(["tx", "ty", "tz"]),
        value=values,
        replace=st.just(True),
    ),
    step(
        "houdini_set_keyframe",
        node=paths,
        parm=st.just("tz"),
        value=st.just(3),
        frame=st.sampled_from([1, 5]),
    ),
    step("houdini_add_spare_parm", node=paths, parm=st.just("extra")),
    step(
        "houdini_modify_node", node=paths, bypass=st.booleans(), display=st.just(True), comment=st.just("é")
    ),
    step("houdini_network_box", nodes=st.lists(paths, min_size=1, max_size=2)),
    step("houdini_sticky_note", parent=st.sampled_from([NET, f"{NET}/sub"]), text=st.just("note")),
    step("houdini_set_frame", frame=st.integers(1, 9)),
)


def small_scene(folder):
    scene = SceneBuilder()
    scene.node(NET, "geo")
    scene.node(f"{NET}/a", "xform", parms={"t": (0, 1, 0)})
    scene.node(
        f"{NET}/b", "xform", inputs=["a"], parms={"t": (Expr('ch("../a/ty")'), 0, Keys({1: 0, 24: 5}))}
    )
    scene.node(f"{NET}/c", "xform", inputs=["a"], position=(3, 0))
    scene.node(f"{NET}/sub", "subnet", inputs=["b"])
    scene.node(f"{NET}/sub/inner", "xform", parms={"t": (Expr('ch("../../b/tz")'), 0, 0)}, flags=["display"])
    scene.node(f"{NET}/m", "merge", inputs=["c", "sub", "a"], flags=["display", "render"])
    scene.box(f"{NET}/group", "Group", ["a", "b"])
    return scene.save(Path(folder, "small.hip"))


class FaultyHost(StandaloneHost):
    fault = None

    def perform(self, edit):
        if self.fault:
            self.countdown -= 1
            if self.countdown == -1 and self.fault == "raises before":
                raise MemoryError
        super().perform(edit)
        if self.fault and self.countdown == -1:
            raise OSError("raises after")


def workable(session, candidates):
    """The steps that make sense together, so that most examples are real plans."""
    kept = []
    for each in candidates:
        if session.call("synapse_batch", steps=[*kept, each], preview=True).succeeded:
            kept.append(each)
    return kept or [{"tool": "houdini_set_frame", "arguments": {"frame": 99}}]


@settings(max_examples=40)
@given(st.lists(steps, min_size=3, max_size=9))
def test_a_fault_at_any_step_leaves_the_scene_as_it_was(candidates):
    with tempfile.TemporaryDirectory() as folder:
        file = small_scene(folder)
        host = FaultyHost(file)
        with Session.over(host, approver=lambda proposal: True) as session:
            before, revision, plan = snapshot(host), host.revision(), workable(session, candidates)
            count = len(session.call("synapse_batch", steps=plan, preview=True).data["edits"])
            for index in range(count):
                host.fault, host.countdown = ("raises before", "raises after")[index % 2], index
                assert session.call("synapse_batch", steps=plan).outcome == "rolled_back"
                assert snapshot(host) == before and host.revision() == revision
        assert snapshot(StandaloneHost(file)) == before


@settings(max_examples=120)
@given(st.lists(st.lists(steps, min_size=1, max_size=6), min_size=1, max_size=3))
def test_any_edits_reopen_and_revert_exactly(batches):
    with tempfile.TemporaryDirectory() as folder:
        file = small_scene(folder)
        done = []
        with Session.open(file, approver=lambda proposal: True) as session:
            host, revision = session.backend.host, session.backend.host.revision()
            for batch in batches:
                before = snapshot(host)
                receipt = session.call("synapse_batch", steps=workable(session, batch))
                assert receipt.outcome == "applied", receipt.text
                done.append((receipt.id, before))
            edited = snapshot(host)
        with Session.open(file) as session:
            assert snapshot(session.backend.host) == edited
            for receipt_id, before in reversed(done):
                receipt = session.call("synapse_revert", receipt=receipt_id)
                assert receipt.outcome == "applied", receipt.text
                assert snapshot(session.backend.host) == before
            assert session.call("synapse_changes", since=revision).data["changes"] == []


@pytest.mark.parametrize("skipped", range(6))
def test_a_write_that_silently_does_nothing_is_caught(tmp_path, skipped):
    class Deaf(StandaloneHost):
        count = -1

        def perform(self, edit):
            self.count += not isinstance(edit, Select | SetOutput)
            if self.count != skipped:
                super().perform(edit)

    host = Deaf(small_scene(tmp_path))
    before = snapshot(host)
    with Session.over(host) as session:
        nodes = [{"type": "xform", "parms": {"sx": 2}, "bypass": True}]
        assert session.call("synapse_build", parent=NET, nodes=nodes, after="c").outcome == "rolled_back"
    assert snapshot(host) == before


def test_an_edit_that_cannot_be_journalled_does_not_happen(tmp_path, monkeypatch):
    append = DurableLog.append

    def full_disk(log, record, **options):
        if "journal" in log.folder.parts:
            raise LogError("No space left on device.")
        append(log, record, **options)

    monkeypatch.setattr(DurableLog, "append", full_disk)
    with Session.open(small_scene(tmp_path)) as session:
        receipt = session.call("houdini_set_parm", node=f"{NET}/a", parm="tx", value=5)
        assert receipt.outcome == "rolled_back" and "No space" in receipt.text
        assert session.call("houdini_get_parm", node=f"{NET}/a", parm="tx").data["value"] == 0
