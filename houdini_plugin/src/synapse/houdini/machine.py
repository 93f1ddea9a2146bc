"""Where Houdini and its preferences are on this machine."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synapse.core.errors import SynapseError
from synapse.houdini.hook import platform_name

OLDEST_HOUDINI = (20, 5)
OLDEST_PYTHON = (3, 11)
PYTHONS = ("3.11", "3.13")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


@dataclass(frozen=True)
class Machine:
    platform: str
    home: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    applications: Path | None = None
    """The folder that SideFX's installer puts each Houdini in."""
    documents: Path | None = None
    """Where Windows has moved Documents to."""

    @classmethod
    def here(cls) -> Machine:
        if sys.platform == "win32":
            import winreg

            documents = None
            shell = r"Software\Microsoft\Windows\CurrentVersion\Explorer\User Shell Folders"
            with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, shell) as key:
                documents = Path(os.path.expandvars(winreg.QueryValueEx(key, "Personal")[0]))
            programs = Path(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "Side Effects Software")
            return cls(platform_name(), Path.home(), os.environ, programs, documents)
        applications = Path("/Applications/Houdini" if sys.platform == "darwin" else "/opt")
        return cls(platform_name(), Path.home(), os.environ, applications)

    @property
    def system(self) -> str:
        return self.platform.partition("-")[0]

    def folder(self, variable: str) -> Path | None:
        value = self.environment.get(variable)
        return Path(value) if value else None


@dataclass(frozen=True)
class Program:
    """One installed build. `folder` is its $HFS."""

    folder: Path
    build: str
    python: str

    @property
    def version(self) -> str:
        return ".".join(self.build.split(".")[:2])

    @property
    def hython(self) -> Path:
        return self.folder / "bin" / ("hython.exe" if os.name == "nt" else "hython")


@dataclass(frozen=True)
class Houdini:
    """One X.Y release. Its builds share their preferences."""

    version: str
    programs: tuple[Program, ...]
    preferences: tuple[Path, ...]

    @property
    def pythons(self) -> list[str]:
        """The Pythons of its builds that Synapse runs on."""
        usual = "3.11" if numbers(self.version) < (22,) else "3.13"
        found = {program.python for program in self.programs} or {usual}
        return sorted(python for python in found if numbers(python) >= OLDEST_PYTHON)

    @property
    def obstacle(self) -> str:
        if numbers(self.version) < OLDEST_HOUDINI:
            return "Synapse needs Houdini 20.5 or later."
        if not self.pythons:
            return f"This build has Python {self.programs[0].python}. Get SideFX's Python 3.11 build."
        return ""


def newest_hython(named: Sequence[str] = ()) -> Path | None:
    usable = (houdini for houdini in find_houdinis(Machine.here(), named) if not houdini.obstacle)
    found = [each.hython for houdini in usable for each in houdini.programs if each.python in houdini.pythons]
    return next(filter(Path.is_file, reversed(found)), None)


def find_houdinis(machine: Machine, named: Sequence[str] = ()) -> list[Houdini]:
    """Each release that is installed or has preferences; or only those `named`, by version or by folder."""
    installed = [machine.folder("HFS"), *_children(machine.applications, r"(hfs|houdini ?)\d+\.\d+.*")]
    programs = [program for folder in installed if folder and (program := _program(folder))]
    patterns = _preference_patterns(machine)
    versions = {program.version for program in programs} | _versions_with_preferences(patterns)
    if named:
        versions = {_release(word) for word in named if _is_version(word)}
        chosen = [_named_program(word) for word in named if not _is_version(word)]
        programs = [program for program in programs if program.version in versions] + chosen
        versions |= {program.version for program in chosen}
    programs = sorted(set(programs), key=lambda program: (numbers(program.build), program.python))
    return [
        Houdini(
            version,
            tuple(program for program in programs if program.version == version),
            _preferences(patterns, version, machine),
        )
        for version in sorted(versions, key=numbers)
    ]


def _is_version(word: str) -> bool:
    return re.fullmatch(r"\d+(\.\d+){0,2}", word) is not None


def _release(word: str) -> str:
    return ".".join([*word.split("."), "0"][:2])


def _named_program(word: str) -> Program:
    folder = Path(word).expanduser().absolute()
    for candidate in (folder, *folder.parents[:2]):  # People also give bin/ or the program in it.
        if folder.exists() and (program := _program(candidate)):
            return program
    raise SynapseError(
        f"There is no Houdini in {folder}.", hint="Give its $HFS folder, or a version such as 21.0."
    )


def _program(folder: Path) -> Program | None:
    framework = folder / "Frameworks/Houdini.framework/Versions/Current/Resources"
    hfs = (framework if os.path.isdir(framework) else folder).resolve()  # noqa: PTH112 (Path raises on EACCES)
    libraries = _children(hfs / "houdini", r"python\d\.\d+libs")
    pythons = [each.name[6:-4] for each in libraries if (each / "hou.py").is_file()]
    if not pythons:
        return None
    header = hfs / "toolkit/include/SYS/SYS_Version.h"
    stated = header.read_text("latin-1") if header.is_file() else ""
    found = re.search(r'SYS_VERSION_FULL\s+"([\d.]+)"', stated) or re.search(
        r".*(?:hfs|houdini)[ _-]?(\d+\.\d+(?:\.\d+)?)", str(hfs), re.IGNORECASE
    )
    return Program(hfs, found[1], max(pythons, key=numbers)) if found else None


def _children(folder: Path | None, pattern: str) -> list[Path]:
    with contextlib.suppress(OSError):
        if folder:
            return sorted(each for each in folder.iterdir() if re.fullmatch(pattern, each.name, re.I))
    return []


def _preference_patterns(machine: Machine) -> list[Path]:
    """Every place that a launch may read, the likeliest first."""
    home = machine.home
    if machine.system == "windows":
        parents = [machine.folder("HOME"), machine.documents, home / "Documents"]
        parents += [*(each / "Documents" for each in _children(home, "OneDrive.*")), home]
        patterns = [parent / "houdini__HVER__" for parent in parents if parent]
    else:
        patterns = [home / "houdini__HVER__"]
        if machine.system == "macos":
            patterns.insert(0, home / "Library/Preferences/houdini/__HVER__")
    if override := machine.folder("HOUDINI_USER_PREF_DIR"):
        if "__HVER__" not in str(override):  # Houdini's own shells hold it already expanded.
            override = Path(re.sub(r"(.*)\d\d\.\d", r"\1__HVER__", str(override), count=1))
        if "__HVER__" in str(override):
            patterns.insert(0, override.expanduser().absolute())
    return patterns


def _versions_with_preferences(patterns: Iterable[Path]) -> set[str]:
    versions = set()
    for pattern in patterns:
        varying = next(each for each in reversed((pattern, *pattern.parents)) if "__HVER__" in each.name)
        name = re.escape(varying.name).replace("__HVER__", r"(\d\d\.\d)")
        found = (re.fullmatch(name, each.name, re.I) for each in _children(varying.parent, name))
        versions |= {match[1] for match in found if match}
    return versions


def _preferences(patterns: Sequence[Path], version: str, machine: Machine) -> tuple[Path, ...]:
    """Each folder that exists, and the ones that a first launch from a shell or the desktop would make."""
    folders = [Path(str(pattern).replace("__HVER__", version)) for pattern in patterns]
    wanted = [folders[0], *(folder for folder in folders if folder.is_dir())]
    if machine.system == "windows" and not any(folder.is_dir() for folder in folders):
        wanted.append((machine.documents or machine.home / "Documents") / f"houdini{version}")
    return tuple({folder.resolve(): folder for folder in wanted}.values())
