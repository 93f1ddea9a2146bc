"""`synapse serve`, `synapse houdinis` and `synapse token`."""

from __future__ import annotations

import argparse
import contextlib
import json
import signal
import time

from synapse.core.cli import NOT_OK, OK, Run


def add_listening_options(parser: argparse.ArgumentParser, port_help: str) -> None:
    parser.add_argument("--port", type=int, metavar="N", help=port_help)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; others need --cert")
    parser.add_argument("--cert", metavar="PEM", help="a TLS certificate")
    parser.add_argument("--key", metavar="PEM", help="its private key, if in another file")


def serve(parser: argparse.ArgumentParser) -> Run:
    """Serve a scene file over the bridge, without Houdini."""
    parser.add_argument("--scene", metavar="FILE", help="default: an empty scene")
    parser.add_argument(
        "--project", metavar="DIR", help="the folder that holds .synapse/ (default: the scene's)"
    )
    parser.add_argument("--read-only", action="store_true", help="refuse every edit")
    add_listening_options(parser, "exactly this port; 0 takes any (default: 9999 or the next free one)")

    def run(options: argparse.Namespace) -> int:
        from synapse.core.session import Session
        from synapse.server.websocket import SynapseServer

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with Session.open(options.scene, options.project, read_only=options.read_only) as session:
            server = SynapseServer(
                options.port,
                options.host,
                session=session,
                failover=options.port is None,
                certfile=options.cert,
                keyfile=options.key,
                announce=lambda line: print(line, flush=True),
            )
            with contextlib.suppress(KeyboardInterrupt), server:
                while True:
                    time.sleep(1)
        return OK

    return run


def houdinis(parser: argparse.ArgumentParser) -> Run:
    """List the running Houdinis. SYNAPSE_PORT chooses one."""
    parser.add_argument("--json", action="store_true", help="print them as JSON")

    def run(options: argparse.Namespace) -> int:
        from synapse.server.discovery import discover

        found = discover()
        text = "\n".join(map(str, found)) or "No Houdini is running Synapse."
        print(json.dumps([each.public() for each in found]) if options.json else text)
        return OK if found else NOT_OK

    return run


def token(parser: argparse.ArgumentParser) -> Run:
    """Show your token for the bridge, or give others one with a role."""
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("show", help="print your own token")
    actions.add_parser("list", help="list the further tokens")
    add = actions.add_parser("add", help="make a token and print it, this once")
    add.add_argument("name")
    add.add_argument("--role", type=str.lower, choices=("viewer", "artist", "lead"), default="viewer")
    actions.add_parser("revoke", help="end a token, also on open connections").add_argument("name")

    def run(options: argparse.Namespace) -> int:
        from synapse.server import access

        if options.action == "show":
            print(access.user_token())
        elif options.action == "add":
            print(access.add_token(options.name, options.role))
        elif options.action == "revoke":
            access.revoke_token(options.name)
            print(f"Revoked {options.name}.")
        else:
            lines = [f"{each.name:<20} {each.role}" for each in access.further_tokens()]
            print("\n".join(lines) or "There are no further tokens.")
        return OK

    return run
