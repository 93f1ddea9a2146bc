"""A shelf's table and index in one file, so that a large memory opens quickly. It is only a cache."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from synapse.core.files import patiently, replace_file
from synapse.core.keys import Keyring

_PLAIN, _SEALED = "snapshot.v1.zip", "snapshot.v1.sealed.zip"
_LINES_IN_A_PART = 4096  # Each part is sealed alone, so that opening it takes little memory.

Parts = Iterable[tuple[str, bytes]]


@dataclass
class Snapshot:
    parts: dict[str, bytes] = field(default_factory=dict)
    unseal: Callable[[bytes], bytes] = bytes

    def take(self, group: str) -> Iterator[tuple[str, bytes]]:
        """The parts of a group, once, by their names within it."""
        for name in [name for name in self.parts if name.startswith(f"{group}/")]:
            yield Path(name).name, self.unseal(self.parts.pop(name))

    def take_lines(self, group: str) -> Iterator[bytes]:
        for _, content in self.take(group):
            yield from content.split(b"\n")


def line_parts(group: str, lines: Iterable[bytes]) -> Parts:
    rest = iter(lines)
    for number, batch in enumerate(iter(lambda: list(islice(rest, _LINES_IN_A_PART)), [])):
        yield f"{group}/{number}", b"\n".join(batch)


def load(folder: Path) -> tuple[bytes, Snapshot] | None:
    """Its head and the rest. None if there is none that can be used, and the log is then read from its start."""
    cipher = Keyring().cipher()
    path = folder / (_SEALED if cipher else _PLAIN)
    if not path.exists():
        return None
    import zipfile

    from cryptography.fernet import InvalidToken

    with contextlib.suppress(OSError, KeyError, ValueError, InvalidToken, zipfile.BadZipFile):
        with zipfile.ZipFile(path) as archive:
            found = Snapshot({name: archive.read(name) for name in archive.namelist()})
        if cipher:
            found.unseal = cipher.decrypt
        return found.unseal(found.parts.pop("head")), found
    return None


def save(folder: Path, head: bytes, *groups: Parts) -> None:
    import zipfile

    packed, cipher = io.BytesIO(), Keyring().cipher()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (part for group in ([("head", head)], *groups) for part in group):
            archive.writestr(name, cipher.encrypt(content) if cipher else content)
    replace_file(folder / (_SEALED if cipher else _PLAIN), packed.getvalue())
    if cipher:
        (folder / _PLAIN).unlink(missing_ok=True)


def discard(folder: Path) -> None:
    for path in folder.glob("snapshot.v*"):
        with contextlib.suppress(FileNotFoundError):
            patiently(path.unlink)
