"""Plays agents over many seeds, and says how sure the means are."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from synapse.arena.agents import RULES, Agent, at_random
from synapse.arena.environment import Environment
from synapse.arena.grader import score
from synapse.arena.planner import plan

AGENTS: dict[str, Agent] = {"random": at_random, **RULES, "planner": plan}
_Z = statistics.NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    mean: float
    margin: float | None
    """Half the width of the 95% confidence interval. One seed gives none."""

    @classmethod
    def of(cls, values: Sequence[float]) -> Estimate:
        count, mean = len(values), statistics.fmean(values)
        return cls(
            mean, _student(count - 1) * statistics.stdev(values) / math.sqrt(count) if count > 1 else None
        )

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.margin is None else f" ± {self.margin:.3f}")


def _student(freedom: int) -> float:
    """Student's t for 95%: exact for 1 and 2 degrees of freedom, and within 1% by series from 3."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


@dataclass(frozen=True, slots=True)
class Result:
    agent: str
    preset: str
    scores: tuple[float, ...]
    actions: dict[str, int]
    estimate: Estimate


def play(agent: Agent, preset: str, seed: int) -> Environment:
    environment = Environment(preset, seed)
    while not environment.observation.episode_done:
        environment.step(agent(environment.observation))
    return environment


def measure(name: str, agent: Agent, preset: str, seeds: Sequence[int]) -> Result:
    scores: list[float] = []
    actions: Counter[str] = Counter()
    for seed in seeds:
        episode = play(agent, preset, seed)
        scores.append(score(episode.observation))
        actions.update(action.kind for action in episode.trace)
    return Result(name, preset, tuple(scores), dict(actions), Estimate.of(scores))


def lead(result: Result, baseline: Result) -> Estimate:
    """Seed by seed, which cancels the luck that both met."""
    return Estimate.of([ours - theirs for ours, theirs in zip(result.scores, baseline.scores, strict=True)])
