"""A recipe's values: its checked arguments and what it read from the scene, and the `{{name}}`s they fill."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from synapse.core.errors import Refusal, did_you_mean
from synapse.routing.recipes.body import faulty
from synapse.routing.recipes.headers import Argument
from synapse.scene.wording import listed, number

_PLACEHOLDER = re.compile(r"\{\{\{\{|\{\{([\w./-]+)\}\}")
_ABSENT = object()
_CONDITIONS = ("when", "unless")


def literal(text: str) -> str:
    """Text as a recipe must hold it for nothing in it to be filled."""
    return text.replace("{{", "{{{{")


def checked(argument: Argument, given: object) -> Any:
    """Only a file may hold more than letters, digits and slashes, so a value cannot break out of its place."""
    kind = argument.type
    found: object = None
    text = given.strip() if isinstance(given, str) else ""
    if kind in ("integer", "number"):
        found = _number(given, argument, whole=kind == "integer")
        wanted = "a whole number" if kind == "integer" else "a number"
        wanted += f" from {number(argument.low)}" if argument.low > -math.inf else ""
        wanted += f" up to {number(argument.high)}" if argument.high < math.inf else ""
    elif kind in ("range", "resolution"):
        parts = given if isinstance(given, list | tuple) else re.split(r"(?<=\d)\s*[-x]\s*", text)
        pair = [each for part in parts[:3] if (each := _number(part, argument, whole=True)) is not None]
        if len(parts) == len(pair) == 2:
            found = pair if (pair[0] <= pair[1] if kind == "range" else min(pair) > 0) else None
        wanted = "[first, last]" if kind == "range" else "[width, height]"
    elif kind == "choice":
        found = next((each for each in argument.choices if each.lower() == text.lower()), None)
        wanted = f"one of {listed(argument.choices, 12, ', ')}"
    elif kind == "name":
        found = text if re.fullmatch(r"[A-Za-z_]\w{0,99}", text, re.ASCII) else None
        wanted = "a name of letters, digits and underscores"
    else:
        found, wanted = text or None, "a path"
    if found is None:
        raise Refusal(f"{argument.name} takes {wanted}, not {given!r:.60}.", code="bad_argument")
    return found


def _number(given: object, argument: Argument, *, whole: bool) -> float | None:
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        return None
    try:
        value = float(given)
    except (ValueError, OverflowError):
        return None
    if not (abs(value) < 1e15 and argument.low <= value <= argument.high) or (whole and value % 1):
        return None
    return int(value) if whole else value


class Values:
    """By name. None is a value that is declared, and was neither stated nor read."""

    def __init__(self) -> None:
        self.known: dict[str, Any] = {}
        self.used: set[str] = set()

    def get(self, name: str) -> Any:
        head, _, part = (name, "", "") if name in self.known else name.rpartition(".")
        if head not in self.known:
            raise faulty(f"it has no value called {name[:80]}", did_you_mean(name, self.known))
        self.used.add(head)
        value = self.known[head]
        if value is None or not part:
            return value
        if part == "name" and isinstance(value, str):
            return value.rpartition("/")[2]
        if part in ("0", "1") and isinstance(value, list):
            return value[int(part)]
        raise faulty(f"{head} has no part called {part}")

    def applies(self, table: Mapping[str, Any]) -> bool:
        """`when` and `unless` take the name of a value that may be absent, or a table of choices."""
        return all(self._holds(table[key]) == (key == "when") for key in _CONDITIONS if key in table)

    def _holds(self, condition: object) -> bool:
        if isinstance(condition, dict):
            return all(self.get(name) == wanted for name, wanted in condition.items())
        return self.get(str(condition)) is not None

    def fill(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """Without its conditions, and without the keys whose value is absent."""
        return dict(self._filled({key: each for key, each in table.items() if key not in _CONDITIONS}))

    def _filled(self, given: Any) -> Any:
        if isinstance(given, dict):
            filled = {key: self._filled(each) for key, each in given.items()}
            return {key: each for key, each in filled.items() if each is not _ABSENT}
        if isinstance(given, list):
            return ["" if each is _ABSENT else each for each in map(self._filled, given)]
        if not isinstance(given, str) or "{{" not in given:
            return given
        if (whole := _PLACEHOLDER.fullmatch(given)) and whole[1]:
            value = self.get(whole[1])
            return _ABSENT if value is None else value
        return self.text(given)

    def text(self, given: str) -> str:
        def spelled(found: re.Match[str]) -> str:
            value = self.get(found[1]) if found[1] else "{{"
            if value is None:
                raise Refusal(f"The recipe needs {found[1]}.", hint="State it.", code="unknown_binding")
            return str(value)

        return _PLACEHOLDER.sub(spelled, given)
