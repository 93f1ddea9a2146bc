"""Splits each of the three containers into named records, without copying their bodies."""

from __future__ import annotations

import binascii
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Literal

from synapse.hip.errors import EmptyFile, ForeignFile, Malformed, cut, damaged, damaged_record
from synapse.hip.library import sections
from synapse.hip.text import decode

Container = Literal["cpio", "HouLC", "HouNC", "mime"]
Records = Iterator[tuple[str, int, int]]
"""Each record's name, and where its body starts and ends."""

_MAGICS: dict[Container, bytes] = {
    "cpio": b"070707",
    "HouLC": b"HouLC\x1a",
    "HouNC": b"HouNC\x1a",
    "mime": b"MIME-Version: 1.0",
}
_TRAILERS = {"HouLC": "LIMITED_COMMERCIAL_FILE!!!", "HouNC": "NON_COMMERCIAL_FILE!!!"}
_LOOKALIKES = {
    b"version https://git-lfs": ("a Git LFS pointer", "Fetch the scene with `git lfs pull`."),
    b"INDX": ("a Houdini asset library", "Give a scene that uses the asset."),
    b"PK\x03\x04": ("a zip archive", "Unpack it and give the scene inside."),
    b"\x1f\x8b": ("a gzip archive", "Unpack it and give the scene inside."),
}
_GIVE_A_SCENE = "Give a .hip, .hiplc or .hipnc file saved by Houdini."

_CPIO_HEADER = re.compile(rb"070707.{53}([0-7]{6})([0-7]{11})", re.DOTALL)
_MIME_BOUNDARY = re.compile(rb'boundary="([^"\n]{1,200})"')
_MIME_HEADER = re.compile(rb'\nContent-Disposition: attachment; filename="([^"\n]+)"\n((?:[^\n]+\n)*)\n')


def identify(head: bytes, file: str) -> Container:
    """The container that these first bytes open. A file's extension can lie."""
    if not head:
        raise EmptyFile(f"{file} is empty.", "Copy the file again, or save it again from Houdini.")
    for container, magic in _MAGICS.items():
        if head.startswith(magic) or (container == "mime" and head.startswith(BOM_UTF8 + magic)):
            return container
        if magic.startswith(head):
            raise cut(file)
    for magic, (what, hint) in _LOOKALIKES.items():
        if head.startswith(magic):
            raise ForeignFile(f"{file} is {what}, not a Houdini scene.", hint)
    raise not_a_scene(file)


def not_a_scene(file: str) -> ForeignFile:
    return ForeignFile(f"{file} is not a Houdini scene.", _GIVE_A_SCENE)


def split(data: bytes, container: Container, file: str) -> tuple[bytes, Records]:
    """The records, and the bytes that their offsets refer to."""
    if container == "cpio":
        return data, _cpio(data, file)
    if container == "mime":
        return _mime(data, file)
    return data, _delimited(data, container, file)


def _cpio(data: bytes, file: str) -> Records:
    header_at, size, end = _CPIO_HEADER.match, len(data), 0
    while header := header_at(data, end):
        start = end + 76 + int(header[1], 8)
        name = data[end + 76 : start - 1].decode("utf-8", "replace")
        after = start + int(header[2], 8)
        if after > size or data[start - 1]:
            break
        if name == "TRAILER!!!":
            return
        end = after
        yield name, start, end
    if not _is_finished(data, end, "TRAILER!!!"):
        raise cut(file)
    raise damaged(file, f"no whole record starts at byte {end:,}, as after an edit or a transfer as text")


def _is_finished(data: bytes, start: int, trailer: str) -> bool:
    """Asset libraries hold end markers too, but only the scene's own follows a `.cwd` record."""
    last_record = data.rfind(b".cwd\0", start)
    return last_record >= 0 and data.find(trailer.encode() + b"\0", last_record) >= 0


def _delimited(data: bytes, container: Container, file: str) -> Records:
    headers = re.compile(_MAGICS[container] + rb"[0-9a-f]{28}([^\0\x1a]+)\0")
    trailer = _TRAILERS[container]
    header = headers.match(data)
    if header is None and headers.search(data):
        raise damaged(file, "its first record has no header")
    while header:
        name, start = header[1].decode("utf-8", "replace"), header.end()
        if name == trailer:
            if headers.search(data, start):
                raise damaged(file, f"records follow the end marker at byte {start:,}")
            return
        skip_to = start
        if data.startswith(b"INDX", start):
            # A library nests whole containers, so its end comes from its own table.
            try:
                skip_to = sections(data, (start, len(data)))[1]
            except Malformed as error:
                if _is_finished(data, start, trailer):
                    raise damaged_record(file, name, error) from None
                break
        if header := headers.search(data, skip_to):
            yield name, start, header.start()
    raise cut(file)


def _mime(data: bytes, file: str) -> tuple[bytes, Records]:
    if b"1.0\r\n" in data[:24]:
        # Text scenes live in version control, which changes line ends on Windows.
        data = data.replace(b"\r\n", b"\n")
    found = _MIME_BOUNDARY.search(data, 0, 1024)
    if found is None:
        raise cut(file) if len(data) < 200 and b"\n\n" not in data else not_a_scene(file)
    boundary = b"\n--" + found[1]
    last = data.rfind(boundary + b"--")
    if last < 0:
        raise cut(file)
    records: list[tuple[str, int, int]] = []
    binary, size = [], len(data)
    end = data.find(boundary)
    while end < last:
        header = _MIME_HEADER.match(data, end + len(boundary), last + 1)
        if header is None:
            if not records:
                raise not_a_scene(file)
            raise damaged(file, f"the part at byte {end:,} has no name; look for a merge conflict there")
        name, start = decode(header[1]), header.end()
        end = data.find(boundary, start - 1)
        if b"base64" in header[2]:
            try:
                body = b"".join(map(binascii.a2b_base64, data[start:end].split()))
            except binascii.Error:
                raise damaged_record(file, name, "the base64 text cannot be decoded") from None
            binary.append(body)
            records.append((name, size, size + len(body)))
            size += len(body)
        else:
            records.append((name, start, max(start, end)))
    return b"".join([data, *binary]), iter(records)
