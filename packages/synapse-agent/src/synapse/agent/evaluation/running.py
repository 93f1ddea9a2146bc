"""Runs a model on a task, in a scene and a project of the task's own."""

from __future__ import annotations

import contextlib
import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from synapse.agent.evaluation.grading import Call, Task
from synapse.agent.models import Models
from synapse.agent.providers.settings import Settings, parse_choice
from synapse.agent.tier import AgentTier
from synapse.core.errors import SynapseError, did_you_mean
from synapse.core.proposals import GateProposal
from synapse.core.session import Session

_APPROVED = {"delete", "cut_wire"}


@dataclass(frozen=True, slots=True)
class Result:
    model: str
    task: str
    verdict: Literal["pass", "fail", "error"]
    """`error` is the connection's fault, and is not scored."""
    rounds: int
    input_tokens: int
    output_tokens: int
    seconds: float
    why: str

    def __str__(self) -> str:
        cost = f"{self.rounds:>2} rounds {self.input_tokens:>8,} in {self.output_tokens:>6,} out {self.seconds:5.1f} s"
        return f"{self.verdict:<5} {self.task:<20} {cost}  {self.why}".rstrip()


def choose_tasks(names: Sequence[str] | None = None) -> list[Task]:
    table = tomllib.loads(files(__package__).joinpath("tasks.toml").read_text(encoding="utf-8"))
    tasks = {
        name: Task(
            **each | {"name": name, "setup": [*table["scenes"][each["scene"]], *each.get("setup", ())]}
        )
        for name, each in table["tasks"].items()
    }
    for name in set(names or ()) - tasks.keys():
        raise SynapseError(
            f"There is no task {name!r}.", hint=did_you_mean(name, tasks, otherwise="See --list.")
        )
    return [tasks[name] for name in names or tasks]


@contextlib.contextmanager
def staged(task: Task) -> Iterator[tuple[Session, int]]:
    """The task's scene, and its revision."""

    def artist(proposal: GateProposal) -> bool:
        return task.approves and set(proposal.kinds) <= _APPROVED

    with (
        tempfile.TemporaryDirectory(prefix="synapse-eval-", ignore_cleanup_errors=True) as project,
        _at_home(Path(project, "home")),
        Session.open(project=project, approver=artist, client="artist") as session,
    ):
        perform(session, task.setup)
        yield session, session.call("synapse_changes").data["revision"]


@contextlib.contextmanager
def _at_home(home: Path) -> Iterator[None]:
    """Or each task's edits would wait for review among the user's real ones."""
    settings, before = Settings.load(), os.environ.get("SYNAPSE_HOME")
    os.environ["SYNAPSE_HOME"] = str(home)
    try:
        settings.save()
        yield
    finally:
        if before is None:
            del os.environ["SYNAPSE_HOME"]
        else:
            os.environ["SYNAPSE_HOME"] = before


def perform(session: Session, calls: Sequence[Call]) -> None:
    for call in calls:
        if not (receipt := session.send(call.tool, call.args)).succeeded:
            raise SynapseError(f"A task's scene could not be set up. {receipt.text}")


def attempt(task: Task, model: str) -> Result:
    Models().open(model).close()  # The user's own policy file is not in the task's home, so it is asked here.
    with staged(task) as (session, since):
        with contextlib.closing(AgentTier(session, choice=parse_choice(model), saved=False)) as tier:
            reply = tier.ask(task.request)
        turn, faults = reply.data["turn"], task.faults(session, since)
    cost = (turn["rounds"], turn["input_tokens"], turn["output_tokens"], turn["seconds"])
    if turn["ended"] == "error":
        return Result(model, task.name, "error", *cost, reply.text.splitlines()[-1])
    return Result(model, task.name, "fail" if faults else "pass", *cost, "; ".join(faults))


def summary(model: str, results: Sequence[Result], planned: int) -> str:
    scored = [each for each in results if each.verdict != "error"]
    if not scored:
        return f"{model}: no task ran, so there is no score."
    count, passed = len(scored), sum(each.verdict == "pass" for each in scored)
    return (
        f"{model}: {passed} of {count} passed ({passed / count:.0%}); a task took "
        f"{sum(each.rounds for each in scored) / count:.1f} rounds, "
        f"{sum(each.input_tokens for each in scored) / count:,.0f} tokens in and "
        f"{sum(each.output_tokens for each in scored) / count:,.0f} out."
    ) + f" {planned - count} did not run." * (planned > count)
