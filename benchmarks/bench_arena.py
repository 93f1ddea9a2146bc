"""Steps a second, and the planner against the rules. See docs/performance/arena.md."""

import time

from synapse.arena.agents import RULES
from synapse.arena.environment import Environment
from synapse.arena.report import table
from synapse.arena.scoring import AGENTS, measure, play
from synapse.arena.state import PRESETS

UNSEEN_SEEDS = range(10_000, 10_200)


def steps_a_second(preset):
    traces = [play(RULES["urgent-value"], preset, seed).trace for seed in range(300)]
    times = []
    for _ in range(7):
        start = time.process_time()
        for seed, trace in enumerate(traces):
            episode = Environment(preset, seed)
            for action in trace:
                episode.step(action)
        times.append(time.process_time() - start)
    return sum(map(len, traces)) / min(times)


if __name__ == "__main__":
    for preset in PRESETS:
        print(f"{preset}: {steps_a_second(preset):,.0f} steps a second, resets included")
    print(table([measure(name, agent, "hard", UNSEEN_SEEDS) for name, agent in AGENTS.items()]))
