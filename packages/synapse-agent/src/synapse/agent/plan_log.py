"""Keeps a plan on disk while it is unfinished, so that another process can take it up."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from synapse.agent.protocol import AgentPlan, AgentStep
from synapse.core.errors import Refusal, SynapseError
from synapse.core.log import DurableLog
from synapse.core.places import user_home

VERSION = 1
_PLAN = TypeAdapter(AgentPlan)


def save(plan: AgentPlan, steps: Iterable[AgentStep]) -> None:
    """The plan's own state, and those of its steps that changed. On the disk on return."""
    record = {"plan": asdict(replace(plan, steps=[], diff="")), "steps": [asdict(each) for each in steps]}
    user_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with DurableLog(_folder(plan.scope) / plan.plan_id) as log:
        log.append({"version": VERSION, **record}, sync=True)


def discard(plan: AgentPlan) -> None:
    shutil.rmtree(_folder(plan.scope) / plan.plan_id, ignore_errors=True)


def load(scope: str, plan_id: str) -> AgentPlan:
    records = DurableLog(_folder(scope) / plan_id).read() if re.fullmatch(r"plan_\w+", plan_id) else []
    if not records:
        raise Refusal(f"This project has no unfinished plan {plan_id[:40]!r}.", code="unknown_plan")
    if any(record.get("version") != VERSION for record in records):
        raise SynapseError(f"Plan {plan_id} is from a newer Synapse.", hint="Upgrade Synapse.")
    steps = {step["step_id"]: step for record in records for step in record["steps"]}
    return _PLAN.validate_python({**records[-1]["plan"], "steps": list(steps.values())})


def unfinished(scope: str) -> list[AgentPlan]:
    folders = sorted(_folder(scope).glob("plan_*"), key=lambda folder: folder.stat().st_mtime)
    return [load(scope, folder.name) for folder in folders]


def _folder(scope: str) -> Path:
    return user_home() / "plans" / scope
