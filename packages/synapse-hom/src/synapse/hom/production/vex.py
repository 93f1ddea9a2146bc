"""Reads a VEX snippet for its controls and the attributes that it writes, and places its errors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from synapse.scene.types import SUFFIXES, ParmKind, ParmTemplate

# An unclosed string ends with its line, or each quote inside it would start the search again.
_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_NAME = r"""["'](?P<name>[A-Za-z_]\w*)["']"""
_CHANNEL = re.compile(
    rf"{_STRING}|(?P<vector>\bvector\s*\(\s*|(?:@Cd|\bv@\w+|\bvector\s+\w+)\s*=\s*)?"
    rf"\bch(?P<kind>[fiuvps]?|ramp)\s*\(\s*{_NAME}\s*[,)]"
)
_WRITE = re.compile(
    rf"{_STRING}|@(?P<bound>\w+)(?:\.\w+|\[[^\]\n]{{0,200}}+\])?\s*(?:[-+*/%&|^]?=(?!=)|\+\+|--)"
    rf"|(?:\+\+|--)\s*\w?@(?P<stepped>\w+)"
    rf"|\b(?:set|add)(?:point|prim|vertex|detail)attrib\s*\([^,\n]{{0,200}}+,\s*{_NAME}"
)
_PLACED = re.compile(r"(?:^|\n)(?:[^\n]{0,500}?snippet\d*: *)?([^\n]{1,500}?)\s{0,9}\((\d+),(\d+)(?::\d+)?\)")
_KINDS: dict[str, tuple[ParmKind, int]] = {
    "": ("float", 1),
    "f": ("float", 1),
    "i": ("int", 1),
    "u": ("float", 2),
    "v": ("float", 3),
    "p": ("float", 4),
    "s": ("string", 1),
}


@dataclass(frozen=True, slots=True)
class Control:
    template: ParmTemplate
    colored: bool
    """For a ramp: it is read into a vector."""


@dataclass(frozen=True, slots=True)
class Fault:
    line: int | None
    column: int | None
    message: str


def as_parm_text(code: str) -> str:
    """Houdini expands variables and runs backticks in a snippet before VEX sees it."""
    return re.sub(
        r"(?<!\\)\\*+[$`]", lambda found: found[0] if found[0].count("\\") % 2 else f"\\{found[0]}", code
    )


def controls(code: str) -> Iterator[Control]:
    for found in _CHANNEL.finditer(_uncommented(code)):
        if name := found["name"]:
            label = name.replace("_", " ").title()
            if found["kind"] == "ramp":
                yield Control(ParmTemplate(name, "ramp", label=label, default=(2,)), bool(found["vector"]))
                continue
            kind, size = _KINDS[found["kind"]]
            zero = {"float": 0.0, "int": 0, "string": ""}[kind]
            suffixes = SUFFIXES["XYZW"][:size] if size > 1 else ()
            yield Control(ParmTemplate(name, kind, size, label, suffixes, (zero,) * size), False)  # type: ignore[arg-type]


def written(code: str) -> set[str]:
    found = _WRITE.finditer(_uncommented(code))
    return {name for each in found if (name := each["bound"] or each["stepped"] or each["name"])}


def faults(messages: Iterable[str]) -> list[Fault]:
    """The compiler ends a message with `(line,column)`. Where none does, the messages are kept whole."""
    messages = list(messages)
    placed = [
        Fault(int(each[2]), int(each[3]), each[1]) for text in messages for each in _PLACED.finditer(text)
    ]
    return list(dict.fromkeys(placed or (Fault(None, None, " ".join(text.split())) for text in messages)))


def fault_text(fault: Fault, code: str) -> str:
    lines = code.split("\n")
    if fault.line is None:
        return fault.message[:600]
    quoted = f"\n    {lines[fault.line - 1].strip()[:160]}" if 0 < fault.line <= len(lines) else ""
    return f"Line {fault.line}, column {fault.column}: {fault.message[:400]}{quoted}"


def _uncommented(code: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or " ", code)
