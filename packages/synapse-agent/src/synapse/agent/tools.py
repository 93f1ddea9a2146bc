"""The tool through which a plan is approved before any of it runs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from synapse.core.calls import Call
from synapse.core.receipts import Receipt
from synapse.core.tools import tool


@tool("relay", changes=True)
def synapse_propose(call: Call, tool: str, arguments: dict[str, Any] | None = None) -> Receipt:
    """Ask a person ahead of time to approve a call, without running it. Send the call itself afterwards."""
    return call.pipeline.propose(replace(call, tool=tool), arguments or {})
