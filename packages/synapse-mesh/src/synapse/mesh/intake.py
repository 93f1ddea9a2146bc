"""Decides what becomes of the mail that a broker hands over. The listener does the writing."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from synapse.core.errors import Refusal
from synapse.mesh.envelope import Envelope, Malformed, Message, Signature, verify_together
from synapse.mesh.follower import Follower
from synapse.mesh.inbox import Inbox, Unfit
from synapse.mesh.outbox import DELIVERED
from synapse.mesh.rates import Rate


@dataclass
class Batch:
    mail: list[tuple[Envelope, Signature]] = field(default_factory=list)
    """For the inbox."""
    fresh: dict[str, Message] = field(default_factory=dict)
    """Of that, what is verified, by id."""
    refused: list[tuple[bytes, Refusal]] = field(default_factory=list)
    receipts: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """For each sender, a status for each nonce."""


class Intake:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._rates: dict[str, Rate] = defaultdict(lambda: Rate(inbox.settings.max_per_minute, 60))

    def sort(self, follower: Follower, payloads: list[bytes]) -> Batch:
        batch, parsed = Batch(), []
        for payload in payloads:
            try:
                parsed.append((Envelope.parse(payload), payload))
            except Malformed as problem:
                batch.refused.append((payload, problem))
        keys = {sender: self._inbox.keyring.key_of(sender) for sender in {each.sender for each, _ in parsed}}
        verify_together([(envelope, keys[envelope.sender]) for envelope, _ in parsed])
        for envelope, payload in parsed:
            try:
                self._admit(batch, follower, envelope)
            except Unfit as problem:
                batch.refused.append((payload, problem))
                if problem.verified:
                    batch.receipts[envelope.sender].setdefault(envelope.nonce, f"refused: {problem.message}")
        return batch

    def _admit(self, batch: Batch, follower: Follower, envelope: Envelope) -> None:
        if follower.has_seen(envelope) or envelope.id in batch.fresh:
            self._inbox.open(envelope)  # A true repeat gets its receipt again: the first may have been lost.
        else:
            message = follower.open(envelope, unverified=not self._inbox.settings.enforce)
            verified = message.signature == "ok"
            # Strangers share one allowance, so that they cannot use up that of the agent they claim to be.
            if not self._rates[message.sender if verified else ""].allows():
                raise Unfit("rate", f"{message.sender} is over the limit of messages a minute.")
            batch.mail.append((envelope, message.signature))
            if not verified:
                return
            batch.fresh[message.id] = message
        batch.receipts[envelope.sender].setdefault(envelope.nonce, DELIVERED)
