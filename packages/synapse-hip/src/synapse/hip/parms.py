"""Reads a node's `.parm` record."""

from __future__ import annotations

import re
from typing import NamedTuple

from synapse.hip.errors import Malformed
from synapse.hip.text import WORD, unquote


class ChannelRef(NamedTuple):
    """An animated component. `value` is a snapshot from the time of saving; the channel is the truth."""

    channel: str
    value: str


class Parm(NamedTuple):
    """One parameter tuple: its untyped, unexpanded components, and a lock bit for each."""

    values: tuple[str | ChannelRef, ...]
    locks: int

    def is_locked(self, component: int) -> bool:
        return bool(self.locks >> component & 1)


_OPENING = re.compile(r"\{\n(?:version [^\n]*\n)?")
_ENTRY = re.compile(
    rf"([^\t\n]+)\t\[ \d+\tlocks=(\d{{1,20}})(?:\t[^\]\n]*| )\]\t\(\t"
    rf"((?:(?:\[ [^\t\n ]+\t{WORD} \] |{WORD})\t)*)\)\n",
    re.DOTALL,
)
_COMPONENT = re.compile(rf"(?:\[ ([^\t\n ]+)\t({WORD}) \] |({WORD}))\t", re.DOTALL)


def parse_parms(text: str) -> dict[str, Parm]:
    opening = _OPENING.match(text)
    if opening is None:
        raise Malformed("the parameter list has no opening")
    parms: dict[str, Parm] = {}
    at, name = opening.end(), ""
    while entry := _ENTRY.match(text, at):
        name, locks, body = entry.groups()
        values: list[str | ChannelRef] = []
        if '"' in body or " " in body or "\\" in body:
            for channel, stored, word in _COMPONENT.findall(body):
                values.append(ChannelRef(channel, unquote(stored)) if channel else unquote(word))
        else:
            values += body.split("\t")[:-1]
        parms[name] = Parm(tuple(values), int(locks))
        at = entry.end()
    if text[at:].strip() != "}":
        raise Malformed(
            f"the parameter after {name!r} cannot be read" if name else "no parameter can be read"
        )
    return parms
