"""`synapse chat`."""

from __future__ import annotations

import argparse
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from synapse.core.cli import NOT_OK, OK, Run
from synapse.core.commandline import add_scene_options, at_terminal, open_session

if TYPE_CHECKING:
    from synapse.agent.tier import AgentTier
    from synapse.core.model_setup import TurnReceipt
    from synapse.core.receipts import Receipt
    from synapse.core.session import Session

_HELP = """/revert  take back the last turn that edited the scene
/sent    what the last turn sent, and to whom
/quit    leave; Ctrl-C stops a turn"""


def chat(parser: argparse.ArgumentParser) -> Run:
    """Talk with the chosen model about a scene."""
    add_scene_options(parser)
    parser.add_argument("--model", metavar="PROVIDER/MODEL", help="in place of the chosen one")
    parser.add_argument("--network", metavar="PATH", help="the network that you are working in")
    parser.add_argument(
        "--resume", metavar="ID", nargs="?", const="", help="go on (default: with the newest)"
    )
    parser.add_argument("--list", action="store_true", help="list this project's saved conversations")
    parser.add_argument("--delete", metavar="ID", help="delete a saved conversation")

    def run(options: argparse.Namespace) -> int:
        from synapse.agent.models import Models
        from synapse.agent.providers.settings import parse_choice
        from synapse.agent.tier import NO_MODEL, AgentTier
        from synapse.core.errors import SynapseError

        models, choice = Models(), parse_choice(options.model) if options.model else None
        with open_session(options) as session:
            if options.delete:
                models.delete_conversation(session, options.delete)
                return OK
            if options.list:
                for each in models.conversations(session):
                    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.updated_at))
                    _show(f"{each.id}  {when}  {each.turns:>3} turns  {each.title}")
                return OK
            if options.resume == "":
                if not (saved := models.conversations(session)):
                    raise SynapseError("This project has no saved conversation.", hint="Leave out --resume.")
                options.resume = saved[0].id
            if not (choice or models.chosen()):
                raise SynapseError(NO_MODEL)
            with contextlib.closing(AgentTier(session, options.resume, choice=choice)) as tier:
                return _Chat(session, tier, options).run()

    return run


class _Chat:
    def __init__(self, session: Session, tier: AgentTier, options: argparse.Namespace) -> None:
        self._session, self._tier, self._options = session, tier, options
        self._midline = False

    def run(self) -> int:
        code = OK
        if at_terminal():
            for turn in self._tier.conversation.turns[-3:] if self._tier.conversation else ():
                _show(f"> {turn.request}\n{turn.reply}")
            print(_HELP, file=sys.stderr)
        for line in _lines():
            if line in ("/quit", "/exit"):
                break
            if not (self._command(line) if line[0] == "/" and line[1:].isalpha() else self._turn(line)):
                code = NOT_OK
        return OK if at_terminal() else code

    def _receipts(self) -> list[TurnReceipt]:
        turns = self._tier.conversation.turns if self._tier.conversation else []
        return [turn.receipt for turn in reversed(turns) if turn.receipt]

    def _command(self, line: str) -> bool:
        from synapse.agent.models import Models

        if line in ("/revert", "/undo"):
            for turn in (each for each in self._receipts() if each.edits):
                receipt = Models().revert_turn(self._session, turn)
                if not (receipt.error and receipt.error.code == "already_reverted"):
                    _show(receipt.text)
                    return receipt.succeeded
            _show("No turn has an edit to take back.")
            return False
        if line == "/sent":
            for turn in self._receipts()[:1]:
                _show("\n  ".join((f"{turn.sent_bytes:,} bytes to {turn.sent_to}:", *turn.sent)))
        else:
            _show(_HELP)
        return line in ("/sent", "/help")

    def _turn(self, line: str) -> bool:
        from dataclasses import replace

        import orjson

        from synapse.core.tiers import Declined, Request

        options = self._options
        with _stopping() as stop:
            request = Request(line, self._session, options.network, stop)
            if not options.json:
                request = replace(request, on_text=self._write, on_receipt=self._note)
            reply = self._tier.answer(request)
        self._end_line()
        if isinstance(reply, Declined):
            print(reply.why, file=sys.stderr)
            return False
        if options.json:
            print(orjson.dumps({"request": line, **reply.to_dict()}, default=str).decode(), flush=True)
        else:
            _show(f"[{reply.data['turn']['text']}]")
        return reply.succeeded

    def _write(self, piece: str) -> None:
        _show(piece if self._midline else piece.lstrip("\n"), end="")
        self._midline = not piece.endswith("\n")

    def _note(self, receipt: Receipt) -> None:
        if receipt.outcome not in ("ok", "needs_approval"):
            self._end_line()
            _show("\n".join(f"  | {each}" for each in receipt.text.splitlines()[:6]))

    def _end_line(self) -> None:
        if self._midline:
            print()
            self._midline = False


def _show(text: str, end: str = "\n") -> None:
    from synapse.core.proposals import visible

    print(visible(text), end=end, flush=True)


def _lines() -> Iterator[str]:
    if at_terminal():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` history and editing.
    with contextlib.suppress(EOFError):
        while True:
            if line := input("> " if at_terminal() else "").removeprefix("\ufeff").strip():
                yield line.encode(errors="replace").decode()


@contextlib.contextmanager
def _stopping() -> Iterator[threading.Event]:
    """The first Ctrl-C stops the turn, and the second leaves."""
    stop = threading.Event()

    def interrupted(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = signal.signal(signal.SIGINT, interrupted)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, before)
