"""File paths as people give them, and as a parm should hold them."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.scene import Scene

_ADDRESS = re.compile(r"[A-Za-z][\w+.-]+:")


@dataclass(frozen=True, slots=True)
class FileRef:
    path: str
    """Absolute, with forward slashes; or an address for a studio's resolver, as it was given."""
    parm: str
    """For a parm: under `$HIP` where it can be, so that the shot can move."""

    @property
    def is_address(self) -> bool:
        return _ADDRESS.match(self.path) is not None


def file_ref(scene: Scene, given: str) -> FileRef:
    """Takes `~`, the scene's variables, and a path relative to the scene's folder."""
    text = given.strip().strip('"')
    if not text or {"`", "\0"} & set(text):
        raise Refusal(
            f"{given[:200]!r} cannot be used as a file path.",
            hint="Houdini would run whatever stands between backticks." * ("`" in text),
            code="bad_path",
        )
    if _ADDRESS.match(text):
        return FileRef(text, text.replace("$", r"\$"))
    info = scene.host.info()
    text = re.sub(
        r"\$\{(\w+)\}|\$(\w+)", lambda found: info.variables.get(found[1] or found[2], found[0]), text
    )
    path, home = Path(text.replace("\\", "/")).expanduser(), info.variables.get("HIP") if info.file else None
    beside_scene = home and (not path.exists() or Path(home, path).exists())
    full = Path(posixpath.normpath((Path(home or "", path) if beside_scene else path).absolute().as_posix()))
    inside = home and full.is_relative_to(home)
    parm = (full.relative_to(home or "") if inside else full).as_posix().replace("$", r"\$")
    return FileRef(full.as_posix(), f"$HIP/{parm}" if inside else parm)


def existing(scene: Scene, given: str, *, folder: bool = False) -> FileRef:
    ref = file_ref(scene, given)
    path = Path(ref.path)
    if ref.is_address and not folder:
        return ref
    try:
        if path.is_dir() if folder else path.is_file():
            return ref
        beside = [each.name for each in path.parent.iterdir()][:2000] if path.parent.is_dir() else []
    except OSError as error:
        raise Refusal(f"{ref.path[:300]!r} cannot be read: {error.strerror}.", code="missing_file") from None
    raise Refusal(
        f"There is no {'folder' if folder else 'file'} {ref.path[:300]!r}.",
        hint=did_you_mean(path.name, beside, otherwise="Give its full path, or one from $HIP."),
        code="missing_file",
    )
