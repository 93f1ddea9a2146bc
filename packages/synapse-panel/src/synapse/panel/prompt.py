"""The prompt: Enter sends, the arrows recall, and a slash opens the palette."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from synapse.panel.parts import listing
from synapse.panel.qt import Qt, QtGui, QtWidgets

_ROWS = 7


class Prompt(QtWidgets.QPlainTextEdit):
    def __init__(self, commands: Mapping[str, str], send: Callable[[str], bool]) -> None:
        """`commands` says what each slash command does. `send` says whether it took the text."""
        super().__init__()
        self._commands, self._send = commands, send
        self.history: list[str] = []
        self._back, self._draft = 0, ""
        self.choices = listing("Commands")
        self.choices.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.choices.itemClicked.connect(lambda _: self.submit())
        self.setAccessibleName("Prompt")
        self.setPlaceholderText("Ask, or type / for commands")
        self.setTabChangesFocus(True)
        self.setMinimumHeight(self.fontMetrics().height() * 2)
        self.textChanged.connect(self._offer)

    def submit(self) -> None:
        text = self.toPlainText().strip() if self.choices.isHidden() else self._chosen()
        if text and self._send(text):
            if self.history[-1:] != [text]:
                self.history.append(text)
            self._back = 0
            self.clear()

    def put(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QtGui.QTextCursor.MoveOperation.End)

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        key, shift = event.key(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        step = 0 if shift else -1 if key == Qt.Key.Key_Up else 1 if key == Qt.Key.Key_Down else 0
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.insertPlainText("\n") if shift else self.submit()
        elif step and not self.choices.isHidden():
            self.choices.setCurrentRow((self.choices.currentRow() + step) % self.choices.count())
        elif key == Qt.Key.Key_Escape and not self.choices.isHidden():
            self.choices.hide()
        elif step and self._at_edge(step):
            self._recall(self._back - step)
        else:
            super().keyPressEvent(event)

    def _at_edge(self, step: int) -> bool:
        moves = QtGui.QTextCursor.MoveOperation
        return not self.textCursor().movePosition(moves.Up if step < 0 else moves.Down)

    def _recall(self, back: int) -> None:
        if 0 <= back <= len(self.history):
            self._draft = self._draft if self._back else self.toPlainText()
            self._back = back
            self.put(self.history[-back] if back else self._draft)
            self.choices.hide()

    def _chosen(self) -> str:
        return self.choices.currentItem().text().split("  ")[0]

    def _offer(self) -> None:
        typed = self.toPlainText().lower()
        names = [name for name in self._commands if typed and name.startswith(typed)]
        self.choices.clear()
        self.choices.addItems([f"{name}  ·  {self._commands[name]}" for name in names])
        self.choices.setVisible(bool(names))
        if names:
            self.choices.setCurrentRow(0)
            rows = self.choices.sizeHintForRow(0) * min(len(names), _ROWS)
            self.choices.setFixedHeight(rows + 2 * self.choices.frameWidth() + 2)
