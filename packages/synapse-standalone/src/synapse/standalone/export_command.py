"""`synapse export`."""

from __future__ import annotations

import argparse
import os

from synapse.core.cli import Run
from synapse.core.commandline import add_common_options, open_session, report


def export(parser: argparse.ArgumentParser) -> Run:
    """Write a scene's stage, with Synapse's edits, as a USD layer."""
    parser.add_argument("scene", metavar="FILE")
    parser.add_argument("path", metavar="OUT", type=os.path.abspath, help="a .usda, .usdc or .usd file")
    parser.add_argument("--node", default="/stage", help="the LOP to export (default: the displayed one)")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("FIRST", "LAST"))
    parser.add_argument("--flatten", action="store_true", help="copy in the source layers too")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that is not an earlier export"
    )
    parser.add_argument("--partial", action="store_true", help="export though some nodes did not cook")
    parser.add_argument("--yes", action="store_true", help="approve writing the file")
    add_common_options(parser)

    def run(options: argparse.Namespace) -> int:
        names = ("path", "node", "frames", "flatten", "overwrite", "partial")
        with open_session(options) as session:
            receipt = session.call("synapse_export", **{name: getattr(options, name) for name in names})
        return report(receipt, as_json=options.json)

    return run
