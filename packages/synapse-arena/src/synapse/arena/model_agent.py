"""A language model as an agent. It is shown the rules and each observation, and nothing else."""

from __future__ import annotations

import re
from typing import cast

from synapse.arena.state import Action, Kind, Observation
from synapse.core.model_setup import Completer

RULES = """You schedule tasks, one action a step, to complete as much priority as you can.
execute ID: needs resources >= cost and a completed parent. It spends the cost, and fails with about the chance \
future_risk; a task that failed can be tried again.
reallocate ID: adds 0.2 resources (up to 1) and halves that task's uncertainty.
delay ID: once for each task, moves its deadline 3 later; it is then worth 80%.
A task is missed when time reaches its deadline or the horizon, or when its parent is missed.
In a cascade, system pressure (urgent work against resources) raises every risk and brings every deadline \
closer, steeply above 0.75, and a failure raises the risk of the task's children.
End your answer with one action, such as: execute 3"""
_ACTION = re.compile(r"\b(execute|delay|reallocate)\W{0,6}(?:task(?:_id)?\W{0,6})?(\d{1,4})", re.IGNORECASE)


class ModelAgent:
    def __init__(self, model: Completer) -> None:
        self._model = model
        self.unreadable = 0
        """Answers that held no action, even when asked again. Each forfeits its step."""

    def __call__(self, now: Observation) -> Action:
        for reminder in ("", "\nAnswer with just one action and a task's number."):
            found = _ACTION.findall(
                self._model.complete(described(now) + reminder, system=RULES, max_tokens=1000).text
            )
            if found and int(found[-1][1]) < len(now.tasks):
                return Action(cast(Kind, found[-1][0].lower()), int(found[-1][1]))
        self.unreadable += 1
        return _forfeit(now)


def _forfeit(now: Observation) -> Action:
    """The rules have no way to pass, so this is an action that does nothing, or else next to nothing."""
    closed = next((task for task in now.tasks if task.status != "open"), None)
    return Action("delay", (closed or min(now.tasks, key=lambda task: (not task.delayed, task.priority))).id)


def described(now: Observation) -> str:
    lines = [
        f"time {now.time} of {now.horizon}, resources {now.resources:.3f}"
        + (f", cascade with system pressure {now.system_pressure:.2f}" if now.cascade else "")
    ]
    for task in now.tasks:
        facts = (
            f"priority {task.priority:.2f}, cost {task.cost:.3f}, deadline {task.deadline}, "
            f"future_risk {task.future_risk:.2f}, uncertainty {task.uncertainty:.2f}"
            f"{'' if task.parent is None else f', parent {task.parent}'}{', delayed' * task.delayed}"
        )
        lines.append(f"task {task.id}: {facts if task.status == 'open' else task.status}")
    return "\n".join(lines)
