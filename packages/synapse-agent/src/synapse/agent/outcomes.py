"""How plans turned out, kept as memories that the next task finds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from synapse.agent.protocol import AgentPlan
from synapse.agent.providers.keys import without_keys
from synapse.core.errors import SynapseError
from synapse.core.session import Session

_FOUND = 5
_STEPS_NAMED = 12


class Memories(Protocol):
    """What is used of `SynapseMemory`."""

    def add(
        self, content: str, memory_type: str, tags: list[str], *, author: str, supersedes: str | None
    ) -> Any: ...

    def search(self, query: str, limit: int, **filters: Any) -> Sequence[Any]: ...


class OutcomeTracker:
    """Uses `memory` if given, else the session's memory tools, if those are installed."""

    def __init__(self, memory: Memories | None, session: Session | None) -> None:
        self._memory, self._session = memory, session

    def relevant(self, goal: str) -> dict[str, str]:
        """Memories by id, feedback first."""
        return self._search(goal, memory_type=["feedback"]) | self._search(goal)

    def record(self, plan: AgentPlan, verdict: str, feedback: str = "") -> str:
        """The memory's id. It takes the place of what was recorded of this plan before."""
        task, steps = (
            plan.task,
            "; ".join(each.description or each.action for each in plan.steps[:_STEPS_NAMED]),
        )
        parts = (
            f"{task.goal}: {verdict}{' in a dry run' * plan.dry_run}.",
            feedback and f"Feedback: {feedback}",
            plan.problem[:400],
            plan.reasoning and f"Approach: {plan.reasoning}",
            f"Steps: {steps}",
        )
        content = without_keys("\n".join(filter(None, parts)))
        tags = [each for each in ("outcome", verdict, task.category, task.sequence_id) if each]
        earlier = plan.outcome_memory or None
        if self._memory is not None:
            return str(
                self._memory.add(content, "feedback", tags, author=task.agent_id, supersedes=earlier).id
            )
        if self._session is None:
            raise SynapseError(
                "There is no memory to learn in.", hint="Give the executor a memory or a session."
            )
        added = self._session.call(
            "synapse_add_memory", content=content, memory_type="feedback", tags=tags, supersedes=earlier
        )
        if not added.succeeded:
            raise SynapseError(f"The outcome was not remembered. {added.text}")
        return str(added.data["id"])

    def _search(self, goal: str, **filters: Any) -> dict[str, str]:
        if self._memory is not None:
            found = self._memory.search(goal, _FOUND, **filters)
            return {each.memory.id: each.memory.content for each in found if not each.superseded_by}
        if self._session is None:
            return {}
        rows = self._session.call("synapse_search", query=goal, limit=_FOUND, **filters).data.get(
            "results", ()
        )
        return {row["id"]: row["content"] for row in rows if not row["superseded_by"]}
