"""Quality, speed and durability of project memory.

python benchmarks/bench_memory.py [--data DIR] [--peer PYTHON] [--records N] [--kills N]

DIR holds harbour.json and qmsum/. PYTHON is the interpreter of a separate environment that has
synapse-houdini 5.3.0. The model is the one that `synapse memory fetch-model` fetched.
Timing the large store needs Linux.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from synapse.core.keys import VARIABLE, new_key
from synapse.memory import Memory, MemoryType, SynapseMemory, model

SUBJECTS = """key fill rim light exposure shadow fog volume density ocean foam spray pyro smoke fire cloth hair groom
camera lens focus render sample noise denoise cache solver substeps collider mesh texture shader roughness
displacement client review delivery frame comp grade sky dome wedge farm memory velocity particle""".split()
QUESTIONS = [
    "What is the key light exposure in sh120?",
    "why was the smoke noisy",
    "colider substeps for the cloth solver",
    "client review of the ocean foam on 12 March",
    "what did artist7 say about the farm",
    "/stage/fog_3 density",
    "texture displacement roughness",
    "render",
]
# The same program for both products. Importing the product is outside the clock for both.
READER = """
import json, pathlib, statistics, sys, time
from synapse import SynapseMemory
def children():
    return [each for path in pathlib.Path("/proc/self/task").glob("*/children") for each in path.read_text().split()]
def clocks():
    theirs = sum(int(open(f"/proc/{each}/schedstat").read().split()[0]) for each in children())
    return time.perf_counter(), time.process_time() + theirs / 1e9
def timed(work):
    before = clocks()
    assert work()
    return [end - start for start, end in zip(before, clocks())]
def first():
    global memory
    memory = SynapseMemory(sys.argv[1])
    return memory.search(questions[0], limit=10)
def peak(process):
    return int(open(f"/proc/{process}/status").read().partition("VmHWM:")[2].split()[0]) / 1024
questions, repeats = json.loads(sys.argv[2]), int(sys.argv[3])
opened = timed(first)
times = [timed(lambda: [memory.search(each, limit=10) for _ in range(repeats)][0]) for each in questions]
searched = [statistics.median(column) / repeats for column in zip(*times)]
print(json.dumps([*opened, *searched, sum(map(peak, ["self", *children()]))]))
"""
VICTIM = """
import itertools, os, sys
from synapse.memory import SynapseMemory
memory = SynapseMemory(sys.argv[1])
for n in itertools.count():
    os.write(1, memory.add(f"note {n}").id.encode() + b"\\n")
    if n % 20 == 10:
        memory.forget(memory.add("a mistake").id)
        memory.compact()
"""


def quality(scratch, data):
    def shares(path, top):
        store = json.loads(path.read_text("utf-8"))
        folder = tempfile.mkdtemp(dir=scratch)
        with SynapseMemory(folder) as memory:
            ids = {
                memory.add(
                    each["text"], author=each["author"], created_at=each["time"], session=each["session"]
                ).id: each["id"]
                for each in store["memories"]
            }
            memory.wait_until_indexed()
            return [
                sum(ids[hit.memory.id] in each["evidence"] for hit in memory.search(each["question"], top))
                / min(top, len(each["evidence"]))
                for each in store["questions"]
            ]

    def report(name, tuned, held_out):
        whole, mean = tuned + held_out, statistics.mean
        print(
            f"{name}: {mean(whole):.3f} (tuning half {mean(tuned):.3f}, held-out half {mean(held_out):.3f})"
        )

    for mode in modes():
        notes = shares(data / "harbour.json", 5)
        report(f"harbour recall@5, {mode}", notes[::2], notes[1::2])
        meetings = [shares(path, 10) for path in sorted(data.glob("qmsum/*.json"))]
        report(f"qmsum top 10, {mode}", *([*itertools.chain(*meetings[half::2])] for half in (0, 1)))


def modes():
    chosen = os.environ.get(model.VARIABLE, "")
    os.environ[model.VARIABLE] = "off"
    yield "words"
    os.environ[model.VARIABLE] = chosen
    try:
        model.current_model()
    except model.NoModel as reason:
        print(f"not measured with the model: {reason}")
    else:
        yield "model"


def notes(count):
    chance, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    rare = ["".join(chance.choices("aeioubdklmnrst", k=chance.randint(4, 9))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(rare) + 1)))
    for n in range(count):
        words = chance.choices(SUBJECTS, k=5) + chance.choices(
            rare, cum_weights=weights, k=chance.randint(4, 16)
        )
        chance.shuffle(words)
        text = f"sh{chance.randrange(40):02}0 /stage/{chance.choice(SUBJECTS)}_{n % 9} {' '.join(words)} {n % 97 / 10}"
        when, kind = start + timedelta(minutes=5 * n), MemoryType.DECISION if n % 10 == 0 else MemoryType.NOTE
        yield Memory(
            f"mem_{n:012x}", text, when, when, kind, author=f"artist{n // 8 % 20}", session=str(n // 8)
        )


def give_vectors(memory):
    """Embedding them all takes minutes, so each gets one of 200 real vectors, plus noise."""
    import numpy as np

    chosen = memory.meaning.model(look_again=True)
    texts = [each.content for each in notes(200)]
    real = np.frombuffer(model.embedder(chosen, os.getpid()).embed(texts), np.float32).reshape(200, -1)
    chance = np.random.default_rng(0)
    with memory.reading() as catalog:
        vectors = memory.meaning.vectors_of(catalog.shelves[0])
        digests = list(vectors.missing)
        for at in range(0, len(digests), model.BATCH):
            batch = digests[at : at + model.BATCH]
            made = real[chance.integers(200, size=len(batch))] + chance.normal(
                0, 0.03, (len(batch), real.shape[1])
            )
            vectors.add(batch, made / np.linalg.norm(made, axis=1, keepdims=True))


def speed(scratch, count, peer):
    runs = {}
    for key in ("", new_key().decode()):
        os.environ[VARIABLE], folder = key, tempfile.mkdtemp(dir=scratch)
        with SynapseMemory(folder) as memory:
            memory.add_all(notes(count))
            for mode in modes():
                if mode == "model":
                    give_vectors(memory)
                runs[f"{mode}, encrypted" if key else mode] = (sys.executable, folder, 10, dict(os.environ))
    del os.environ[VARIABLE]
    if peer:
        folder = scratch / "peer"
        (folder / ".synapse").mkdir(parents=True)
        with (folder / ".synapse" / "memory.jsonl").open("w") as file:
            for each in notes(count):
                row = {"id": each.id, "content": each.content, "memory_type": each.memory_type}
                print(json.dumps(row | {"created_at": f"{each.created_at:%Y-%m-%dT%H:%M:%SZ}"}), file=file)
        runs["peer"] = (peer, folder, 1, os.environ | {"HOME": str(scratch)})
    found = {name: [] for name in runs}
    for _ in range(2):
        for name, (python, folder, repeats, variables) in runs.items():
            command = [python, "-c", READER, folder, json.dumps(QUESTIONS), str(repeats)]
            found[name].append(json.loads(subprocess.check_output(command, env=variables).splitlines()[-1]))
    best = {name: [min(column) for column in zip(*rows, strict=True)] for name, rows in found.items()}
    for name, figures in best.items():
        ratios = [
            f" ({theirs / ours:.1f}x)" if peer else ""
            for ours, theirs in zip(figures, best.get("peer", figures), strict=True)
        ]
        print(
            f"{count:,} records, {name}: open {figures[0]:.2f} s{ratios[0]}, CPU {figures[1]:.2f} s{ratios[1]}; "
            f"search {figures[2] * 1e3:.1f} ms{ratios[2]}, CPU {figures[3] * 1e3:.1f} ms{ratios[3]}; "
            f"{figures[4]:.0f} MB"
        )


def adds(scratch):
    text, ours, bare = (
        "sh010 /stage/key_light exposure 2.1 after the grade check, since 1.9 went muddy",
        [],
        [],
    )
    with SynapseMemory(scratch / "adds") as memory, (scratch / "bare").open("ab", buffering=0) as file:
        for _ in range(1000):
            start = time.perf_counter()
            memory.add(text, tags=["lighting"])
            middle = time.perf_counter()
            file.write(text.encode() * 3)
            os.fsync(file.fileno())
            ours.append(middle - start)
            bare.append(time.perf_counter() - middle)
    ours, bare = statistics.median(ours), statistics.median(bare)
    print(f"durable add: {ours * 1e6:.0f} us, {ours / bare:.2f}x a bare write and fsync")


def calls(scratch):
    from synapse import Session

    def median(work):
        times = []
        for _ in range(100):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e3

    with Session.open(project=scratch / "calls") as session:
        node = session.call("houdini_create_node", parent="/obj", type="geo").data["path"]
        print(
            f"inspect a node, no memory: {median(lambda: session.call('synapse_inspect_node', node=node)):.2f} ms"
        )
        with SynapseMemory(scratch / "calls") as memory:
            memory.add_all(notes(600))
            memory.wait_until_indexed()
        session.call("synapse_decide", decision="Stay put", nodes=node, parms="tx")
        for tool, arguments in {
            "synapse_inspect_node": {"node": node},
            "synapse_search": {"query": QUESTIONS[0]},
            "synapse_context": {},
            "synapse_add_memory": {"content": "A note"},
        }.items():
            print(f"{tool}, 600 records: {median(lambda: session.call(tool, **arguments)):.2f} ms")  # noqa: B023


def kills(scratch, rounds):
    chance, total, lost = random.Random(0), 0, 0
    for n in range(rounds):
        folder = scratch / f"kills-{n // 20}"
        writers = [
            subprocess.Popen([sys.executable, "-c", VICTIM, folder], stdout=subprocess.PIPE) for _ in range(4)
        ]
        printed = [writer.stdout.readline() for writer in writers]
        for writer in chance.sample(writers, 4):
            time.sleep(chance.uniform(0, 0.06))
            assert writer.poll() is None, "a writer failed by itself"
            writer.kill()
            printed.append(writer.stdout.read())
            writer.communicate()
        acknowledged = set(b"".join(printed).decode().split())
        total, lost = (
            total + len(acknowledged),
            lost + len(acknowledged - {each.id for each in SynapseMemory(folder)}),
        )
    print(f"four writers killed {rounds} times: {lost} lost of {total:,} acknowledged")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if model.choice_file().exists():
            os.environ.setdefault(model.VARIABLE, json.loads(model.choice_file().read_bytes())["folder"])
        os.environ["SYNAPSE_HOME"] = str(scratch / "home")
        os.environ.pop(VARIABLE, None)
        if options.data:
            quality(scratch, options.data)
        if options.records:
            adds(scratch)
            calls(scratch)
            speed(scratch, options.records, options.peer)
        if options.kills:
            kills(scratch, options.kills)


if __name__ == "__main__":
    main()
