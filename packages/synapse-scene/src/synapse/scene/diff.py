"""The change feed: a diff of snapshots, given as edits."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from synapse.core.errors import Refusal
from synapse.scene import edits as e
from synapse.scene.graph import Before
from synapse.scene.host import Source
from synapse.scene.nodes import Node, child_of, parent_of

KEPT = 2000
_DETAILS: tuple[Literal["comment", "position", "color", "box"], ...] = ("comment", "position", "color", "box")


class Feed:
    """A host tells it how things were before each change; it tells callers what differs now."""

    def __init__(self, revision: int) -> None:
        self.revision = revision
        self._steps: deque[tuple[Before, str]] = deque(maxlen=KEPT)

    def advance(self, before: Before, author: str) -> None:
        self._steps.append((before, author))
        self.revision += 1

    def restart(self, past: int = 0) -> None:
        """The scene has been loaded anew, so no revision so far, nor up to `past`, can be compared with it."""
        self._steps.clear()
        self.revision = max(self.revision, past) + 1

    def since(self, revision: int, now: Source) -> list[tuple[e.Edit, str]]:
        then, authors = self.before(revision)
        return [(edit, ", ".join(authors.get(edit.node, ()))) for edit in differences(then, now)]

    def before(self, revision: int) -> tuple[Before, dict[str, dict[str, None]]]:
        """How all that has changed since was at that revision, and who changed each path."""
        oldest = self.revision - len(self._steps)
        if revision and not oldest <= revision <= self.revision:
            raise Refusal(
                f"Revision {revision} is too old, or of another scene; this one is at {self.revision}.",
                hint="Look afresh with synapse_inspect_scene.",
                code="unknown_revision",
            )
        then = Before()
        authors: dict[str, dict[str, None]] = {}
        for before, author in list(self._steps)[max(revision - oldest, 0) :]:
            for path, node in before.nodes.items():
                then.nodes.setdefault(path, node)
            then.items = before.items | then.items
            then.timeline = then.timeline or before.timeline
            for path in (*before.nodes, *before.items, *(["/"] if before.timeline else [])):
                authors.setdefault(path, {})[author] = None
        return then, authors


def differences(then: Before, now: Source) -> Iterator[e.Edit]:
    """What is in or under a node that came or went is not listed apart from it."""
    was = {node.uid: node for node in then.nodes.values() if node}
    present = {path: node for path in then.nodes if (node := now.node(path))}
    pairs = {path: (was[node.uid], node) for path, node in present.items() if node.uid in was}
    matched = {old.path for old, _ in pairs.values()}
    for path, node in present.items():  # A node that was deleted and brought back may have a new uid.
        old = then.nodes[path]
        if path not in pairs and old and old.type == node.type and path not in matched:
            pairs[path] = (old, node)
            matched.add(path)
    gone = {node.path for node in was.values()} - matched
    came = present.keys() - pairs.keys()
    names = {old.path: new.name for old, new in pairs.values() if old.name != new.name}

    yield from (e.Delete(path, "") for path in sorted(gone) if parent_of(path) not in gone)
    yield from (e.Rename(path, name) for path, name in names.items())
    for path, node in present.items():
        if path in came and node.type:
            yield e.Create(path, node.type)
            if node.inputs:
                yield e.SetInputs(path, (), node.inputs)
        elif path in pairs:
            yield from node_differences(*pairs[path], names)
    moved = {old.path: new.path for old, new in pairs.values()}
    for path, items in then.items.items():
        if path not in gone and (path in moved or path not in pairs):
            path = moved.get(path, path)
            current = now.items(path)
            for name in {**items, **current}:
                if items.get(name) != current.get(name):
                    yield e.SetItem(path, name, items.get(name), current.get(name))
    if then.timeline and then.timeline != now.timeline():
        yield e.SetTimeline(then.timeline, now.timeline())


def node_differences(
    old: Node, new: Node, renamed: Mapping[str, str], *, parms: bool = True
) -> Iterator[e.Edit]:
    """`renamed` gives the new name of each old path, so that a wire that only followed one is no change."""
    path = new.path
    inputs = tuple(
        wire and replace(wire, source=renamed.get(child_of(old.parent, wire.source), wire.source))
        for wire in old.inputs
    )
    if inputs != new.inputs:
        yield e.SetInputs(path, inputs, new.inputs)
    for flag in sorted(old.flags ^ new.flags):
        yield e.SetFlag(path, flag, flag in old.flags, flag in new.flags)
    for detail in _DETAILS:
        if getattr(old, detail) != getattr(new, detail):
            yield e.SetDetail(path, detail, getattr(old, detail), getattr(new, detail))
    if parms and old.parms is not new.parms:
        for name in {**old.parms.spare, **new.parms.spare}:
            if old.parms.spare.get(name) != new.parms.spare.get(name):
                yield e.SetSpare(path, name, old.parms.spare.get(name), new.parms.spare.get(name))
        for name in {**old.parms, **new.parms}:
            if old.parms.get(name) != new.parms.get(name):
                yield e.SetParm(path, name, old.parms.get(name), new.parms.get(name))
