"""How many requests each tier answered, and how quickly."""

from __future__ import annotations

import threading
from collections import defaultdict
from dataclasses import dataclass

from synapse.core.calls import Call
from synapse.core.receipts import Answer


@dataclass(slots=True)
class _Tally:
    requests: int = 0
    succeeded: int = 0
    seconds: float = 0.0


class RouterStats:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tiers: defaultdict[str, _Tally] = defaultdict(_Tally)

    @classmethod
    def from_call(cls, call: Call) -> RouterStats:
        return call.pipeline.service(cls, cls)

    def count(self, tier: str, succeeded: bool, seconds: float) -> None:
        with self._lock:
            tally = self._tiers[tier]
            tally.requests += 1
            tally.succeeded += succeeded
            tally.seconds += seconds

    def report(self) -> Answer:
        with self._lock:
            tiers = {
                name: {
                    "requests": each.requests,
                    "succeeded": each.succeeded,
                    "mean_ms": round(1000 * each.seconds / each.requests, 2),
                }
                for name, each in self._tiers.items()
            }
        lines = [
            f"{name}: {each['requests']} answered, {each['succeeded']} succeeded, mean {each['mean_ms']} ms"
            for name, each in tiers.items()
        ]
        total = sum(each["requests"] for each in tiers.values())
        return Answer(
            "\n".join(lines) or "No request was routed in this session.", {"requests": total, "tiers": tiers}
        )
