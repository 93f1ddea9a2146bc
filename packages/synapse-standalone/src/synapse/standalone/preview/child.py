"""Runs the child process, and passes on its progress."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any

from synapse.core.errors import SynapseError
from synapse.standalone.preview.order import Order

# -P keeps the working folder, which may be a shared one, off the import path.
_COMMAND = (sys.executable, "-P", "-m", "synapse.standalone.preview")


def run(order: Order, scratch: Path, report: Callable[[float, str], None]) -> dict[str, Any]:
    """The child's last answer. If `report` raises, the child is killed."""
    said: dict[str, Any] = {"fraction": 0.0, "message": "starting the renderer"}
    log, pipe = scratch / "log.txt", subprocess.PIPE
    with (
        log.open("wb") as errors,
        subprocess.Popen(_COMMAND, bufsize=0, stdin=pipe, stdout=pipe, stderr=errors) as child,
        ThreadPoolExecutor(1) as listener,
    ):

        def talk() -> None:
            assert child.stdin and child.stdout
            with contextlib.suppress(OSError):  # A child that could not start says why in its log.
                child.stdin.write(json.dumps(asdict(order)).encode() + b"\n")
            for line in child.stdout:
                with contextlib.suppress(ValueError, TypeError):
                    said.update(json.loads(line))

        try:
            talking = listener.submit(talk)
            while not wait([talking], 0.05).done:
                report(said["fraction"], said["message"])
            child.wait()
        finally:
            child.kill()
    if "light" not in said:
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2][:300]
        raise SynapseError(
            f"The preview renderer stopped while {said['message']} (exit code {child.returncode}). {last}",
            hint="If the stage is very large, render fewer pixels or an earlier node.",
            code="render_failed",
        )
    return said
