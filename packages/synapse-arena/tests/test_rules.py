from functools import cache
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.arena import environment
from synapse.arena.agents import RULES
from synapse.arena.cascade import added_risk, added_strain
from synapse.arena.environment import Environment, advance
from synapse.arena.grader import grade
from synapse.arena.guarantees import REFERENCE_DIGEST, broken, reference_digest
from synapse.arena.planner import plan
from synapse.arena.scoring import Estimate, measure, play
from synapse.arena.state import KINDS, PRESETS, Action
from synapse.core.errors import Refusal


@given(st.sampled_from(list(PRESETS)), st.integers(0, 2**53), st.data())
def test_any_actions_keep_the_guarantees(preset, seed, data):
    action = st.builds(Action, st.sampled_from(KINDS), st.integers(0, PRESETS[preset].tasks - 1))
    assert not list(broken(preset, seed, data.draw(st.lists(action, min_size=24, max_size=24))))


def test_the_check_notices_a_broken_cap(monkeypatch):
    monkeypatch.setattr(environment, "RECOVERY", 0.25)
    assert "at most 0.2" in " ".join(broken("hard", 1, play(RULES["value"], "hard", 1).trace))


def test_this_system_gives_the_reference_traces():
    assert reference_digest() == REFERENCE_DIGEST


def test_the_crisis_begins_at_the_threshold_and_grows_faster_than_pressure():
    assert added_risk(0.75) == pytest.approx(0.2 * 0.75)
    assert (
        added_risk(0.95) - added_risk(0.85)
        > added_risk(0.85) - added_risk(0.75)
        > added_risk(0.75) - added_risk(0.65)
    )
    assert added_strain(0.85) > 3 * added_strain(0.75)


@pytest.mark.parametrize("preset", PRESETS)
def test_only_on_hard_does_pressure_tighten_deadlines(preset):
    first, last = Environment(preset, 3).observation, play(RULES["value"], preset, 3).observation
    assert any(
        after.deadline < before.deadline for before, after in zip(first.tasks, last.tasks, strict=True)
    ) == (preset == "hard")


@cache
def exact_values(now):
    """The expected earnings of each action under perfect play."""
    values = {}
    for task in (task for task in now.tasks if task.status == "open"):
        odds = 1 - fmean(
            min(0.95, max(0.02, task.future_risk + task.uncertainty * (n / 20 - 0.475))) for n in range(20)
        )
        for kind in KINDS:
            ends = [
                advance(now, Action(kind, task.id), lambda *_, outcome=outcome: (0.5, outcome))[0]
                for outcome in (1, 0)
            ]
            won, lost = (end.earned if end.episode_done else max(exact_values(end).values()) for end in ends)
            values[kind, task.id] = odds * won + (1 - odds) * lost
    return values


def test_on_hard_each_action_is_sometimes_strictly_the_best():
    best = set()
    for seed in range(100):
        episode = Environment("hard", seed)
        while not (now := episode.observation).episode_done and best != set(KINDS):
            if now.time >= 18 and sum(task.status == "open" for task in now.tasks) == 1:
                by_kind = sorted((value, kind) for (kind, _), value in exact_values(now).items())
                best |= {by_kind[-1][1]} if by_kind[-1][0] > by_kind[-2][0] + 0.02 else set()
            episode.step(RULES["value"](now))
    assert best == set(KINDS)


def test_the_planner_beats_the_best_rule_and_uses_every_action():
    planner = measure("planner", plan, "hard", range(8))
    assert planner.estimate.mean > max(
        measure(name, rule, "hard", range(8)).estimate.mean for name, rule in RULES.items()
    )
    assert set(planner.actions) == set(KINDS)


def test_bad_traces_are_refused():
    trace = play(RULES["value"], "easy", 0).trace
    for actions in ([*trace, trace[0]], [Action("execute", 5)], [Action("execute", -1)], [Action("wait", 0)]):
        with pytest.raises(Refusal):
            grade("easy", 0, actions)


@pytest.mark.parametrize(("count", "t"), [(2, 12.706), (3, 4.303), (5, 2.776), (30, 2.045)])
def test_intervals_use_students_t(count, t):
    values = [count**0.5 * count**0.5, *[0] * (count - 1)]  # The standard error of these is 1.
    assert Estimate.of(values).margin == pytest.approx(t, rel=0.01)
