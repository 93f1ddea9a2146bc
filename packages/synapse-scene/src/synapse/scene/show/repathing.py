"""Plans moving the file paths of a scene from one folder to another."""

from __future__ import annotations

import re
from dataclasses import replace

from synapse.core.errors import Refusal
from synapse.scene import edits as e
from synapse.scene.files import FileUse, scene_files
from synapse.scene.scene import Scene
from synapse.scene.wording import bare, listed, plain_name, quoted

_WINDOWS = re.compile(r"[A-Za-z]:|//")


def _tidy(path: str) -> str:
    """Backslashes become slashes, but for one that escapes a dollar or backtick; `${JOB}/` is `$JOB/`."""
    return re.sub(r"\$\{(\w+)\}(?=/|$)", r"$\1", re.sub(r"\\(?![$`])", "/", path))


def moved(path: str, old: str, new: str) -> str | None:
    """Only whole steps match, so /show/a leaves /show/ab alone. Windows paths match in any letter case."""
    if _WINDOWS.match(path.replace("\\", "/")):
        path = path.replace("\\", "/")
    path, old = _tidy(path.strip()), _tidy(old).rstrip("/")
    start, rest = path[: len(old)], path[len(old) :]
    same = start.casefold() == old.casefold() if _WINDOWS.match(old) else start == old
    return _tidy(new).rstrip("/") + rest if same and rest[:1] in ("", "/") else None


def repath(scene: Scene, old: str, new: str, root: str) -> list[FileUse]:
    """Paths are matched as written, so frame numbers, tiles and variables in the rest of them are kept."""
    changed, left = [], []
    for use in scene_files(scene.host, scene.node(root).path):
        node = scene.node(use.node)
        (value,) = node.parms[use.parm]
        written = None if value.keys else moved(use.raw, old, new)
        locked = value.locked or scene.node(node.parent).sealed
        if written is not None and not locked:
            scene.record(e.SetParm(node.path, use.parm, (value,), (replace(value, raw=written),)))
            changed.append(use)
        elif written is not None or (use.path and moved(use.path, old, new) is not None):
            why = (
                "locked" if locked else "an expression" if value.keys else f"written as {quoted(use.raw, 40)}"
            )
            left.append(f"{bare(use.node)} {bare(plain_name(use.parm))} ({why})")
    if left:
        scene.note(f"These lead there too, and are left as they are: {listed(left, 8, ', ')}.")
    if not changed:
        raise Refusal(
            f"No file path that can be changed starts with {old!r}.",
            hint=" ".join([*scene.notes, "synapse_files lists them as they are written."]),
            code="no_match",
        )
    return changed
