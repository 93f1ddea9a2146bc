"""What the model loop costs in tokens and in time, against a scripted loopback server."""

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from statistics import median

for package in ("agent", "hip"):
    sys.path.insert(
        0, str(Path(__file__).resolve().parent.parent / f"packages/synapse-{package}/tests/support")
    )
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "SYNAPSE_"))]:
    del os.environ[name]
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"

from model_server import ModelServer, Says, calls  # noqa: E402
from ten_turns import ten_turns  # noqa: E402

from synapse import Session  # noqa: E402
from synapse.agent import AgentTier, Models  # noqa: E402
from synapse.core.tiers import Request  # noqa: E402
from synapse.core.tokens import estimate  # noqa: E402

ROUNDS = 20


def new_tokens(requests):
    """Those past the longest run of messages that an earlier request began with, which a cache would hold."""
    seen, total = set(), 0
    for body in requests:
        start = ""
        for part in (body["tools"], *body["messages"]):
            text = json.dumps(part, separators=(",", ":"))
            start = hash((start, text))
            total += 0 if start in seen else estimate(text)
            seen.add(start)
    return total


def conversations(server, folder):
    totals = []
    for nodes in (250, 25_850):
        server.requests.clear()
        turns = ten_turns(server, folder, nodes)
        totals.append(sum(turn.input_tokens for turn in turns))
        print(f"{nodes:>6} nodes: {totals[-1]:,} input tokens, {new_tokens(server.requests):,} of them new")
    print(f"large / small: {totals[1] / totals[0]:.2f}")


def bare_client(provider, url):
    if provider == "anthropic":
        import anthropic

        return anthropic.Anthropic(api_key="none", base_url=url).messages.create
    import openai

    return openai.OpenAI(api_key="none", base_url=f"{url}/v1").chat.completions.create


def overhead(server, session, provider):
    """The floor is the bare SDK sending the very same requests, plus the same calls on the session."""
    create, ours, floors = bare_client(provider, server.url), [], []
    for attempt in range(7):
        edits = [{"node": "/obj/hero", "parm": "tx", "value": attempt + n / 100} for n in range(ROUNDS)]
        script = [*(calls("houdini_set_parm", **each) for each in edits), Says("Done.")]
        script = [Says(each.text, each.calls, input_tokens=1) for each in script]
        with closing(AgentTier(session)) as agent:
            server.will(Says("Ready."), *script)
            agent.ask("Hello")
            server.requests.clear()
            started = time.perf_counter()
            agent.ask("Move it")
            ours.append(time.perf_counter() - started)
        bodies = list(server.requests)
        server.will(*script)
        started = time.perf_counter()
        for body in bodies:
            list(create(**body))
        for each in edits:
            session.call("houdini_set_parm", **each)
        floors.append(time.perf_counter() - started)
    best, floor = min(ours) / ROUNDS * 1000, min(floors) / ROUNDS * 1000
    print(f"{provider}: {best:.1f} ms a round; floor {floor:.1f} ms; ratio {best / floor:.2f}")


def stopping(server, session):
    delays = []
    with closing(AgentTier(session)) as agent:
        for _ in range(15):
            server.will(Says("Thinking", fault="hang"))
            stop, pressed = threading.Event(), []
            timer = threading.Timer(
                0.05, lambda stop=stop, at=pressed: (at.append(time.perf_counter()), stop.set())
            )
            agent.answer(
                Request("Go", session, stop=stop, on_text=lambda text, t=timer: text == "king" and t.start())
            )
            delays.append(time.perf_counter() - pressed[0])
    print(f"stop, mid-stream: median {median(delays) * 1000:.0f} ms, worst {max(delays) * 1000:.0f} ms")


def main():
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as server:
        os.environ["SYNAPSE_HOME"] = f"{scratch}/home"
        with Session.open(project=scratch) as session:
            session.call("houdini_create_node", parent="/obj", type="geo", name="hero")
            for provider in ("anthropic", "custom"):
                Models().set_address(provider, server.url)
                Models().choose(provider, "scripted")
                overhead(server, session, provider)
            stopping(server, session)
        conversations(server, Path(scratch))


if __name__ == "__main__":
    main()
