"""A briefing, a decision or a plan, packed at one seat and turned into an ordinary call at another."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from synapse.core.calls import Call
from synapse.core.errors import Refusal
from synapse.core.receipts import Receipt
from synapse.mesh.envelope import Message
from synapse.mesh.lines import parsed, require_known_version

What = Literal["briefing", "decision", "plan"]


class HandOff(BaseModel):
    what: What
    scene: str
    note: str
    text: str
    nodes: list[str] = []
    edits: list[dict[str, Any]] = []

    @classmethod
    def of(cls, message: Message) -> HandOff:
        require_known_version(fields := parsed(message.body), f"The hand-off {message.id}")
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise Refusal(f"{message.id} is damaged.", hint="Ask for it again.", code="malformed") from None

    def as_call(self, sender: str) -> tuple[str, dict[str, Any]]:
        """The sender chooses only the content, never the tool."""
        if self.what == "plan":
            return "synapse_replay", {"edits": self.edits}
        source = f"Handed over by {sender}, from {self.scene}. {self.note}".rstrip()
        details = {"tags": ["hand-off"], "nodes": self.nodes}
        if self.what == "decision":
            return "synapse_decide", {"decision": f"{self.text}\n{source}", **details}
        return "synapse_add_memory", {"content": f"{source}\n{self.text}", **details}


def pack(
    call: Call, what: What, note: str, memory: str | None, tool: str | None, arguments: dict[str, Any]
) -> HandOff:
    def packed(text: str, **more: Any) -> HandOff:
        return HandOff(what=what, scene=call.host.title, note=note, text=text, **more)

    if what == "briefing":
        return packed(_result(call.forward("synapse_context", {"budget": 3000})).data["context"])
    if what == "decision":
        if not memory:
            raise Refusal("Give the decision's id.", hint="synapse_recall finds it.", code="bad_argument")
        found = _result(call.forward("synapse_show_memory", {"id": memory})).data
        if found["type"] != "decision":
            raise Refusal(f"{memory} is a {found['type']}, not a decision.", code="bad_argument")
        return packed(found["content"], nodes=found["node_paths"])
    arguments = {**arguments, "preview": True}
    planner = call.pipeline.registry.get(tool) if tool else None
    if not (planner and planner.kind == "edit" and planner.validate(arguments)[1]):
        hint = "Give a tool that edits the scene, such as synapse_build, and its arguments."
        raise Refusal("A plan is the preview of an edit.", hint=hint, code="bad_argument")
    preview = _result(call.forward(planner.name, arguments))
    if not (edits := preview.data.get("edits")):
        raise Refusal(f"That {planner.name} call would not edit the scene.", code="nothing_to_send")
    return packed("; ".join(preview.data["effects"]), edits=edits)


def _result(receipt: Receipt) -> Receipt:
    if receipt.error:
        raise Refusal(receipt.error.message, hint=receipt.error.hint, code=receipt.error.code)
    return receipt
