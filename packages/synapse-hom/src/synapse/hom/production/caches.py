"""A cache: one version folder of frames, written by another hython and checked frame by frame."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import orjson

from synapse.core.errors import SynapseError
from synapse.core.files import replace_file
from synapse.core.jobs import Job
from synapse.hom.privacy import redacted
from synapse.hom.production import hython
from synapse.hom.production.cooking import Geometry

VERSION = 1
MANIFEST = "cache.json"
_WORKER = Path(__file__).parent.parent / "scripts" / "write_cache.py"
_POLL = 0.1


@dataclass(frozen=True, slots=True)
class SceneCopy:
    """The open scene, unsaved changes and all, and what another Houdini needs to cook it the same way."""

    copy: str
    name: str
    variables: Mapping[str, str]
    libraries: Sequence[str]


class Copies(Protocol):
    def hython(self) -> Path: ...

    def copy_scene(self, folder: Path) -> SceneCopy:
        """The open scene keeps its name, and stays unsaved."""


@dataclass(frozen=True, slots=True)
class Cache:
    node: str
    folder: Path
    name: str
    frames: Sequence[int]

    def file(self, frame: int) -> Path:
        return self.folder / f"{self.name}.{'-' * (frame < 0)}{abs(frame):04d}.bgeo.sc"

    @property
    def pattern(self) -> str:
        return f"{self.folder.as_posix()}/{self.name}.$F4.bgeo.sc"


def next_version(base: Path) -> Path:
    names = (re.fullmatch(r"v(\d{1,9})", each.name, re.IGNORECASE) for each in base.glob("*"))
    return base / f"v{max((int(each[1]) for each in names if each), default=0) + 1:03d}"


def bytes_per_frame(geometry: Geometry) -> int:
    """Before compression, at four bytes a number."""
    numbers = sum(geometry.counts.get(each.owner, 1) * each.size for each in geometry.attributes)
    return 4 * (numbers + geometry.counts["vertex"] + sum(each.voxels for each in geometry.volumes))


class Writing:
    """One run of the worker. `reports` has a record for each frame that it wrote and read back."""

    def __init__(self, cache: Cache, scratch: Path) -> None:
        self.reports: dict[int, dict[str, Any]] = {}
        self._cache, self._scratch = cache, scratch

    def run(self, program: Path, scene: SceneCopy, job: Job) -> None:
        cache, failure = self._cache, ""
        order, progress, log = (self._scratch / name for name in ("order.json", "progress.jsonl", "log.txt"))
        files = [(frame, cache.file(frame).as_posix()) for frame in cache.frames]
        order.write_bytes(
            orjson.dumps({**asdict(scene), "node": cache.node, "files": files, "progress": str(progress)})
        )
        progress.touch()
        child, pending = hython.launch(program, _WORKER, order, log), b""
        try:
            with progress.open("rb") as lines:
                while True:
                    ended = child.poll() is not None
                    *whole, pending = (pending + lines.read()).split(b"\n")
                    for report in map(orjson.loads, whole):
                        if "error" in report:
                            failure = f"Frame {report['frame']}: {redacted(report['error'])[:1200]}"
                        else:
                            self.reports[report["frame"]] = report
                    if ended:
                        break
                    job.report(len(self.reports) / len(files), f"{len(self.reports)} of {len(files)} frames")
                    time.sleep(_POLL)
        finally:
            hython.end(child)
            for half_written in cache.folder.glob(".partial.*"):
                half_written.unlink()
            self._record(scene)
        if failure or (child.returncode and self.missing()):
            raise SynapseError(failure or f"Hython exited with {child.returncode}: {hython.last_words(log)}")

    def missing(self) -> list[int]:
        """Looks at the disk again, since a network drive can lose what the worker saw."""

        def there(frame: int) -> bool:
            file = self._cache.file(frame)
            return (
                frame in self.reports
                and file.is_file()
                and file.stat().st_size == self.reports[frame]["bytes"]
            )

        return [frame for frame in self._cache.frames if not there(frame)]

    def having(self, fault: str) -> list[int]:
        return [frame for frame, report in self.reports.items() if report[fault]]

    def _record(self, scene: SceneCopy) -> None:
        facts = {"version": VERSION, "scene": scene.name, "node": self._cache.node}
        facts |= {"complete": not self.missing(), "frames": list(self.reports.values())}
        replace_file(self._cache.folder / MANIFEST, orjson.dumps(facts, option=orjson.OPT_INDENT_2))
