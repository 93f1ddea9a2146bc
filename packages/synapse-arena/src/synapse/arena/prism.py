"""PRISM: whether an attempt works."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from synapse.arena.state import Task

Luck = Callable[[int, int], tuple[float, float]]
"""For a task's id and attempt: two draws between 0 and 1, the noise and the outcome."""


def draw(key: str) -> float:
    """The same on every system, and whatever was drawn before, so that all agents meet the same luck."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) / 2**64


def seeded(seed: int) -> Luck:
    return lambda task, attempt: (
        draw(f"{seed}:{task}:{attempt}:noise"),
        draw(f"{seed}:{task}:{attempt}:outcome"),
    )


def succeeds(task: Task, luck: Luck) -> bool:
    noise, outcome = luck(task.id, task.attempts + 1)
    return outcome >= min(0.95, max(0.02, task.future_risk + task.uncertainty * (noise - 0.5)))
