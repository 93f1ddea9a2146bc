"""The pieces of Synapse in this environment, read from disk so that no index is ever asked for them."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from synapse.core.errors import SynapseError

_KEPT_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses")


@dataclass(frozen=True)
class Piece:
    """One of our distributions, or a studio's addition to them."""

    name: str
    distribution: metadata.Distribution

    @cached_property
    def version(self) -> str:
        return self.distribution.version

    @cached_property
    def is_ours(self) -> bool:
        return self.name.startswith("synapse-") and self.version.startswith("1!")

    @cached_property
    def requirements(self) -> list[Requirement]:
        return [Requirement(line) for line in self.distribution.requires or ()]

    @property
    def extras(self) -> list[str]:
        return self.distribution.metadata.get_all("Provides-Extra") or []

    def requires(self, environment: Mapping[str, str], extra: str = "") -> Iterator[Requirement]:
        for each in self.requirements:
            if each.marker is None or each.marker.evaluate({**environment, "extra": extra}):
                yield each

    @cached_property
    def files(self) -> dict[str, bytes]:
        """What its wheel holds, by path. An editable install gives its source as it is now."""
        if "none-any" not in (self.distribution.read_text("WHEEL") or ""):
            raise SynapseError(
                f"{self.name} is not a pure-Python wheel, so it cannot be copied into Houdini.",
                hint="Move its compiled part into a library that it requires.",
            )
        found: dict[str, Path] = {}
        editable = False
        for entry in self.distribution.files or ():
            path = Path(str(entry.locate()))
            if entry.parts[0].endswith(".dist-info"):
                if entry.parts[1] in _KEPT_METADATA:
                    found[str(entry)] = path
            elif entry.suffix == ".pth":
                editable = True
                for line in path.read_text("utf-8").splitlines():
                    found |= _tree(Path(line, "synapse"))
            elif entry.parts[0] != ".." and entry.suffix != ".pyc" and "__editable__" not in entry.name:
                found[str(entry)] = path
        modules = {point.module.partition(".")[0] for point in self.distribution.entry_points}
        for module in modules - {"synapse"} if editable else ():
            if (spec := find_spec(module)) and spec.origin:
                source = Path(spec.origin)
                found |= _tree(source.parent) if spec.submodule_search_locations else {source.name: source}
        if not any(name.endswith(".py") for name in found):
            raise SynapseError(f"The files of {self.name} are gone.", hint="Install Synapse itself again.")
        return {name: found[name].read_bytes() for name in sorted(found)}

    def write_wheel(self, folder: Path) -> Path:
        info = next(name.partition("/")[0] for name in self.files if name.endswith(".dist-info/WHEEL"))
        path = folder / f"{self.name.replace('-', '_')}-{self.version}-py3-none-any.whl"
        record = io.StringIO()
        rows = csv.writer(record, lineterminator="\n")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
            for name, data in self.files.items():
                wheel.writestr(name, data)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                rows.writerow((name, f"sha256={digest}", len(data)))
            rows.writerow((f"{info}/RECORD", "", ""))
            wheel.writestr(f"{info}/RECORD", record.getvalue())
        return path


def _tree(package: Path) -> dict[str, Path]:
    found = {}
    for folder, children, names in os.walk(package) if package.is_absolute() else ():
        children[:] = [name for name in children if name != "__pycache__" and not name.startswith(".")]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            found[path.relative_to(package.parent).as_posix()] = path
    return found


class Environment:
    """What is installed where the `synapse` command runs."""

    def __init__(self, distributions: Iterable[metadata.Distribution] | None = None) -> None:
        self._installed: dict[str, Piece] = {}
        for each in metadata.distributions() if distributions is None else distributions:
            if name := canonicalize_name(each.name or ""):
                self._installed.setdefault(name, Piece(name, each))

    @cached_property
    def pieces(self) -> list[Piece]:
        """Ours, and whatever joins them by an entry point: Houdini must offer the tools that MCP lists."""
        return [
            piece
            for name, piece in sorted(self._installed.items())
            if (piece.is_ours and name != "synapse-suite")
            or any(point.group.startswith("synapse.") for point in piece.distribution.entry_points)
        ]

    @cached_property
    def versions(self) -> dict[str, str]:
        return {name: piece.version for name, piece in self._installed.items()}

    @cached_property
    def digest(self) -> str:
        """Changes when any file of any piece does."""
        digest = hashlib.sha256()
        for piece in self.pieces:
            for name, data in piece.files.items():
                digest.update(f"{name}\0{len(data)}\0".encode() + data)
        return digest.hexdigest()
