"""An agent that looks ahead: it plays each sensible action out many times, on luck that it makes up."""

from __future__ import annotations

import math
import random

from synapse.arena.environment import RECOVERY, advance
from synapse.arena.prism import Luck
from synapse.arena.reward import worth
from synapse.arena.state import Action, Observation, Task

ROUNDS = (10, 14, 24)
"""Play-outs for each action in each round. The worse half of the actions drops out after each."""


def plan(now: Observation) -> Action:
    dice = random.Random(f"{now.tasks[0].priority!r}:{now.time}")
    totals = dict.fromkeys(_sensible(now), 0.0)
    for playouts in ROUNDS:
        if len(totals) == 1:
            break
        for luck in _made_up(dice, playouts):  # Every action meets the same luck, so fewer play-outs tell.
            for action in totals:
                totals[action] += _played_out(now, action, luck)
        ranked = sorted(totals, key=lambda action: -totals[action])
        totals = {action: totals[action] for action in ranked[: (len(ranked) + 1) // 2]}
    return next(iter(totals))


def by_habit(now: Observation) -> Action:
    """What the play-outs do: the best expected gain for the steps that it takes, among what can still be done."""
    ready = now.ready()
    best, most = ready[0], -1.0
    for task in ready:
        if _steps_needed(now, task) <= min(task.deadline, now.horizon) - now.time:
            appeal = _appeal(now, task)
            if appeal > most:
                best, most = task, appeal
    # In a cascade, running low on resources raises the pressure, so early on it pays to keep some in hand.
    saving = (
        now.cascade
        and now.time < now.horizon * 2 / 3
        and best.deadline - now.time > 2
        and now.resources < 0.8
    )
    return Action("execute" if best.cost + 0.5 * saving <= now.resources else "reallocate", best.id)


def _steps_needed(now: Observation, task: Task) -> int:
    return 1 if task.cost <= now.resources else 1 + math.ceil((task.cost - now.resources) / RECOVERY)


def _appeal(now: Observation, task: Task) -> float:
    gain = worth(task)
    for child in now.tasks[task.id + 1 :] if now.cascade else ():
        if child.parent == task.id and child.status == "open" and child.deadline > now.time + 3:
            gain += 0.45 * child.priority * (1 - child.future_risk) / (child.cost + RECOVERY)
    odds = 1 - task.future_risk
    return gain * odds * math.sqrt(math.sqrt(odds) * task.deadline_pressure) / (task.cost + 0.12)


def _sensible(now: Observation) -> list[Action]:
    ranked = sorted(now.ready(), key=lambda task: -_appeal(now, task))
    actions = [
        by_habit(now),
        *(Action("execute", task.id) for task in ranked[:6] if task.cost <= now.resources),
    ]
    if now.resources < 1 and actions[0].kind != "reallocate":
        actions.append(Action("reallocate", actions[0].task_id))
    urgent = [task for task in ranked if not task.delayed and task.deadline < min(now.time + 4, now.horizon)]
    return list(dict.fromkeys([*actions, *(Action("delay", task.id) for task in urgent[:2])]))


def _made_up(dice: random.Random, count: int) -> list[Luck]:
    """Each attempt's outcomes are spread evenly over the play-outs, so that chance evens out sooner."""
    spreads: dict[tuple[int, int], list[tuple[float, float]]] = {}

    def luck_for(playout: int) -> Luck:
        def luck(task: int, attempt: int) -> tuple[float, float]:
            if (task, attempt) not in spreads:
                places = sorted(range(count), key=lambda _: dice.random())
                spreads[task, attempt] = [
                    (dice.random(), (place + dice.random()) / count) for place in places
                ]
            return spreads[task, attempt][playout]

        return luck

    return [luck_for(playout) for playout in range(count)]


def _played_out(now: Observation, first: Action, luck: Luck) -> float:
    now, _ = advance(now, first, luck)
    while not now.episode_done:
        now, _ = advance(now, by_habit(now), luck)
    return now.earned
