"""Mail given to a broker, kept until its recipient signs a receipt."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass

from synapse.mesh.envelope import Envelope
from synapse.mesh.lines import START, VERSION, Cursor, Lines, require_known_version
from synapse.mesh.settings import WEEK, Settings

UNCONFIRMED, DELIVERED = "unconfirmed", "delivered"
_KEPT_DELIVERED = 2000


@dataclass(slots=True)
class Posted:
    to: str
    nonce: str
    sent_at: float
    payload: str
    status: str = UNCONFIRMED
    """Or what the recipient signed: `delivered`, `refused: ...`, or its answer to a command."""


class Outbox:
    def __init__(self, settings: Settings) -> None:
        self._lines = Lines(settings.state / "outbox.jsonl", 0o600)
        self._posted: dict[tuple[str, str], Posted] = {}
        self._cursor: Cursor = START

    def add(self, envelope: Envelope) -> None:
        sent = [envelope.to, envelope.nonce, envelope.sent_at, envelope.payload.decode()]
        self._lines.append([{"version": VERSION, "sent": sent}])

    def settle(self, recipient: str, statuses: Mapping[str, object]) -> None:
        self._lines.append([{"version": VERSION, "by": recipient, "statuses": statuses}])

    def all(self) -> list[Posted]:
        """Oldest first. What other processes of this agent sent, and were told, is included."""
        self._catch_up()
        return list(self._posted.values())

    def unconfirmed(self) -> list[Posted]:
        return [each for each in self.all() if each.status == UNCONFIRMED]

    def status(self, to: str, nonce: str) -> str:
        self._catch_up()
        posted = self._posted.get((to, nonce))
        return posted.status if posted else UNCONFIRMED

    def tidy(self) -> None:
        """Drop all but the latest delivered mail, and everything over two weeks old."""
        oldest, posted = time.time() - 2 * WEEK, self.all()
        delivered = sum(each.status == DELIVERED for each in posted)
        if delivered < 2 * _KEPT_DELIVERED and not (posted and posted[0].sent_at < oldest - WEEK):
            return
        with self._lines.rewriting() as records:
            spare = [each for each in self.all() if each.status == DELIVERED][:-_KEPT_DELIVERED]
            dropped = set(map(id, spare))
            records[:] = [
                {"version": VERSION, "sent": [each.to, each.nonce, each.sent_at, each.payload, each.status]}
                for each in self._posted.values()
                if id(each) not in dropped and each.sent_at > oldest
            ]
            records.insert(0, {"version": VERSION, "afresh": True})
        self._cursor = START

    def _catch_up(self) -> None:
        for record, cursor in self._lines.after(self._cursor):
            self._cursor = cursor
            require_known_version(record, self._lines.path)
            if "afresh" in record:  # Some process has tidied the file, so what we knew may be gone from it.
                self._posted = {}
            if "sent" in record:
                new = Posted(*record["sent"])
                self._posted.setdefault((new.to, new.nonce), new)
            for nonce, status in record.get("statuses", {}).items():
                posted = self._posted.get((record["by"], nonce))
                if posted and posted.status == UNCONFIRMED:
                    posted.status = str(status)[:200]
                    if posted.status == DELIVERED:
                        posted.payload = ""
