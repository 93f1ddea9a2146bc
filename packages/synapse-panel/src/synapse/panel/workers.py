"""Work off the UI thread, and results back on it."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from synapse.core.errors import SynapseError
from synapse.panel.qt import QtCore

T = TypeVar("T")
log = logging.getLogger("synapse")

_SLICE = 0.006


class Workers:
    """Plain threads and a queue: destroying a running `QThread` aborts Houdini, and so can a signal's payload."""

    def __init__(self, parent: QtCore.QObject, on_error: Callable[[str], object]) -> None:
        self.closed = threading.Event()
        self._on_error = on_error
        self._posted: deque[Callable[[], object]] = deque()
        self._threads: list[threading.Thread] = []
        self._timer = QtCore.QTimer(parent)
        self._timer.setInterval(10)
        self._timer.timeout.connect(self._drain)

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Call from the UI thread. `work` must touch no widget; `done` and `failed` may."""

        def attempt() -> None:
            try:
                result = work()
            except (SynapseError, OSError) as error:
                self.post(partial(failed or self._on_error, str(error)))
            except Exception as error:
                log.exception("The panel's work failed")
                self.post(partial(failed or self._on_error, f"{error!r}. Please report this."))
            else:
                if done:
                    self.post(partial(done, result))

        if not self.closed.is_set():
            self._threads.append(threading.Thread(target=attempt, name="synapse panel", daemon=True))
            self._threads[-1].start()
            self._wake()

    def post(self, step: Callable[[], object]) -> None:
        """From running work: do this on the UI thread. Nothing is done once the panel has closed."""
        if not self.closed.is_set():
            self._posted.append(step)

    def later(self, step: Callable[[], object]) -> None:
        """From the UI thread: do this when the event loop has had its turn."""
        self.post(step)
        self._wake()

    def join(self, seconds: float) -> None:
        """For the end of a program, after the window has gone."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _wake(self) -> None:
        if not (self.closed.is_set() or self._timer.isActive()):
            self._timer.start()

    def _drain(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        deadline = time.perf_counter() + _SLICE
        while self._posted and time.perf_counter() < deadline and not self.closed.is_set():
            self._posted.popleft()()
        if self.closed.is_set() or not (self._threads or self._posted):
            self._timer.stop()
