"""`synapse mcp`."""

from __future__ import annotations

import argparse
import gc
from importlib.util import find_spec

from synapse.core.cli import OK, Run
from synapse.core.errors import SynapseError


def mcp(parser: argparse.ArgumentParser) -> Run:
    """Serve MCP over stdio: to the running Houdini, or on a scene file."""
    parser.add_argument("--scene", metavar="FILE", help="work on this file, without Houdini")
    parser.add_argument(
        "--project", metavar="DIR", help="the folder that holds .synapse/ (default: the scene's)"
    )
    parser.add_argument(
        "--tools", choices=("everyday", "all"), default="everyday", help="which tools to list"
    )

    def run(options: argparse.Namespace) -> int:
        if find_spec("mcp") is None:
            raise SynapseError(
                "The MCP SDK is not installed.", hint="Install synapse-bridge with its [mcp] extra."
            )
        if options.project and not options.scene:
            raise SynapseError(
                "--project goes with --scene.", hint="A running Houdini uses its own scene's folder."
            )
        gc.disable()  # The SDK's imports make many objects and no garbage, so collecting only slows the start.
        import asyncio

        from synapse.mcp_server.link import SessionLink
        from synapse.mcp_server.server import serve_stdio

        gc.freeze()
        gc.enable()
        with SessionLink(options.scene, options.project) as link:
            asyncio.run(serve_stdio(link, all_tools=options.tools == "all"))
        return OK

    return run
