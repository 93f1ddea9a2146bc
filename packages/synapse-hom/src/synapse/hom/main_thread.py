"""The one queue through which every thread reaches Houdini's main thread."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from synapse.core.calls import StillRunning
from synapse.core.errors import Refusal

T = TypeVar("T")

PATIENCE = 20.0
"""Seconds for one visit. An edit makes two, and no call may block past 45."""
SLICE = 0.03
"""Seconds after which Houdini gets its thread back, if there is a point to stop at."""
LINGER = 0.003
"""Each trip through the event loop costs about 50 ms, so it pays to wait a moment for a caller's next visit."""

_STUCK = "Houdini may be cooking, or showing a dialog that the artist must close."


@dataclass(eq=False)
class _Visit:
    work: Callable[[], Any]
    result: Future[Any] = field(default_factory=Future)
    asked: float = field(default_factory=time.monotonic)


class MainThread:
    def __init__(self, post: Callable[[Callable[[], None]], None]) -> None:
        """`post` has the event loop call a function soon, and may be called from any thread."""
        self.visits = 0
        self.patience = PATIENCE
        self.slice_end = 0.0
        self._post = post
        self._posted = False
        self._closed = False
        self._queue: deque[_Visit] = deque()
        self._arrived = threading.Condition()
        self._running_since: float | None = None
        self._ident = threading.main_thread().ident

    @property
    def here(self) -> bool:
        return threading.get_ident() == self._ident

    @property
    def visiting(self) -> bool:
        return self._running_since is not None

    def busy_for(self) -> float:
        with self._arrived:
            oldest = self._running_since or (self._queue[0].asked if self._queue else None)
        return time.monotonic() - oldest if oldest else 0.0

    def run(self, work: Callable[[], T], patience: float | None = None) -> T:
        if self.here:  # Queueing from here would wait for itself, as `hdefereval` does.
            return work() if self.visiting else self._as_visit(work, time.monotonic())
        visit, seconds = self._enqueue(work), min(self.patience, patience or self.patience)
        if not wait([visit.result], seconds).done:
            with self._arrived:
                dropped = visit in self._queue
                if dropped:
                    self._queue.remove(visit)
            if dropped:
                raise Refusal(
                    f"Houdini was busy for {seconds:.0f} s, so the request was dropped and nothing changed.",
                    hint=f"{_STUCK} Try again.",
                    code="busy",
                )
            if not visit.result.done():
                raise StillRunning(f"This is still running after {seconds:.0f} s. {_STUCK}", visit.result)
        result: T = visit.result.result()
        return result

    def soon(self, work: Callable[[], object]) -> None:
        """Like `run`, without waiting."""
        if self.here:
            self.run(work)
        else:
            self._enqueue(work)

    def drain(self) -> None:
        """Run what is queued, for one slice."""
        with self._arrived:
            self._posted = False
        if self.visiting:  # Houdini turns its event loop inside dialogs and long operations too.
            return
        self.slice_end = time.monotonic() + SLICE
        while visit := self._next():
            try:
                visit.result.set_result(self._as_visit(visit.work, visit.asked, wake=False))
            except BaseException as error:
                visit.result.set_exception(error)
                if isinstance(error, KeyboardInterrupt):
                    raise
        self._wake()

    def serve(self, stop: threading.Event | None = None) -> None:
        """Answer other threads until `stop` is set. Hython has no event loop, so its main thread calls this."""
        while not self._closed and not (stop and stop.is_set()):
            with self._arrived:
                self._arrived.wait_for(lambda: self._queue, 0.05)
            self.drain()

    def close(self) -> None:
        with self._arrived:
            self._closed = True
            while self._queue:
                self._queue.popleft().result.set_exception(_closing())

    def _enqueue(self, work: Callable[[], object]) -> _Visit:
        visit = _Visit(work)
        with self._arrived:
            if self._closed:
                raise _closing()
            self._queue.append(visit)
            self._arrived.notify()
        self._wake()
        return visit

    def _wake(self) -> None:
        with self._arrived:
            wanted = bool(self._queue) and not self._posted
            self._posted |= wanted
        if wanted:
            try:
                self._post(self.drain)
            except BaseException:
                self._posted = False
                raise

    def _next(self) -> _Visit | None:
        left = self.slice_end - time.monotonic()
        with self._arrived:
            if left > 0 and self._arrived.wait_for(lambda: self._queue, min(LINGER, left)):
                return self._queue.popleft()
        return None

    def _as_visit(self, work: Callable[[], T], asked: float, *, wake: bool = True) -> T:
        self.visits += 1
        self._running_since = asked
        try:
            return work()
        finally:
            self._running_since = None
            if wake:
                self._wake()


def _closing() -> Refusal:
    return Refusal("Houdini is closing.", hint="Nothing was changed.", code="closed")
