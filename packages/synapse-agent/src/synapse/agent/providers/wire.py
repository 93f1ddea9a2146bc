"""What the two SDKs have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from synapse.agent.messages import Completion, Prompt
from synapse.agent.providers.errors import ModelError

RETRIES = 4
"""For the SDKs, which back off and heed Retry-After on 408, 409, 429 and 5xx."""
LISTING_SECONDS = 10.0


class Wire(Protocol):
    async def stream(self, model: str, prompt: Prompt, on_text: Callable[[str], None]) -> Completion: ...

    async def models(self) -> list[str]: ...

    async def close(self) -> None: ...

    def explain(self, error: Exception) -> ModelError | None:
        """None for an error that is not the SDK's."""


def http_options(*, local: bool, on_sent: Callable[[int], None]) -> dict[str, Any]:
    async def count(request: Any) -> None:
        on_sent(len(request.content))

    # A redirect, or a proxy in front of a local model, would take the scene somewhere that no record names.
    return {"follow_redirects": False, "trust_env": not local, "event_hooks": {"request": [count]}}
