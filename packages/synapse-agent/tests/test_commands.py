import io
import json

import pytest
from hip_builder import large_scene
from model_server import Says, calls
from ten_turns import ten_turns

from synapse.core.cli import main


@pytest.fixture
def scene(tmp_path):
    return str(large_scene(12).save(tmp_path / "shot.hip"))


def typed(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_a_model_is_connected_from_the_command_line(server, monkeypatch, capsys):
    server.key = "secret-key-0123456789"
    assert main(["models", "address", "lab", server.url]) == 0
    assert main(["models", "list", "lab"]) == 1
    typed(monkeypatch, f"\ufeff{server.key}\r\n")
    server.will(Says("OK"))
    for words in (["key", "lab"], ["list", "lab"], ["use", "lab/tiny"], ["check"], []):
        assert main(["models", *words]) == 0
    out = capsys.readouterr().out
    assert (
        all(each in out for each in ("lab/small", "tiny answers", "Using lab/tiny")) and server.key not in out
    )
    assert main(["models", "use", "tiny"]) == 2


def test_chat_edits_resumes_and_reverts(server, scene, monkeypatch, capsys):
    create = calls("houdini_create_node", parent="/obj", type="null", name="marker")
    server.will(create, create, Says("Made two."), Says("Two markers."))
    typed(monkeypatch, "mark the spot\n\n/sent\n")
    assert main(["chat", "--scene", scene]) == 0
    out = capsys.readouterr().out
    assert "Made two.\n[tiny: 2 edits" in out and "result of houdini_create_node /obj" in out
    typed(monkeypatch, "what did you make?\n/revert\n")
    assert main(["chat", "--scene", scene, "--resume"]) == 0
    assert "Made two." in server.last() and "Revert 2 edits" in capsys.readouterr().out
    assert main(["chat", "--scene", scene, "--list"]) == 0
    assert "2 turns  mark the spot" in capsys.readouterr().out


def test_ask_reaches_the_model_and_undo_takes_back_its_turn(server, scene, capsys):
    create = calls("houdini_create_node", parent="/obj", type="null", name="marker")
    server.will(create, create, Says("Made two."))
    assert main(["ask", "mark the spot for me, twice over", "undo", "--scene", scene, "--json"]) == 0
    made, undone = map(json.loads, capsys.readouterr().out.splitlines())
    assert undone["data"]["reverted"].split() == made["data"]["turn"]["edits"]


def test_a_conversation_costs_about_the_same_in_a_much_larger_scene(server, tmp_path):
    small, large = (
        sum(turn.input_tokens for turn in ten_turns(server, tmp_path, nodes)) for nodes in (250, 5000)
    )
    assert large <= 1.5 * small
