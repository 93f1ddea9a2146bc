import orjson
import pytest
from hip_builder import SceneBuilder

from synapse.core.cli import main
from synapse.core.gates import HumanGate
from synapse.core.places import user_home


@pytest.fixture
def run(tmp_path, capsys):
    scene = SceneBuilder()
    scene.node("/stage/xf", "xform", parms={"t": (0, 0, 0)})
    scene.node("/stage/py", "pythonscript", parms={"python": "print('é')"})
    file = str(scene.save(tmp_path / "shot.hip"))

    def run(*words):
        code = main([file if word == "FILE" else str(word) for word in words])
        printed = capsys.readouterr()
        return code, printed.out + printed.err

    return run


def test_calls_in_json_or_in_words_build_on_each_other(run):
    assert (
        run(
            "call", "houdini_set_parm", '{"path": "/stage/xf", "param": "tx", "value": 2}', "--scene", "FILE"
        )[0]
        == 0
    )
    code, printed = run("call", "houdini_get_parm", "--scene", "FILE", "node=/stage/xf", "parm=t", "--json")
    assert (code, orjson.loads(printed)["data"]["value"]) == (0, [2, 0, 0])
    assert "t (2, 0, 0)" in run("inspect", "FILE", "/stage/xf")[1]
    assert "/stage/py" in run("find", "FILE", "--text", "É")[1]


def test_yes_covers_a_delete_but_not_code(run):
    delete = ("call", "houdini_delete_node", "node=/stage/xf", "--scene", "FILE")
    assert [run(*delete)[0], run(*delete, "--yes")[0]] == [1, 0]
    code, printed = run(
        "call", "houdini_set_parm", "node=/stage/py", "parm=python", "value=1", "--scene", "FILE", "--yes"
    )
    assert code == 1 and "synapse gates approve" in printed


def test_no_yes_in_bulk_covers_code_that_a_policy_lowered_to_approve(run):
    user_home().mkdir(parents=True, exist_ok=True)
    (user_home() / "policy.toml").write_text('[levels]\npython = "approve"\n')
    code, printed = run(
        "call", "houdini_set_parm", "node=/stage/py", "parm=python", "value=1", "--scene", "FILE", "--yes"
    )
    assert code == 1 and "synapse gates approve" in printed
    gate = HumanGate.get_instance()
    assert gate.get_pending("shot.hip") and gate.approve_all("shot.hip", "artist") == []


def test_a_users_mistake_exits_2_with_the_cause(run, tmp_path):
    (tmp_path / "cut.hip").write_bytes((tmp_path / "shot.hip").read_bytes()[:-200])
    for words, cause in (
        (("inspect", tmp_path / "cut.hip"), "cut.hip"),
        (("inspect", tmp_path / "missing.hip"), "does not exist"),
        (("call", "houdini_scene_info", "{node}", "--scene", "FILE"), "not JSON"),
        (("inspct",), "Did you mean inspect"),
    ):
        code, printed = run(*words)
        assert code == 2 and cause in printed
