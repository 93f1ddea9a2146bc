"""The pane tab over the Houdini host, on the stand-in for `hou`. It proves our glue only."""

from importlib.resources import files
from types import SimpleNamespace
from xml.etree import ElementTree

import houdini_standin
import pytest
from panel_driver import Qt, QtCore

from synapse.core.session import Session


def rect(x, y, width, height):
    return SimpleNamespace(min=lambda: (x, y), size=lambda: (width, height))


class Editor:
    """A pane of 800 by 640, whose lower 600 pixels show the network."""

    def __init__(self, network):
        self.network, self.bounds = network, rect(-1, -3, 8, 6)

    def type(self):
        return "network editor"

    def pwd(self):
        return self.network

    def qtScreenGeometry(self):
        return QtCore.QRect(100, 50, 800, 640)

    def screenBounds(self):
        return rect(0, 0, 800, 600)

    def visibleBounds(self):
        return self.bounds

    def itemRect(self, node):
        return rect(0, 0, 1, 0.5)


@pytest.fixture
def hou(tmp_path, monkeypatch, qtbot):
    monkeypatch.chdir(tmp_path)
    with houdini_standin.running() as module:
        network = module.node("/obj").createNode("geo", "geo1")
        network.createNode("box", "shape").setSelected(True)
        editor = Editor(network)
        monkeypatch.setattr(type(module.ui), "currentPaneTabs", lambda _: (editor,), raising=False)
        kinds = SimpleNamespace(NetworkEditor="network editor")
        monkeypatch.setattr(module, "paneTabType", kinds, raising=False)
        loop = QtCore.QTimer()
        loop.timeout.connect(houdini_standin.tick)
        loop.start(5)
        yield module
        loop.stop()


@pytest.fixture
def session(hou):
    from synapse.hom.host import HoudiniHost

    with Session.over(HoudiniHost()) as opened:
        yield opened


def test_requests_use_the_editors_network_and_approval_never_holds_the_main_thread(drive, hou):
    hou.node("/obj").createNode("geo", "geo2").createNode("box", "box1")
    hou.node("/obj/geo1").createNode("box", "box1")
    app = drive()
    app.send("delete box1")
    app.click(app.panel.approval.allow)
    app.settle()
    assert hou.node("/obj/geo1/box1") is None and hou.node("/obj/geo2/box1") is not None


def test_the_overlay_follows_pan_zoom_and_network(drive, hou):
    app, (editor,) = drive(), hou.ui.currentPaneTabs()
    overlay = app.panel.network
    app.send("/identify")
    app.until(lambda: overlay.placed)
    assert overlay.geometry() == QtCore.QRect(100, 90, 800, 600)
    assert overlay.windowFlags() & Qt.WindowType.WindowTransparentForInput
    assert overlay.grab().toImage().pixelColor(5, 5).alpha() == 0
    assert overlay.placed[0].top() == 250 - 6

    editor.bounds = rect(-0.25, -1, 4, 3)
    app.until(lambda: overlay.placed[0].topLeft() == QtCore.QPointF(250 + 14, 300 - 6))
    editor.network = hou.node("/obj")
    app.until(overlay.isHidden)


def test_the_pane_tab_opens_the_panel_and_closes_it(session, monkeypatch):
    monkeypatch.setattr(Session, "_embedded", session)
    document = files("synapse.panel").joinpath("houdini_path/python_panels/synapse.pypanel").read_bytes()
    script = {}
    exec(ElementTree.fromstring(document).findtext("interface/script"), script)
    panel = script["onCreateInterface"]()
    assert panel.desk.pipeline is session.backend
    script["onDestroyInterface"]()
    assert panel.desk.workers.closed.is_set()
    panel.deleteLater()
