"""Speed of the audit trail and of the durable log under it.

python benchmarks/bench_audit.py [--peer PYTHON] [--kills N]

PYTHON is the interpreter of a separate environment that has synapse-houdini 5.3.0.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synapse.core.audit import AuditLog
from synapse.core.keys import VARIABLE, new_key
from synapse.core.log import DurableLog

# The same program for both products.
APPEND = """
import pathlib, sys, time
from synapse.core.audit import AuditCategory, AuditLog
log, count = AuditLog(pathlib.Path(sys.argv[1])), 10_000
start = time.perf_counter()
for n in range(count):
    log.log_agent_action(operation="set_parm", message=f"Set /stage/key_{n} intensity to {n / 7}",
                         agent_id="claude", category=AuditCategory.LIGHTING, sequence_id="shot_010")
print(count / (time.perf_counter() - start))
"""
VICTIM = """
import itertools, os, sys
from synapse.core.log import DurableLog
log = DurableLog(sys.argv[1])
for n in itertools.count():
    log.append({"who": sys.argv[2], "n": n}, sync=True)
    os.write(1, b".")
    log.append({"junk": n})
    if n % 5 == 4:
        log.close()
    if n % 47 == 46:
        log.compact(lambda record: "junk" not in record)
"""
NOTE = {
    "type": "decision",
    "author": "lighting_a",
    "tags": ["key", "dailies"],
    "text": "Key down a stop. " * 10,
}


def best(work, runs=5):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def appends(scratch, peer):
    rates = {python: [] for python in (sys.executable, peer) if python}
    for _ in range(5):
        for python, found in rates.items():
            command = [python, "-c", APPEND, tempfile.mkdtemp(dir=scratch)]
            found.append(float(subprocess.check_output(command, env=os.environ | {"HOME": str(scratch)})))
    ours = max(rates[sys.executable])
    print(f"audit append: {ours:,.0f}/s")
    if peer:
        print(f"  synapse-houdini: {max(rates[peer]):,.0f}/s, ratio {ours / max(rates[peer]):.2f}")


def trail(folder, chains, each):
    for _ in range(chains):
        with AuditLog(folder) as log:
            for n in range(each):
                log.log(
                    "set_parm", f"Set /stage/key_{n}", actor="claude", data={"parm": "tx", "value": n / 7}
                )
    report = AuditLog(folder).verify()
    assert report.valid and report.verified == chains * each
    verify = best(AuditLog(folder).verify, 3)
    newest = best(lambda: AuditLog(folder).get_entries(limit=20))
    print(
        f"audit, {chains:,} chains of {each:,}: verify {report.verified / verify:,.0f}/s ({verify:.2f} s), "
        f"newest 20 in {newest * 1e3:.1f} ms"
    )


def durable_add(folder):
    with DurableLog(folder) as log, (folder.parent / f"{folder.name}.bare").open("ab", buffering=0) as bare:
        ours, floor = [], []
        for _ in range(500):
            ours.append(best(lambda: log.append(NOTE, sync=True), 1))
            floor.append(best(lambda: (bare.write(b"x" * 340), os.fsync(bare.fileno())), 1))
    ours, floor = sorted(ours)[250], sorted(floor)[250]
    print(f"durable add: {ours * 1e6:.0f} us, {ours / floor:.2f}x a bare write and fsync")


def large_log(folder):
    with DurableLog(folder) as log:
        for n in range(100_000):
            log.append(NOTE | {"id": n})
    fresh = best(lambda: DurableLog(folder).read(), 3)
    log.compact()
    compacted = best(lambda: DurableLog(folder).read(), 3)
    assert len(log.read()) == 100_000
    position = log.position()
    resumed = best(lambda: DurableLog(folder, position=position).poll())
    print(
        f"log of 100,000: read {fresh:.2f} s, compacted {compacted:.2f} s, resume {resumed * 1e3:.2f} ms, "
        f"idle poll {best(log.poll) * 1e6:.0f} us"
    )


def many_runs(folder):
    for n in range(3000):
        with DurableLog(folder) as log:
            log.append(NOTE | {"id": n})
    read = best(log.read)
    print(
        f"log of 3,000 runs: {len(list(folder.iterdir()))} files, read {read * 1e3:.0f} ms, "
        f"idle poll {best(log.poll) * 1e6:.0f} us"
    )


def kills(scratch, rounds):
    rng, total, lost = random.Random(1), 0, 0
    for round_ in range(rounds):
        folder = scratch / f"kills{round_ // 10}"
        writers = {
            who: subprocess.Popen([sys.executable, "-c", VICTIM, folder, who], stdout=subprocess.PIPE)
            for who in (f"{round_}.{each}" for each in range(4))
        }
        counts = {who: len(os.read(writer.stdout.fileno(), 1)) for who, writer in writers.items()}
        for who, writer in writers.items():
            time.sleep(rng.uniform(0, 0.03))
            assert writer.poll() is None, "a writer failed by itself"
            writer.kill()
            counts[who] += len(writer.communicate()[0])
        found = {(record.get("who"), record.get("n")) for record in DurableLog(folder).read()}
        total += sum(counts.values())
        lost += sum((who, n) not in found for who, count in counts.items() for n in range(count))
    print(f"{rounds} rounds of four killed writers: {lost} of {total:,} acknowledged records lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--kills", type=int, metavar="N", help="only run N rounds of the kill test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["SYNAPSE_HOME"] = str(scratch / "home")
        os.environ.pop(VARIABLE, None)
        if options.kills:
            kills(scratch, options.kills)
            return
        appends(scratch, options.peer)
        trail(scratch / "long", 1, 200_000)
        trail(scratch / "many", 3000, 2)
        durable_add(scratch / "add")
        large_log(scratch / "large")
        many_runs(scratch / "runs")
        print("encrypted:")
        os.environ[VARIABLE] = new_key().decode()
        trail(scratch / "sealed-long", 1, 20_000)
        durable_add(scratch / "sealed-add")
        large_log(scratch / "sealed-large")


if __name__ == "__main__":
    main()
