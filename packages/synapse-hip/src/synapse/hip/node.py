"""A node, whose parameters are parsed on first use."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from synapse.hip.channels import Channel, parse_channels
from synapse.hip.errors import Malformed, damaged_record
from synapse.hip.library import Span
from synapse.hip.parms import Parm, parse_parms
from synapse.hip.templates import ParmTemplate, parse_spare_parms
from synapse.hip.text import Color, Point, decode

Role = Literal["node", "manager", "editable", "synthesised"]

_Parsed = TypeVar("_Parsed")
_ESCAPED = re.compile(r'["\\]')
_LAZY_KINDS = ("parm", "chn", "spareparmdef")


class Source(NamedTuple):
    """A file's name and bytes, and where each record lies: by kind, then by its owner's path."""

    file: str
    data: bytes
    spans: dict[str, dict[str, Span]]

    def body(self, kind: str, path: str) -> bytes:
        start, end = self.spans[kind].get(path, (0, 0))
        return self.data[start:end]

    def parse(self, kind: str, path: str, parser: Callable[[str], _Parsed]) -> _Parsed:
        try:
            return parser(decode(self.body(kind, path)))
        except Malformed as error:
            raise damaged_record(self.file, f"{path[1:]}.{kind}", error) from None


class Input(NamedTuple):
    """A wire into a node, followed through dots to a node's output or to an input of the enclosing subnet."""

    input: int
    source: str | None
    subnet_input: int | None
    output: int
    input_name: str | None
    output_name: str | None
    dots: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One node of a scene. The package's README describes each field."""

    _source: Source
    path: str
    name: str
    parent: str
    role: Role
    type: str | None = None
    locked_asset: bool = False
    flags: frozenset[str] = frozenset()
    frozen: bool = False
    comment: str = ""
    position: Point = (0.0, 0.0)
    color: Color | None = None
    expr_language: str = "hscript"
    output_names: tuple[str, ...] = ()
    category: str | None = None
    child_category: str | None = None
    inputs: tuple[Input, ...] = ()
    children: Sequence[Node] = ()
    _parms: Mapping[str, Parm] | None = None
    _channels: Mapping[str, Channel] | None = None
    _spare_parms: tuple[ParmTemplate, ...] | None = None

    def __repr__(self) -> str:
        return f"<Node {self.path} {self.type or self.role}>"

    @property
    def parms(self) -> Mapping[str, Parm]:
        """Every stored tuple by name, defaults included."""
        if self._parms is None:
            stored = self.path in self._source.spans["parm"]
            self._parms = self._source.parse("parm", self.path, parse_parms) if stored else {}
        return self._parms

    @property
    def has_channels(self) -> bool:
        """Whether any keys or expressions are stored, without parsing them."""
        return self.path in self._source.spans["chn"]

    @property
    def channels(self) -> Mapping[str, Channel]:
        """Keys and expressions, by the name that a `ChannelRef` gives."""
        if self._channels is None:
            self._channels = self._source.parse("chn", self.path, parse_channels) if self.has_channels else {}
        return self._channels

    @property
    def spare_parms(self) -> tuple[ParmTemplate, ...]:
        """The node's own interface. Templates with `is_base` only place a parameter of its type."""
        if self._spare_parms is None:
            self._spare_parms = self._source.parse("spareparmdef", self.path, parse_spare_parms)
        return self._spare_parms

    def stored_text(self) -> str:
        """Its parameter and channel records as they are written, for building an index. Parses nothing."""
        return decode(self._source.body("parm", self.path) + self._source.body("chn", self.path))

    def may_contain(self, text: str, *, ignore_case: bool = False) -> bool:
        """False only if no parameter name, value or expression contains the text. Parses nothing."""
        stored = self.stored_text()
        if ignore_case:
            stored, text = stored.casefold(), text.casefold()
        return all(piece in stored for piece in _ESCAPED.split(text))

    def same_parms(self, other: Node) -> bool:
        """Whether both store identical parameters, channels and spare parameters. Parses nothing."""
        return all(
            self._source.body(kind, self.path) == other._source.body(kind, other.path) for kind in _LAZY_KINDS
        )
