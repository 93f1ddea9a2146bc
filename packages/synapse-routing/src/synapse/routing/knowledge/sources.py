"""Where pages come from: a Houdini install, folders of notes, and our own."""

from __future__ import annotations

import os
import re
import tomllib
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from synapse.core.places import Project, user_home
from synapse.routing.knowledge.pages import Page, help_pages, markup_page, node_key, note_pages

LARGEST_FILE = 4_000_000
_OURS = Path(__file__).with_name("notes")
_NOT_TEXT = ("images", "videos", "examples", "files", "licenses")

Stamp = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True, slots=True)
class Install:
    folder: Path
    """`$HFS/houdini/help`."""
    build: str

    @classmethod
    def at(cls, hfs: str | os.PathLike[str]) -> Install | None:
        root = Path(hfs).expanduser().resolve()
        version = re.findall(r"\d+\.\d+\.\d+", str(root))
        folder = root / "houdini" / "help"
        return cls(folder, version[-1] if version else root.name) if folder.is_dir() else None

    def stamp(self) -> Stamp:
        return _stamp(self.folder.iterdir())

    def pages(self, problems: list[str]) -> Iterator[Page]:
        for entry in sorted(self.folder.iterdir()):
            try:
                for name, data in () if entry.stem in _NOT_TEXT else _texts(entry):
                    if not name.rpartition("/")[2].startswith("_"):  # Fragments that other pages include.
                        yield from help_pages(f"{entry.stem}/{name}", _text(data))
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                problems.append(f"{entry} could not be read: {error}.")


def find_install(variables: Mapping[str, str]) -> Install | None:
    in_scene = variables.get("HFS", "")
    # A scene file must not be able to make us connect to a share.
    places = (os.environ.get("HFS", ""), "" if re.match(r"[\\/]{2}", in_scene) else in_scene)
    return next(filter(None, (Install.at(place) for place in places if place and "\0" not in place)), None)


def note_folders(project: Project | None = None) -> list[Path]:
    listed = os.environ.get("SYNAPSE_KNOWLEDGE", "").split(os.pathsep)
    studio = [Path(each).expanduser() for each in listed if each]
    return [*studio, user_home() / "knowledge", *(project.candidates("knowledge") if project else ())]


def notes_stamp(folders: Iterable[Path]) -> Stamp:
    files = (file for folder in folders for file in folder.rglob("[!.]*"))
    return _stamp(file for file in files if file.suffix.lower() in (".md", ".txt"))


def studio_pages(stamp: Stamp, problems: list[str]) -> Iterator[Page]:
    for name, size, _ in stamp:
        try:
            if size > LARGEST_FILE:
                problems.append(f"{name} is over {LARGEST_FILE // 10**6} MB, and was left out.")
            else:
                yield from note_pages(name, "studio", _text(Path(name).read_bytes()), Path(name).stem)
        except OSError as error:
            problems.append(f"{name} could not be read: {error.strerror}.")


def asset_page(category: str, type_name: str, markup: str) -> Page:
    node, version = node_key(category, type_name)
    page = markup_page(f"the help of the asset {type_name}", "asset", markup.replace("\r\n", "\n"), type_name)
    return replace(page, node=node, version=version)


@cache
def our_pages() -> tuple[Page, ...]:
    source = "Synapse's own notes"
    pages = list(note_pages(source, "synapse", (_OURS / "how_to.md").read_text(encoding="utf-8"), ""))
    for category, types in tomllib.loads((_OURS / "nodes.toml").read_text(encoding="utf-8")).items():
        pages += (
            Page(source, "synapse", name, summary, "", category, node=f"{category}/{name}")
            for name, summary in types.items()
        )
    return tuple(pages)


def _texts(entry: Path) -> Iterator[tuple[str, bytes]]:
    if entry.suffix == ".zip":
        with zipfile.ZipFile(entry) as archive:
            for member in archive.infolist():
                if member.filename.endswith(".txt") and member.file_size <= LARGEST_FILE:
                    yield member.filename, archive.read(member)
    elif entry.is_dir():
        for file in sorted(entry.rglob("*.txt")):
            if file.stat().st_size <= LARGEST_FILE:
                yield file.relative_to(entry).as_posix(), file.read_bytes()


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _stamp(files: Iterable[Path]) -> Stamp:
    stats = ((str(file), file.stat()) for file in files if file.exists())
    return tuple(sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats))
