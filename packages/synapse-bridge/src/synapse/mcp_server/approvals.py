"""Asks the person at an MCP client to decide a proposal, by elicitation, in both protocol eras."""

from __future__ import annotations

import asyncio
import getpass
import hmac
import secrets
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from synapse.core.calls import LONGEST_WAIT
from synapse.core.errors import Refusal

if TYPE_CHECKING:
    from synapse.core.gates import GateProposal

Context = ServerRequestContext[Any, Any]
_KEY = "approval"


class Approvals:
    """Answers come from the client's own dialog, never from a tool's arguments, so a model cannot give one."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)
        self._asking: dict[str, asyncio.Task[bool]] = {}

    async def ask(self, ctx: Context, proposal_id: str) -> bool | types.InputRequiredResult:
        """True once it is decided; or, in the stateless era, the question to send back as the result."""
        from synapse.core.gates import HumanGate

        can = ctx.session.client_capabilities and ctx.session.client_capabilities.elicitation
        if not can or (can.form is None and can.url is not None):
            return False
        try:
            proposal = await asyncio.to_thread(HumanGate.get_instance().get_proposal, proposal_id)
        except Refusal:  # The scene belongs to another user or machine, and only its owner can decide.
            return False
        form = _form(proposal)
        if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            requests: types.InputRequests = {_KEY: types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=requests, request_state=self._sealed(proposal_id))
        if proposal_id not in self._asking:
            # The dialog outlives the call, so someone who reads slowly can still answer it.
            self._asking[proposal_id] = task = asyncio.create_task(self._elicit(ctx, proposal_id, form))
            task.add_done_callback(lambda _: self._asking.pop(proposal_id))
        done, _ = await asyncio.wait([self._asking[proposal_id]], timeout=LONGEST_WAIT - 2)
        return any(task.result() for task in done)

    async def take_answer(self, params: types.CallToolRequestParams) -> bool:
        """Record the answer that a stateless retry carries. False if it carries none."""
        state, answer = params.request_state or "", (params.input_responses or {}).get(_KEY)
        proposal_id = state.partition(".")[0]
        if not isinstance(answer, types.ElicitResult) or not hmac.compare_digest(
            state.encode(), self._sealed(proposal_id).encode()
        ):
            return False
        await asyncio.to_thread(_record, proposal_id, answer)
        return True

    def _sealed(self, proposal_id: str) -> str:
        return f"{proposal_id}.{hmac.digest(self._secret, proposal_id.encode(), 'sha256').hex()[:32]}"

    async def _elicit(self, ctx: Context, proposal_id: str, form: types.ElicitRequestFormParams) -> bool:
        try:
            answer = await ctx.session.elicit_form(form.message, form.requested_schema, ctx.request_id)
        except MCPError:
            return False
        return await asyncio.to_thread(_record, proposal_id, answer)


def _form(proposal: GateProposal) -> types.ElicitRequestFormParams:
    fields: dict[str, Any] = {}
    required = []
    if proposal.level == "critical":
        fields["run_code"] = {
            "type": "boolean",
            "default": False,
            "title": "I have read this code, and it may run as me",
        }
        required.append("run_code")
    if proposal.grantable:
        choice = f"Also allow {', '.join(proposal.kinds)} until this scene is closed"
        fields["from_now_on"] = {
            "type": "string",
            "enum": ["Only this once", choice],
            "default": "Only this once",
            "title": "Allow",
        }
    schema = {"type": "object", "properties": fields, "required": required}
    return types.ElicitRequestFormParams(
        message=f"{proposal}\n\nAccept to let Synapse do this.", requested_schema=schema
    )


def _record(proposal_id: str, answer: types.ElicitResult) -> bool:
    from synapse.core.gates import GateDecision, HumanGate

    gate, content = HumanGate.get_instance(), answer.content or {}
    if answer.action == "cancel":
        return False
    try:
        proposal = gate.get_proposal(proposal_id)
        yes = answer.action == "accept" and (proposal.level != "critical" or content.get("run_code") is True)
        grant = yes and proposal.grantable and str(content.get("from_now_on")).startswith("Also allow")
        gate.decide(
            proposal_id,
            GateDecision.APPROVED if yes else GateDecision.REJECTED,
            getpass.getuser(),
            grant=grant,
        )
    except Refusal:  # It has expired, or was decided elsewhere meanwhile; sending the call again will tell.
        pass
    return True
