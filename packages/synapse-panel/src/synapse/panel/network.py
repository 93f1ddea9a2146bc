"""A simple drawing of one network, for where there is no network editor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from synapse.panel import theme
from synapse.panel.desk import Desk
from synapse.panel.identify import Bubble, paint_bubbles
from synapse.panel.parts import Size, View, button, column, line, row
from synapse.panel.qt import Qt, QtCore, QtGui, QtWidgets
from synapse.scene.host import SceneHost
from synapse.scene.nodes import child_of, parent_of

_WIDTH, _HEIGHT = 1.1, 0.32
_NAMED_FROM, _MOST_NAMED, _CLOSEST = 30.0, 150, 95.0


@dataclass(frozen=True)
class Drawing:
    """In network units, with y downwards."""

    network: str = "/"
    nodes: dict[str, QtCore.QRectF] = field(default_factory=dict)
    wires: list[QtCore.QLineF] = field(default_factory=list)
    networks: frozenset[str] = frozenset()
    selected: tuple[str, ...] = ()


def read_drawing(host: SceneHost, network: str | None) -> Drawing:
    """Of `network`; by default of the selection's, or else of the first that has nodes."""
    selected = host.selection()
    if network is None or host.node(network) is None:
        used = (path for path in ("/stage", "/obj") if host.node(path) and host.children(path))
        network = parent_of(selected[0]) if selected else next(used, "/")
    children = host.children(network)
    piled = len({node.position for node in children}) == 1  # As the managers under / are.
    nodes = {
        node.path: QtCore.QRectF(
            node.position[0], index * 0.6 if piled else -node.position[1], _WIDTH, _HEIGHT
        )
        for index, node in enumerate(children)
    }
    wires = [
        QtCore.QLineF(source.center().x(), source.bottom(), target.center().x(), target.top())
        for node, target in zip(children, nodes.values(), strict=True)
        for wire in node.inputs
        if wire and (source := nodes.get(child_of(network, wire.source)))
    ]
    return Drawing(network, nodes, wires, frozenset(each.path for each in children if each.holds), selected)


class Canvas(QtWidgets.QWidget):
    def __init__(self, view: NetworkView) -> None:
        super().__init__()
        self._view = view
        self.drawing = Drawing()
        self.bubbles: Sequence[Bubble] = ()
        self.placed: list[QtCore.QRectF] = []
        self.to_screen = QtGui.QTransform()
        self._held = QtCore.QPointF()
        self.setAccessibleName("Network")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(Size.Expanding, Size.Expanding)

    def fit(self) -> None:
        nodes, box = self.drawing.nodes, QtCore.QRectF()
        for rect in [nodes[each.node] for each in self.bubbles if each.node in nodes] or nodes.values():
            box = box.united(rect)
        if not box.isNull():
            room = self.width() * (0.38 if self.bubbles else 1) - 20
            scale = max(0.01, min(_CLOSEST, room / box.width(), (self.height() - 40) / box.height()))
            left = 10 + (room - box.width() * scale) / 2
            self.to_screen = QtGui.QTransform(
                scale, 0, 0, scale, left - box.x() * scale, 20 - box.y() * scale
            )
        self.update()

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        painter, drawing, area = QtGui.QPainter(self), self.drawing, QtCore.QRectF(self.rect())
        painter.fillRect(area, QtGui.QColor(theme.WELL))
        window = self.to_screen.inverted()[0].mapRect(area)
        seen = {path: rect for path, rect in drawing.nodes.items() if window.intersects(rect)}
        near = len(seen) <= _MOST_NAMED
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, near)
        painter.setTransform(self.to_screen)
        painter.setPen(QtGui.QPen(QtGui.QColor(theme.QUIET), 0))
        painter.drawLines(drawing.wires)
        painter.setBrush(QtGui.QColor(theme.RAISED))
        painter.drawRects(list(seen.values()))
        painter.setPen(QtGui.QPen(QtGui.QColor(theme.ACCENT), 0))
        painter.setBrush(QtGui.QColor(theme.CHOSEN))
        painter.drawRects([seen[path] for path in drawing.selected if path in seen])
        painter.resetTransform()
        painter.setPen(QtGui.QColor(theme.BRIGHT))
        for path, rect in seen.items() if near and self.to_screen.m11() >= _NAMED_FROM else ():
            box = self.to_screen.mapRect(rect)
            name = self.fontMetrics().elidedText(
                path.rpartition("/")[2], Qt.TextElideMode.ElideRight, int(box.width()) - 4
            )
            painter.drawText(box.adjusted(0, -8, 0, 8), Qt.AlignmentFlag.AlignCenter, name)
        nodes = [
            (each, self.to_screen.mapRect(seen[each.node])) for each in self.bubbles if each.node in seen
        ]
        self.placed = paint_bubbles(painter, area, nodes)
        painter.end()

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        if event.oldSize().width() != event.size().width():
            self.fit()

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        self._held = event.position()
        if path := self._node_at(self._held):
            self._view.select(path)

    def mouseDoubleClickEvent(self, event: QtGui.QMouseEvent) -> None:
        if (path := self._node_at(event.position())) in self.drawing.networks:
            self._view.open(path)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        moved, self._held = event.position() - self._held, event.position()
        self.to_screen *= QtGui.QTransform.fromTranslate(moved.x(), moved.y())
        self.update()

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        self._zoom(1.0015 ** event.angleDelta().y(), event.position())

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        key, keys, paths = event.key(), Qt.Key, list(self.drawing.nodes)
        current = next((path for path in self.drawing.selected if path in self.drawing.nodes), None)
        if key in (keys.Key_Up, keys.Key_Down) and paths:
            at = paths.index(current) + (1 if key == keys.Key_Down else -1) if current else 0
            self._view.select(paths[at % len(paths)])
        elif key == keys.Key_Return and current in self.drawing.networks:
            self._view.open(current)
        elif key == keys.Key_Backspace:
            self._view.go_up()
        elif key in (keys.Key_Plus, keys.Key_Minus):
            self._zoom(1.25 if key == keys.Key_Plus else 0.8, QtCore.QRectF(self.rect()).center())
        else:
            super().keyPressEvent(event)

    def _zoom(self, by: float, about: QtCore.QPointF) -> None:
        if 0.01 <= self.to_screen.m11() * by <= 4 * _CLOSEST:
            self.to_screen *= QtGui.QTransform(by, 0, 0, by, about.x() * (1 - by), about.y() * (1 - by))
            self.update()

    def _node_at(self, point: QtCore.QPointF) -> str | None:
        spot = self.to_screen.inverted()[0].map(point)
        return next((path for path, rect in self.drawing.nodes.items() if rect.contains(spot)), None)


class NetworkView(View):
    def __init__(self, desk: Desk, identify: QtWidgets.QPushButton) -> None:
        super().__init__()
        self._desk = desk
        self.network: str | None = None
        self._asked = 0
        self.canvas, self._path = Canvas(self), line()
        bar = row(
            button("Up", self.go_up), self._path, button("Fit", self.canvas.fit, "flat"), identify, margin=6
        )
        column(bar, self.canvas, on=self, gap=0)
        self.setFocusProxy(self.canvas)
        desk.watchers.append(lambda _: self.refresh() if self.isVisible() else None)

    def refresh(self) -> None:
        self._read(fit=False)

    def open(self, network: str | None) -> None:
        self.network = network
        self._read(fit=True)

    def go_up(self) -> None:
        self.open(parent_of(self.canvas.drawing.network))

    def select(self, path: str) -> None:
        self._desk.call("houdini_set_selection", lambda _: self.refresh(), nodes=[path])

    def show_bubbles(self, bubbles: Sequence[Bubble]) -> None:
        self.canvas.bubbles = bubbles
        self.open(parent_of(bubbles[0].node) if bubbles else self.network)

    def _read(self, *, fit: bool) -> None:
        host, network = self._desk.host, self.network
        self._asked += 1
        asked = self._asked

        def show(drawing: Drawing) -> None:
            other = drawing.nodes.keys() != self.canvas.drawing.nodes.keys()
            if asked == self._asked:
                self.canvas.drawing = drawing
                self.network = drawing.network if drawing.network != "/" else network
                self._path.setText(drawing.network)
            self.canvas.fit() if fit or other else self.canvas.update()

        self._desk.workers.run(lambda: host.visit(lambda: read_drawing(host, network)), show)
