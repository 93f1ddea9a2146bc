"""Saved conversations: one durable log each, in the user's own folder, written as the turn goes."""

from __future__ import annotations

import re
import secrets
import shutil
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from synapse.agent.context import Seen
from synapse.agent.messages import Message
from synapse.core.errors import Refusal, SynapseError
from synapse.core.log import DurableLog
from synapse.core.model_setup import SavedConversation, SavedTurn, TurnReceipt
from synapse.core.places import Project, user_home

VERSION = 1
_MESSAGE, _RECEIPT = TypeAdapter(Message), TypeAdapter(TurnReceipt)
_INTERRUPTED = "Interrupted, so this may or may not have run. Look at the scene before you repeat it."


class Conversation:
    """`messages` is what the model is sent, which shrinks; the log keeps everything."""

    def __init__(self, project: Project, id: str | None = None, *, saved: bool = True) -> None:
        self.id = id or f"c{secrets.token_hex(4)}"
        self.messages: list[Message] = []
        self.turns: list[SavedTurn] = []
        self.seen = Seen()
        self.updated_at = 0.0
        self._log = DurableLog(_existing(project, id) if id else _shelf(project) / self.id) if saved else None
        for record in self._log.read() if self._log and id else ():
            if record.get("version") != VERSION:
                raise SynapseError(f"Conversation {id} is from a newer Synapse.", hint="Upgrade Synapse.")
            self._take(record)
        self.seen.briefing = ""  # The turn that held it may no longer fit.

    def begin(self, request: str, opening: Message) -> None:
        if self._log:
            self._log.folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._record({"request": request, "revision": self.seen.revision})
        self.add(opening)

    def add(self, message: Message) -> None:
        self._record({"message": asdict(message)})

    def withdraw_turn(self) -> None:
        """After a refusal, since a provider would go on refusing a history that holds its cause."""
        self._record({"withdrawn": True})

    def end(self, reply: str, receipt: TurnReceipt) -> None:
        self._record({"reply": reply, "receipt": asdict(receipt)}, sync=True)

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _record(self, record: dict[str, Any], *, sync: bool = False) -> None:
        record |= {"version": VERSION, "time": time.time()}
        self._take(record)
        if self._log:
            self._log.append(record, sync=sync)

    def _take(self, record: Mapping[str, Any]) -> None:
        self.updated_at = record["time"]
        if "message" in record:
            self.messages.append(_MESSAGE.validate_python(record["message"]))
        elif "request" in record:
            self._answer_open_calls()
            self.turns.append(SavedTurn(record["request"], "", None))
            self.seen.revision = record["revision"]
        elif "withdrawn" in record:
            del self.messages[max(at for at, each in enumerate(self.messages) if each.role == "user") :]
            self.seen.briefing = ""
        else:
            receipt = _RECEIPT.validate_python(record["receipt"])
            self.turns[-1] = SavedTurn(self.turns[-1].request, record["reply"], receipt)

    def _answer_open_calls(self) -> None:
        """Every provider refuses a history in which a call has no result."""
        answered = set()
        for message in reversed(self.messages):
            if message.role != "tool":
                self.messages += [
                    Message("tool", _INTERRUPTED, answers=call.id, failed=True)
                    for call in message.calls
                    if call.id not in answered
                ]
                return
            answered.add(message.answers)


def saved_conversations(project: Project) -> list[SavedConversation]:
    """Newest first. One that cannot be read is listed, with the reason as its title."""
    found = []
    for folder in _shelf(project).glob("c????????"):
        try:
            each = Conversation(project, folder.name)
        except SynapseError as error:
            found.append(SavedConversation(folder.name, error.message, folder.stat().st_mtime, 0))
        else:
            title = " ".join(each.turns[0].request.split())[:80] if each.turns else ""
            found.append(SavedConversation(each.id, title, each.updated_at, len(each.turns)))
    return sorted(found, key=lambda each: each.updated_at, reverse=True)


def delete_conversation(project: Project, id: str) -> None:
    shutil.rmtree(_existing(project, id))


def _shelf(project: Project) -> Path:
    return user_home() / "conversations" / project.key


def _existing(project: Project, id: str) -> Path:
    """Also among the unsaved scene's, where a conversation stays that began before the first save."""
    if re.fullmatch(r"c[0-9a-f]{8}", id):
        for shelf in (_shelf(project), _shelf(Project())):
            if (shelf / id).is_dir():
                return shelf / id
    raise Refusal(
        f"This project has no conversation {id[:40]!r}.",
        hint="List them with `synapse chat --list`.",
        code="unknown_conversation",
    )
