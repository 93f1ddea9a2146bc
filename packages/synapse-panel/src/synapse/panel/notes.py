"""The shot's memory: searching it, and writing and correcting its notes."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

from synapse.core.proposals import visible
from synapse.core.receipts import Receipt
from synapse.panel.desk import Desk
from synapse.panel.parts import View, button, column, field, label, listing, row
from synapse.panel.qt import QtCore, QtWidgets

Row = Mapping[str, Any]
_LIMIT = 100


class NotesView(View):
    """Search, or with `decisions` only those. Edits that are not saved yet are kept for each note."""

    def __init__(self, desk: Desk, *, decisions: bool = False) -> None:
        super().__init__()
        self._desk, self._decisions = desk, decisions
        noun = "decision" if decisions else "note"
        self._rows: list[Row] = []
        self._editing: Row | None = None
        self._drafts: dict[str, str] = {}
        self._asked = 0
        self.query = field("Search decisions" if decisions else "Search notes, decisions and feedback")
        self.list, self.about = listing("Results"), label("", "quiet")
        self.editor = QtWidgets.QPlainTextEdit()
        self.editor.setAccessibleName(f"Text of the {noun}")
        self.editor.setPlaceholderText(f"Write a new {noun}, or choose one to edit")
        self.editor.setTabChangesFocus(True)
        self.editor.setMaximumHeight(self.fontMetrics().height() * 7)
        self.save = button("Save", self._save, "primary")
        self.new = button("New", self._begin_new)
        self.pin = button("Pin", self._pin, tip="A pinned memory is part of every briefing")
        self.forget = button("Forget…", self._forget)
        buttons = row(self.save, self.new, None, self.pin, self.forget)
        column(self.query, self.about, self.list, self.editor, buttons, on=self, margin=8)
        pause = QtCore.QTimer(self)
        pause.setSingleShot(True)
        pause.timeout.connect(self.refresh)
        self.query.textChanged.connect(lambda _: pause.start(150))
        self.list.currentRowChanged.connect(lambda at: self._edit(self._rows[at] if at >= 0 else None))
        self.editor.textChanged.connect(self._typed)
        self.setFocusProxy(self.query)
        self._edit(None)

    def refresh(self) -> None:
        self._asked += 1
        kinds = ["decision"] if self._decisions else None
        found = partial(self._found, self._asked)
        self._desk.call("synapse_search", found, query=self.query.text(), limit=_LIMIT, memory_type=kinds)

    def _found(self, asked: int, receipt: Receipt) -> None:
        if asked != self._asked:
            return
        self._rows = receipt.data.get("results", [])
        count = f"The first {_LIMIT}." if len(self._rows) == _LIMIT else f"{len(self._rows)} found."
        self.about.setText(
            count if self._rows else receipt.text if self.query.text() or receipt.error else "None yet."
        )
        ids = [each["id"] for each in self._rows]
        at = ids.index(self._id) if self._id in ids else -1
        self.list.blockSignals(True)
        self.list.clear()
        self.list.addItems(list(map(_summary, self._rows)))
        self.list.setCurrentRow(at)
        self.list.blockSignals(False)
        if at >= 0 or self._id not in self._drafts:
            self._edit(self._rows[at] if at >= 0 else None)

    @property
    def _id(self) -> str:
        return self._editing["id"] if self._editing else ""

    @property
    def _stored(self) -> str:
        return self._editing["content"] if self._editing else ""

    def _edit(self, memory: Row | None) -> None:
        self._editing = memory
        if (text := self._drafts.get(self._id, self._stored)) != self.editor.toPlainText():
            self.editor.blockSignals(True)
            self.editor.setPlainText(text)
            self.editor.blockSignals(False)
        self.save.setEnabled(self._id in self._drafts)
        self.pin.setText("Unpin" if memory and memory["pinned"] else "Pin")
        for each in (self.new, self.pin, self.forget):
            each.setEnabled(memory is not None)

    def _typed(self) -> None:
        self._drafts[self._id] = text = self.editor.toPlainText()
        if text == self._stored:
            del self._drafts[self._id]
        self.save.setEnabled(self._id in self._drafts)

    def _begin_new(self) -> None:
        self.list.setCurrentRow(-1)
        self._edit(None)
        self.editor.setFocus()

    def _save(self) -> None:
        id, text = self._id, self.editor.toPlainText()

        def saved(receipt: Receipt) -> None:
            if receipt.succeeded and self._drafts.get(id) == text:
                del self._drafts[id]
            self._changed("Saved.", receipt)

        self.save.setEnabled(False)
        if id:
            self._desk.call("synapse_update_memory", saved, id=id, content=text)
        elif self._decisions:
            self._desk.call("synapse_decide", saved, decision=text)
        else:
            self._desk.call("synapse_add_memory", saved, content=text)

    def _pin(self) -> None:
        if self._editing:
            pinned = not self._editing["pinned"]
            done = partial(self._changed, "Pinned." if pinned else "Unpinned.")
            self._desk.call("synapse_update_memory", done, id=self._id, pinned=pinned)

    def _forget(self) -> None:
        self._desk.call("synapse_forget", partial(self._changed, "Forgotten."), id=self._id)

    def _changed(self, success: str, receipt: Receipt) -> None:
        self._desk.say(success if receipt.succeeded else receipt.text)
        self.refresh()


def _summary(memory: Row) -> str:
    day = datetime.fromisoformat(memory["created_at"]).astimezone().date()
    marks = [mark for mark in ("pinned", "stale", "superseded_by") if memory[mark]]
    facts = [memory["type"], memory["author"], str(day), *(mark.removesuffix("_by") for mark in marks)]
    return visible(f"{memory['summary'][:160]}\n{' · '.join(filter(None, facts))}")
