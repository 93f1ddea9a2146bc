"""Turns what a caller sent into the value that a parm can hold. The parm's type decides, not the JSON's."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field

from synapse.core.arguments import Arguments
from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.nodes import Key, Language
from synapse.scene.types import ParmTemplate, Raw
from synapse.scene.wording import listed, number

Interpolation = Literal["bezier", "linear", "constant", "ease", "easein", "easeout", "cubic", "spline"]
_TOGGLES = {
    "on": True,
    "true": True,
    "yes": True,
    "1": True,
    "off": False,
    "false": False,
    "no": False,
    "0": False,
}


class BadValue(Refusal):
    code = "bad_value"


class KeySpec(Arguments):
    frame: float
    value: float
    interpolation: Interpolation = "bezier"

    def key(self) -> Key:
        return Key(self.frame, f"{self.interpolation}()", self.value)


class Driver(Arguments):
    """The forms of a value that are objects. Exactly one of `expression`, `keys` and `default` is given."""

    expression: Annotated[str, Field(min_length=1)] | None = None
    language: Language = "hscript"
    keys: Annotated[list[KeySpec | tuple[float, float]], Field(min_length=1)] | None = None
    default: bool = False


def converted(template: ParmTemplate, given: object, where: str) -> Raw:
    if not isinstance(given, bool | int | float | str):
        raise BadValue(f"{where} takes one {template.kind} value, not {given!r:.60}.")
    if template.kind == "string":
        text = given if isinstance(given, str) else str(given).lower()
        if "\0" in text:
            raise BadValue(f"{where} cannot hold a NUL character.")
        return (_menu_item(template, text) if text not in template.menu else None) or text
    if template.kind == "toggle":
        word = (given if isinstance(given, str) else number(float(given))).strip().lower()
        if word not in _TOGGLES:
            raise BadValue(
                f"{where} is a toggle, and {given!r:.60} is neither on nor off.", hint="Use true or false."
            )
        return _TOGGLES[word]
    if template.kind == "menu":
        return _menu_choice(template, given, where)
    if isinstance(given, str) and (token := _menu_item(template, given)) is not None:
        return int(token) if token.lstrip("-").isdecimal() else template.menu.index(token)
    return _number(template, given, where)


def _menu_item(template: ParmTemplate, text: str) -> str | None:
    wanted = text.strip().lower()
    for words in (template.menu, template.menu_labels):
        for token, word in zip(template.menu, words, strict=False):
            if word.lower() == wanted:
                return token
    return None


def _menu_choice(template: ParmTemplate, given: bool | int | float | str, where: str) -> Raw:
    text = (
        ("on" if given else "off")
        if isinstance(given, bool)
        else number(given)
        if not isinstance(given, str)
        else given
    )
    if token := _menu_item(template, text):
        return token
    labels = [label.replace(" ", "").lower() for label in template.menu_labels]
    count = len(template.menu or labels)
    index = int(text) if text.strip().isdecimal() and len(text) < 9 else None
    if index is None and (squeezed := text.replace(" ", "").lower()) in labels:
        index = labels.index(squeezed)
    if index is not None and (index < count or not count):
        return template.menu[index] if template.menu else index
    if not template.menu and index is None and text.strip() and "`" not in text:
        return text  # Its tokens are not known here; the caller is told that this was not checked.
    choices = template.menu or template.menu_labels
    hint = did_you_mean(text, choices, otherwise=f"Its items are {listed(choices, 20, ', ')}.")
    raise BadValue(f"{where} has no menu item {given!r:.60}.", hint=hint)


def _number(template: ParmTemplate, given: bool | int | float | str, where: str) -> Raw:
    try:
        value = float(given)
    except (ValueError, OverflowError):
        hint = f"Its items are {listed(template.menu, 20, ', ')}." if template.menu else ""
        raise BadValue(
            f"{where} takes a number, not {given!r:.60}.",
            hint=hint or 'For an expression, give {"expression": "..."} as the value.',
        ) from None
    if not math.isfinite(value):
        raise BadValue(f"{where} takes a finite number, not {given!r:.60}.")
    whole = template.kind in ("int", "multiparm", "ramp")
    if whole and not (value.is_integer() and abs(value) < 2**53):
        raise BadValue(f"{where} takes a whole number, not {given!r:.60}.")
    if template.low is not None and value < template.low:
        raise BadValue(f"{where} cannot be below {number(template.low)}; got {number(value)}.")
    if template.high is not None and value > template.high:
        raise BadValue(f"{where} cannot be above {number(template.high)}; got {number(value)}.")
    return int(value) if whole else value
