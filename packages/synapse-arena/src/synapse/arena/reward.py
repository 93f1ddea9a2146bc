"""The dense reward of one step."""

from __future__ import annotations

from synapse.arena.state import Task

FAILURE = -0.2
WASTED = -0.1


def worth(task: Task) -> float:
    return task.priority * 0.8 if task.delayed else task.priority


def loss(task: Task) -> float:
    return -task.priority / 2


def clamped(reward: float) -> float:
    return min(1.0, max(-1.0, reward))
