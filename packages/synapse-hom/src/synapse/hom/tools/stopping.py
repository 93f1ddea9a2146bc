"""Tools that stop work. They wait only a moment for Houdini's main thread, and jobs stop without it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, TypeVar, cast

import orjson
from pydantic import Field

from synapse.core.calls import Call
from synapse.core.errors import SynapseError
from synapse.core.files import replace_file
from synapse.core.jobs import Job
from synapse.core.own_tools import wait_for
from synapse.core.receipts import Answer
from synapse.core.tools import tool
from synapse.hom.production.renders import BackgroundRenders
from synapse.hom.production.tasks import TaskCooks
from synapse.scene.host import SceneHost
from synapse.scene.nodes import is_within
from synapse.scene.scene import Scene

if TYPE_CHECKING:
    from synapse.hom.host import HoudiniHost

T = TypeVar("T")

PATIENCE = 2.0
"""Seconds to wait for the main thread, and again for what was told to stop."""
_REPORT_VERSION = 1


@dataclass
class _Report:
    stopped: list[str] = field(default_factory=list)
    could_not_stop: list[str] = field(default_factory=list)
    still_running: list[str] = field(default_factory=list)

    def text(self) -> str:
        parts = [
            "\n- ".join([f"{name.replace('_', ' ').capitalize()}:", *lines])
            for name, lines in asdict(self).items()
            if lines
        ]
        return "\n".join(parts) or "Nothing was running."


@tool("stop")
def houdini_cancel_cook(
    call: Call,
    node: Annotated[str | None, Field(description="A TOP network or node. Omit for every cook.")] = None,
) -> Answer:
    """Cancel or stop a TOP cook, whoever started it. For a render or a cache, use synapse_cancel."""
    cooks = Scene.from_call(call).needs(TaskCooks, "Cancelling a cook")  # type: ignore[type-abstract]
    report = _Report()
    told = _briefly(call, lambda: _cancel_cooks(call, cooks, report, node))
    _see_cooks_end(call, cooks, told, report)
    return Answer(report.text(), asdict(report))


@tool("stop")
def synapse_halt(call: Call, reason: Annotated[str, Field(max_length=500)] = "") -> Answer:
    """Emergency stop: every job, render and cache that Synapse started, and every TOP cook. Saves a report.

    The artist's own renders are listed, and left running.
    """
    report, jobs = _Report(), call.pipeline.jobs.running()
    for job in jobs:
        job.cancelling.set()
    deadline = time.monotonic() + PATIENCE
    try:
        _sweep(call, report)
    except Exception as error:  # Whatever Houdini does, the jobs are stopped and the report is made.
        report.could_not_stop.append(f"TOP cooks and Houdini's own renders were not looked at. {error}")
    for job in jobs:
        _see_job_end(call, job, deadline, report)
    return _saved(call, report, reason)


def _briefly(call: Call, work: Callable[[], T]) -> T:
    """Work that cannot start at once is dropped, so that it never stops something begun later."""
    return cast("HoudiniHost", call.host).main.run(lambda: call.host.visit(work), PATIENCE)


def _sweep(call: Call, report: _Report) -> None:
    host = cast(SceneHost, call.host)
    cooks = host.capability(TaskCooks)  # type: ignore[type-abstract]
    renders = host.capability(BackgroundRenders)  # type: ignore[type-abstract]
    if cooks is None or renders is None:
        return
    told, theirs = _briefly(call, lambda: (_cancel_cooks(call, cooks, report, None), renders.running()))
    _see_cooks_end(call, cooks, told, report)
    report.still_running += [
        f"{each.program} (process {each.pid}{f', {each.node}' if each.node else ''}): "
        "Synapse did not start it. Stop it in Houdini's Render Scheduler."
        for each in theirs
    ]


def _cancel_cooks(call: Call, cooks: TaskCooks, report: _Report, node: str | None) -> list[str]:
    networks = [each.network for each in cooks.running()]
    if node is not None:
        path = Scene.from_call(call).node(node).path
        networks = [each for each in networks if is_within(path, each) or is_within(each, path)]
    told = []
    for network in networks:
        try:
            cooks.cancel(network)
            told.append(network)
        except Exception as error:  # One that will not stop must not shield the rest.
            report.could_not_stop.append(f"The cook of {network}: {error}")
    return told


def _see_cooks_end(call: Call, cooks: TaskCooks, told: list[str], report: _Report) -> None:
    left, deadline = set(told), time.monotonic() + PATIENCE
    while left:
        try:
            left &= {each.network for each in _briefly(call, cooks.running)}
        except SynapseError:
            break
        # From the main thread, waiting would only keep the cook from ending.
        if time.monotonic() > deadline or cast("HoudiniHost", call.host).main.here:
            break
        time.sleep(0.05)
    report.stopped += [f"The cook of {each}" for each in told if each not in left]
    report.still_running += [f"The cook of {each}: told to stop, and not ended yet." for each in sorted(left)]


def _see_job_end(call: Call, job: Job, deadline: float, report: _Report) -> None:
    name = f"Job {job.id} ({job.label})"
    if not wait_for(call, job, deadline - time.monotonic()):
        report.still_running.append(f"{name}: told to stop, and not ended yet.")
    elif job.receipt and not (job.receipt.error and job.receipt.error.code == "cancelled"):
        report.could_not_stop.append(f"{name} had already ended as {job.receipt.outcome}.")
    else:
        report.stopped.append(name)


def _saved(call: Call, report: _Report, reason: str) -> Answer:
    now = datetime.now(UTC)
    facts = {"version": _REPORT_VERSION, "time": now, "scene": call.host.title, "by": call.caller.name}
    content = orjson.dumps({**facts, "reason": reason, **asdict(report)}, option=orjson.OPT_INDENT_2)
    try:
        file = call.project.writable("halts") / f"{now:%Y%m%d-%H%M%S}.{call.id}.json"
        replace_file(file, content)
    except (SynapseError, OSError) as error:
        return Answer(
            f"{report.text()}\nThe report was not saved: {error}", asdict(report) | {"report": None}
        )
    return Answer(f"{report.text()}\nReport: {file}", asdict(report) | {"report": str(file)})
