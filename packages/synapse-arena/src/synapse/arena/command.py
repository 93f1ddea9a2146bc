"""`synapse arena`."""

from __future__ import annotations

import argparse
import sys
from contextlib import AbstractContextManager, ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from synapse.core.cli import NOT_OK, OK, Run
from synapse.core.errors import SynapseError, did_you_mean

if TYPE_CHECKING:
    from synapse.arena.agents import Agent
    from synapse.arena.scoring import Result
    from synapse.core.model_setup import Completer

_PRESETS = ("easy", "medium", "hard")


def arena(parser: argparse.ArgumentParser) -> Run:
    """Benchmark how agents and models trade risk against deadlines."""
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("verify", help="check the benchmark's guarantees on this system")
    bench = actions.add_parser("bench", help="score agents over many seeds")
    bench.add_argument("--json", action="store_true")
    report = actions.add_parser("report", help="score agents, and write a page with a plot")
    report.add_argument("folder", type=Path, help="where report.md and report.png go")
    for each in (bench, report):
        each.add_argument("--preset", action="append", choices=_PRESETS, help="may repeat (default: all)")
        each.add_argument(
            "--agent", action="append", help="may repeat (default: random, the rules and planner)"
        )
        each.add_argument(
            "--model", action="append", default=[], metavar="PROVIDER/MODEL", help="also score this model"
        )
        each.add_argument("--seeds", type=int, default=30, help="how many (default: 30)")
        each.add_argument("--first-seed", type=int, default=10_000)
    serve = actions.add_parser("serve", help="serve the benchmark over HTTP")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)
    return lambda options: {"verify": _verify, "bench": _bench, "report": _report, "serve": _serve}[
        options.action
    ](options)


def _verify(options: argparse.Namespace) -> int:
    from synapse.arena.agents import RULES, at_random
    from synapse.arena.guarantees import REFERENCE_DIGEST, broken, reference_digest
    from synapse.arena.scoring import play

    cases = [
        (preset, seed, agent)
        for preset in _PRESETS
        for seed in range(100)
        for agent in (at_random, RULES["value"])
    ]
    faults = {
        f"{promise} ({preset}, seed {seed})"
        for preset, seed, agent in cases
        for promise in broken(preset, seed, play(agent, preset, seed).trace)
    }
    if reference_digest() != REFERENCE_DIGEST:
        faults.add("this system gives the reference traces")
    print(
        "\n".join(f"Broken: {fault}" for fault in sorted(faults)[:20])
        or f"Every guarantee holds over {len(cases)} episodes, and the reference traces match."
    )
    return NOT_OK if faults else OK


def _results(options: argparse.Namespace) -> list[Result]:
    from synapse.arena.model_agent import ModelAgent
    from synapse.arena.scoring import AGENTS, measure

    if not 1 <= options.seeds <= 1_000_000:
        raise SynapseError("--seeds must be from 1 to 1,000,000.")
    for name in set(options.agent or ()) - AGENTS.keys():
        raise SynapseError(
            f"There is no agent {name!r}.",
            hint=did_you_mean(name, AGENTS, otherwise=f"There are {', '.join(AGENTS)}."),
        )
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ExitStack() as opened:
        models = {name: ModelAgent(opened.enter_context(_model(name))) for name in options.model}
        agents: dict[str, Agent] = {**{name: AGENTS[name] for name in options.agent or AGENTS}, **models}
        results = []
        for preset in dict.fromkeys(options.preset or _PRESETS):
            for name, agent in agents.items():
                if sys.stderr.isatty():
                    print(f"\r{f'Playing {name} on {preset}...':<70}\r", end="", file=sys.stderr, flush=True)
                results.append(measure(name, agent, preset, seeds))
    for name, model in models.items():
        if model.unreadable:
            print(f"{name} gave no action on {model.unreadable} steps, and forfeited them.", file=sys.stderr)
    return results


def _model(name: str) -> AbstractContextManager[Completer]:
    from synapse.core.model_setup import find_model_setup

    setup = find_model_setup()
    if setup is None:
        raise SynapseError(
            "--model needs synapse-agent.", hint="Install packages/synapse-agent from the Synapse repository."
        )
    return setup.open(name)


def _bench(options: argparse.Namespace) -> int:
    import orjson

    from synapse.arena.report import table

    results = _results(options)
    print(orjson.dumps(results).decode() if options.json else table(results))
    return OK


def _report(options: argparse.Namespace) -> int:
    from synapse.arena.report import plot, table

    _require("matplotlib", "plot")
    options.folder.mkdir(parents=True, exist_ok=True)
    results = _results(options)
    plot(results, options.folder / "report.png")
    page = options.folder / "report.md"
    page.write_text(f"# Arena\n\n![Scores](report.png)\n\n{table(results)}\n", encoding="utf-8")
    print(f"{table(results)}\nWrote {page} and its plot.")
    return OK


def _serve(options: argparse.Namespace) -> int:
    _require("fastapi", "serve")
    import uvicorn

    from synapse.arena.api import create_app

    if not 0 <= options.port <= 65535:
        raise SynapseError("--port must be from 0 to 65535.")
    uvicorn.run(create_app(), host=options.host, port=options.port, access_log=False)
    return OK


def _require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise SynapseError(f"This needs {module}.", hint=f"Install synapse-arena with its [{extra}] extra.")
