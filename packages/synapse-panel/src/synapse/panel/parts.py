"""Small widgets that the views are made of. None takes what it is given for rich text, unless it says so."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

from synapse.panel import markup, theme
from synapse.panel.qt import Qt, QtCore, QtGui, QtWidgets

Box = TypeVar("Box", bound=QtWidgets.QBoxLayout)
Part = QtWidgets.QWidget | QtWidgets.QLayout | None
"""None is a stretch."""
Size = QtWidgets.QSizePolicy.Policy


def row(*parts: Part, on: QtWidgets.QWidget | None = None, margin: int = 0) -> QtWidgets.QHBoxLayout:
    return _filled(QtWidgets.QHBoxLayout(), parts, on, margin, 4)


def column(
    *parts: Part, on: QtWidgets.QWidget | None = None, margin: int = 0, gap: int = 6
) -> QtWidgets.QVBoxLayout:
    return _filled(QtWidgets.QVBoxLayout(), parts, on, margin, gap)


def _filled(box: Box, parts: tuple[Part, ...], on: QtWidgets.QWidget | None, margin: int, gap: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(gap)
    if on is not None:
        on.setLayout(box)
    for part in parts:
        if part is None:
            box.addStretch()
        elif isinstance(part, QtWidgets.QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box


def button(text: str, act: Callable[[], object], look: str = "", tip: str = "") -> QtWidgets.QPushButton:
    made = QtWidgets.QPushButton(text)
    made.setObjectName(look)
    made.setToolTip(tip)
    made.setSizePolicy(Size.Maximum, Size.Fixed)
    made.setMinimumWidth(1)  # Or the panel would be as wide as its widest view, shown or not.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda *_: act())
    return made


def label(text: str = "", look: str = "") -> QtWidgets.QLabel:
    """It wraps, and never makes the panel wider."""
    made = QtWidgets.QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setObjectName(look)
    made.setSizePolicy(Size.Ignored, Size.Preferred)
    made.setWordWrap(True)
    made.setMinimumWidth(1)
    return made


def line(text: str = "", look: str = "") -> QtWidgets.QLabel:
    made = label(text, look)
    made.setWordWrap(False)
    return made


def frame(look: str) -> QtWidgets.QFrame:
    made = QtWidgets.QFrame()
    made.setObjectName(look)
    return made


def field(name: str) -> QtWidgets.QLineEdit:
    made = QtWidgets.QLineEdit()
    made.setPlaceholderText(name)
    made.setAccessibleName(name)
    return made


def listing(name: str) -> QtWidgets.QListWidget:
    made = QtWidgets.QListWidget()
    made.setAccessibleName(name)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setVerticalScrollMode(QtWidgets.QAbstractItemView.ScrollMode.ScrollPerPixel)
    made.setItemDelegate(_TitledRows(made))
    return made


class _TitledRows(QtWidgets.QStyledItemDelegate):
    """A row's first line is its title, and the rest are quieter. Each is cut to the width."""

    def sizeHint(self, option: Any, index: Any) -> QtCore.QSize:
        height = option.fontMetrics.lineSpacing()
        return QtCore.QSize(1, height * (index.data().count("\n") + 1) + height // 2)

    def paint(self, painter: QtGui.QPainter, option: Any, index: Any) -> None:
        metrics, states = option.fontMetrics, QtWidgets.QStyle.StateFlag
        if option.state & (states.State_Selected | states.State_MouseOver):
            chosen = option.state & states.State_Selected
            painter.fillRect(option.rect, QtGui.QColor(theme.CHOSEN if chosen else theme.GROUND))
        baseline = option.rect.top() + metrics.lineSpacing() // 4 + metrics.ascent()
        for number, text in enumerate(index.data().split("\n")):
            painter.setPen(QtGui.QColor(theme.QUIET if number else theme.BRIGHT))
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, option.rect.width() - 12)
            painter.drawText(option.rect.left() + 6, baseline + number * metrics.lineSpacing(), shown)


def scrolling(content: QtWidgets.QWidget) -> QtWidgets.QScrollArea:
    area = QtWidgets.QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


class Text(QtWidgets.QTextBrowser):
    """HTML from `markup`, as tall as it needs to be. Its links are node paths."""

    def __init__(self, html: str, on_node: Callable[[str], object], look: str = "") -> None:
        super().__init__()
        self.setObjectName(look)
        self.setOpenLinks(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(1)
        document = self.document()
        document.setDocumentMargin(0)
        document.setIndentWidth(self.fontMetrics().height() * 1.4)
        document.setDefaultStyleSheet(theme.document_style())
        document.documentLayout().documentSizeChanged.connect(self._fit)
        self.anchorClicked.connect(lambda url: on_node(url.path()))
        self.setFixedHeight(self.fontMetrics().height())
        self.show_html(html)

    def show_html(self, html: str) -> None:
        linked = f'href="{markup.NODE_SCHEME}' in html
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if linked else Qt.FocusPolicy.ClickFocus)
        self.setHtml(html)

    def _fit(self, size: QtCore.QSizeF) -> None:
        self.setFixedHeight(math.ceil(size.height()) + 1)


class Picture(QtWidgets.QWidget):
    def __init__(self, image: QtGui.QImage) -> None:
        super().__init__()
        self.image = image
        self.setAccessibleName("Render")
        self.setMaximumWidth(image.width())

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        self.setFixedHeight(self.width() * self.image.height() // self.image.width())

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        painter = QtGui.QPainter(self)
        painter.setRenderHint(QtGui.QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(self.rect(), self.image)
        painter.end()


class View(QtWidgets.QWidget):
    """A page that reads its content afresh each time it is shown."""

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QtGui.QShowEvent) -> None:
        self.refresh()
