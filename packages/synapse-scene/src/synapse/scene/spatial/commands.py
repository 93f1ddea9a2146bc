"""`synapse spatial`, `synapse world` and `synapse scatter`."""

from __future__ import annotations

import argparse

from synapse.core.cli import Run
from synapse.core.commandline import add_common_options, open_session, report
from synapse.scene.commands import EVERYTHING, absolute
from synapse.scene.edit_commands import add_edit_options, edit

_NODE = "the LOP whose stage is meant (default: the displayed one)"


def spatial(parser: argparse.ArgumentParser) -> Run:
    """Say how the shot's camera moves, and draw its path."""
    parser.add_argument("scene", metavar="FILE", nargs="?", help="default: the running Houdini's scene")
    parser.add_argument("--camera", help="a camera prim or node (default: the shot's)")
    parser.add_argument("--node", help=_NODE)
    for name in ("start", "end", "step"):
        parser.add_argument(f"--{name}", type=float, metavar="FRAMES" if name == "step" else "FRAME")
    parser.add_argument("--draw", action="store_true", help="add the path to the stage as a curve")
    add_common_options(parser)

    def run(options: argparse.Namespace) -> int:
        given = {name: getattr(options, name) for name in ("camera", "node", "start", "end", "step")}
        with open_session(options) as session:
            if options.draw:
                receipt = session.call("houdini_draw_camera_path", **given)
            else:
                receipt = session.call("synapse_camera_path", budget=EVERYTHING, **given)
        return report(receipt, as_json=options.json)

    return run


def world(parser: argparse.ArgumentParser) -> Run:
    """Import a Gaussian splat .ply, with its collider .glb."""
    parser.add_argument("file", metavar="PLY", type=absolute)
    parser.add_argument("--collider", metavar="GLB", type=absolute, help="default: one that is named for it")
    parser.add_argument("--name", help="of the world's prim")
    parser.add_argument("--axis", choices=("y_down", "y_up", "z_down", "z_up"), help="default: y_down")
    parser.add_argument("--scale", type=float)
    parser.add_argument("--node", help=_NODE)
    add_edit_options(parser)
    return _editing("houdini_import_world", "file collider name axis scale node")


def scatter(parser: argparse.ArgumentParser) -> Run:
    """Scatter instances over an imported world, where the camera sees it."""
    parser.add_argument("prototypes", metavar="PRIM", nargs="+", help="what to scatter copies of")
    parser.add_argument("--count", type=int)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--name", help="of the new prim")
    parser.add_argument("--camera", help="default: the shot's")
    parser.add_argument("--world", help="default: the only imported one")
    parser.add_argument("--node", help=_NODE)
    add_edit_options(parser)
    return _editing("houdini_scatter_instances", "prototypes count seed name camera world node")


def _editing(tool: str, arguments: str) -> Run:
    return lambda options: edit(options, tool, **{name: getattr(options, name) for name in arguments.split()})
