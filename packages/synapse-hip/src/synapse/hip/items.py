"""What a network holds besides nodes: dots, sticky notes and network boxes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from synapse.hip import text
from synapse.hip.errors import Malformed
from synapse.hip.text import QUOTED, WORD, Color, Point, decode, number, unquote

if TYPE_CHECKING:
    from synapse.hip.node import Source


class Dot(NamedTuple):
    """A bend in a wire. `origin` is as written: a sibling's name, `(2)`, `(__dot1)` or None."""

    path: str
    position: Point
    origin: str | None
    output: int
    box: str | None


class Note(NamedTuple):
    path: str
    parent: str
    text: str
    position: Point
    size: Point
    color: Color | None


class Box(NamedTuple):
    """`members` are the paths of the nodes, notes, dots and boxes directly inside."""

    path: str
    parent: str
    title: str
    position: Point
    size: Point
    color: Color | None
    minimized: bool
    members: tuple[str, ...]


_DOT_INPUT = re.compile(r"(\S+) (\d{1,5}) \d+")
_NOTE = re.compile(rf"text ({WORD})\nposition (\S+) (\S+)\nsize (\S+) (\S+)\n(.*)", re.DOTALL)
_NOTE_COLOR = re.compile(r"^color ([^\n]*)", re.MULTILINE)
_BOX_FIELD = re.compile(rf'\s*(\w+) := ({QUOTED}|[^"\n][^\n]*);\n', re.DOTALL)


def read_dots(source: Source) -> dict[str, Dot]:
    kind = "networkdotinit"
    return {path: source.parse(kind, path, partial(_dot, path)) for path in source.spans[kind]}


def read_notes(source: Source) -> dict[str, Note]:
    return {path: source.parse("postitdef", path, partial(_note, path)) for path in source.spans["postitdef"]}


def read_boxes(source: Source, dots: Mapping[str, Dot]) -> dict[str, Box]:
    parsed = {
        path: source.parse("netboxinit", path, partial(_box, path)) for path in source.spans["netboxinit"]
    }
    owners = {
        path: unquote(decode(source.body(kind, path)).strip())
        for kind in ("netbox", "postitnetbox")
        for path in source.spans[kind]
    }
    owners |= {path: dot.box for path, dot in dots.items() if dot.box}
    owners |= {path: owner for path, (_, owner) in parsed.items() if owner}
    members: dict[str, list[str]] = {}
    for path, owner in owners.items():
        members.setdefault(f"{_parent(path)}/{owner}", []).append(path)
    return {path: box._replace(members=tuple(members.get(path, ()))) for path, (box, _) in parsed.items()}


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def _dot(path: str, body: str) -> Dot:
    try:
        fields = json.loads(body, parse_int=float)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Malformed("the dot is not a JSON object")
    position = (number(str(fields.get("posx", 0))), number(str(fields.get("posy", 0))))
    written = str(fields.get("input", "")).strip()
    wire = _DOT_INPUT.fullmatch(written)
    if written and not wire:
        raise Malformed("the dot's wire cannot be read")
    origin, output = (wire[1], int(wire[2])) if wire and wire[1] != '""' else (None, 0)
    return Dot(path, position, origin, output, str(fields.get("netbox", "")) or None)


def _note(path: str, body: str) -> Note:
    record = _NOTE.match(body)
    if record is None:
        raise Malformed("the note's text or place cannot be read")
    x, y, width, height = map(number, record.group(2, 3, 4, 5))
    color = _NOTE_COLOR.search(record[6])
    return Note(
        path, _parent(path), unquote(record[1]), (x, y), (width, height), color and text.color(color[1])
    )


def _box(path: str, body: str) -> tuple[Box, str | None]:
    """The box without its members, and the name of the box that holds it."""
    fields = {}
    at = body.find("{") + 1
    while field := _BOX_FIELD.match(body, at):
        fields[field[1]] = unquote(field[2])
        at = field.end()
    if not body.startswith("}", at):
        raise Malformed("the box's fields cannot be read")
    x, y, width, height = (
        number(fields.get(name, "0")) for name in ("x_position", "y_position", "width", "height")
    )
    color, minimized = text.color(fields.get("color", "")), fields.get("minimized") == "1"
    box = Box(path, _parent(path), fields.get("comment", ""), (x, y), (width, height), color, minimized, ())
    return box, fields.get("owner")
