"""Counts the calls of a server: by tool for metrics, and by client for working periods."""

from __future__ import annotations

import bisect
import itertools
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from synapse.core.receipts import Receipt

BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 45.0)
IDLE_SECONDS = 30 * 60
_MOST_PERIODS = 100


@dataclass
class _ToolFigures:
    outcomes: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0
    buckets: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))


@dataclass
class Period:
    """One client's calls, up to a pause of half an hour. Reconnecting does not end it."""

    client: str
    started: float
    last_call: float
    outcomes: Counter[str] = field(default_factory=Counter)
    last_edits: deque[str] = field(default_factory=lambda: deque(maxlen=5))

    def summary(self) -> str:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.most_common())
        start = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.started))
        line = f"{self.client}: {(self.last_call - self.started) / 60:.0f} min from {start}; calls: {counts}."
        return "\n  ".join((line, *self.last_edits))


class Activity:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._tools: dict[str, _ToolFigures] = {}
        self._current: dict[str, Period] = {}
        self._ended: deque[Period] = deque(maxlen=_MOST_PERIODS)

    def record(self, client: str, tool: str, receipt: Receipt, seconds: float) -> None:
        with self._lock:
            figures = self._tools.get(tool) or self._tools.setdefault(tool, _ToolFigures())
            figures.outcomes[receipt.outcome] += 1
            figures.seconds += seconds
            figures.buckets[bisect.bisect_left(BUCKETS, seconds)] += 1
            period = self._period(client)
            period.outcomes[receipt.outcome] += 1
            if receipt.outcome == "applied":
                period.last_edits.append(receipt.text.partition("\n")[0][:120])

    def _period(self, client: str) -> Period:
        now, period = self._clock(), self._current.pop(client, None)
        if period and now - period.last_call > IDLE_SECONDS:
            self._ended.append(period)
            period = None
        self._current[client] = period = period or Period(client, now, now)
        period.last_call = now
        if len(self._current) > _MOST_PERIODS:
            self._ended.append(self._current.pop(next(iter(self._current))))
        return period

    def periods(self) -> list[dict[str, Any]]:
        """Latest first."""
        with self._lock:
            return [
                {
                    **vars(each),
                    "outcomes": dict(each.outcomes),
                    "last_edits": list(each.last_edits),
                    "active": self._clock() - each.last_call <= IDLE_SECONDS,
                    "summary": each.summary(),
                }
                for each in sorted((*self._ended, *self._current.values()), key=lambda each: -each.last_call)
            ]

    def tools(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            return {
                name: {
                    "calls": each.outcomes.total(),
                    "outcomes": dict(each.outcomes),
                    "seconds": each.seconds,
                }
                | {"buckets": list(itertools.accumulate(each.buckets))}
                for name, each in sorted(self._tools.items())
            }


def prometheus(tools: dict[str, dict[str, Any]], gauges: dict[str, float]) -> Iterator[str]:
    yield "# TYPE synapse_calls_total counter"
    for name, each in tools.items():
        for outcome, count in sorted(each["outcomes"].items()):
            yield f'synapse_calls_total{{tool="{name}",outcome="{outcome}"}} {count}'
    yield "# TYPE synapse_call_seconds histogram"
    for name, each in tools.items():
        for bound, count in zip((*BUCKETS, "+Inf"), each["buckets"], strict=True):
            yield f'synapse_call_seconds_bucket{{tool="{name}",le="{bound}"}} {count}'
        yield f'synapse_call_seconds_sum{{tool="{name}"}} {each["seconds"]:.6f}'
        yield f'synapse_call_seconds_count{{tool="{name}"}} {each["calls"]}'
    for name, value in gauges.items():
        yield f"# TYPE synapse_{name} gauge"
        yield f"synapse_{name} {value}"
