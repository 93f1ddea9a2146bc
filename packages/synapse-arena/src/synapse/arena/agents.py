"""The random and rule agents. An agent is any function from an observation to an action."""

from __future__ import annotations

import math
from collections.abc import Callable

from synapse.arena.prism import draw
from synapse.arena.state import KINDS, Action, Observation, Task

Agent = Callable[[Observation], Action]


def at_random(now: Observation) -> Action:
    """Its dice come from what it sees, so that its runs repeat too."""
    choices = [Action(kind, task.id) for task in now.tasks if task.status == "open" for kind in KINDS]
    return choices[int(draw(f"{now.tasks[0].priority!r}:{now.time}") * len(choices))]


def by_rule(appeal: Callable[[Task], float]) -> Agent:
    """Work on the most appealing task that is ready, reallocating until it can be paid for."""

    def act(now: Observation) -> Action:
        task = max(now.ready(), key=appeal)
        return Action("execute" if task.cost <= now.resources else "reallocate", task.id)

    return act


def _value(task: Task) -> float:
    return task.priority * (1 - task.future_risk) / task.cost


RULES: dict[str, Agent] = {
    "lowest-id": by_rule(lambda task: -task.id),
    "earliest-deadline": by_rule(lambda task: -task.deadline),
    "highest-priority": by_rule(lambda task: task.priority),
    "value": by_rule(_value),
    "urgent-value": by_rule(lambda task: _value(task) * math.sqrt(task.deadline_pressure)),
}
