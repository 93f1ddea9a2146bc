"""Parsing beside a peer, routing, and lookups in a large help.

python benchmarks/bench_routing.py [--peer PYTHON] [--lines utterances.jsonl] [--pages 10000]

PYTHON is the interpreter of a separate environment that holds synapse-houdini 5.3.0.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "packages/synapse-routing/tests/support"))
from help_archives import node_page, write_help
from labelled_lines import own_lines, reference_lines, score

# The same loop runs in each interpreter. The peer's router remembers lines, so each pass takes a new one and
# goes through the lines twice. It has no host or model to call.
TIMER = """
import json, sys, time
{setup}
accepts = new()
best = {{line: [1.0, 1.0] for line in json.load(sys.stdin) if accepts(line)}}
for _ in range(30):
    accepts = new()
    for sight in (0, 1):
        for line, times in best.items():
            started = time.perf_counter()
            accepts(line)
            times[sight] = min(times[sight], time.perf_counter() - started)
print(json.dumps(best))
"""
OURS = """
from synapse.routing import CommandParser
parser = CommandParser()  # It remembers no line.
new = lambda: parser.parse
"""
PEERS = {
    "router": """
from synapse.routing import RoutingConfig, TieredRouter
def new():
    router = TieredRouter(config=RoutingConfig(enable_tier2=False, enable_tier3=False))
    def accepts(line):
        try:
            return router.route(line).success
        except KeyError:  # It raises this for some lines.
            return False
    return accepts
""",
    "command parser alone": """
from synapse.routing import CommandParser
parser = CommandParser()
new = lambda: lambda line: parser.parse(line).matched
""",
}


def timed(python, setup, lines, scratch):
    done = subprocess.run(
        [python, "-c", TIMER.format(setup=setup)],
        input=json.dumps(lines),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=scratch,
        env={"HOME": str(scratch), "SYNAPSE_HOME": str(scratch), "PATH": os.environ["PATH"]},
    )
    return json.loads(done.stdout)


def parsing(options, scratch):
    from synapse.routing import CommandParser

    sets = {name: own_lines(name) for name in ("development", "held_out")}
    if options.lines:
        sets["reference"] = list(reference_lines(options.lines))
    for name, lines in sets.items():
        _, wrong, share = score(CommandParser(), lines)
        print(f"{name}: {len(lines)} lines, {share:.1%} of safe ones right, {len(wrong)} wrong changes")
    texts = [line["text"] for lines in sets.values() for line in lines]
    ours = timed(sys.executable, OURS, texts, scratch)
    print(f"parse: mean {mean_micros(ours, ours):.0f} us on {len(ours)} accepted lines")
    for name, setup in PEERS.items() if options.peer else ():
        theirs = timed(options.peer, setup, texts, scratch)
        both = ours.keys() & theirs.keys()
        us, them, again = mean_micros(ours, both), mean_micros(theirs, both), mean_micros(theirs, both, 1)
        print(
            f"peer's {name}: {them:.0f} us ({again:.0f} for a repeated line), ours {us:.0f} us, "
            f"{them / us:.1f}x on {len(both)} lines"
        )


def mean_micros(times, lines, sight=0):
    return statistics.mean(times[line][sight] for line in lines) * 1e6


def report(label, work, inputs):
    times = []
    for each in inputs:
        runs = []
        for _ in range(3):
            started = time.perf_counter()
            work(each)
            runs.append(time.perf_counter() - started)
        times.append(min(runs) * 1000)
    print(
        f"{label}: median {statistics.median(times):.2f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.2f} ms"
    )


def generated_help(count, rng):
    """Pages of about 2.5 kB whose words follow Zipf's law, and four kinds of question about them."""
    words = ["".join(rng.choices("bcdfgklmnprtvaeiou", k=rng.randint(4, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    pages, questions = {}, []
    for number in range(count):
        title, summary, parts = f"{text(1)} {rng.choice(words)}", text(12), [text(30) for _ in range(11)]
        path = f"nodes/sop/n{number}.txt" if number % 2 else f"vex/functions/f{number}.txt"
        pages[path] = node_page(title, f"n{number}", summary, "\n\n".join(parts))
        if number % (count // 50) == 0:
            from_summary, from_body = (" ".join(each.split()[:3]) for each in (summary, parts[5]))
            questions += [f"what is {title}", f"how do I {from_summary}", from_body, f"{title} absent"]
    return pages, questions


def lookups(count, scratch):
    from synapse import Session
    from synapse.routing import KnowledgeIndex, TieredRouter

    pages, questions = generated_help(count, random.Random(1))
    os.environ["HFS"] = str(write_help(scratch / "hfs21.0.631", pages))
    for label in ("first index", "reopening"):
        started = time.process_time()
        size = len(index := KnowledgeIndex())
        print(f"{label}: {time.process_time() - started:.2f} s of CPU for {size} pages")
    print(
        f"found: {sum(bool(index.lookup(each)) for each in questions)} of {len(questions)}, a quarter being absent"
    )
    report("lookup", index.lookup, questions)
    with Session.open(project=scratch) as session:
        report("lookup tool", lambda query: session.call("synapse_knowledge_lookup", query=query), questions)
        router = TieredRouter(session, tiers=())
        router.route("create a geo in /obj")
        nodes = [{"name": f"x{at}", "type": "xform"} for at in range(2000)]
        session.call("synapse_build", parent="/obj/geo1", nodes=nodes)
        values = iter(range(10**6))
        report("routed edit", lambda at: router.route(f"set tx on x{at} to {next(values)}"), range(50))
        report(
            "the same edit as a call",
            lambda at: session.call(
                "houdini_set_parm", node=f"/obj/geo1/x{at}", parm="tx", value=next(values)
            ),
            range(50),
        )
        report("cached read", lambda at: router.route(f"what is tx on x{at}?"), range(50))
        session.call("houdini_set_selection", nodes=[f"/obj/geo1/x{at}" for at in range(60)])
        report("identify 60 nodes", router.route, ["/identify"] * 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--lines")
    parser.add_argument("--pages", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["SYNAPSE_HOME"] = folder
        parsing(options, Path(folder))
        lookups(options.pages, Path(folder))


if __name__ == "__main__":
    main()
