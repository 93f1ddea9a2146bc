from pathlib import Path

import pytest
from houdini_standin import files, node_types
from houdini_standin.basics import world

from synapse.core.gates import HumanGate
from synapse.core.session import Session
from synapse.hom.tools.scene_files import next_version

BOTH = pytest.mark.parametrize(
    "mode", [{"ui": ui, "undo": True} for ui in (True, False)], ids=["ui", "hython"]
)


@pytest.fixture
def shot(hou, host, geo, tmp_path):
    file = tmp_path / "my shot é_v003.hip"
    hou.hipFile.save(str(file))
    return file


def test_saving_is_gated_checked_and_says_that_the_scene_is_renamed(session, host, asked, geo, tmp_path):
    assert session.call("houdini_save_scene").error.code == "bad_file"

    saved = session.call("houdini_save_scene", file=tmp_path / "first")

    assert "is that file now" in saved.text and host.title == "first.hip"
    assert (tmp_path / "first.hip").is_file() and asked[0].kinds == ("write_file",)


def test_another_file_is_not_overwritten_unasked(session, shot):
    other = shot.with_name("other.hip")
    other.write_text("a colleague's")
    assert session.call("houdini_save_scene", file="$HIP/other.hip").error.code == "exists"
    assert other.read_text() == "a colleague's"
    assert session.call("houdini_save_scene", file="other.hip", overwrite=True).outcome == "applied"


@pytest.mark.parametrize("file", ["$HOME/a.hip", "`pwd`.hip", "missing/a.hip", "a.hipnc"])
def test_a_path_that_houdini_would_change_is_refused(session, shot, file):
    assert session.call("houdini_save_scene", file=file).error.code == "bad_file"


def test_a_save_that_wrote_nothing_is_a_failure(session, shot, monkeypatch):
    monkeypatch.setattr(files, "write", lambda *_: None)
    assert session.call("houdini_save_scene").outcome == "failed"


def test_the_next_version_follows_the_highest_and_the_licence(session, shot):
    shot.with_name("my shot é_V007_final.hip").touch()
    world.license = "Indie"
    assert Path(session.call("houdini_save_next_version").data["file"]).name == "my shot é_v008.hiplc"


@pytest.mark.parametrize(
    ("name", "following"),
    [
        ("a", "a_v002"),
        ("v9", "v10"),
        ("sh010_v01_jb", "sh010_v02_jb"),
        ("dev2", "dev2_v002"),
        ("v1.v2", "v1.v3"),
    ],
)
def test_version_numbers(tmp_path, name, following):
    assert next_version(tmp_path / f"{name}.hip", ".hip").stem == following


@BOTH
def test_opening_keeps_unsaved_work_unless_told_and_never_prompts(hou, session, asked, shot):
    assert session.call("houdini_open_scene", file=shot).succeeded == hou.isUIAvailable()
    hou.node("/obj").createNode("null")
    assert session.call("houdini_open_scene", file=shot).error.code == "unsaved"

    assert session.call("houdini_open_scene", file=shot, discard_changes=True).outcome == "applied"
    assert "will be lost" in asked[-1].preview and hou.node("/obj/null1") is None


def test_a_yes_does_not_cover_work_done_since(hou, host, shot):
    with Session.over(host) as session:
        hou.node("/obj").createNode("null")
        waiting = session.call("houdini_open_scene", file=shot, discard_changes=True)
        gate = HumanGate()
        gate.decide(waiting.data["proposal"], "approved", "artist")
        gate.close()
        hou.node("/obj").createNode("null")
        assert session.call("houdini_open_scene", file=shot, discard_changes=True).outcome == "needs_approval"


def test_a_load_warning_is_passed_on_and_a_bad_file_fails(hou, session, shot):
    node_types.install("Sop", "gone")
    hou.node("/obj/geo1").createNode("gone")
    hou.hipFile.save()
    del world.types["Sop", "gone"]
    shot.with_name("broken.hip").write_text("not a scene")

    opened = session.call("houdini_open_scene", file=shot)

    assert opened.outcome == "applied" and "Bad node type" in opened.text
    assert session.call("houdini_open_scene", file="broken.hip").outcome == "failed"
