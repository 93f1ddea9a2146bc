"""Results as a table and as a plot."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from synapse.arena.agents import RULES
from synapse.arena.scoring import Result, lead


def table(results: Sequence[Result]) -> str:
    lines = ["| Preset | Agent | Score | Against the best rule |", "|---|---|---|---|"]
    for result in results:
        rules = [each for each in results if each.preset == result.preset and each.agent in RULES]
        best = max(rules, key=lambda each: each.estimate.mean, default=None)
        against = ""
        if best and result.agent not in RULES:
            gap = lead(result, best)
            against = f"{gap} ({gap.mean / best.estimate.mean:+.1%})" if best.estimate.mean else str(gap)
        lines.append(f"| {result.preset} | {result.agent} | {result.estimate} | {against} |")
    return "\n".join(
        [*lines, "", f"Means over {len(results[0].scores)} seeds, with 95% confidence intervals."]
    )


def plot(results: Sequence[Result], file: Path) -> None:
    from matplotlib.figure import Figure

    presets = list(dict.fromkeys(result.preset for result in results))
    figure = Figure(
        figsize=(1.6 + 3 * len(presets), 1.4 + 0.3 * len(results) / len(presets)), layout="constrained"
    )
    for axes, preset in zip(
        figure.subplots(1, len(presets), sharey=True, squeeze=False)[0], presets, strict=True
    ):
        rows = [result for result in results if result.preset == preset]
        axes.barh(
            [row.agent.replace("$", r"\$") for row in rows],
            [row.estimate.mean for row in rows],
            xerr=[row.estimate.margin or 0 for row in rows],
            color=["#9aa5b1" if row.agent in (*RULES, "random") else "#e8872b" for row in rows],
            capsize=3,
        )
        axes.set(title=preset, xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        f"Share of priority earned: mean and 95% interval over {len(results[0].scores)} seeds", size=10
    )
    figure.savefig(file, dpi=130)
