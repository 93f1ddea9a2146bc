"""A limit on how often something may happen."""

from __future__ import annotations

import time
from collections import deque


class Rate:
    def __init__(self, most: int, seconds: float) -> None:
        self._seconds = seconds
        self._times: deque[float] = deque(maxlen=most)

    def allows(self) -> bool:
        """If so, it counts."""
        now, times = time.monotonic(), self._times
        while times and now - times[0] >= self._seconds:
            times.popleft()
        if len(times) == times.maxlen:
            return False
        times.append(now)
        return True
