"""The definitions of asset types that a scene carries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from synapse.hip.dialog import Block, parse_script, statements, words
from synapse.hip.errors import Malformed, damaged_record
from synapse.hip.library import IndexEntry, Span, index_entries, sections
from synapse.hip.node import Source
from synapse.hip.templates import ParmTemplate, templates
from synapse.hip.text import decode

TypeKey = tuple[str, str]
"""A category and a type name, such as `("Sop", "labs::maps_baker::4.0")`."""

_HEADER = {"label": 1, "inputlabel": 2, "outputlabel": 2, "input": 3, "output": 3}
_PREPROCESSED = re.compile(r"^[ \t]*#[ \t]*(?:include|define|if)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class AssetDefinition:
    """An asset type's interface. The package's README describes each field."""

    category: str
    name: str
    label: str
    min_inputs: int | None
    max_inputs: int | None
    max_outputs: int | None
    input_labels: tuple[str, ...]
    output_labels: tuple[str, ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    parms: tuple[ParmTemplate, ...]
    complete: bool
    embedded: bool


class _Stored(NamedTuple):
    record: str
    span: Span
    entry: IndexEntry | None


def type_key(qualified: str) -> TypeKey:
    """`labs::Sop/maps_baker::4.0` is the Sop `labs::maps_baker::4.0`."""
    head, _, name = qualified.rpartition("/")
    namespace, separator, category = head.rpartition("::")
    return category, namespace + separator + name


class Definitions(Mapping[TypeKey, AssetDefinition]):
    """Asset definitions by category and type name, each parsed when first asked for."""

    def __init__(self, source: Source, libraries: Mapping[str, Span]) -> None:
        self._source = source
        self._libraries = libraries
        self._parsed: dict[TypeKey, AssetDefinition] = {}

    def __iter__(self) -> Iterator[TypeKey]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __getitem__(self, key: TypeKey) -> AssetDefinition:
        if key not in self._parsed:
            stored = self._stored[key]
            try:
                self._parsed[key] = _definition(self._source.data, key, stored)
            except Malformed as error:
                raise damaged_record(self._source.file, f"{stored.record}: {'/'.join(key)}", error) from None
        return self._parsed[key]

    def help(self, key: TypeKey) -> str:
        """The asset's Help tab, in wiki markup. A scene keeps it only for embedded assets."""
        start, end = self._sections(key).get("Help", (0, 0))
        return decode(self._source.data[start:end])

    def embedded_sections(self) -> Iterator[tuple[TypeKey, str, bytes]]:
        """Each section of each asset that is embedded in the scene, by name."""
        for key, stored in self._stored.items():
            for name, (start, end) in self._sections(key).items() if stored.record == ".defotl" else ():
                yield key, name, self._source.data[start:end]

    def _sections(self, key: TypeKey) -> Mapping[str, Span]:
        stored = self._stored[key]
        try:
            return sections(self._source.data, stored.span)[0]
        except Malformed as error:
            raise damaged_record(self._source.file, f"{stored.record}: {'/'.join(key)}", error) from None

    @cached_property
    def _stored(self) -> dict[TypeKey, _Stored]:
        data, stored = self._source.data, {}
        for record, span in self._libraries.items():
            try:
                table = sections(data, span)[0]
                entries = index_entries(data, table["INDEX_SECTION"]) if "INDEX_SECTION" in table else {}
            except Malformed as error:
                raise damaged_record(self._source.file, record, error) from None
            for name, section in table.items():
                if "/" in name:
                    key = type_key(name)
                    stored[key] = _Stored(record, section, entries.get(key))
        return stored


def _definition(data: bytes, key: TypeKey, stored: _Stored) -> AssetDefinition:
    start, end = sections(data, stored.span)[0].get("DialogScript", (0, 0))
    script = decode(data[start:end])
    blocks = (item for line in parse_script(script) for item in line if isinstance(item, list))
    body: Block = next(blocks, [])
    header: dict[str, list[list[str]]] = {keyword: [] for keyword in _HEADER}
    for keyword, arguments in statements(body, _HEADER):
        if len(values := words(arguments)) == _HEADER[keyword]:
            header[keyword].append(values)

    def column(keyword: str, index: int) -> tuple[str, ...]:
        return tuple(values[index] for values in header[keyword])

    label, min_inputs, max_inputs, max_outputs = stored.entry or ("", None, None, None)
    # A VOP declares its connectors one by one, whatever the index says.
    if key[0] == "Vop":
        min_inputs, max_inputs, max_outputs = 0, len(header["input"]), len(header["output"])
    return AssetDefinition(
        category=key[0],
        name=key[1],
        label=label or "".join(column("label", 0)[:1]),
        min_inputs=min_inputs,
        max_inputs=max_inputs,
        max_outputs=max_outputs,
        input_labels=column("input", 2) or _numbered(header["inputlabel"])[:max_inputs],
        output_labels=column("output", 2) or _numbered(header["outputlabel"])[:max_outputs],
        input_names=column("input", 1),
        output_names=column("output", 1),
        parms=tuple(templates(body)),
        complete=bool(body) and not _PREPROCESSED.search(script),
        embedded=stored.record == ".defotl",
    )


def _numbered(rows: list[list[str]]) -> tuple[str, ...]:
    """Labels are numbered from one, and may skip a connector."""
    labels = {int(place): label for place, label in rows if place.isdecimal() and len(place) < 5}
    return tuple(labels.get(place + 1, "") for place in range(max(labels, default=0)))
