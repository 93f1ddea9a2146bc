"""A JSON file that belongs to the user: changed in one step, after a backup, or left alone."""

from __future__ import annotations

import json
import stat
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from synapse.core.errors import SynapseError
from synapse.core.files import create_private_file, drafted, patiently

Settings = dict[str, Any]


def read(path: Path) -> Settings:
    return _parse(path, _bytes(path))


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise SynapseError(f"Cannot read {path}: {error.strerror}.", hint="Check its permissions.") from None


def _parse(path: Path, data: bytes) -> Settings:
    try:
        text = data.decode(json.detect_encoding(data))
        settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
        if not isinstance(settings, dict):
            raise ValueError("it does not start with {")
    except (ValueError, RecursionError) as error:
        raise SynapseError(f"{path} is not valid JSON: {error}.", hint="Mend that first.") from None
    return settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> Settings:
    settings = dict(pairs)
    if len(settings) < len(pairs):  # Writing it back would drop one of the two.
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return settings


def starts_plainly(path: Path) -> bool:
    """False with a byte-order mark, over which Houdini and Claude ignore the whole file."""
    return json.detect_encoding(_bytes(path)) == "utf-8"


def update(path: Path, change: Callable[[Settings], None], *, dry_run: bool = False) -> bool:
    """Apply `change`. Returns whether the file had to be written."""
    path = path.resolve()  # A link into a dotfiles folder stays a link.
    for _ in range(5):
        before = _bytes(path)
        settings = _parse(path, before)
        change(settings)
        if settings == _parse(path, before) and starts_plainly(path):
            return False
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
        if mode is not None and not mode & stat.S_IWUSR:
            raise SynapseError(f"{path} is read-only.", hint="Make it writable first.")
        if dry_run:
            return True
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
        after = text.replace("\n", "\r\n" if b"\r" in before else "\n").encode("utf-8", "backslashreplace")
        path.parent.mkdir(parents=True, exist_ok=True)
        if before.strip():
            _back_up(path, before)
        with drafted(path, after, 0o600) as draft:
            if mode is not None:
                draft.chmod(mode)
            if _bytes(path) == before:  # A running Claude Code rewrites its file all the time.
                patiently(lambda: draft.replace(path))
                return True
    raise SynapseError(f"{path} keeps changing.", hint="Close the program that uses it.")


def _back_up(path: Path, data: bytes) -> None:
    # Private, because client configurations hold API keys. Not *.json, which Houdini would load.
    stem = f"{path.name}.synapse-backup-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count():
        if create_private_file(path.with_name(f"{stem}-{attempt}" if attempt else stem), data):
            return
