"""Opt in with LLAMA_SERVER (the program) and LLAMA_MODEL (a GGUF file of a ChatML model)."""

import os
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from synapse.agent import AgentTier, Limits, Models
from synapse.core.model_setup import Choice, TurnReceipt

PROGRAM, MODEL = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_MODEL")
pytestmark = pytest.mark.skipif(not (PROGRAM and MODEL), reason="set LLAMA_SERVER and LLAMA_MODEL")


@pytest.fixture(scope="module")
def llama():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    template = str(Path(__file__).parent / "support" / "tool_calls.jinja")
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--temp",
        "0",
        "-t",
        "1",
        "-c",
        "4096",
        "-n",
        "80",
        "-np",
        "1",
    ]
    with subprocess.Popen(
        [PROGRAM, "-m", MODEL, "--jinja", "--chat-template-file", template, *options]
    ) as process:
        yield f"http://127.0.0.1:{port}"
        process.terminate()


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
def test_a_real_model_completes_a_tool_round_trip(llama, session, provider):
    models, deadline = Models(), time.monotonic() + 60
    models.set_address(provider, llama)
    while not (found := models.check(provider)).ok:
        assert time.monotonic() < deadline, found.text
        time.sleep(0.5)
    choice, limits = Choice(provider, found.models[0]), Limits(rounds=3, seconds=120)
    with closing(AgentTier(session, choice=choice, limits=limits, tools=["houdini_set_parm"])) as agent:
        reply = agent.ask("Set parm tx of node /obj/hero to value 3.")
    turn = TurnReceipt.of(reply)
    print(reply.text, turn)
    assert session.call("houdini_get_parm", node="/obj/hero", parm="tx").data["value"] == 3
    assert turn.ended == "done" and "result of houdini_set_parm /obj/hero" in turn.sent
