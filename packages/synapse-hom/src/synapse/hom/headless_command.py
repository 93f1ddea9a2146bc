"""`synapse headless`."""

from __future__ import annotations

import argparse
from pathlib import Path

from synapse.core.cli import OK, Run
from synapse.core.errors import SynapseError


def headless(parser: argparse.ArgumentParser) -> Run:
    """Start or stop a hython that serves a scene, for when no Houdini is open."""
    actions = parser.add_subparsers(dest="action", required=True)
    start = actions.add_parser("start", help="open a scene in hython; it holds a licence until stopped")
    start.add_argument("scene", metavar="FILE", type=Path)
    start.add_argument("--houdini", metavar="X.Y|HFS", help="default: the newest")
    stop = actions.add_parser("stop", help="close it")
    stop.add_argument("scene", metavar="FILE", type=Path, nargs="?", help="which, if there are several")
    ending = stop.add_mutually_exclusive_group()
    ending.add_argument("--save", action="store_true", help="save the scene first")
    ending.add_argument("--discard", action="store_true", help="lose unsaved edits, and cancel jobs")
    actions.add_parser("list", help="show those that are running")

    def run(options: argparse.Namespace) -> int:
        from synapse.hom import headless as hythons

        if options.action == "start":
            started = hythons.start(options.scene, _hython(options.houdini))
            print(f"Serving {started.scene} in process {started.pid}. {started.said}")
            return OK
        running = hythons.running()
        lines = "\n".join(f"{each.scene}, process {each.pid}" for each in running) or "None is running."
        if options.action == "list":
            print(lines)
            return OK
        chosen = [
            each
            for each in running
            if not options.scene or each.scene == options.scene.expanduser().resolve()
        ]
        if len(chosen) != 1:
            raise SynapseError(f"Name the scene of one of these:\n{lines}" if running else lines)
        hythons.stop(chosen[0], save=options.save, discard=options.discard)
        print(f"Stopped the hython of {chosen[0].scene}.")
        return OK

    return run


def _hython(named: str | None) -> Path:
    from synapse.core import plugins

    for _, find in plugins.load_all("synapse.hythons"):
        if found := find([named] if named else []):
            return Path(found)
    hint = "Give its $HFS folder with --houdini. Without Houdini, use: synapse serve --scene FILE"
    raise SynapseError("Found no hython of Houdini 20.5 or later.", hint=hint)
