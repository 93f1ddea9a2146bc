"""`AgentExecutor`: prepare, propose, execute, learn."""

from __future__ import annotations

from collections.abc import Iterable

import orjson

from synapse.agent import plan_log
from synapse.agent.outcomes import Memories, OutcomeTracker
from synapse.agent.parts import Part, level_by_name, parts_of
from synapse.agent.protocol import AgentPlan, AgentStep, AgentTask, PlanStatus, StepStatus
from synapse.agent.scene_access import project_of
from synapse.core import plugins
from synapse.core.arguments import encoded
from synapse.core.calls import Caller
from synapse.core.effects import DEFAULT_LEVELS, GateLevel, strictest
from synapse.core.errors import Refusal, SynapseError
from synapse.core.gates import GateDecision, HumanGate
from synapse.core.session import Session

_GATED = tuple(f"{kind.replace('_', ' ')} " for kind, level in DEFAULT_LEVELS.items() if level.waits)
_FINAL = ("rejected", "denied", "read_only", "bad_argument", "not_a_change")
"""Refusals that no earlier step could mend."""


class AgentExecutor:
    """Without a `session` it is a dry run: plans are judged, gated and learned from, and nothing is changed."""

    def __init__(
        self, session: Session | None = None, *, memory: Memories | None = None, gate: HumanGate | None = None
    ) -> None:
        self._session, self._gate = session, gate or HumanGate.get_instance()
        self._outcomes = OutcomeTracker(memory, session)

    def prepare(
        self, goal: str, sequence_id: str = "", category: str = "", agent_id: str = "agent"
    ) -> AgentTask:
        found = self._outcomes.relevant(goal)
        summary = "\n".join(f"- {' '.join(text.split())[:600]}" for text in found.values())
        return AgentTask(
            goal, sequence_id, str(getattr(category, "value", category)), agent_id, list(found), summary
        )

    def propose(self, task: AgentTask, steps: Iterable[AgentStep], reasoning: str = "") -> AgentPlan:
        """Changes nothing. The plan comes back approved, waiting for a person, rejected, or failed."""
        plan = AgentPlan(task, [], reasoning, dry_run=self._session is None)
        for number, step in enumerate(steps, 1):
            name, level = step.step_id or f"step_{number}", step.gate_level and GateLevel(step.gate_level)
            payload = orjson.loads(encoded(step.payload))
            plan.steps.append(
                AgentStep(
                    name, step.action, step.description, payload, level, step.reasoning, step.confidence
                )
            )
        if not plan.steps or len({step.step_id for step in plan.steps}) < len(plan.steps):
            raise Refusal("A plan needs at least one step, and no two with the same step_id.")
        plan.stated_level = plan.gate_level
        plan.scope = project_of(self._session).key if self._session else ""
        self._judge(plan)
        self._settle(plan)
        return plan

    def execute(self, plan: AgentPlan) -> AgentPlan:
        """Runs what is left of a plan, once all of it is approved. Call it again after a wait or a failure."""
        if plan.status in (PlanStatus.COMPLETED, PlanStatus.REJECTED):
            return plan
        if plan.dry_run != (self._session is None) or (
            self._session and plan.scope != project_of(self._session).key
        ):
            raise Refusal("This plan was proposed for another scene, or for none.", hint="Propose it here.")
        parts = self._judge(plan)
        if plan.status is PlanStatus.APPROVED:
            plan.status = PlanStatus.EXECUTING
            if plan.dry_run:
                for step in plan.steps:
                    step.status, step.observation = StepStatus.COMPLETED, "Dry run: not sent to any scene."
            if all(
                self._run(plan, part) for part in parts if part.steps[0].status is not StepStatus.COMPLETED
            ):
                plan.status = PlanStatus.COMPLETED
        self._settle(plan)
        return plan

    def unfinished(self) -> list[AgentPlan]:
        """This user's plans in this project that were interrupted, wait for a person, or failed midway."""
        return plan_log.unfinished(project_of(self._session).key) if self._session else []

    def abandon(self, plan: AgentPlan) -> None:
        """Drop a plan from the unfinished ones. What it has done stands."""
        plan_log.discard(plan)

    def record_outcome(self, plan: AgentPlan, success: bool, feedback: str = "") -> str:
        """Remember the artist's verdict, for `prepare` to find. Returns the memory's id."""
        plan.outcome_memory = self._outcomes.record(plan, "succeeded" if success else "failed", feedback)
        return plan.outcome_memory

    def _worker(self, plan: AgentPlan) -> Session:
        assert self._session is not None
        return self._session.acting_as(Caller(plan.task.agent_id))

    def _judge(self, plan: AgentPlan) -> list[Part]:
        """Sets the status from the gates alone, so that setting it by hand approves nothing."""
        plan.status, plan.problem, plan.proposals = PlanStatus.APPROVED, "", []
        parts: list[Part] = []
        try:
            if plan.dry_run:
                for step in plan.steps:
                    step.gate_level = strictest(
                        level_by_name(step.action), step.gate_level or GateLevel.INFORM
                    )
                plan.diff = "\n".join(
                    f"{each.action} {orjson.dumps(each.payload).decode()}" for each in plan.steps
                )
                self._ask_as_a_whole(plan, plan.gate_level)
            else:
                parts = parts_of(plan.steps, self._worker(plan))
                asked = self._ask_the_scene(plan, parts)
                if plan.stated_level.rank > asked.rank:
                    self._ask_as_a_whole(plan, plan.stated_level)
        except Refusal as refusal:
            plan.status = PlanStatus.REJECTED if refusal.code == "rejected" else PlanStatus.FAILED
            plan.problem = str(refusal)
        if plan.proposals and plan.status is PlanStatus.APPROVED:
            plan.status = PlanStatus.PROPOSED
        return parts

    def _ask_the_scene(self, plan: AgentPlan, parts: list[Part]) -> GateLevel:
        """Puts every part that is still to run before the gates. Returns the strictest level met."""
        worker, diffs, asked, changed = self._worker(plan), [], GateLevel.INFORM, False
        if all(step.status is StepStatus.PENDING for step in plan.steps):
            _check_as_one(worker, parts)
        for part in parts:
            first, level = part.steps[0], GateLevel.INFORM
            if first.status is StepStatus.COMPLETED:
                asked = strictest(asked, first.gate_level or level)
                continue
            if part.kind == "other" and first.status in (StepStatus.RUNNING, StepStatus.UNKNOWN):
                first.status = StepStatus.UNKNOWN
                raise Refusal(
                    f"{first.step_id} ({first.action}) was interrupted, and may or may not have run.",
                    hint="Look, set its status to completed or pending, and execute the plan again.",
                )
            if first.status is StepStatus.RUNNING and part.kind == "edits":
                level = first.gate_level or level  # The scene's journal knows whether it ran.
            elif part.kind != "read":
                answer = worker.send("synapse_propose", part.call)
                if answer.error and (not changed or answer.error.code in _FINAL):
                    raise Refusal(answer.error.message, hint=answer.error.hint, code=answer.error.code)
                # One that needs an earlier step's work cannot be planned yet. Its gate comes when it can.
                level = GateLevel(answer.data.get("level", level_by_name(first.action)))
                diffs.append(
                    answer.data.get("diff", f"{first.action}: judged once the steps before it have run")
                )
                plan.proposals += [answer.data["proposal"]] if "proposal" in answer.data else []
            changed, asked = changed or part.kind != "read", strictest(asked, level)
            for step in part.steps:
                step.gate_level = strictest(level, step.gate_level or level)
        plan.diff = "\n".join(diffs)
        return asked

    def _ask_as_a_whole(self, plan: AgentPlan, level: GateLevel) -> None:
        if not level.waits:
            return
        proposal = self._gate.get_proposal(plan.own_proposal) if plan.own_proposal else None
        if (
            not proposal
            or proposal.decision is GateDecision.EXPIRED
            or proposal.proposed_changes["digest"] != plan.digest
        ):
            proposal = self._gate.propose(
                "agent_plan",
                plan.task.goal,
                plan.task.sequence_id,
                level=level,
                proposed_changes={"changes": plan.diff.splitlines(), "digest": plan.digest},
                reasoning=plan.reasoning,
                confidence=min(step.confidence for step in plan.steps),
                agent_id=plan.task.agent_id,
            )
            plan.own_proposal = proposal.proposal_id
        if proposal.decision is GateDecision.REJECTED:
            raise Refusal(f"{proposal.decided_by} said no. {proposal.notes}".strip(), code="rejected")
        if proposal.decision is GateDecision.PENDING:
            plan.proposals.append(proposal.proposal_id)

    def _run(self, plan: AgentPlan, part: Part) -> bool:
        first, call, worker = part.steps[0], part.call, self._worker(plan)
        for step in part.steps:
            step.status = StepStatus.RUNNING
        plan_log.save(plan, part.steps)
        # The same id after an interruption, so that it is not repeated; a new one after a known failure.
        call_id = f"{plan.plan_id}/{first.step_id}/{first.failures}"
        receipt = worker.wait(worker.send(call["tool"], call["arguments"], call_id=call_id))
        status = StepStatus.COMPLETED if receipt.succeeded else StepStatus.FAILED
        if receipt.outcome == "needs_approval":
            status, plan.status, plan.proposals = (
                StepStatus.PENDING,
                PlanStatus.PROPOSED,
                [receipt.data["proposal"]],
            )
        elif not receipt.succeeded:
            rejected = receipt.error and receipt.error.code == "rejected"
            plan.status, plan.problem = PlanStatus.REJECTED if rejected else PlanStatus.FAILED, receipt.text
            status = StepStatus.RUNNING if receipt.outcome == "unknown" else status
        results = receipt.data.get("results", ()) if part.kind == "edits" else [receipt.data]
        for step, result in zip(part.steps, results or [{}] * len(part.steps), strict=True):
            step.status, step.receipt, step.result = status, receipt.id, result
            step.observation = receipt.text if step is first else ""
            step.failures += status is StepStatus.FAILED
        plan_log.save(plan, part.steps)
        return receipt.succeeded

    def _settle(self, plan: AgentPlan) -> None:
        """Learns from a plan that has ended, and keeps one that has not."""
        if plan.dry_run:
            return
        started = any(step.status is not StepStatus.PENDING for step in plan.steps)
        over = plan.status in (PlanStatus.COMPLETED, PlanStatus.REJECTED)
        if over or (plan.status is PlanStatus.FAILED and started):
            try:
                plan.outcome_memory = self._outcomes.record(plan, plan.status.value)
            except SynapseError as error:  # The work is done either way, and must be reported so.
                plugins.log.warning("%s", error)
        if over or (plan.status is PlanStatus.FAILED and not started):
            plan_log.discard(plan)
        else:
            plan_log.save(plan, plan.steps)


def _check_as_one(worker: Session, parts: list[Part]) -> None:
    """Edits with other steps between them run as several batches, which cannot share one approval."""
    runs = [part for part in parts if part.kind == "edits"]
    if len(runs) < 2:
        return
    whole = worker.call("synapse_batch", steps=[call for part in runs for call in part.calls], preview=True)
    if whole.error and not any(part.kind == "other" for part in parts):
        raise Refusal(whole.error.message, hint=whole.error.hint, code=whole.error.code)
    if any(effect.startswith(_GATED) for effect in whole.data.get("effects", ())):
        raise Refusal(
            "This plan needs approval, so its scene edits must follow one another, to be approved as one.",
            hint="Move the other steps before or after them.",
        )
