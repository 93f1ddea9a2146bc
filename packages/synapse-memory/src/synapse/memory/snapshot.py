"""A shelf's table and index in one file, so that a large memory opens quickly. It is only a cache."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from synapse.core.files import patiently, replace_file
from synapse.core.keys import KeyProblem, Keyring

_PLAIN, _SEALED = "snapshot.v1.zip", "snapshot.v1.sealed"
_WORDS = "words/"


class Snapshot(NamedTuple):
    head: dict[str, Any]
    rows: list[bytes]
    word_files: dict[str, bytes]


def load(folder: Path) -> Snapshot | None:
    """None if there is none that can be used, and the log is then read from its start."""
    keyring = Keyring()
    path = folder / (_SEALED if keyring.cipher() else _PLAIN)
    if not path.exists():
        return None
    import zipfile

    with contextlib.suppress(OSError, KeyError, ValueError, KeyProblem, zipfile.BadZipFile):
        source = path if path.name == _PLAIN else io.BytesIO(keyring.decrypt([path.read_bytes()], path)[0])
        with zipfile.ZipFile(source) as archive:
            names = [name for name in archive.namelist() if name.startswith(_WORDS)]
            words = {Path(name).name: archive.read(name) for name in names}
            return Snapshot(orjson.loads(archive.read("head")), archive.read("rows").split(b"\n")[:-1], words)
    return None


def save(
    folder: Path, head: Mapping[str, Any], rows: Iterable[bytes], word_files: Mapping[str, bytes]
) -> None:
    import zipfile

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("head", orjson.dumps(head))
        archive.writestr("rows", b"".join(row + b"\n" for row in rows))
        for name, content in word_files.items():
            archive.writestr(_WORDS + name, content)
    if cipher := Keyring().cipher():
        replace_file(folder / _SEALED, cipher.encrypt(packed.getvalue()))
        (folder / _PLAIN).unlink(missing_ok=True)
    else:
        replace_file(folder / _PLAIN, packed.getvalue())


def discard(folder: Path) -> None:
    for path in folder.glob("snapshot.v*"):
        with contextlib.suppress(FileNotFoundError):
            patiently(path.unlink)
