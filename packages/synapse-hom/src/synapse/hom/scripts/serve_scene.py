"""Opens a scene in hython, starts the bridge, and answers until `synapse headless stop`."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, cast

import hou

from synapse.core import plugins
from synapse.core.errors import SynapseError
from synapse.core.pipeline import Pipeline
from synapse.core.session import Session
from synapse.hom import headless
from synapse.hom.host import HoudiniHost
from synapse.hom.live.files import LiveFiles

_BEAT = 0.2


class Server:
    def __init__(self, folder: Path) -> None:
        session, bridge = Session.embedded(), plugins.declared("synapse.startup").get("bridge")
        order = headless.read(folder / headless.ORDER)
        if session is None or bridge is None or order is None:
            raise SynapseError(
                "Synapse is not wholly installed in this Houdini.", hint="Run: synapse install"
            )
        self._folder, self._pipeline = folder, cast(Pipeline, session.backend)
        self._host = cast(HoudiniHost, self._pipeline.host)
        warnings = self._host.visit(lambda: LiveFiles(self._host).open(Path(order["scene"])))
        self._note_saved()
        hou.hipFile.addEventCallback(self._file_event)
        said = f"{bridge.load()(session)} {warnings[:800]}".strip()
        headless.write(folder / headless.STATE, scene=order["scene"], pid=os.getpid(), said=said)

    def serve(self) -> None:
        asked = threading.Event()
        threading.Thread(target=self._watch, args=[asked], daemon=True).start()
        while True:
            self._host.serve(asked)
            request = headless.read(self._folder / headless.STOP)
            (self._folder / headless.STOP).unlink(missing_ok=True)
            asked.clear()
            if request:
                obstacle = self._obstacle(request)
                if not obstacle:
                    self._end_jobs()
                    self._pipeline.close()
                    (self._folder / headless.STATE).unlink()
                headless.write(self._folder / headless.ANSWER, obstacle=obstacle)
                if not obstacle:
                    return

    def _watch(self, asked: threading.Event) -> None:
        while True:
            with contextlib.suppress(OSError):
                os.utime(self._folder / headless.STATE)
            if (self._folder / headless.STOP).exists():
                asked.set()
            time.sleep(_BEAT)

    def _obstacle(self, request: dict[str, Any]) -> str:
        host = self._host
        if request["discard"]:
            return ""
        if jobs := self._pipeline.jobs.running():
            return f"{jobs[0].label} is running. Wait for it, or pass --discard."
        if request["save"] and _stamp() != self._stamp:
            return f"Someone else has saved {host.title} since. Use houdini_save_next_version, or pass --discard."
        if request["save"]:
            try:
                host.visit(lambda: LiveFiles(host).save(Path(hou.hipFile.path())))
            except SynapseError as error:
                return str(error)
        return f"{host.title} has unsaved edits. Pass --save or --discard." * (
            host.visit(host.revision) != self._saved
        )

    def _end_jobs(self) -> None:
        """They may need the main thread to stop their cooks."""
        for job in self._pipeline.jobs.running():
            job.cancelling.set()
            self._host.serve(job.ended)

    def _file_event(self, event: hou.EnumValue) -> None:
        if event in (hou.hipFileEventType.AfterSave, hou.hipFileEventType.AfterLoad):
            self._note_saved()

    def _note_saved(self) -> None:
        """Hython says that there are unsaved changes whether there are or not."""
        self._saved = self._host.visit(self._host.revision)
        self._stamp = _stamp()


def _stamp() -> int | None:
    file = Path(hou.hipFile.path())
    return file.stat().st_mtime_ns if file.exists() else None


if __name__ == "__main__":
    try:
        Server(Path(sys.argv[1])).serve()
    except SynapseError as failure:
        sys.exit(str(failure))
