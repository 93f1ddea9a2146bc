"""A task, the plan that is proposed for it, and the plan's steps."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from synapse.core.determinism import secure_digest
from synapse.core.effects import GateLevel, strictest


class StepStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    """It was interrupted, and nothing records whether it ran."""


class PlanStatus(StrEnum):
    PROPOSED = "proposed"
    """It waits for a person."""
    APPROVED = "approved"
    REJECTED = "rejected"
    EXECUTING = "executing"
    COMPLETED = "completed"
    FAILED = "failed"


@dataclass
class AgentStep:
    step_id: str = ""
    action: str = ""
    """A tool's name, with or without its `houdini_` or `synapse_`."""
    description: str = ""
    payload: dict[str, Any] = field(default_factory=dict)
    gate_level: GateLevel | None = None
    """Worked out when the plan is proposed. One that is given can only raise it."""
    reasoning: str = ""
    confidence: float = 1.0
    status: StepStatus = StepStatus.PENDING
    receipt: str = ""
    result: dict[str, Any] = field(default_factory=dict)
    observation: str = ""
    failures: int = 0


@dataclass
class AgentTask:
    goal: str
    sequence_id: str = ""
    category: str = ""
    agent_id: str = "agent"
    relevant_memories: list[str] = field(default_factory=list)
    """Their ids."""
    context_summary: str = ""
    """What those memories say, earlier outcomes and feedback first. It is advice, and authorises nothing."""
    task_id: str = field(default_factory=lambda: f"task_{secrets.token_hex(5)}")


@dataclass
class AgentPlan:
    task: AgentTask
    steps: list[AgentStep]
    reasoning: str = ""
    dry_run: bool = False
    status: PlanStatus = PlanStatus.PROPOSED
    diff: str = ""
    """What would change, as the person who approves it sees it."""
    proposals: list[str] = field(default_factory=list)
    """The ids of the proposals that it waits on, for `HumanGate.decide`."""
    problem: str = ""
    scope: str = ""
    """The project that it was proposed in."""
    stated_level: GateLevel = GateLevel.INFORM
    """The strictest level that its author gave a step."""
    own_proposal: str = ""
    """Stands for the whole plan where no scene's gate asks about it."""
    outcome_memory: str = ""
    plan_id: str = field(default_factory=lambda: f"plan_{secrets.token_hex(5)}")

    @property
    def gate_level(self) -> GateLevel:
        return strictest(*(step.gate_level for step in self.steps if step.gate_level))

    @property
    def digest(self) -> str:
        return secure_digest([self.plan_id, [(step.action, step.payload) for step in self.steps]])

    def progress(self) -> float:
        return sum(step.status is StepStatus.COMPLETED for step in self.steps) / max(1, len(self.steps))

    def to_summary(self) -> str:
        dry = " (a dry run: no scene was changed)" * self.dry_run
        lines = [f"{self.task.goal}: {self.status}{dry}"]
        lines += (
            f"  {number}. [{step.status}] {step.description or step.action} ({step.gate_level or 'unjudged'})"
            for number, step in enumerate(self.steps, 1)
        )
        return "\n".join([*lines, *filter(None, [self.problem])])
