"""Identify's bubbles, and the transparent window that shows them over Houdini's network editor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from synapse.core.proposals import visible
from synapse.panel import theme
from synapse.panel.qt import Qt, QtCore, QtGui, QtWidgets
from synapse.scene.network_editor import EditorView, NetworkEditor, Rect

_PAD, _GAP = 6, 14
_FOLLOW_MS = 30


@dataclass(frozen=True, slots=True)
class Bubble:
    node: str
    title: str
    text: str
    troubled: bool

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Bubble:
        title = f"{row['node'].rpartition('/')[2]}  ·  {row['label'] or row['type']}"
        troubled = bool(row["errors"] or row["warnings"])
        return cls(row["node"], visible(title), visible("\n".join(row["lines"])), troubled)


def paint_bubbles(
    painter: QtGui.QPainter, area: QtCore.QRectF, bubbles: Sequence[tuple[Bubble, QtCore.QRectF]]
) -> list[QtCore.QRectF]:
    """Each beside its node's rectangle, and clear of the others. Returns where they went."""
    metrics, placed = QtGui.QFontMetricsF(painter.font()), list[QtCore.QRectF]()
    wrapped, line = Qt.TextFlag.TextWordWrap, metrics.height()
    in_view = sorted((each for each in bubbles if area.intersects(each[1])), key=lambda each: each[1].top())
    width = min(19 * line, 0.58 * area.width())
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    for bubble, node in in_view:
        text = metrics.boundingRect(QtCore.QRectF(0, 0, width - 2 * _PAD, 1000), wrapped, bubble.text)
        left = min(node.right() + _GAP, area.right() - width - 4)
        box = QtCore.QRectF(left, max(4.0, node.top() - _PAD), width, text.height() + line + 2 * _PAD)
        for other in sorted([*placed, *(each for _, each in in_view)], key=lambda each: each.top()):
            if box.intersects(other):
                box.moveTop(other.bottom() + 4)
        placed.append(box)
    shown = [(each, box) for each, box in zip(in_view, placed, strict=True) if area.intersects(box)]
    painter.setPen(QtGui.QColor(theme.QUIET))
    for (_, node), box in shown:
        painter.drawLine(QtCore.QLineF(node.right(), node.center().y(), box.left(), box.top() + line))
    for (bubble, _), box in shown:
        painter.setPen(QtGui.QColor(theme.BAD if bubble.troubled else theme.LINE))
        painter.setBrush(QtGui.QColor(theme.CARD))
        painter.drawRoundedRect(box, 5, 5)
        inside = box.adjusted(_PAD, _PAD, -_PAD, 0)
        painter.setPen(QtGui.QColor(theme.ACCENT))
        painter.drawText(
            inside, wrapped, metrics.elidedText(bubble.title, Qt.TextElideMode.ElideRight, inside.width())
        )
        painter.setPen(QtGui.QColor(theme.TEXT))
        painter.drawText(inside.adjusted(0, line, 0, 0), wrapped, bubble.text)
    return placed


class Overlay(QtWidgets.QWidget):
    """It takes no input, and nothing of it is in the scene."""

    def __init__(self, editor: NetworkEditor, parent: QtWidgets.QWidget) -> None:
        kinds = Qt.WindowType
        flags = kinds.Tool | kinds.FramelessWindowHint | kinds.WindowTransparentForInput
        super().__init__(parent, flags | kinds.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self._editor = editor
        self._bubbles: Sequence[Bubble] = ()
        self._seen: tuple[EditorView, Mapping[str, Rect]] | None = None
        self.placed: list[QtCore.QRectF] = []
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._follow)

    def show_bubbles(self, bubbles: Sequence[Bubble]) -> None:
        self._bubbles, self._seen = bubbles, None
        self._timer.start(_FOLLOW_MS) if bubbles else self._timer.stop()
        self._follow()

    def _follow(self) -> None:
        view = self._editor.view() if self._bubbles else None
        rects = self._editor.node_rects([each.node for each in self._bubbles]) if view else {}
        if view is None or not rects:
            self._seen = None
            self.hide()
        elif (view, rects) != self._seen:
            self._seen = view, rects
            left, top, width, height = view.pane
            # The editor counts real pixels, which are more than Qt's where Qt scales the screen.
            ratio = self.devicePixelRatioF() if view.size[0] > width else 1
            area = QtCore.QRect(0, 0, round(view.size[0] / ratio), round(view.size[1] / ratio))
            self.setGeometry(area.translated(round(left), round(top + height) - area.height()))
            self.show()
            self.update()

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        if self._seen is None:
            return
        view, rects = self._seen
        left, bottom, width, height = view.bounds
        across, up = self.width() / width, self.height() / height
        to_screen = QtGui.QTransform(across, 0, 0, -up, -left * across, self.height() + bottom * up)
        nodes = [
            (each, to_screen.mapRect(QtCore.QRectF(*rects[each.node])))
            for each in self._bubbles
            if each.node in rects
        ]
        painter = QtGui.QPainter(self)
        self.placed = paint_bubbles(painter, QtCore.QRectF(self.rect()), nodes)
        painter.end()
