"""How far one turn may go."""

from __future__ import annotations

import math
import os
import threading
import time
from dataclasses import dataclass

from synapse.core.errors import SynapseError

VARIABLES = {
    "rounds": "SYNAPSE_TURN_BUDGET_ROUNDS",
    "time": "SYNAPSE_TURN_BUDGET_S",
    "tokens": "SYNAPSE_TURN_BUDGET_TOKENS",
}


@dataclass(frozen=True, slots=True)
class Limits:
    rounds: int = 25
    seconds: float = 600.0
    input_tokens: int = 3_000_000
    context_tokens: int | None = None
    """The most that one request may hold. By default 100,000, or 32,000 for a local model."""

    @classmethod
    def from_environment(cls) -> Limits:
        usual = cls()
        return cls(
            math.ceil(_number(VARIABLES["rounds"]) or usual.rounds),
            _number(VARIABLES["time"]) or usual.seconds,
            math.ceil(_number(VARIABLES["tokens"]) or usual.input_tokens),
            math.ceil(_number("SYNAPSE_CONTEXT_TOKENS")) or None,
        )

    def reached(self, which: str) -> str:
        limit = {
            "rounds": f"{self.rounds} tool round{'s' * (self.rounds != 1)}",
            "time": f"{self.seconds:g} seconds",
            "tokens": f"{self.input_tokens:,} input tokens",
        }[which]
        return f"The turn ended at its limit of {limit} ({VARIABLES[which]}). Ask again to go on."


def _number(variable: str) -> float:
    """0 where it is not set."""
    typed = os.environ.get(variable, "").strip()
    try:
        number = float(typed.replace(",000", "000") or 0)
    except ValueError:
        number = math.nan
    if typed and not 0 < number < math.inf:
        raise SynapseError(f"{variable} is {typed[:40]!r}.", hint="Set it to a number above 0, or unset it.")
    return number


class Halt(threading.Event):
    """Reads as set once the person stops the turn, or its time is up. It is polled, never waited on."""

    def __init__(self, stop: threading.Event, seconds: float) -> None:
        super().__init__()
        self._stop, self._deadline = stop, time.monotonic() + seconds

    @property
    def reason(self) -> str:
        return "stopped" if self._stop.is_set() else "time" if time.monotonic() >= self._deadline else ""

    def is_set(self) -> bool:
        return bool(self.reason)
