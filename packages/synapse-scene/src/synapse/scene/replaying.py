"""Makes recorded edits again, backwards (a revert) or forwards (a replay), if the scene still fits them."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from synapse.core.effects import Effect, EffectKind
from synapse.core.errors import Refusal, did_you_mean
from synapse.scene import edits as e
from synapse.scene.graph import Conflict, current, fingerprint
from synapse.scene.history import Entry
from synapse.scene.host import walk
from synapse.scene.node_edits import discard, rename
from synapse.scene.nodes import Timeline, child_of, is_within, parent_of
from synapse.scene.plan import Plan
from synapse.scene.readback import agrees, changed_components
from synapse.scene.references import references_into
from synapse.scene.scene import Scene
from synapse.scene.wording import edit_text


def rebased(scene: Scene, edit: e.Setting, *, strict: bool = True) -> e.Setting:
    """The edit as it applies now. Only the components that it changes must still be as it expects."""
    now: Any = current(scene.graph, edit)
    new: Any = edit.new
    if (
        isinstance(edit, e.SetParm)
        and edit.old
        and edit.new
        and now
        and len(edit.old) == len(new) == len(now)
    ):
        changed = changed_components(edit.old, edit.new)
        fits = all(agrees(edit.old[index], now[index]) for index in changed)
        if locked := [index for index in changed if now[index].locked]:
            raise Conflict(f"{edit.node}/{edit.parm}[{locked[0]}] is locked.")
        new = tuple(new[index] if index in changed else value for index, value in enumerate(now))
    elif isinstance(edit, e.SetTimeline):
        names = [
            each.name for each in fields(Timeline) if getattr(edit.old, each.name) != getattr(new, each.name)
        ]
        fits = all(agrees(getattr(edit.old, name), getattr(now, name)) for name in names)
        new = replace(now, **{name: getattr(new, name) for name in names})
    else:
        fits = agrees(edit.old, now)
    if strict and not fits:
        raise Conflict(f"It has been changed since: {edit_text(replace(edit, new=now))}.")
    return replace(edit, old=now, new=new)


def revert(scene: Scene, receipts: str) -> Plan:
    """Several receipts, oldest first, are taken back as one edit."""
    named = [_entry(scene, each) for each in receipts.replace(",", " ").split() or [receipts]]
    entries = {entry.receipt: entry for entry in named}
    for entry in reversed(entries.values()):
        try:
            ours = _unchanged_nodes(scene, entry)
            for edit in reversed(entry.edits):
                _take_back(scene, edit, ours)
        except Refusal as conflict:
            raise Conflict(
                f"{entry.receipt} ({entry.label}) cannot be reverted. {conflict.message}",
                hint="Revert the later edits first (synapse_history lists them), or make the change you want directly.",
            ) from None
    effects = tuple(Effect(EffectKind.REVERT, f"{each.receipt}: {each.label}") for each in entries.values())
    # A File node that goes back to writing may have been given another path meanwhile.
    effects += tuple(each for each in scene.effects if each.kind is EffectKind.WRITE_FILE)
    # Taking back a revert redoes the first edit, so that is judged afresh: it may delete, or bring code back.
    redoes, ids = any(each.reverts for each in named), " ".join(entries)
    label = f"Revert {ids}" if len(entries) == 1 else f"Revert {len(entries)} edits"
    return Plan(scene, label, {"reverted": ids}, reverts=ids, effects=None if redoes else effects)


def _entry(scene: Scene, receipt: str) -> Entry:
    history = scene.host.history
    if receipt == "last":
        standing = (each for each in history.newest_first() if each.edits and not each.reverts)
        entry = next((each for each in standing if not history.reverted_by(each.receipt)), None)
    else:
        entry = history.get(receipt.strip())
    if entry is None:
        known = [each.receipt for each in history.newest_first()][:200]
        hint = did_you_mean(receipt, known, otherwise="synapse_history lists those that can be reverted.")
        raise Refusal(
            f"No edit of this scene has the receipt {receipt[:80]!r}.", hint=hint, code="unknown_receipt"
        )
    if by := history.reverted_by(entry.receipt):
        raise Refusal(f"{entry.receipt} was already reverted, by {by}.", code="already_reverted")
    return entry


def _unchanged_nodes(scene: Scene, entry: Entry) -> set[object]:
    """The uids of the nodes that the entry added, which must hold nobody else's work."""
    ours: set[object] = set()
    for path, left in entry.made.items():
        node = scene.graph.node(path)
        if node is None:
            raise Conflict(f"{path} has since been renamed or deleted.")
        if fingerprint(scene.graph, node) != left:
            raise Conflict(f"{path} has been changed since, and that work would be lost.")
        ours |= {node.uid, *(each.uid for each in walk(scene.graph, path))}
    written = {(edit.node, edit.parm) for edit in entry.edits if isinstance(edit, e.SetParm)}
    for each in references_into(scene.graph, entry.made) if not entry.reverts else ():
        if (each.node, each.parm) not in written:
            raise Conflict(f"{each.node}/{each.parm} now refers to {each.target}.")
    return ours


def _take_back(scene: Scene, edit: e.Edit, ours: set[object]) -> None:
    match edit:
        case e.Create() | e.Copy() | e.Restore():
            discard(scene, scene.editable(edit.node).path)
        case e.Delete():
            scene.network(parent_of(edit.node))
            scene.record(e.Restore(edit.node, edit.saved))
        case e.Rename():
            rename(scene, child_of(parent_of(edit.node), edit.name), edit.node.rpartition("/")[2])
        case _:
            node = scene.node(edit.node)
            if node.uid in ours and not isinstance(edit, e.SetInputs):
                return  # It is about to be deleted.
            swapped: dict[str, Any] = {"old": edit.new, "new": edit.old}
            backwards = replace(edit, **swapped)
            if isinstance(edit, e.SetOutput) and ours and current(scene.graph, edit) != edit.new:
                return  # Someone has since displayed another node, and that can stand.
            if isinstance(edit, e.SetItem) and edit.old is None:
                _require_empty_box(scene, edit, ours)
            scene.record(rebased(scene, backwards, strict=not isinstance(edit, e.Select)))


def _require_empty_box(scene: Scene, edit: e.SetItem, ours: set[object]) -> None:
    for node in scene.graph.children(edit.node):
        if node.box == edit.name and node.uid not in ours:
            raise Conflict(f"{node.path} has since been put in the box {edit.name}.")


def replay(scene: Scene, edit: e.Edit) -> None:
    """Add an edit that was planned on another copy of the scene. It is judged like any new edit."""
    if isinstance(edit, e.Setting):
        node = scene.node(edit.node)
        if not isinstance(edit, e.SetOutput | e.SetItem | e.SetTimeline | e.Select):
            scene.editable(edit.node)
        if isinstance(edit, e.SetSpare) and edit.new:
            # Gates know a parm by its template, so a spare one must not stand in for the type's own.
            kind = scene.type_of(node)
            if edit.new.name != edit.parm or (kind and kind.parms.get(edit.parm)):
                raise Conflict(f"{edit.node} cannot have a spare parm {edit.new.name[:80]!r}.")
        # Hosts differ in what they know of a new node's defaults, and no one else's work is in it yet.
        soft = (
            scene.is_new(node)
            or isinstance(edit, e.Select)
            or (isinstance(edit, e.SetOutput) and edit.old is None)
        )
        scene.record(rebased(scene, edit, strict=not soft))
        return
    scene.network(parent_of(edit.node))
    if isinstance(edit, e.Copy) and is_within(edit.node, edit.source):
        raise Conflict(f"{edit.source} cannot be copied into itself.")
    scene.record(edit)
