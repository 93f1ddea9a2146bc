"""The benchmark's guarantees, checked on real episodes. `synapse arena verify` runs this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from synapse.arena.agents import RULES, at_random
from synapse.arena.environment import Environment
from synapse.arena.grader import grade, score
from synapse.arena.scoring import play
from synapse.arena.state import PRESETS, Action, Observation
from synapse.core.determinism import secure_digest

RULES_VERSION = 1
REFERENCE_DIGEST = "9b2944fa29490591"
"""Of `reference_digest` under these rules. Scores compare only between systems that agree on it."""


def reference_digest() -> str:
    episodes = [
        play(agent, preset, seed)
        for agent in (at_random, RULES["urgent-value"])
        for preset in PRESETS
        for seed in range(10)
    ]
    return secure_digest(
        [[[list(each) for each in episode.trace], episode.observation.to_dict()] for episode in episodes]
    )[:16]


def broken(preset: str, seed: int, actions: Iterable[Action]) -> Iterator[str]:
    """The guarantees that this episode breaks."""
    first, second = Environment(preset, seed), Environment(preset, seed)
    seen = [first.observation]
    for action in actions:
        if first.observation.episode_done:
            break
        observation, reward = first.step(action)
        seen.append(observation)
        if not -1 <= reward <= 1:
            yield "rewards are clamped"
        if second.step(action) != (observation, reward):
            yield "the same seed and actions give the same trace"
    for observation in seen:
        yield from _broken_by(observation)
    if any(after.resources > before.resources + 0.2 + 1e-12 for before, after in pairwise(seen)):
        yield "at most 0.2 resources come back in a step"
    if not 0 <= score(first.observation) == grade(preset, seed, first.trace) <= 1:
        yield "the grader replays to the same score, from 0 to 1"


def _broken_by(now: Observation) -> Iterator[str]:
    shares = [
        now.resources,
        *(value for task in now.tasks for value in (task.risk, task.future_risk, task.deadline_pressure)),
    ]
    checks = {
        "tasks are sorted": [task.id for task in now.tasks] == list(range(len(now.tasks))),
        "resources and forecasts are from 0 to 1": all(0 <= share <= 1 for share in shares),
        "pressure is strictly between 0 and 1": 0 < now.system_pressure < 1,
        "a crisis begins above 0.75": now.crisis == (now.cascade and now.system_pressure > 0.75),
        "an episode ends by its horizon": now.episode_done or now.time < now.horizon,
    }
    return (promise for promise, holds in checks.items() if not holds)
