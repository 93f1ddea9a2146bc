"""Tells Synapse's changes from the artist's, by the edits that the host remembers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from synapse.scene import edits as e
from synapse.scene.history import History
from synapse.scene.nodes import Value, Wire, child_of, is_within, parent_of
from synapse.scene.readback import agrees
from synapse.scene.versions.comparing import Change, Comparison
from synapse.scene.versions.sameness import same_value

Author = Literal["synapse", "artist", "both"]


class Authorship:
    """A change is Synapse's if one of its standing edits left just what is there now."""

    def __init__(self, history: History, comparison: Comparison) -> None:
        self._left: dict[str, dict[object, object]] = {}
        """By the path that a node has now: what Synapse last set each thing to."""
        self._new_paths = {old.path: new.path for old, new in comparison.pairs.values()}
        for entry in reversed(list(history.newest_first())):
            if not entry.reverts and not history.reverted_by(entry.receipt):
                for edit in entry.edits:
                    self._note(edit)

    def _note(self, edit: e.Edit) -> None:
        if isinstance(edit, e.Rename):
            path = child_of(parent_of(edit.node), edit.name)
            for each in [each for each in self._left if is_within(each, edit.node)]:
                self._left[path + each[len(edit.node) :]] = self._left.pop(each)
            left = self._left.setdefault(path, {})
            left.setdefault("renamed", edit.node.rpartition("/")[2])
        elif isinstance(edit, e.Delete):
            name = self._left.pop(edit.node, {}).get("renamed", edit.node.rpartition("/")[2])
            self._left.setdefault(parent_of(edit.node), {})["deleted", name] = True
        elif isinstance(edit, e.Create | e.Copy | e.Restore):
            self._left[edit.node] = {"created": True}
        elif isinstance(edit, e.SetOutput):
            for holder, on in ((edit.old, False), (edit.new, True)):
                if holder:
                    self._note(e.SetFlag(child_of(edit.node, holder), edit.flag, not on, on))
        elif isinstance(edit, e.SetParm) and edit.new:
            left = self._left.setdefault(edit.node, {})
            left |= {(edit.parm, index): edit.new[index] for index in _changed(edit)}
        else:
            self._left.setdefault(edit.node, {})[_subject(edit)] = edit.new

    def of(self, change: Change) -> Author:
        edit = change.edit
        left = self._left.get(change.new.path, {}) if change.new else {}
        if isinstance(edit, e.Delete):
            network = self._new_paths.get(parent_of(edit.node), "")
            ours = [("deleted", edit.node.rpartition("/")[2]) in self._left.get(network, {})]
        elif isinstance(edit, e.SetParm) and edit.new:
            values = [(left.get((edit.parm, index)), edit.new[index]) for index in _changed(edit)]
            ours = [isinstance(mine, Value) and same_value(mine, now) for mine, now in values]
        elif isinstance(edit, e.SetInputs) and isinstance(wires := left.get(_subject(edit)), tuple):
            ours = [len(wires) == len(edit.new) and all(map(self._same_wire(edit), wires, edit.new))]
        elif isinstance(edit, e.Setting):
            ours = [_subject(edit) in left and agrees(left[_subject(edit)], edit.new)]
        else:
            ours = [edit.kind in left]
        return "artist" if not any(ours) else "synapse" if all(ours) else "both"

    def _same_wire(self, edit: e.SetInputs) -> Callable[[Wire | None, Wire | None], bool]:
        def same(mine: Wire | None, now: Wire | None) -> bool:
            if mine and now and mine.output == now.output and mine != now:
                return (
                    self._left.get(child_of(parent_of(edit.node), now.source), {}).get("renamed")
                    == mine.source
                )
            return mine == now

        return same


def _changed(edit: e.SetParm) -> list[int]:
    old, new = edit.old or (), edit.new or ()
    return [index for index, value in enumerate(new) if index >= len(old) or old[index] != value]


def _subject(edit: e.Setting) -> object:
    return tuple(getattr(edit, key, None) for key in ("kind", "parm", "flag", "detail", "name"))
