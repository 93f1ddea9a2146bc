"""Agent ids and topic names. They become file names and MQTT topics, so they are restricted."""

from __future__ import annotations

import re
from functools import lru_cache

from synapse.core.errors import Refusal

TOPIC = "topic:"
"""An address is an agent id, or this prefix and a topic's name."""

_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|\Z))[A-Za-z0-9][A-Za-z0-9._-]{0,63}(?<!\.)")


def is_name(text: object) -> bool:
    return isinstance(text, str) and len(text) <= 64 and _fits(text)


@lru_cache(maxsize=1024)
def _fits(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def checked_name(text: str, what: str = "agent id") -> str:
    if not is_name(name := text.strip()):
        raise Refusal(
            f"{text[:80]!r} is not a usable {what}.",
            hint="Use up to 64 ASCII letters, digits, dots, dashes and underscores, and no Windows device name.",
            code="bad_name",
        )
    return name


def checked_topic(text: str) -> str:
    return checked_name(text.strip().lower().removeprefix(TOPIC), "topic")


def mail_topic(address: str) -> str:
    """Where the broker carries mail for an address."""
    if address.startswith(TOPIC):
        return f"mesh/topic/{address.removeprefix(TOPIC)}"
    return f"agent/{address}/inbox"


def receipt_topic(agent: str) -> str:
    return f"agent/{agent}/receipts"


def state_topic(agent: str) -> str:
    return f"agent/{agent}/state"


def keyring_topic(agent: str) -> str:
    return f"mesh/keyring/{agent}"
