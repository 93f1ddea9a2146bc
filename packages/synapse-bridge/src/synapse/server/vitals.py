"""The state of a served session: who is calling, how it is coping, and whether to take another call."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from synapse.core.calls import Call
from synapse.core.errors import Refusal
from synapse.core.pipeline import Pipeline
from synapse.core.plugins import log
from synapse.core.receipts import Receipt
from synapse.server.activity import Activity, prometheus
from synapse.server.resilience import (
    BackpressureController,
    CircuitBreaker,
    CircuitBreakerConfig,
    CircuitState,
    HealthMonitor,
    RateLimiter,
    Watchdog,
)

FROZEN_SECONDS = 10.0
_BREAKER = CircuitBreakerConfig(failure_threshold=5, timeout_seconds=10.0)


class Vitals:
    """Nothing here visits the host, so it all answers while the main thread is stuck."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.activity = Activity()
        self.limiter = RateLimiter(10_000, 20_000, per_client_share=0.5)
        self.backpressure = BackpressureController()
        self.watchdog = Watchdog(
            FROZEN_SECONDS,
            lambda seconds: log.warning("The main thread has not answered Synapse for %.0f s.", seconds),
            probe=getattr(pipeline.host, "busy_for", lambda: 0.0),
        )
        self.connections: set[object] = set()
        # One for each tool, so that a broken tool does not shut out the rest.
        self._breakers: dict[str, CircuitBreaker] = {}
        self._running = 0
        self._lock = threading.Lock()
        self._started = time.monotonic()

    @classmethod
    def of(cls, pipeline: Pipeline) -> Vitals:
        return pipeline.service(cls, lambda: cls(pipeline))

    @classmethod
    def from_call(cls, call: Call) -> Vitals:
        return cls.of(call.pipeline)

    def guarded(self, client: str, tool: str, visits_host: bool, work: Callable[[], Receipt]) -> Receipt:
        """Run `work`, or raise a `Refusal` without having started it."""
        allowed, limit = self.limiter.acquire(client)
        if not allowed:
            raise Refusal(
                "Too many calls a second.",
                hint=f"Wait {max(limit['retry_after'], 0.1):.1f} s, or send them as one synapse_batch.",
                code="rate_limited",
            )
        if visits_host and self.watchdog.frozen:
            raise Refusal(
                self._frozen(), hint="Look for a cook or an open dialog, then try again.", code="busy"
            )
        if self.backpressure.overloaded:
            raise Refusal(
                f"{self._running} calls are waiting already.", hint="Try again shortly.", code="busy"
            )
        breaker = self._breakers.get(tool) or self._breakers.setdefault(tool, CircuitBreaker(tool, _BREAKER))
        breaker.admit()
        started = time.monotonic()
        self._count(+1, None)
        try:
            receipt = work()
        finally:
            self._count(-1, time.monotonic() - started if visits_host else None)
        broke = receipt.outcome == "unknown" or (receipt.error and receipt.error.code == "internal")
        breaker.record(False if broke else None if receipt.error else True)
        return receipt

    def _count(self, change: int, seconds: float | None) -> None:
        with self._lock:
            self._running += change
            self.backpressure.report_metric(self._running, seconds)

    def _frozen(self) -> str:
        return f"Houdini's main thread has not answered for {self.watchdog.silent_for():.0f} s."

    def health(self) -> dict[str, Any]:
        monitor, frozen = HealthMonitor(), self.watchdog.frozen
        tripped = [name for name, each in list(self._breakers.items()) if each.state is CircuitState.OPEN]
        monitor.update("main_thread", not frozen, self._frozen() if frozen else "")
        monitor.update("load", not self.backpressure.overloaded, f"The load is {self.backpressure.level}.")
        monitor.update("tools", not tripped, f"These keep failing: {', '.join(tripped)}." if tripped else "")
        return monitor.get_report()

    def gauges(self) -> dict[str, float]:
        return {
            "uptime_seconds": round(time.monotonic() - self._started, 1),
            "connections": len(self.connections),
            "calls_running": self._running,
            "jobs_running": len(self._pipeline.jobs.running()),
            "main_thread_busy_seconds": round(self.watchdog.silent_for(), 3),
            "main_thread_freezes": self.watchdog.freezes,
            "healthy": int(self.health()["healthy"]),
        }

    def prometheus(self) -> str:
        return "\n".join((*prometheus(self.activity.tools(), self.gauges()), ""))

    def close(self) -> None:
        self.watchdog.stop()
