"""What keeps a long-running server answering: limits, a breaker, a watchdog, backpressure and health."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ParamSpec, TypeVar

from synapse.core.errors import Refusal

T = TypeVar("T")
P = ParamSpec("P")
Clock = Callable[[], float]
_MOST_CLIENTS = 1024


class _Bucket:
    def __init__(self, rate: float, size: float, now: float) -> None:
        self._rate, self._size, self._filled = rate, size, now
        self.tokens = size

    def wait_for(self, tokens: int, now: float) -> float:
        self.tokens = min(self._size, self.tokens + (now - self._filled) * self._rate)
        self._filled = now
        return max(0.0, (tokens - self.tokens) / self._rate)


class RateLimiter:
    """A token bucket for everyone together, and one for each client. `per_client_share` sizes the latter."""

    def __init__(
        self,
        tokens_per_second: float = 50.0,
        bucket_size: int = 100,
        per_client_share: float = 1.0,
        *,
        clock: Clock = time.monotonic,
    ) -> None:
        if min(tokens_per_second, per_client_share) <= 0 or bucket_size < 1:
            raise ValueError("The rate, the bucket's size and a client's share must be above 0.")
        self._share = (tokens_per_second * per_client_share, max(1.0, bucket_size * per_client_share))
        self._clock = clock
        self._everyone = _Bucket(tokens_per_second, bucket_size, clock())
        self._clients: OrderedDict[str, _Bucket] = OrderedDict()
        self._lock = threading.Lock()

    def acquire(self, client_id: str = "", tokens: int = 1) -> tuple[bool, dict[str, Any]]:
        with self._lock:
            now = self._clock()
            own = self._clients.pop(client_id, None) or _Bucket(*self._share, now)
            self._clients[client_id] = own
            if len(self._clients) > _MOST_CLIENTS:
                self._clients.popitem(last=False)
            for reason, bucket in (("client", own), ("global", self._everyone)):
                if wait := bucket.wait_for(tokens, now):
                    return False, {"reason": reason, "retry_after": wait, "remaining": 0}
            own.tokens -= tokens
            self._everyone.tokens -= tokens
            return True, {"retry_after": 0.0, "remaining": int(min(own.tokens, self._everyone.tokens))}


class CircuitState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"


class CircuitOpen(Refusal):
    code = "circuit_open"


@dataclass(frozen=True)
class CircuitBreakerConfig:
    failure_threshold: int = 5
    timeout_seconds: float = 60.0
    user_errors: tuple[type[Exception], ...] = (Refusal, ValueError, LookupError, TypeError)
    """These say that the request was wrong, and nothing about the service."""


class CircuitBreaker:
    """Refuses after several failures in a row. After the timeout, one call at a time may try again."""

    def __init__(
        self, name: str, config: CircuitBreakerConfig | None = None, *, clock: Clock = time.monotonic
    ) -> None:
        self.name = name
        self.config = config or CircuitBreakerConfig()
        self._clock = clock
        self._failures = 0
        self._refusing_until = 0.0
        self._lock = threading.Lock()

    @property
    def state(self) -> CircuitState:
        if self._failures < self.config.failure_threshold:
            return CircuitState.CLOSED
        return CircuitState.OPEN if self._clock() < self._refusing_until else CircuitState.HALF_OPEN

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        self.admit()
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            self.record(None if isinstance(error, self.config.user_errors) else False)
            raise
        self.record(True)
        return result

    def admit(self) -> None:
        with self._lock:
            state, now = self.state, self._clock()
            if state is CircuitState.OPEN:
                raise CircuitOpen(
                    f"{self.name} has failed {self._failures} times in a row, so this was not tried.",
                    hint=f"Try again in {self._refusing_until - now:.0f} s.",
                )
            if state is CircuitState.HALF_OPEN:
                self._refusing_until = now + self.config.timeout_seconds

    def record(self, worked: bool | None) -> None:
        """None for a user's error: it counts neither way, and gives up its turn as the trial call."""
        with self._lock:
            if worked is None:
                self._refusing_until = 0.0
            elif worked:
                self._failures = 0
            else:
                self._failures += 1
                self._refusing_until = self._clock() + self.config.timeout_seconds


class Watchdog:
    """Notices a frozen thread: one that stops calling `pet`, or whose `probe` reports too long a wait."""

    def __init__(
        self,
        timeout_seconds: float = 30.0,
        on_freeze: Callable[[float], object] | None = None,
        on_recover: Callable[[], object] | None = None,
        *,
        probe: Callable[[], float] | None = None,
    ) -> None:
        self.timeout_seconds = timeout_seconds
        self.freezes = 0
        self._on_freeze, self._on_recover, self._probe = on_freeze, on_recover, probe
        self._petted: float | None = None
        self._stopping: threading.Event | None = None

    def start(self) -> None:
        if self._stopping is None:
            self._stopping = threading.Event()
            self.pet()
            threading.Thread(
                target=self._watch, args=(self._stopping,), name="synapse watchdog", daemon=True
            ).start()

    def stop(self) -> None:
        if self._stopping:
            self._stopping.set()
        self._stopping = self._petted = None

    def pet(self) -> None:
        self._petted = time.monotonic()

    def silent_for(self) -> float:
        petted = self._petted
        return self._probe() if self._probe else 0.0 if petted is None else time.monotonic() - petted

    @property
    def frozen(self) -> bool:
        return self.silent_for() > self.timeout_seconds

    def _watch(self, stopping: threading.Event) -> None:
        was_frozen = False
        while not stopping.wait(min(1.0, self.timeout_seconds / 4)):
            frozen = self.frozen
            if frozen and not was_frozen:
                self.freezes += 1
                if self._on_freeze:
                    self._on_freeze(self.silent_for())
            elif was_frozen and not frozen and self._on_recover:
                self._on_recover()
            was_frozen = frozen


class BackpressureLevel(StrEnum):
    NORMAL = "normal"
    ELEVATED = "elevated"
    HIGH = "high"
    CRITICAL = "critical"


class BackpressureController:
    """Rates the load by the calls that wait and by how long they take. Slowness alone is never critical."""

    def __init__(
        self,
        queue_sizes: tuple[int, int, int] = (24, 64, 128),
        processing_times: tuple[float, float] = (1.0, 10.0),
    ) -> None:
        self._queue_sizes, self._processing_times = queue_sizes, processing_times
        self._queue_size, self._processing_time = 0, 0.0

    def report_metric(self, queue_size: int, processing_time: float | None = None) -> None:
        self._queue_size = queue_size
        if processing_time is not None:
            self._processing_time += (processing_time - self._processing_time) / 4

    @property
    def overloaded(self) -> bool:
        return self._queue_size >= self._queue_sizes[-1]

    @property
    def level(self) -> BackpressureLevel:
        by_queue = sum(self._queue_size >= size for size in self._queue_sizes)
        by_time = sum(self._processing_time >= seconds for seconds in self._processing_times)
        return list(BackpressureLevel)[max(by_queue, by_time)]

    def should_throttle(self) -> tuple[bool, dict[str, Any]]:
        level = self.level
        details = {"level": level, "queue_size": self._queue_size, "processing_time": self._processing_time}
        return level in (BackpressureLevel.HIGH, BackpressureLevel.CRITICAL), details


class HealthMonitor:
    def __init__(self) -> None:
        self._components: dict[str, dict[str, Any]] = {}

    def update(self, component: str, healthy: bool, message: str = "") -> None:
        self._components[component] = {"healthy": healthy, "message": message}

    def get_report(self) -> dict[str, Any]:
        components = dict(self._components)
        return {"healthy": all(each["healthy"] for each in components.values()), "components": components}
