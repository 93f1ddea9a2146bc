"""Where a router meets the tiers that answer plain-language requests.

A `synapse.tiers` entry point names a `TierFactory`. A router calls it once, with its session, and only when a
request gets past the tiers that need no model. So one tier object serves one conversation.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from synapse.core.receipts import Outcome, Receipt
from synapse.core.session import Session

GROUP = "synapse.tiers"
_POLL = 0.1


def _ignore(*_: object) -> None:
    return None


@dataclass(frozen=True)
class Request:
    """One thing that a person typed. The callbacks run on the thread that answers it."""

    text: str
    session: Session
    network: str | None = None
    """The network that the person is looking at, where that is known."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set from any thread. A tier makes no call once it is set."""
    on_text: Callable[[str], None] = _ignore
    """Each new piece of the reply. A router sends the whole text here if the tier streamed none."""
    on_progress: Callable[[float, str], None] = _ignore
    """The fraction done, and what is being done."""
    on_receipt: Callable[[Receipt], None] = _ignore
    """The last receipt of each call, as soon as there is one."""
    earlier: tuple[tuple[str, Reply], ...] = ()
    """The conversation's latest requests with their replies, oldest first, whichever tier gave them."""

    def call(self, tool: str, arguments: Mapping[str, Any] | str) -> Receipt:
        """Make a call and report its receipt."""
        return self.finish(self.session.send(tool, arguments))

    def finish(self, receipt: Receipt) -> Receipt:
        """Follow a job to its end, cancelling it on `stop`, and report the receipt."""
        cancelled = False
        while receipt.outcome == "started":
            job = receipt.data["job"]
            if "progress" in receipt.data:
                self.on_progress(receipt.data["progress"], receipt.data["message"])
            if self.stop.is_set() and not cancelled:
                cancelled = True
                self.session.call("synapse_cancel", job=job)
            receipt = self.session.call("synapse_job", job=job, wait=_POLL)
        self.on_receipt(receipt)
        return receipt


@dataclass(frozen=True, slots=True)
class Reply:
    tier: str
    why: str
    """One sentence on why this tier took the request."""
    outcome: Outcome
    text: str
    receipts: tuple[Receipt, ...] = ()
    """Of every call made for the request, in order."""
    data: Mapping[str, Any] = field(default_factory=dict)
    stopped: bool = False

    @property
    def succeeded(self) -> bool:
        return self.outcome in ("ok", "applied", "previewed")

    @property
    def images(self) -> tuple[str, ...]:
        return tuple(image for receipt in self.receipts for image in receipt.images)

    def to_dict(self) -> dict[str, Any]:
        return {
            "tier": self.tier,
            "why": self.why,
            "outcome": self.outcome,
            "text": self.text,
            "data": dict(self.data),
            "images": list(self.images),
            "receipts": [receipt.to_dict() for receipt in self.receipts],
            "stopped": self.stopped,
        }


@dataclass(frozen=True, slots=True)
class Declined:
    """The tier changed nothing, and the next one may try. The person sees `why` if none answers."""

    why: str


class Tier(Protocol):
    """It may also have `close()`, which its router calls."""

    @property
    def name(self) -> str: ...

    @property
    def order(self) -> int:
        """Lower is asked first. The tiers that need no model always come before all of these."""

    def answer(self, request: Request) -> Reply | Declined: ...


TierFactory = Callable[[Session], Tier]
