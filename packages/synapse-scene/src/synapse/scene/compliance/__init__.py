"""The promises that every host keeps, as cases that any host can run on itself. It needs no test runner.

Each case works in a scratch network, which it removes afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from synapse.scene.compliance import graph_cases, parm_cases, render_cases, safety_cases, usd_cases
from synapse.scene.compliance.trial import Artist, Broken, Trial, Unsupported, snapshot
from synapse.scene.host import SceneHost

__all__ = [
    "CASES",
    "Artist",
    "Broken",
    "Case",
    "Result",
    "Trial",
    "Unsupported",
    "run_case",
    "run_suite",
    "snapshot",
]

Case = Callable[[Trial], None]
CASES: dict[str, Case] = {
    name.removeprefix("case_"): case
    for module in (graph_cases, parm_cases, render_cases, safety_cases, usd_cases)
    for name, case in vars(module).items()
    if name.startswith("case_")
}


@dataclass(frozen=True, slots=True)
class Result:
    case: str
    status: Literal["pass", "fail", "skip"]
    detail: str = ""


def run_case(
    name: str, host: SceneHost, artist: Artist | None = None, cases: Mapping[str, Case] = CASES
) -> None:
    """Raises `Broken` where the host breaks the promise, and `Unsupported` where it lacks the capability."""
    with Trial(host, artist) as trial:
        cases[name](trial)


def run_suite(
    host: SceneHost, artist: Artist | None = None, cases: Mapping[str, Case] = CASES
) -> Iterator[Result]:
    for name in cases:
        try:
            run_case(name, host, artist, cases)
        except Unsupported as reason:
            yield Result(name, "skip", str(reason))
        except Exception as error:
            yield Result(name, "fail", f"{type(error).__name__}: {error}")
        else:
            yield Result(name, "pass")
