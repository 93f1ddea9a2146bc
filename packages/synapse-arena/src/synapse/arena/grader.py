"""The score of an action trace, by replaying it."""

from __future__ import annotations

import math
from collections.abc import Iterable

from synapse.arena.environment import Environment
from synapse.arena.state import Action, Observation


def score(observation: Observation) -> float:
    """The share of all the tasks' priority that has been earned, from 0 to 1."""
    return min(1.0, observation.earned / math.fsum(task.priority for task in observation.tasks))


def grade(preset: str, seed: int, actions: Iterable[Action]) -> float:
    """A trace that stops early earns nothing more. One that runs past the episode's end is refused."""
    environment = Environment(preset, seed)
    for action in actions:
        environment.step(action)
    return score(environment.observation)
