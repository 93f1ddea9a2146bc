"""A cheap estimate of what text costs a model, and a way to stay within a budget."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

# Each match is about one GPT-2 token. The widths were fitted on outlines and parms of real scenes.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,5}|[A-Z]{1,3}(?![a-z])|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,2})|\s")
_MARGIN = 1.075


def estimate(text: str) -> int:
    return math.ceil(_cost(text))


def _cost(text: str) -> float:
    other_bytes = (
        0 if text.isascii() else len(text.encode(errors="replace")) - len(text.encode("ascii", "ignore"))
    )
    return len(_TOKEN.findall(text)) * _MARGIN + other_bytes


class Budget:
    """Collects lines for as long as they fit."""

    def __init__(self, tokens: float) -> None:
        self.left = float(tokens)
        self.lines: list[str] = []

    def add(self, line: str, *, always: bool = False) -> bool:
        cost = _cost(line) + _MARGIN
        if cost > self.left and not always:
            return False
        self.left -= cost
        self.lines.append(line)
        return True

    def fill(self, lines: Iterable[str]) -> int:
        """Add lines until one does not fit, and say how many did."""
        before = len(self.lines)
        for line in lines:
            if not self.add(line):
                break
        return len(self.lines) - before

    def text(self) -> str:
        return "\n".join(self.lines)
