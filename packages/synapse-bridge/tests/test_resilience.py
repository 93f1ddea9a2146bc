import threading

import pytest

from synapse.core.errors import Refusal
from synapse.core.receipts import Receipt
from synapse.server.activity import IDLE_SECONDS, Activity
from synapse.server.resilience import (
    BackpressureController,
    CircuitBreaker,
    CircuitBreakerConfig,
    CircuitOpen,
    HealthMonitor,
    RateLimiter,
    Watchdog,
)


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def fail(error):
    raise error


def test_one_client_cannot_take_everyones_tokens():
    clock = Clock()
    limiter = RateLimiter(tokens_per_second=2.0, bucket_size=4, per_client_share=0.5, clock=clock)
    assert [limiter.acquire(client_id=each)[0] for each in "aaabb"] == [True, True, False, True, True]
    assert limiter.acquire("c") == (False, {"reason": "global", "retry_after": 0.5, "remaining": 0})
    clock.now = 1
    assert [limiter.acquire("a")[0] for _ in range(2)] == [True, False]


def test_the_breaker_opens_tries_once_and_closes():
    clock = Clock()
    breaker = CircuitBreaker(
        "houdini", CircuitBreakerConfig(failure_threshold=2, timeout_seconds=60), clock=clock
    )
    for error in (Refusal("no"), ValueError(), KeyError(), OSError(), OSError()):
        with pytest.raises(type(error)):
            breaker.call(fail, error)
    with pytest.raises(CircuitOpen, match="60 s"):
        breaker.call(max, 1, 2)
    clock.now = 61

    def trial():
        with pytest.raises(CircuitOpen):
            breaker.call(max, 1, 2)
        return "worked"

    assert breaker.call(trial) == "worked" and breaker.state == "closed"


def test_the_watchdog_reports_a_freeze_and_the_recovery():
    froze, recovered = threading.Event(), threading.Event()
    dog = Watchdog(0.05, lambda seconds: froze.set(), recovered.set)
    dog.start()
    assert froze.wait(10) and dog.frozen
    while not recovered.wait(0.005):
        dog.pet()
    dog.stop()
    assert dog.freezes and not dog.frozen


@pytest.mark.parametrize(
    ("queue", "seconds", "level", "throttle"),
    [
        (0, 0.01, "normal", False),
        (50, 0.2, "elevated", False),
        (1, 900, "high", True),
        (500, 0, "critical", True),
    ],
)
def test_backpressure_levels(queue, seconds, level, throttle):
    controller = BackpressureController()
    controller.report_metric(queue_size=queue, processing_time=seconds)
    should, details = controller.should_throttle()
    assert (should, details["level"]) == (throttle, level)


def test_health_is_that_of_the_worst_part():
    monitor = HealthMonitor()
    monitor.update("websocket", healthy=True)
    assert monitor.get_report()["healthy"]
    monitor.update("houdini", healthy=False)
    assert not monitor.get_report()["healthy"]


def test_a_long_pause_ends_a_working_period():
    clock = Clock()
    activity = Activity(clock)
    for now in (0, 600, 601 + IDLE_SECONDS):
        clock.now = now
        activity.record("claude", "tool", Receipt("1", "tool", "ok", "host", "text"), 0.001)
    assert [(each["active"], each["outcomes"]["ok"]) for each in activity.periods()] == [
        (True, 1),
        (False, 2),
    ]
