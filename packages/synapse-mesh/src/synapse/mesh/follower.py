"""Reads an inbox onwards, and remembers through restarts which messages it has had."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Iterator

from synapse.mesh.envelope import Envelope, Malformed, Message
from synapse.mesh.inbox import Inbox, Unfit
from synapse.mesh.lines import START, VERSION, Cursor, Lines, Record, Span, require_known_version

_MOST_LINES = 5000


class Follower:
    """The inbox is written first and this record second, so a kill between the two loses and repeats nothing."""

    def __init__(self, inbox: Inbox, name: str) -> None:
        self._inbox = inbox
        self._log = Lines(inbox.settings.state / f"{name}.jsonl", 0o600)
        self._seen: dict[str, float] = {}
        self._cursor: Cursor = START
        self._forgotten = 0.0
        """Nonces up to this time are gone, so nothing as old gets in, even if the age limit is raised."""
        self._lines = 0
        for record in filter(None, self._log):
            require_known_version(record, self._log.path)
            self._seen |= record["seen"]
            self._cursor = (record["cursor"][0], record["cursor"][1])
            self._forgotten = record["forgotten"]
            self._lines += 1
        if not self._lines:
            self._skip_backlog()

    def begin(self) -> None:
        """Start keeping the record. Only the holder of the agent's listener lock may."""
        if max_age := self._inbox.settings.max_age:
            oldest = time.time() - max_age
            self._forgotten = max([self._forgotten, *(at for at in self._seen.values() if at < oldest)])
            self._seen = {id: at for id, at in self._seen.items() if at >= oldest}
        with self._log.rewriting() as records:
            records[:] = [self._record(self._seen)]
        self._lines = 1

    def has_seen(self, envelope: Envelope) -> bool:
        return envelope.id in self._seen

    def open(self, envelope: Envelope, *, unverified: bool = False) -> Message:
        message = self._inbox.open(envelope, unverified=unverified, fresh=True)
        if envelope.sent_at <= self._forgotten:
            raise Unfit("stale", "It is older than the record of nonces.", verified=message.signature == "ok")
        return message

    def unseen(self) -> Iterator[Message]:
        """New verified mail. Call `mark` when one has been dealt with; until then it comes again."""
        for record, cursor in self._inbox.lines.after(self._cursor):
            message = None
            with contextlib.suppress(Malformed, Unfit):
                if not self.has_seen(envelope := Envelope.parse(record.get("payload"))):
                    message = self.open(envelope)
            if message:
                yield message
            self._cursor = cursor

    def skip(self, appended: Span) -> None:
        """Do not read back what the caller has just written, unless someone else wrote first."""
        if appended[0] == self._cursor[0]:
            self._cursor = appended[1]

    def mark(self, messages: Iterable[Message]) -> None:
        if seen := {message.id: message.sent_at for message in messages}:
            self._seen |= seen
            self._log.append([self._record(seen)])
            self._lines += 1
            if self._lines > max(_MOST_LINES, len(self._seen) // 2):
                self.begin()

    def _record(self, seen: dict[str, float]) -> Record:
        return {"version": VERSION, "seen": seen, "cursor": self._cursor, "forgotten": self._forgotten}

    def _skip_backlog(self) -> None:
        """What was delivered before the very first start is not news."""
        for record, cursor in self._inbox.lines.after(START):
            self._cursor = cursor
            if isinstance(verdict := record.get("_verify"), dict) and verdict.get("status") == "ok":
                with contextlib.suppress(Malformed):
                    envelope = Envelope.parse(record.get("payload"))
                    self._seen[envelope.id] = envelope.sent_at
