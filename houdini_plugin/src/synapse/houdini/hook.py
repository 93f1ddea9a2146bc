"""What Houdini's start-up scripts call. The installer copies it beside them as `synapse_hook.py`.

It must be able to report that Synapse cannot be imported, also on a Python that is too old for Synapse. So it
uses only the standard library of Python 3.9, and imports most of that off the main thread.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

REPORT_VERSION = 1
REPORTS_KEPT = 20
PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
BUILD = Path(__file__).parent.parent

_thread: threading.Thread | None = None


def platform_name() -> str:
    if sys.platform == "win32":
        return "windows-x86_64"  # Houdini's only Windows build, emulated on Arm.
    system = "macos" if sys.platform == "darwin" else "linux"
    return f"{system}-{os.uname().machine.replace('aarch64', 'arm64')}"


def library_folder(build: Path, platform: str, python: str) -> Path:
    return build / "lib" / f"{platform}-{python}"


def add_libraries() -> None:
    """From `pythonrc.py`: early, so that no older copy of a library is imported first. Starts nothing."""
    folder = str(library_folder(BUILD, platform_name(), PYTHON))
    if folder not in sys.path:
        sys.path.insert(0, folder)


def start() -> None:
    """From `uiready.py`, which a render node never runs. All the work is left to another thread."""
    global _thread
    if _thread is None:
        add_libraries()
        _thread = threading.Thread(target=_start, name="synapse-startup", daemon=True)
        _thread.start()


def _start() -> None:
    steps: dict[str, dict[str, str]] = {}
    report = {
        "version": REPORT_VERSION,
        "time": time.time(),
        "pid": os.getpid(),
        "houdini": os.environ.get("HOUDINI_VERSION", ""),
        "python": PYTHON,
        "platform": platform_name(),
        "build": str(BUILD),
        "finished": False,
        "steps": steps,
    }
    _save(report)
    _hold_build()
    folder = library_folder(BUILD, platform_name(), PYTHON)
    for name, step in _steps(folder):
        if "traceback" in step and not step["fix"] and (others := _other_copies(folder)):
            step["fix"] = f"Another Houdini package loaded its own {', '.join(others)} first. Try without it."
        steps[name] = step
        _save(report)
        if step["status"] == "fail":
            print(f"Synapse: {name} failed ({step['message']}). Run: synapse doctor", file=sys.stderr)
    _save({**report, "finished": True})


def _steps(folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    if os.environ.get("SYNAPSE_AUTOSTART", "").strip().lower() in ("0", "false", "no", "off"):
        fix = "Unset it where Houdini is launched."
        yield "start-up", {"status": "warn", "message": "SYNAPSE_AUTOSTART turns it off", "fix": fix}
    elif not folder.is_dir():
        fix = f"Run: synapse install --python {PYTHON} --platform {platform_name()}"
        if tuple(sys.version_info) < (3, 11):
            fix = "Use a Houdini build with Python 3.11 or later."
        message = f"nothing is installed for Python {PYTHON} on {platform_name()}"
        yield "start-up", {"status": "fail", "message": message, "fix": fix}
    else:
        try:
            from synapse.houdini.startup import start_pieces

            yield from start_pieces()
        except Exception as error:
            yield "start-up", failure(error)


def failure(error: BaseException) -> dict[str, str]:
    import traceback

    return {
        "status": "fail",
        "message": getattr(error, "message", "") or f"{type(error).__name__}: {error}",
        "fix": getattr(error, "hint", ""),
        "traceback": "".join(traceback.format_exception(type(error), error, error.__traceback__)),
    }


def _other_copies(folder: Path) -> list[str]:
    """Our libraries that are in use from somewhere else."""
    files = {each.stem: getattr(sys.modules.get(each.stem), "__file__", None) for each in folder.iterdir()}
    return sorted(
        f"{name} ({file})" for name, file in files.items() if file and not Path(file).is_relative_to(folder)
    )


def _hold_build() -> None:
    """Keep an update from deleting this build while Houdini runs. On Windows an open file is enough."""
    with contextlib.suppress(OSError):
        descriptor = os.open(BUILD / "build.json", os.O_RDONLY)
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def reports_folder() -> Path:
    return Path(os.environ.get("SYNAPSE_HOME") or "~/.synapse").expanduser() / "houdini" / "starts"


def _save(report: dict[str, object]) -> None:
    import json

    folder = reports_folder()
    with contextlib.suppress(OSError):  # A full or read-only home must not stop the bridge.
        folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{report['time']:.3f}-{report['pid']}.draft"
        draft.write_text(json.dumps(report, indent=2), "utf-8")
        draft.replace(draft.with_suffix(".json"))
        for old in sorted(folder.iterdir())[:-REPORTS_KEPT]:
            old.unlink()
