"""Real processes, really killed."""

import os
import random
import subprocess
import sys
import time

import pytest

from synapse.core.audit import AuditLog
from synapse.core.log import DurableLog

WRITER = """
import itertools, os, sys
from synapse.core.log import DurableLog
log = DurableLog(sys.argv[1])
for n in itertools.count():
    log.append({"who": sys.argv[2], "n": n, "pad": "x" * (n % 5 * 1500)}, sync=True)
    os.write(1, b".")
    log.append({"junk": n})
    if n % 5 == 4:
        log.close()
    if n % 23 == 22:
        log.compact(lambda record: "junk" not in record)
"""
AUDITOR = """
import itertools, os, sys, time
from synapse.core.audit import AuditLog
trail = AuditLog(sys.argv[1])
for n in itertools.count():
    trail.log("edit", str(n), actor=sys.argv[2])
    os.write(1, b".")
    if n % 20 == 19:
        trail.close()
"""


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE)


def run_and_kill(code, folder, meanwhile):
    """How many records each of twelve writers, four at a time, had acknowledged when it was killed."""
    rng, acknowledged = random.Random(1), {}
    for batch in range(3):
        writers = {f"{batch}.{each}": python(code, folder, f"{batch}.{each}") for each in range(4)}
        try:
            for who, writer in writers.items():
                acknowledged[who] = len(os.read(writer.stdout.fileno(), 1))
            for who, writer in writers.items():
                meanwhile()
                time.sleep(rng.uniform(0, 0.03))
                assert writer.poll() is None
                writer.kill()
                acknowledged[who] += len(writer.stdout.read())
        finally:
            for writer in writers.values():
                writer.kill()
                writer.communicate()
    return acknowledged


def test_killed_writers_and_compactors_lose_nothing_acknowledged(tmp_path):
    follower, polled = DurableLog(tmp_path), []
    acknowledged = run_and_kill(WRITER, tmp_path, lambda: polled.extend(follower.poll()))
    for found in (DurableLog(tmp_path).read(), polled + follower.poll()):
        for who, count in acknowledged.items():
            assert [each["n"] for each in found if each.get("who") == who] in (
                list(range(count)),
                list(range(count + 1)),
            )


def test_killed_auditors_raise_no_alarm(tmp_path):
    def verify():
        assert AuditLog(tmp_path).verify().faults == ()

    acknowledged = run_and_kill(AUDITOR, tmp_path, verify)
    report = AuditLog(tmp_path).verify()
    assert report.valid
    assert report.verified >= sum(acknowledged.values()) >= 12


def test_an_answer_follows_its_question_despite_a_fast_clock(tmp_path):
    start = "import sys, time; from synapse.core.log import DurableLog; log = DurableLog(sys.argv[1]);"
    ahead = "now = time.time_ns(); time.time_ns = lambda: now + 10**13; log.append({'n': 'question'})"
    for code in (ahead, "log.poll(); log.append({'n': 'answer'})"):
        python(start + code, tmp_path).communicate()
    output, _ = python(start + "print(*(each['n'] for each in log.read()))", tmp_path).communicate()
    assert output.split() == [b"question", b"answer"]
    assert not list(tmp_path.glob("*.open.*"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_files_of_its_own(tmp_path):
    code = """
import os, sys
from synapse.core.audit import AuditLog
from synapse.core.log import DurableLog
log, trail = DurableLog(sys.argv[1] + "/log"), AuditLog(sys.argv[1] + "/audit")
def note(text):
    log.append({"n": text})
    trail.log("note", text)
note("before")
if os.fork() == 0:
    note("child")
    sys.exit()
os.wait()
note("after")
"""
    python(code, tmp_path).communicate()
    assert [each["n"] for each in DurableLog(tmp_path / "log").read()] == ["before", "child", "after"]
    report = AuditLog(tmp_path / "audit").verify()
    assert (report.valid, report.verified) == (True, 3)
    assert len(list(tmp_path.glob("*/*.jsonl"))) == 4


def test_racing_processes_get_one_secret():
    code = "from synapse.core.keys import user_secret; print([user_secret(f's{n}').hex() for n in range(30)])"
    outputs = {racer.communicate()[0] for racer in [python(code) for _ in range(4)]}
    assert len(outputs) == 1
    assert len(outputs.pop()) > 30 * 64


def test_a_plain_trail_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; from synapse.core.audit import AuditLog; trail = AuditLog(sys.argv[1]);"
        "trail.log('a', 'b'); print(trail.verify().verified, {'cryptography', 'pydantic'} & set(sys.modules))"
    )
    assert python(code, tmp_path).communicate()[0].strip() == b"1 set()"
