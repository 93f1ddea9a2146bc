"""Makes the calls that a model asks for, as a caller of its own, and keeps count of what they did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from synapse.agent.messages import ToolCall, ToolSpec
from synapse.agent.scene_access import registry_of
from synapse.core.calls import Caller
from synapse.core.errors import Refusal
from synapse.core.receipts import Outcome, Problem, Receipt
from synapse.core.session import Session
from synapse.core.tiers import Request

CLIENT = "agent"
"""Its own name, so that nothing a person has granted to another client reaches the model."""


class Toolbox:
    def __init__(self, session: Session, offered: Sequence[str] | None = None) -> None:
        self.session = session.acting_as(Caller(CLIENT))
        self._registry = registry_of(session)
        tools = self._registry.everyday() if offered is None else map(self._registry.get, offered)
        self.specs = [ToolSpec(each.name, each.description, _unbounded(each.schema)) for each in tools]

    def only_reads(self, tool: str) -> bool:
        try:
            return self._registry.get(tool).read_only
        except Refusal:
            return False


class Worker:
    """The calls of one turn."""

    def __init__(self, toolbox: Toolbox, request: Request) -> None:
        self._toolbox, self._request = toolbox, replace(request, session=toolbox.session)
        self.receipts: list[Receipt] = []
        self.edits: list[str] = []
        """Edits of the scene that still stand."""
        self.other_changes: list[str] = []
        """Such as a memory or a file, which a revert leaves."""
        self.unmended: Outcome | None = None
        """How the last attempt at a change went wrong, whatever the model says of it."""
        self._failed_tool = ""

    def run(self, call: ToolCall) -> Receipt:
        arguments = call.parsed()
        if arguments is None:
            problem = Problem(
                "bad_argument", "The arguments are not one JSON object.", "Send the call again."
            )
            receipt = Receipt("", call.name, "refused", "", f"{problem.message} {problem.hint}", {}, problem)
        else:
            self._request.on_progress(0.0, subject(call))
            receipt = self._toolbox.session.send(call.name, arguments)
            if receipt.outcome == "unknown" and "job" in receipt.data:  # A slow edit, which is still going.
                receipt = replace(receipt, outcome="started")
        receipt = self._request.finish(receipt)
        self._count(call, receipt)
        return receipt

    def _count(self, call: ToolCall, receipt: Receipt) -> None:
        self.receipts.append(receipt)
        if self._toolbox.only_reads(call.name):
            return
        if not receipt.succeeded:
            self.unmended, self._failed_tool = receipt.outcome, receipt.tool
        elif receipt.outcome == "applied":
            mends = receipt.tool == self._failed_tool
            undone = str(receipt.data.get("reverted", "")).split()
            if undone and set(undone) <= set(self.edits):
                self.edits = [each for each in self.edits if each not in undone]
            elif self._in_history(receipt):
                self.edits.append(receipt.id)
                mends = True
            elif not receipt.images:
                self.other_changes.append(receipt.tool)
            self.unmended = None if mends else self.unmended

    def _in_history(self, receipt: Receipt) -> bool:
        """Code reports a revision too, but leaves nothing that a revert could take back."""
        if "revision" not in receipt.data:
            return False
        history = self._toolbox.session.call("synapse_history", limit=20)
        return not history.succeeded or any(row["receipt"] == receipt.id for row in history.data["edits"])


def _unbounded(schema: Any) -> Any:
    """llama.cpp cannot build a grammar for a large size limit, and the pipeline checks sizes anyway."""
    if isinstance(schema, list):
        return list(map(_unbounded, schema))
    if not isinstance(schema, dict):
        return schema
    bounds = [key for key in ("maxLength", "maxItems") if isinstance(schema.get(key), int)]
    return {key: _unbounded(value) for key, value in schema.items() if key not in bounds}


def subject(call: ToolCall) -> str:
    """The tool and the node that it is about. This is audited, so no other argument is named."""
    name, arguments = call.name, call.parsed() or {}
    if isinstance(inner := arguments.get("arguments"), dict) and isinstance(arguments.get("tool"), str):
        name, arguments = arguments["tool"], inner
    paths = (arguments.get(key) for key in ("node", "root", "parent"))
    return f"{name[:60]} {next((each[:120] for each in paths if isinstance(each, str)), '')}".strip()
