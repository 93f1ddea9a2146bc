"""`synapse inspect` and `synapse find`."""

from __future__ import annotations

import argparse

from synapse.core.cli import Run
from synapse.core.commandline import add_common_options, open_session, report

_EVERYTHING = 10**9


def inspect(parser: argparse.ArgumentParser) -> Run:
    """Outline a scene file, or show one of its nodes."""
    parser.add_argument("scene", metavar="FILE")
    parser.add_argument("node", metavar="NODE", nargs="?", help="show this node in detail")
    parser.add_argument("--root", metavar="NETWORK", help="outline only this network")
    parser.add_argument("--budget", type=int, default=2000, help="most tokens to print; 0 for everything")
    parser.add_argument("--cursor", help="go on from where an outline was cut")
    add_common_options(parser)

    def run(options: argparse.Namespace) -> int:
        budget = options.budget or _EVERYTHING
        with open_session(options) as session:
            if options.node:
                receipt = session.call("synapse_inspect_node", node=options.node, budget=budget)
            else:
                receipt = session.call(
                    "synapse_inspect_scene", root=options.root, budget=budget, cursor=options.cursor
                )
        return report(receipt, as_json=options.json)

    return run


def find(parser: argparse.ArgumentParser) -> Run:
    """Find nodes in a scene file by type, name, parm value or code."""
    parser.add_argument("scene", metavar="FILE")
    conditions = {
        "type": "node type; takes * wildcards",
        "name": "part of the name, or a * pattern",
        "parm": "has this parm",
        "value": "that parm, or any, has this value",
        "text": "within code, expressions, file paths or comments",
        "flag": "bypass, display or render",
        "root": "search only this network",
    }
    for name, meaning in conditions.items():
        parser.add_argument(f"--{name}", help=meaning)
    add_common_options(parser)

    def run(options: argparse.Namespace) -> int:
        with open_session(options) as session:
            given = {name: getattr(options, name) for name in conditions}
            return report(session.call("synapse_find", budget=_EVERYTHING, **given), as_json=options.json)

    return run
