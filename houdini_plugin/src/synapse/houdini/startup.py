"""Starts the pieces in Houdini.

A piece joins with a `synapse.startup` entry point: a function that takes the `Session` on the open scene and may
return a line for `synapse doctor`. It runs once, off the main thread, in a Houdini that has a window.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from synapse.core import plugins
from synapse.core.errors import Refusal, SynapseError
from synapse.core.pipeline import Pipeline
from synapse.core.session import Session
from synapse.houdini.hook import failure

GROUP = "synapse.startup"


def start_pieces() -> Iterator[tuple[str, dict[str, str]]]:
    """Each piece's name and how its start went. One that fails does not stop the rest."""
    session = Session.embedded()
    if session is None:
        raise SynapseError("synapse-hom is missing, or this is not Houdini.", hint="Run: synapse install")
    _wait_for_the_scene(session)
    points = plugins.declared(GROUP)
    # The bridge goes first, so that a slow piece cannot keep Claude waiting.
    for name in sorted(points, key=lambda name: name != "bridge"):
        try:
            step = {"status": "pass", "message": str(points[name].load()(session) or "started")}
        except (Exception, SystemExit) as error:
            step = failure(error)
        yield name, step


def _wait_for_the_scene(session: Session) -> None:
    """Until the main thread has had a turn, the host takes even a loaded scene for untitled."""
    host = cast("Pipeline", session.backend).host
    while True:
        try:
            return host.visit(lambda: None)
        except Refusal as refusal:
            if refusal.code != "busy":  # A large scene can take minutes to open.
                raise


def bridge(session: Session) -> str:
    from synapse.server.websocket import SynapseServer

    # Not printed: on Windows any output opens Houdini's console window.
    lines: list[str] = []
    SynapseServer(session=session, announce=lines.append).start()
    return " ".join(lines).replace("\n", " ")
