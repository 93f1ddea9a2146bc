"""The durable record of a scene's edits, bound to the digest of the file that they were made to."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from synapse.core.determinism import content_digest
from synapse.core.errors import SynapseError
from synapse.core.log import DurableLog
from synapse.core.places import Project
from synapse.scene.history import Entry

VERSION = 1


class Journal:
    """Lives in `.synapse/journal/<scene>/<digest>/`, and is created by the first edit."""

    def __init__(self, project: Project, file: Path | None, digest: str) -> None:
        self._project = project
        self._scene = f"journal/{_scene_key(project, file)}"
        self._name = f"{self._scene}/{digest if file else secrets.token_hex(8)}"
        self._shared = file is not None
        self._logs: dict[Path, DurableLog] = {}
        self._writing: DurableLog | None = None

    def poll(self) -> tuple[list[Entry], set[str]]:
        """What other processes have added since the last call: entries, and ids that were withdrawn."""
        if not self._shared:
            return [], set()
        if self._writing is None:
            for folder in self._project.places(self._name):
                self._log(folder)
        return self._parsed([record for log in self._logs.values() for record in log.poll()])

    def read(self) -> list[Entry]:
        entries, _ = self._parsed([record for log in self._logs.values() for record in log.read()])
        return entries

    def read_folder(self, folder: Path) -> list[Entry]:
        """The entries of any journal, such as one that was set aside."""
        self._name = folder.name
        return self._parsed(self._log(folder).read())[0]

    def find(self, receipt: str) -> Entry | None:
        records = [record for log in self._logs.values() for record in log.read()]
        entries, _ = self._parsed(
            each for each in records if receipt in (each.get("receipt"), each.get("withdrawn"))
        )
        return entries[0] if entries else None

    def append(self, entry: Entry) -> None:
        self._write(entry.to_json())

    def withdraw(self, receipt: str) -> None:
        self._write({"withdrawn": receipt})

    def set_aside(self) -> list[Path]:
        """The journals of other versions of this file."""
        scenes = self._project.places(self._scene) if self._shared else []
        return [
            each
            for scene in scenes
            for each in sorted(scene.iterdir())
            if each.is_dir() and not each.match(self._name)
        ]

    def close(self) -> None:
        for log in self._logs.values():
            log.close()

    def _log(self, folder: Path) -> DurableLog:
        if folder not in self._logs:
            self._logs[folder] = DurableLog(folder)
        return self._logs[folder]

    def _write(self, record: dict[str, Any]) -> None:
        self._writing = self._writing or self._log(self._project.writable(self._name))
        self._writing.append({"version": VERSION, **record})

    def _parsed(self, records: Iterable[dict[str, Any]]) -> tuple[list[Entry], set[str]]:
        entries: dict[str, Entry] = {}
        withdrawn: set[str] = set()
        for record in records:
            if record.pop("version", None) != VERSION:
                raise SynapseError(
                    f"The journal .synapse/{self._name} is from a newer Synapse.", hint="Upgrade Synapse."
                )
            try:
                if "withdrawn" not in record:
                    entries[record["receipt"]] = Entry.from_json(record)
                elif entries.pop(record["withdrawn"], None) is None:
                    withdrawn.add(record["withdrawn"])
            except (ValidationError, KeyError, TypeError) as error:
                raise SynapseError(
                    f"The journal .synapse/{self._name} holds something that is not an edit: {str(error)[:200]}",
                    hint="Move that folder away to open the scene without its edits.",
                ) from None
        return list(entries.values()), withdrawn


def _scene_key(project: Project, file: Path | None) -> str:
    """By its path within the project, so that the edits travel when the whole project does."""
    if file is None:
        return "untitled"
    inside = project.root is not None and file.is_relative_to(project.root)
    path = file.relative_to(project.root) if inside and project.root else file
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', file.name)[:40]}-{content_digest(ascii(path.as_posix()))[:8]}"
