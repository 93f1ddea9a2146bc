"""`synapse mcp`."""

from __future__ import annotations

import argparse
import gc
from importlib.util import find_spec

from synapse.core.cli import OK, Run
from synapse.core.errors import SynapseError
from synapse.server.commands import add_listening_options

HTTP_PORT = 9980


def mcp(parser: argparse.ArgumentParser) -> Run:
    """Serve MCP on stdio or HTTP: to the running Houdini, or on a scene file."""
    parser.add_argument("--scene", metavar="FILE", help="work on this file, without Houdini")
    parser.add_argument(
        "--project", metavar="DIR", help="the folder that holds .synapse/ (default: the scene's)"
    )
    parser.add_argument(
        "--tools", choices=("everyday", "all"), default="everyday", help="which tools to list"
    )
    parser.add_argument("--http", action="store_true", help="serve at /mcp, to holders of a token")
    add_listening_options(parser, f"with --http; 0 takes any (default: {HTTP_PORT})")

    def run(options: argparse.Namespace) -> int:
        if find_spec("mcp") is None:
            raise SynapseError(
                "The MCP SDK is not installed.", hint="Install synapse-bridge with its [mcp] extra."
            )
        if options.project and not options.scene:
            raise SynapseError(
                "--project goes with --scene.", hint="A running Houdini uses its own scene's folder."
            )
        if not options.http and (options.port is not None or options.cert or options.host != "127.0.0.1"):
            raise SynapseError(
                "--port, --host and --cert go with --http.", hint="To choose a Houdini, set SYNAPSE_PORT."
            )
        gc.disable()  # The SDK's imports make many objects and no garbage, so collecting only slows the start.
        import asyncio

        from synapse.mcp_server.link import SessionLink
        from synapse.mcp_server.server import build_server, serve_stdio

        gc.freeze()
        gc.enable()
        with SessionLink(options.scene, options.project) as link:
            if options.http:
                from synapse.mcp_server.http import serve_http

                port = HTTP_PORT if options.port is None else options.port
                server = build_server(link, all_tools=options.tools == "all")
                serve_http(server, options.host, port, options.cert, options.key)
            else:
                asyncio.run(serve_stdio(link, all_tools=options.tools == "all"))
        return OK

    return run
