"""Long work, run on a thread of its own, with progress and a way to cancel it."""

from __future__ import annotations

import threading
from collections.abc import Callable

from synapse.core.errors import Refusal, SynapseError
from synapse.core.receipts import Receipt

MOST_RUNNING = 16
_KEPT = 200


class Cancelled(SynapseError):
    code = "cancelled"


class Job:
    def __init__(self, id: str, label: str) -> None:
        self.id = id
        self.label = label
        self.fraction = 0.0
        self.message = ""
        self.receipt: Receipt | None = None
        self.cancelling = threading.Event()
        self.ended = threading.Event()

    def report(self, fraction: float, message: str = "") -> None:
        """Say how far the work is. This is also where it stops, once it has been cancelled."""
        self.fraction, self.message = min(1.0, max(self.fraction, fraction)), message
        if self.cancelling.is_set():
            raise Cancelled(f"{self.label} was cancelled at {self.fraction:.0%}.")


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def running(self) -> list[Job]:
        return [job for job in self.all() if not job.ended.is_set()]

    def check_room(self) -> None:
        if len(self.running()) >= MOST_RUNNING:
            raise Refusal(
                f"{MOST_RUNNING} jobs are running.", hint="Wait for one, or cancel it.", code="busy"
            )

    def start(self, id: str, label: str, work: Callable[[Job], Receipt]) -> Job:
        job = Job(id, label)

        def run() -> None:
            try:
                job.receipt = work(job)
            finally:
                job.ended.set()

        with self._lock:
            self._jobs[id] = job
            for old in [each for each in self._jobs.values() if each.ended.is_set()][:-_KEPT]:
                del self._jobs[old.id]
        threading.Thread(target=run, name=f"synapse job {id}", daemon=True).start()
        return job

    def get(self, id: str) -> Job:
        job = self._jobs.get(id)
        if job is None:
            raise Refusal(f"There is no job {id!r}.", hint="List them with synapse_job.", code="unknown_job")
        return job

    def close(self) -> None:
        running = self.running()
        for job in running:
            job.cancelling.set()
        for job in running:
            job.ended.wait(5)
