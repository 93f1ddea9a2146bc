"""Times the mesh, beside synnoesis 0.9 where MESH_PEER names its command. See docs/performance/mesh.md."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "packages/synapse-mesh/tests/support"))

from mesh_rig import COMMAND, MOSQUITTO, Mosquitto, process, seats, state_of, until, variables

from synapse.mesh.envelope import Envelope
from synapse.mesh.inbox import store

PEER = os.environ.get("MESH_PEER")
BODY = "x" * 200
ROUNDS = 3

# Each program runs in its own interpreter, and prints the seconds that one operation took.
TIMED = """
import contextlib, io, time
{setup}
with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
    {operation}
    best = 1e9
    for _ in range({repeats}):
        started = time.perf_counter()
        for _ in range({count}):
            {operation}
        best = min(best, (time.perf_counter() - started) / {count})
assert {check}, out.getvalue()[:500]
print(best)
"""
OURS = "from synapse.mesh import Mesh; mesh = Mesh()"
THEIRS = """
import argparse, pathlib, sys, synnoesis
sys.path.insert(0, str(pathlib.Path(synnoesis.__file__).parent / "comms"))
from synnoesis.comms import inbox, send
parsed = []
command, send.cmd_send = send.cmd_send, parsed.append  # So that parsing arguments is not timed.
send.main(["--to", "bob", "x" * 200])
"""


def run(seat, *words):
    environment = os.environ | variables(seat) | {"HOME": str(seat.settings.home), "SYN_ENFORCE_SIGNING": "1"}
    started = time.perf_counter()
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, time.perf_counter() - started


def timed(seat, theirs, operation, count, repeats, check="True"):
    python = Path(PEER).with_name("python") if theirs else sys.executable
    setup = THEIRS if theirs else OURS
    code = TIMED.format(setup=setup, operation=operation, count=count, repeats=repeats, check=check)
    return float(run(seat, python, "-c", code)[0])


def compare(title, ours, theirs):
    pairs = [(ours(), theirs() if PEER else 0) for _ in range(ROUNDS)]
    mine, other = map(min, zip(*pairs, strict=True))
    beside = f"{1000 * other:10.3f} ms {other / mine:8.1f}x" if PEER else ""
    print(f"{title:<48}{1000 * mine:10.3f} ms{beside}", flush=True)


def compare_commands(title, seat, *words):
    compare(title, lambda: run(seat, *COMMAND, *words)[1], lambda: run(seat, PEER, *words)[1])


def by_file(folder):
    alice, bob = seats(folder, "alice", "bob")
    compare(
        "File send with verification",
        lambda: timed(alice, False, "mesh.send('bob', 'x' * 200)", 50, 20),
        lambda: timed(alice, True, "command(parsed[0])", 50, 20, "'verify=ok' in out.getvalue()"),
    )
    compare_commands("File send, command", alice, "send", "--to", "bob", BODY)
    bob.inbox.lines.path.unlink()
    store(bob.inbox.lines, ((Envelope.signed(alice.identity, "bob", BODY), "ok") for _ in range(100_000)))
    ten = "out.getvalue().count('x' * 150) == 20"
    compare(
        "Last 10 of 100,000",
        lambda: timed(bob, False, "print([each.body for each in mesh.read(since=7200).messages])", 1, 1, ten),
        lambda: timed(bob, True, "inbox.main([])", 1, 1, ten),
    )
    compare_commands("Last 10 of 100,000, command", bob, "read")


@contextlib.contextmanager
def listening(folder, command):
    folder = Path(tempfile.mkdtemp(dir=folder))
    broker = Mosquitto(folder / "broker", extra=["max_queued_messages 0"])
    try:
        alice, bob = seats(folder, "alice", "bob", broker=broker.settings)
        with alice, process(bob, "listen", command=command):
            until(lambda: state_of(alice, "bob") == "online")
            yield alice, bob
    finally:
        broker.kill()


def listener_seconds(folder, count, command):
    """From the first publish until the last message is in the inbox, with every signature made beforehand."""
    with listening(folder, command) as (alice, bob):
        payloads = [Envelope.signed(alice.identity, "bob", BODY).payload for _ in range(count)]
        link, arrived = alice.courier().link, 0
        bob.inbox.lines.append([])
        started = time.perf_counter()
        for payload in payloads:
            link.publish("agent/bob/inbox", payload)
        link.flush()
        with bob.inbox.lines.path.open("rb") as inbox:
            while (arrived := arrived + inbox.read().count(b"\n")) < count:
                assert time.perf_counter() - started < 300
                time.sleep(0.005)
        seconds = time.perf_counter() - started
    assert [record["_verify"]["status"] for record in bob.inbox.lines] == ["ok"] * count
    return seconds / count


def end_to_end(folder, theirs):
    """One message at a time from the library, to that program's own listener. Ours waits for the receipt."""
    operation = "command(parsed[0])" if theirs else "mesh.confirm(mesh.send('bob', 'x' * 200))"
    count = 2 if theirs else 100
    with listening(folder, [PEER] if theirs else COMMAND) as (alice, bob):
        seconds = timed(alice, theirs, operation, count, 1)
        until(lambda: len(list(bob.inbox.lines)) > count)
    return seconds


def by_broker(folder):
    for count in (1000, 10_000):
        compare(
            f"Listener, each of {count:,}",
            lambda count=count: listener_seconds(folder, count, COMMAND),
            lambda count=count: listener_seconds(folder, count, [PEER]),
        )
    compare("Send through the broker", lambda: end_to_end(folder, False), lambda: end_to_end(folder, True))
    with listening(folder, COMMAND) as (alice, _):
        compare_commands("Send through the broker, command", alice, "send", "--to", "bob", BODY)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = os.environ["SYNAPSE_HOME"] = scratch
        print(f"{'':<48}{'ours':>13}{'synnoesis':>13}")
        if "broker" not in sys.argv:
            by_file(Path(scratch, "files"))
        if MOSQUITTO and "files" not in sys.argv:
            by_broker(Path(scratch))
