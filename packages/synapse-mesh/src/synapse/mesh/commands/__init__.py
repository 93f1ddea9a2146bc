"""`synapse mesh`. This module only declares the arguments; each action is imported when it runs."""

from __future__ import annotations

import argparse
from importlib import import_module

from synapse.core.cli import Run


def mesh_command(parser: argparse.ArgumentParser) -> Run:
    """Exchange signed messages with other seats and agents."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, module: str, help: str, *aliases: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=help, description=help, aliases=aliases)
        added.add_argument(
            "--agent-id", metavar="ID", help="default: PA_AGENT_ID, .agent-id, or the host name"
        )
        added.set_defaults(action=(module, name))
        return added

    send = action("send", "mail", "sign and send a message")
    body = send.add_mutually_exclusive_group(required=True)
    body.add_argument("text", nargs="?")
    body.add_argument("--body-file", metavar="FILE", help="UTF-8 text; - for standard input")
    send.add_argument("--to", required=True, metavar="ID", help="an agent, or topic:NAME")
    urgency = send.add_mutually_exclusive_group()
    for word in ("urgent", "queue", "fyi"):
        urgency.add_argument(f"--{word}", dest="urgency", action="store_const", const=word)
    send.add_argument("--encrypt", action="store_true", help="so that only the recipient can read it")
    send.add_argument("--reply-to", metavar="MESSAGE", help="count it as a hop of that exchange")
    send.add_argument("--wait", type=float, metavar="SECONDS", help="for a signed receipt")

    read = action("read", "mail", "show the newest verified messages", "inbox")
    read.add_argument("id", nargs="?", help="print the body of this message")
    read.add_argument("--since", default="2h", help="such as 90m, 2h, 1d or all (default: 2h)")
    read.add_argument("--limit", type=int, default=10)
    read.add_argument("--not-from", metavar="IDS", help="with commas (default: yourself)")
    read.add_argument("--include-fyi", action="store_true")
    read.add_argument("--include-state", action="store_true", help="also show who is online")
    read.add_argument("--unverified", action="store_true", help="also show unverified mail, marked")
    read.add_argument("--full", action="store_true", help="do not cut at 200 characters")

    listen = action("listen", "mail", "receive into the inbox, until stopped")
    listen.add_argument("--max-age-sec", type=float, metavar="N", help="refuse older mail; 0 for no limit")

    who = action("who", "mail", "show who is online, stuck or gone")
    who.add_argument("--collect-sec", type=float, default=2.0, metavar="N", help="the longest wait")

    outbox = action("outbox", "mail", "show what has no receipt")
    outbox.add_argument("--resend", action="store_true", help="send it again, and wait for receipts")

    quarantine = action("quarantine", "mail", "show what the listener refused")
    quarantine.add_argument("--retry", action="store_true", help="deliver what passes now")
    quarantine.add_argument("--clear", action="store_true")

    topics = action("topics", "mail", "list, join or leave broadcast topics")
    topics.add_argument("--join", action="append", default=[], metavar="NAME")
    topics.add_argument("--leave", action="append", default=[], metavar="NAME")

    control = action("control", "mail", "send a signed command to a listener")
    control.add_argument("command", choices=("ping", "pause", "resume", "stop"))
    control.add_argument("--to", required=True, metavar="ID")

    agent = action("agent", "agent", "let a model answer messages")
    agent.add_argument("--config", required=True, metavar="FILE", help="JSON; see docs/mesh.md")

    keygen = action("keygen", "keys", "make this agent's key if it has none, and show the public part")
    keygen.add_argument("--force", action="store_true", help="replace it; everyone must pin the new one")
    action("fingerprint", "keys", "show a key's fingerprint").add_argument("--pubkey", metavar="KEY")
    keyring = action("keyring", "keys", "list or change the keys that you trust")
    _keyring_options(keyring)

    doctor = action("doctor", "doctor", "check the settings, the keys and the broker")
    doctor.add_argument("--strict", action="store_true", help="fail on warnings too")
    doctor.add_argument("--full", action="store_true", help="also pass a test message through the broker")

    ask = action("ask", "supervising", "ask a supervisor to approve a waiting call")
    ask.add_argument("proposal")
    ask.add_argument("--to", metavar="ID")
    approve = action("approve", "supervising", "as a supervisor, list requests, or see one and approve it")
    approve.add_argument("request", nargs="?")
    reject = action("reject", "supervising", "as a supervisor, say no")
    reject.add_argument("request")
    reject.add_argument("--note", default="", help="the reason, which the caller is told")

    for each in (send, who, control, ask, approve, reject):
        route = each.add_mutually_exclusive_group()
        route.add_argument("--via", choices=("auto", "file", "mqtt"), default="auto")
        route.add_argument("--local", dest="via", action="store_const", const="file", help="as --via file")
    for each in (read, who):
        each.add_argument("--json", action="store_true")

    def run(options: argparse.Namespace) -> int:
        module, name = options.action
        runner: Run = getattr(import_module(f"{__name__}.{module}"), name)
        return runner(options)

    return run


def _keyring_options(keyring: argparse.ArgumentParser) -> None:
    change = keyring.add_mutually_exclusive_group()
    change.add_argument("--add", metavar="ID", help="pin --pubkey for this agent")
    change.add_argument("--remove", metavar="ID")
    change.add_argument("--export", nargs="?", const="-", metavar="FILE")
    change.add_argument("--import", dest="merge", metavar="FILE")
    change.add_argument("--authority", metavar="ID", help="take this agent's signed key lists")
    change.add_argument(
        "--publish", nargs="?", const="", metavar="FILE", help="sign your keyring, to the broker or a file"
    )
    change.add_argument("--apply", metavar="FILE", help="take a signed key list")
    keyring.add_argument("--pubkey", metavar="KEY")
    keyring.add_argument("--expect-fingerprint", default="", metavar="FINGERPRINT")
    keyring.add_argument("--rotate", action="store_true", help="allow replacing a different key")
