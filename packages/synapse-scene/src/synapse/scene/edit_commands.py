"""The commands that change a scene. Each only shows its plan until it is given --apply."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from synapse.core.cli import Run
from synapse.core.commandline import add_scene_options, open_session, report
from synapse.scene.commands import absolute


def add_edit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="make the change; without it, only show it")
    add_scene_options(parser)


def edit(options: argparse.Namespace, tool: str, **arguments: Any) -> int:
    given = {name: value for name, value in arguments.items() if value is not None}
    with open_session(options) as session:
        receipt = session.call(tool, preview=not options.apply, **given)
    code = report(receipt, as_json=options.json)
    if receipt.outcome == "previewed" and not options.json:
        print("Add --apply to do it.", file=sys.stderr)
    return code


def restore(parser: argparse.ArgumentParser) -> Run:
    """Make chosen nodes or parms as another version of the scene has them."""
    parser.add_argument("nodes", metavar="NODE", nargs="+", help="with all that is in it; / is everything")
    parser.add_argument("--from", dest="file", metavar="FILE", type=absolute, help="default: as it was saved")
    parser.add_argument("--since", type=int, metavar="REVISION", help="in place of a file")
    parser.add_argument("--parm", action="append", help="only this parm; can be repeated")
    parser.add_argument("--by", choices=("artist", "synapse", "both"), help="only this author's changes")
    parser.add_argument("--layout", action="store_true", help="also positions, colours and boxes")
    add_edit_options(parser)
    return lambda given: edit(
        given,
        "synapse_restore",
        nodes=given.nodes,
        file=given.file,
        since=given.since,
        parms=given.parm,
        by=given.by,
        layout=given.layout,
    )


def repath(parser: argparse.ArgumentParser) -> Run:
    """Point a scene's file paths at another folder."""
    parser.add_argument("old", metavar="OLD", help="what the paths start with, as they are written")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--root", metavar="NETWORK", help="only this network")
    add_edit_options(parser)
    return lambda given: edit(given, "synapse_repath", old=given.old, new=given.new, root=given.root)


def rename(parser: argparse.ArgumentParser) -> Run:
    """Rename a node, and keep what refers to it working."""
    parser.add_argument("node", metavar="NODE")
    parser.add_argument("name", metavar="NAME")
    add_edit_options(parser)
    return lambda given: edit(given, "houdini_rename_node", node=given.node, name=given.name)
