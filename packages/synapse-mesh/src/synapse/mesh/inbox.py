"""An agent's inbox. Anyone may write the file, so every reader checks each record afresh."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from synapse.core.errors import Refusal
from synapse.mesh.envelope import Envelope, Malformed, Message, Signature, seconds, timestamp
from synapse.mesh.keyring import Keyring
from synapse.mesh.lines import Lines, Record, Span
from synapse.mesh.names import TOPIC, checked_topic, is_name, mail_topic
from synapse.mesh.settings import Settings

CLOCK_SKEW = 300.0
_OLD_RUN = 200
"""A search stops after this many old records in a row; one alone may be a writer with a wrong clock."""


class Unfit(Refusal):
    """A message that must not be delivered. The code says why, in a word."""

    def __init__(self, code: str, message: str, *, verified: bool = False) -> None:
        super().__init__(message, code=code)
        self.verified = verified


@dataclass(frozen=True, slots=True)
class Tail:
    messages: list[Message]
    """Oldest first."""
    withheld: dict[str, int]
    """How many records among them were left out, by reason."""


class Topics:
    """Membership is an empty file in the comms folder, where senders without a broker can see it."""

    def __init__(self, settings: Settings) -> None:
        self._folder = settings.comms / "topics"
        self._agent = settings.agent

    def join(self, topic: str) -> None:
        marker = self._marker(topic)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()

    def leave(self, topic: str) -> None:
        self._marker(topic).unlink(missing_ok=True)

    def joined(self) -> list[str]:
        found = (marker.parent.name for marker in self._folder.glob(f"*/{self._agent}"))
        return sorted(filter(is_name, found))

    def members(self, topic: str) -> list[str]:
        return sorted(filter(is_name, (each.name for each in self._marker(topic).parent.glob("*"))))

    def __contains__(self, address: str) -> bool:
        return address.startswith(TOPIC) and self._marker(address).exists()

    def _marker(self, topic: str) -> Path:
        return self._folder / checked_topic(topic) / self._agent


class Inbox:
    def __init__(self, settings: Settings, keyring: Keyring) -> None:
        self.settings = settings
        self.keyring = keyring
        self.topics = Topics(settings)
        self.lines = inbox_file(settings.comms, settings.agent)

    def open(self, envelope: Envelope, *, unverified: bool = False, fresh: bool = False) -> Message:
        """The one test that all mail passes. `fresh` applies the age limit, as on arrival."""
        settings = self.settings
        if envelope.to != settings.agent and envelope.to not in self.topics:
            raise Unfit("misaddressed", f"It is for {envelope.to}.")
        signature = envelope.signature(self.keyring.key_of(envelope.sender))
        verified = signature == "ok"
        if not verified and not (unverified and envelope.kind == "text" and not envelope.sealed):
            raise Unfit(signature, _SIGNATURES[signature].format(envelope.sender))
        age = time.time() - envelope.sent_at
        if age < -CLOCK_SKEW:
            raise Unfit("future", f"It is dated {-age:.0f} s ahead; a clock is wrong.", verified=verified)
        if fresh and 0 < settings.max_age < age:
            raise Unfit("stale", f"It is {age:.0f} s old.", verified=verified)
        if envelope.hops > settings.max_hops:
            raise Unfit("hops", f"It has made {envelope.hops} hops.", verified=verified)
        body: str | None = envelope.fields["body"]
        if envelope.sealed:
            identity = self.keyring.own_identity()
            body = identity.unseal(str(body), envelope.context) if identity else None
        if body is None:
            raise Unfit("undecryptable", "It was encrypted to another key.", verified=True)
        return envelope.message(body, signature)

    def tail(
        self,
        limit: int,
        since: float = 0.0,
        wanted: Callable[[Envelope], bool] = lambda _: True,
        *,
        unverified: bool = False,
    ) -> Tail:
        """The newest messages sent or received after `since`. Only those that pass count towards the limit."""
        found: dict[tuple[str, bool], Message] = {}
        withheld: dict[str, int] = {}
        for record, arrived in self._recent(since):
            if len(found) >= limit:
                break
            try:
                envelope = Envelope.parse(record.get("payload"))
                if (
                    max(envelope.sent_at, arrived) >= since
                    and wanted(envelope)
                    and (envelope.id, True) not in found
                ):
                    message = self.open(envelope, unverified=unverified)
                    found.setdefault((message.id, message.signature == "ok"), message)
            except (Malformed, Unfit) as problem:
                withheld[problem.code] = withheld.get(problem.code, 0) + 1
        return Tail(list(reversed(found.values())), withheld)

    def find(self, id: str, kinds: Collection[str] = ()) -> Message:
        found = self.tail(1, 0, lambda each: id.strip() in (each.id, each.nonce)).messages
        if not found or (kinds and found[0].kind not in kinds):
            what = " or ".join(kinds) or "message"
            raise Refusal(
                f"The inbox holds no verified {what} {id[:140]!r}.",
                hint="Read the inbox for the ids.",
                code="unknown_message",
            )
        return found[0]

    def _recent(self, since: float) -> Iterator[tuple[Record, float]]:
        old = 0
        for record in self.lines.newest_first():
            arrived = seconds(record.get("received_at"))
            old = old + 1 if arrived is not None and arrived < since - CLOCK_SKEW else 0
            if old > _OLD_RUN:
                return
            if "_marker" not in record and not str(record.get("topic")).endswith("/state"):
                yield record, arrived or 0.0


_SIGNATURES = {
    "unsigned": "It is not signed.",
    "no-key": "The keyring has no key for {}.",
    "bad": "Its signature is not that of {}.",
}


@lru_cache(maxsize=256)
def inbox_file(comms: Path, agent: str) -> Lines:
    return Lines(comms / f"{agent}-inbox.jsonl")


def store(inbox: Lines, mail: Iterable[tuple[Envelope, Signature]], *, sync: bool = False) -> Span:
    now = timestamp()
    records = (
        {
            "topic": mail_topic(envelope.to),
            "received_at": now,
            "payload": envelope.payload.decode(),
            "_verify": {"status": signature, "detail": f"from {envelope.sender}"},
        }
        for envelope, signature in mail
    )
    return inbox.append(records, sync=sync)
