"""Works the panel as a person would: keys and clicks on the real widgets."""

import os
import threading

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
pytest.importorskip("synapse.panel.qt", reason="Qt cannot be loaded on this machine", exc_type=ImportError)

from synapse.core.tiers import Reply
from synapse.panel import SynapsePanel
from synapse.panel.parts import Text
from synapse.panel.qt import Qt, QtCore, QtGui, QtWidgets
from synapse.panel.transcript import Card

__all__ = ["Driver", "Qt", "QtCore", "QtGui", "QtWidgets", "Scripted"]


class Scripted:
    """Stands in for a hosted model: `script(request)` streams and calls."""

    name, order = "scripted", 1

    def __init__(self, script):
        self.script = script
        self.ended = threading.Event()

    def answer(self, request):
        try:
            self.script(request)
            return Reply(self.name, "It is scripted.", "ok", "", stopped=request.stop.is_set())
        finally:
            self.ended.set()


class Driver:
    def __init__(self, qtbot, session, script=None, **options):
        self.qtbot, self.session = qtbot, session
        self.model = Scripted(script)
        options = {"tiers": [self.model] if script else [], "model_setup": lambda: None} | options
        self.panel = SynapsePanel(session, **options)
        qtbot.addWidget(self.panel)
        self.panel.show()

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def type(self, text, into=None):
        self.qtbot.keyClicks(into or self.panel.chat.prompt, text)

    def press(self, key, on=None):
        self.qtbot.keyClick(on or self.panel.chat.prompt, getattr(Qt.Key, f"Key_{key}"))

    def send(self, text):
        self.type(text)
        self.press("Return")

    def settle(self):
        self.until(lambda: not self.panel.chat.busy)

    def ask(self, *requests):
        for text in requests:
            self.send(text)
            self.settle()

    def click(self, button):
        self.until(lambda: button.isVisible() and button.isEnabled())
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def shown(self):
        transcript = self.panel.chat.transcript
        return [transcript.widgets[each] for each in transcript.entries if each in transcript.widgets]

    def cards(self):
        return [each for each in self.shown() if isinstance(each, Card)]

    def text(self):
        """All that the chat shows."""
        parts = [part for each in self.shown() for part in (each, *each.findChildren(QtWidgets.QWidget))]
        return "\n".join(
            part.toPlainText() if isinstance(part, Text) else part.text()
            for part in parts
            if isinstance(part, Text | QtWidgets.QLabel)
        )

    def exists(self, path):
        return self.session.call("synapse_inspect_node", node=path).succeeded

    def value(self, node, parm):
        return self.session.call("houdini_get_parm", node=node, parm=parm).data["value"]
