"""The mesh with the other pieces: memory, the two hosts, and a model."""

import houdini_standin
import orjson
import pytest
from mesh_rig import bodies, process, seats, state_of, until, variables
from model_server import ModelServer, Says

from synapse import Session
from synapse.agent import Models
from synapse.core.gates import GateDecision, HumanGate


@pytest.fixture
def sit(tmp_path, monkeypatch):
    meshes = {each.agent: each for each in seats(tmp_path, "alice", "bob")}

    def sit(name):
        for variable, value in variables(meshes[name]).items():
            monkeypatch.setenv(variable, value)
        return meshes[name]

    return sit


def test_a_briefing_and_a_decision_reach_the_other_seats_memory(sit, tmp_path):
    sit("alice")
    with Session.open(project=tmp_path / "a", approver=lambda _: True) as alice:
        id = alice.call("synapse_decide", decision="The key light stays warm.").data["id"]
        decision = alice.call("synapse_mesh_hand_off", to="bob", what="decision", id=id).data["id"]
        briefing = alice.call("synapse_mesh_hand_off", to="bob", what="briefing", note="Yours now.").data[
            "id"
        ]
    sit("bob")
    with Session.open(project=tmp_path / "b") as bob:
        assert decision in bob.call("synapse_mesh_read").text and not bob.call("synapse_recall").data["found"]
        assert bob.call("synapse_mesh_accept", id=decision, preview=True).outcome == "previewed"
        assert bob.call("synapse_read", tool="synapse_mesh_accept", arguments={"id": decision}).error
        assert [
            bob.call("synapse_mesh_accept", id=each).outcome for each in (decision, briefing, decision)
        ] == [
            "applied",
            "applied",
            "refused",
        ]
        (match,) = bob.call("synapse_recall").data["matches"]
        assert "stays warm" in match["content"] and "by alice" in match["content"]
        assert "stays warm" in bob.call("synapse_search", memory_type=["note"]).data["results"][0]["content"]


def test_a_plan_is_only_previewed_here_and_meets_the_other_seats_gates(sit, tmp_path, monkeypatch):
    sit("alice")
    with Session.open(project=tmp_path / "a", approver=lambda _: True) as alice:

        def hand(tool, **arguments):
            return alice.call("synapse_mesh_hand_off", to="bob", what="plan", tool=tool, arguments=arguments)

        create = {"parent": "/obj", "type": "geo", "name": "rock"}
        made = hand("houdini_create_node", **create).data["id"]
        hand("houdini_create_node", **create, dry_run=False)
        assert hand("synapse_act", tool_name="houdini_create_node").outcome == "refused"
        assert alice.call("houdini_create_node", **create).data["path"] == "/obj/rock"
        deleted = hand("houdini_delete_node", node="/obj/rock").data["id"]
    sit("bob")
    monkeypatch.chdir(tmp_path)
    with houdini_standin.running(ui=True, undo=True) as hou:
        from synapse.hom.host import HoudiniHost

        with Session.over(HoudiniHost()) as bob:
            assert bob.call("synapse_mesh_accept", id=made).outcome == "applied" and hou.node("/obj/rock")
            waiting = bob.call("synapse_mesh_accept", id=deleted)
            assert waiting.outcome == "needs_approval" and hou.node("/obj/rock")
            HumanGate().decide(waiting.data["proposal"], GateDecision.APPROVED, "artist")
            assert bob.call("synapse_mesh_accept", id=deleted).outcome == "applied" and not hou.node(
                "/obj/rock"
            )


def test_a_configured_runner_answers_with_a_model(sit, tmp_path):
    pytest.importorskip("openai")
    alice, bob = sit("alice"), sit("bob")
    config = {"model": "custom/small", "system_prompt": "reviewer", "respond_to": ["alice"]}
    (tmp_path / "agent.json").write_bytes(orjson.dumps(config))
    with ModelServer(Says("Check the cache path.")) as server:
        Models().set_address("custom", f"{server.url}/v1")
        with process(bob, "agent", "--config", str(tmp_path / "agent.json")):
            until(lambda: state_of(alice, "bob") == "online")
            alice.send("bob", "Shall I recache?")
            assert until(lambda: bodies(alice), 60)[0].endswith("\nCheck the cache path.")
    assert "You review plans" in server.last() and not server.requests[0].get("tools")
