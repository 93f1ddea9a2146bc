import pytest

from synapse import AgentExecutor, AgentStep, HumanGate, Session, SynapseMemory
from synapse.agent import PlanStatus, StepStatus
from synapse.core.calls import Action
from synapse.core.effects import Effect, EffectKind, GateLevel
from synapse.core.gates import GateDecision
from synapse.core.receipts import Answer
from synapse.core.tools import tool


def step(action, /, **payload):
    return AgentStep(action=action, payload=payload)


def propose(executor, *steps):
    return executor.propose(executor.prepare("Light the hero for the night shot", "shot_010"), steps)


def decide(plan, decision=GateDecision.APPROVED, notes=""):
    for proposal in plan.proposals:
        HumanGate.get_instance().decide(proposal, decision, "artist", notes)


def names(session):
    return {
        each["node"].rpartition("/")[2] for each in session.call("synapse_changes", since=0).data["changes"]
    }


CREATE = step("create_node", type="null", name="rig")
MOVE = step("set_parm", node="/obj/rig", parm="tx", value=2)
DELETE = step("delete_node", node="/obj/hero")


def test_a_dry_run_is_judged_and_learned_from(tmp_path):
    executor = AgentExecutor(memory=SynapseMemory(tmp_path), gate=HumanGate.get_instance())
    plan = propose(executor, step("get_parm"), CREATE, MOVE)
    assert plan.status.value == "approved"
    assert [each.gate_level for each in plan.steps] == ["inform", "review", "review"]
    assert "completed (a dry run" in executor.execute(plan).to_summary()
    executor.record_outcome(plan, success=False, feedback="Far too bright")
    assert "Far too bright" in executor.prepare("night lighting for the hero").context_summary


def test_a_dry_run_waits_for_approval_of_exactly_its_steps():
    executor = AgentExecutor()
    plan = propose(
        executor, AgentStep(action="execute_python", payload={"code": "1"}, gate_level=GateLevel.INFORM)
    )
    assert plan.gate_level is GateLevel.CRITICAL
    plan.status = PlanStatus.APPROVED
    assert executor.execute(plan).status is PlanStatus.PROPOSED
    decide(plan)
    plan.steps[0].payload["code"] = "2"
    assert executor.execute(plan).status is PlanStatus.PROPOSED
    decide(plan)
    assert executor.execute(plan).status is PlanStatus.COMPLETED


def test_a_plan_is_approved_once_as_a_whole_with_its_diff(session):
    executor = AgentExecutor(session)
    plan = propose(
        executor, CREATE, MOVE, DELETE, step("delete_node", node="/obj/rig"), step("get_scene_info")
    )
    (proposal,) = map(HumanGate.get_instance().get_proposal, plan.proposals)
    assert proposal.preview == plan.diff and "/obj/rig" in plan.diff and "/obj/hero" in plan.diff
    assert executor.execute(plan).status is PlanStatus.PROPOSED and names(session) == {"hero"}
    decide(plan)
    assert executor.execute(plan).status is PlanStatus.COMPLETED
    assert plan.steps[-1].result["node_count"] == 0 and executor.unfinished() == []


def test_an_approver_is_asked_once_and_proposing_runs_nothing(tmp_path):
    asked = []
    with Session.open(project=tmp_path, approver=lambda proposal: asked.append(proposal) or True) as session:
        session.call("houdini_create_node", parent="/obj", type="geo", name="hero")
        executor = AgentExecutor(session)
        plan = propose(executor, CREATE, DELETE)
        assert plan.status is PlanStatus.APPROVED and names(session) == {"hero"}
        assert executor.execute(plan).status is PlanStatus.COMPLETED and len(asked) == 1


def test_a_rejection_and_its_reason_are_learned(session):
    executor = AgentExecutor(session)
    plan = propose(executor, CREATE, DELETE)
    decide(plan, GateDecision.REJECTED, "Never delete the hero")
    assert executor.execute(plan).status is PlanStatus.REJECTED and names(session) == {"hero"}
    assert "Never delete the hero" in executor.prepare("light the night shot").context_summary


def test_the_artists_verdict_replaces_the_automatic_one(session):
    executor = AgentExecutor(session)
    plan = executor.execute(propose(executor, CREATE, MOVE))
    assert "completed" in executor.prepare("light the night shot").context_summary
    executor.record_outcome(plan, success=False, feedback="Wrong side")
    summary = executor.prepare("light the night shot").context_summary
    assert "Wrong side" in summary and "completed" not in summary


def test_a_stated_level_raises_the_gate(session):
    executor = AgentExecutor(session)
    plan = propose(
        executor, AgentStep(action="create_node", payload=CREATE.payload, gate_level=GateLevel.APPROVE)
    )
    assert executor.execute(plan).status is PlanStatus.PROPOSED and names(session) == {"hero"}
    decide(plan)
    assert executor.execute(plan).status is PlanStatus.COMPLETED


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([CREATE, step("set_parm", node="/obj/rig", parm="nope", value=1)], "nope"),
        ([CREATE, step("launch")], "no tool"),
        ([CREATE, step("get_scene_info"), DELETE], "follow one another"),
        ([CREATE, step("synapse_act", tool="houdini_delete_node")], "plans no change"),
    ],
)
def test_a_plan_that_cannot_work_changes_nothing(session, steps, problem):
    executor = AgentExecutor(session)
    plan = executor.execute(propose(executor, *steps))
    assert plan.status is PlanStatus.FAILED and problem in plan.problem and names(session) == {"hero"}


class DiesAfter:
    """A backend that is interrupted just after a tool has run, before its caller hears of it."""

    def __init__(self, backend, tool):
        self.backend, self.tool = backend, tool

    def call(self, tool, arguments, caller, call_id=None):
        receipt = self.backend.call(tool, arguments, caller, call_id)
        if tool == self.tool and call_id:
            raise KeyboardInterrupt
        return receipt


def test_an_interrupted_plan_resumes_in_a_new_session_without_repeating(tmp_path):
    from hip_builder import SceneBuilder

    file = SceneBuilder().save(tmp_path / "shot.hip")
    with Session.open(file) as session, pytest.raises(KeyboardInterrupt):
        executor = AgentExecutor(Session(DiesAfter(session.backend, "synapse_batch"), owner=False))
        executor.execute(propose(executor, CREATE, step("get_scene_info"), MOVE))
    with Session.open(file) as session:
        executor = AgentExecutor(session)
        (plan,) = executor.unfinished()
        assert executor.execute(plan).status is PlanStatus.COMPLETED
        assert session.call("houdini_scene_info").data["node_count"] == 1
        assert session.call("houdini_get_parm", node="/obj/rig", parm="tx").data["value"] == 2


def test_nothing_runs_until_every_part_is_approved_and_no_job_is_run_twice(tmp_path):
    published = []

    @tool("job")
    def studio_publish() -> Action:
        """Publish."""
        return Action(
            "Publish",
            [Effect(EffectKind.WRITE_FILE, "v1")],
            {},
            lambda _: published.append(1) or Answer("Done"),
        )

    with Session.open(project=tmp_path, tools=[studio_publish]) as session:
        executor = AgentExecutor(session)
        plan = executor.execute(propose(executor, CREATE, step("studio_publish")))
        assert plan.status is PlanStatus.PROPOSED and names(session) == set()
        decide(plan)
        assert executor.execute(plan).status is PlanStatus.COMPLETED and published == [1]
        plan.status, plan.steps[1].status = PlanStatus.EXECUTING, StepStatus.RUNNING
        assert "may or may not" in executor.execute(plan).problem and published == [1]
