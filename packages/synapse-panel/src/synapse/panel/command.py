"""`synapse panel`."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys

from synapse.core.cli import OK, Run
from synapse.core.errors import SynapseError


def panel(parser: argparse.ArgumentParser) -> Run:
    """Open the panel in a window, without Houdini."""
    parser.add_argument("--scene", metavar="FILE", help="default: an empty scene")
    parser.add_argument(
        "--project", metavar="DIR", help="the folder that holds .synapse/ (default: the scene's)"
    )
    return lambda options: _show(options.scene, options.project)


def favour_the_window() -> None:
    """For a process that is ours. Houdini's own settings are left alone."""

    def keep_survivors(phase: str, info: dict[str, int]) -> None:
        # A full collection holds every thread, so none is left to walk the whole scene again.
        if phase == "stop" and info["generation"] == 2:
            gc.freeze()

    gc.callbacks.append(keep_survivors)
    gc.collect()
    sys.setswitchinterval(0.001)


def _show(scene: str | None, project: str | None) -> int:
    from synapse.core.session import Session

    try:
        from PySide6 import QtCore, QtWidgets
    except ImportError as error:
        raise SynapseError(
            f"Qt cannot be loaded: {error}.",
            hint="Install synapse-panel with its qt extra, and any system library named here.",
        ) from None
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):  # Qt would abort the process.
        raise SynapseError("There is no display to open a window on.", hint="Use synapse ask instead.")

    from synapse.panel.window import SynapsePanel

    with Session.open(scene, project) as session:
        application = QtWidgets.QApplication(sys.argv[:1])
        application.setStyle("Fusion")
        session.call("houdini_scene_info")  # Reads every node now, rather than during the first request.
        window = SynapsePanel(session)
        window.show()
        favour_the_window()
        signal.signal(signal.SIGINT, lambda *_: QtCore.QTimer.singleShot(0, window.close))
        application.exec()
        window.close()
        window.desk.workers.join(5)
    return OK
