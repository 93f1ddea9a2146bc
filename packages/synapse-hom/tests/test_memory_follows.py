"""Memory goes along with a Save As, and does not follow when another scene is opened."""

import pytest

pytest.importorskip("synapse.memory")


def test_notes_follow_the_scene_and_only_the_scene(hou, session, geo, tmp_path):
    def found():
        return session.call("synapse_search", query="fog").data["count"]

    session.call("synapse_add_memory", content="The fog is thin")
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        hou.hipFile.save(str(tmp_path / folder / "shot.hip"))
        assert found() == 1 and (tmp_path / folder / ".synapse" / "memory").is_dir()
    hou.hipFile.clear()
    assert found() == 0
    hou.hipFile.load(str(tmp_path / "first" / "shot.hip"))
    assert found() == 1
