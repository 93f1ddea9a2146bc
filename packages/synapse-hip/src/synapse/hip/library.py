"""The `INDX` tables in which Houdini keeps asset libraries and each asset's sections."""

from __future__ import annotations

from typing import NamedTuple

from synapse.hip.errors import Malformed
from synapse.hip.text import decode

Span = tuple[int, int]


class IndexEntry(NamedTuple):
    label: str
    min_inputs: int
    max_inputs: int
    max_outputs: int


class _Cursor:
    def __init__(self, data: bytes, span: Span) -> None:
        self._data = data
        self.at, self._end = span

    def take(self, size: int) -> bytes:
        start, self.at = self.at, self.at + size
        if self.at > self._end:
            raise Malformed("an asset library's table runs past its end")
        return self._data[start : self.at]

    def integer(self) -> int:
        return int.from_bytes(self.take(4), "big")

    def text(self) -> str:
        return decode(self.take(self.integer()))


def sections(data: bytes, span: Span) -> tuple[dict[str, Span], int]:
    """Where each section of a library lies, and where the library ends."""
    cursor = _Cursor(data, span)
    if cursor.take(4) != b"INDX":
        raise Malformed("an asset library has no table")
    cursor.integer()
    cursor.text()
    table = {}
    for _ in range(cursor.integer()):
        name, offset, size = cursor.text(), cursor.integer(), cursor.integer()
        cursor.integer()
        table[name] = (offset, offset + size)
    base = cursor.at
    end = base + max((stop for _, stop in table.values()), default=0)
    if end > span[1]:
        raise Malformed("an asset library runs past its end")
    return {name: (base + start, base + stop) for name, (start, stop) in table.items()}, end


def index_entries(data: bytes, span: Span) -> dict[tuple[str, str], IndexEntry]:
    """An `INDEX_SECTION`, by category and type name, up to the first entry of an unknown layout."""
    cursor = _Cursor(data, span)
    entries = {}
    for _ in range(cursor.integer()):
        layout = cursor.integer()
        if layout not in (4, 5):
            break
        name, label, _path, _icon, _, _, category, *_ = (cursor.text() for _ in range(11))
        min_inputs, max_inputs = cursor.integer(), cursor.integer()
        cursor.take(7)
        # Houdini writes layout 5 only for a type that has other than one output.
        max_outputs = cursor.integer() if layout == 5 else 1
        entries[category, name] = IndexEntry(label, min_inputs, max_inputs, max_outputs)
    return entries
