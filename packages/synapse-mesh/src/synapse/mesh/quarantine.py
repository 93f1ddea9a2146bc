"""What a listener would not deliver, kept for a person to look at and perhaps admit later."""

from __future__ import annotations

from dataclasses import dataclass

from synapse.core.errors import Refusal
from synapse.mesh.envelope import Envelope, Malformed, Signature, timestamp
from synapse.mesh.follower import Follower
from synapse.mesh.inbox import Inbox, Unfit, store
from synapse.mesh.lines import VERSION, Lines, Record, require_known_version

MOST_BYTES = 32 << 20
"""Past this the older half goes, so that a stranger cannot fill the disk."""


@dataclass(frozen=True, slots=True)
class Held:
    at: str
    reason: str
    detail: str
    payload: str


class Quarantine:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._lines = Lines(inbox.settings.state / "quarantine.jsonl", 0o600)

    def add(self, refused: list[tuple[bytes, Refusal]]) -> None:
        fields = {"version": VERSION, "at": timestamp()}
        self._lines.append(
            fields | {"reason": why.code, "detail": why.message, "payload": _text(payload, why)}
            for payload, why in refused
        )
        if self._lines.size() > MOST_BYTES:
            with self._lines.rewriting() as records:
                room = MOST_BYTES // 2
                newest = [r for r in reversed(records) if r and (room := room - _size(r)) > 0]
                records[:] = reversed(newest)

    def all(self) -> list[Held]:
        return [self._held(record) for record in self._lines if record]

    def retry(self) -> int:
        """Deliver what passes now, as after pinning its sender's key. Returns how many."""
        follower = Follower(self._inbox, "delivered")
        arrived = {message.id for message in follower.unseen()}
        admitted: list[tuple[Envelope, Signature]] = []
        with self._lines.rewriting() as records:
            kept = []
            for record in filter(None, records):
                try:
                    follower.open(envelope := Envelope.parse(self._held(record).payload))
                except (Malformed, Unfit):
                    kept.append(record)
                    continue
                if not follower.has_seen(envelope) and envelope.id not in arrived:
                    arrived.add(envelope.id)
                    admitted.append((envelope, "ok"))
            store(self._inbox.lines, admitted, sync=True)
            records[:] = kept
        return len(admitted)

    def clear(self) -> None:
        with self._lines.rewriting() as records:
            records.clear()

    def _held(self, record: Record) -> Held:
        require_known_version(record, self._lines.path)
        return Held(record["at"], record["reason"], record["detail"], record["payload"])


def _text(payload: bytes, why: Refusal) -> str:
    return (payload[:2000] if isinstance(why, Malformed) else payload).decode(errors="replace")


def _size(record: Record) -> int:
    return len(record["payload"]) + 200
