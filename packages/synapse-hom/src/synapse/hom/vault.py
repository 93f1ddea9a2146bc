"""Whole copies of deleted nodes, kept so that a delete can be reverted."""

from __future__ import annotations

import contextlib
import secrets
import shutil
import time
from pathlib import Path

from synapse.core.determinism import content_digest
from synapse.core.places import user_home
from synapse.scene.history import KEPT
from synapse.scene.host import Saved

_ABANDONED = 30 * 24 * 3600


class Vault:
    """Per user, never beside the scene: loading a copy runs whatever code someone has put in the file."""

    def __init__(self) -> None:
        self._folder = user_home() / "deleted" / secrets.token_hex(8)
        self._saved: dict[str, Saved] = {}

    def saved(self, token: str) -> Saved | None:
        return self._saved.get(token)

    def file(self, token: str) -> Path:
        if not self._folder.is_dir():
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._sweep()
            self._folder.mkdir(mode=0o700)
        return self._folder / f"{content_digest(token)}.cpio"  # A replayed journal chooses its own tokens.

    def keep(self, token: str, saved: Saved) -> None:
        self._saved[token] = saved

    def trim(self) -> None:
        for token in list(self._saved)[:-KEPT]:
            del self._saved[token]
            self.file(token).unlink(missing_ok=True)

    def clear(self) -> None:
        self._saved = {}
        shutil.rmtree(self._folder, ignore_errors=True)

    def _sweep(self) -> None:
        """Remove what a Houdini that crashed long ago left behind."""
        for folder in self._folder.parent.iterdir():
            with contextlib.suppress(OSError):
                if folder.stat().st_mtime < time.time() - _ABANDONED:
                    shutil.rmtree(folder)
