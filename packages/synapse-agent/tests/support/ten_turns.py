"""A scripted conversation. Each turn looks at the scene, inspects a node and sets a parm."""

from contextlib import closing

from hip_builder import large_scene
from model_server import Says, calls

from synapse import Session
from synapse.agent import AgentTier
from synapse.core.model_setup import TurnReceipt


def ten_turns(server, folder, nodes):
    """The receipt of each turn."""
    (folder / str(nodes)).mkdir(exist_ok=True)
    file = large_scene(nodes, 4).save(folder / str(nodes) / "shot.hip")
    with Session.open(file) as session, closing(AgentTier(session)) as agent:
        node = session.call("synapse_find", type="xform").data["matches"][0]["node"]
        receipts = []
        for turn in range(10):
            server.will(
                calls("synapse_inspect_scene"),
                calls("synapse_inspect_node", node=node),
                calls("houdini_set_parm", node=node, parm="ry", value=turn + 0.5),
                Says("Turned it."),
            )
            reply = agent.ask("Turn it a little further.")
            assert reply.outcome == "applied" and all(each.succeeded for each in reply.receipts), reply
            receipts.append(TurnReceipt.of(reply))
        return receipts
