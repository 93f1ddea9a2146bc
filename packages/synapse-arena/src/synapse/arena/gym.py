"""The benchmark as a Gymnasium environment (the `gym` extra)."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from synapse.arena.environment import POSTPONEMENT, Environment
from synapse.arena.grader import score
from synapse.arena.state import KINDS, Action, preset_named

Vector = NDArray[np.float32]


class ArenaEnv(gymnasium.Env[Vector, np.int64]):
    """Action `3 * id + k` is execute, delay or reallocate. docs/arena.md lists the observation's columns."""

    def __init__(self, preset: str = "hard") -> None:
        self._preset = preset_named(preset)
        self._episode: Environment | None = None
        self.action_space = gymnasium.spaces.Discrete(len(KINDS) * self._preset.tasks)
        self.observation_space = gymnasium.spaces.Box(0, 1, (4 + 11 * self._preset.tasks,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = Environment(
            self._preset.name, int(self.np_random.integers(2**53)) if seed is None else seed
        )
        return _vector(self._episode), {}

    def step(self, action: np.int64) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        task, kind = divmod(int(action), len(KINDS))
        now, reward = self._episode.step(Action(KINDS[kind], task))
        return _vector(self._episode), reward, now.episode_done, False, {"score": score(now)}


def _vector(episode: Environment) -> Vector:
    now = episode.observation
    values = [now.time / now.horizon, now.resources, now.system_pressure, now.strain]
    for task in now.tasks:
        values += [
            task.priority,
            task.risk,
            task.uncertainty,
            task.cost,
            task.deadline / (now.horizon + POSTPONEMENT),
        ]
        values += [
            task.future_risk,
            task.deadline_pressure,
            0 if task.parent is None else (task.parent + 1) / len(now.tasks),
        ]
        values += [task.status == "open", task.status == "completed", task.delayed]
    return np.array(values, np.float32)
