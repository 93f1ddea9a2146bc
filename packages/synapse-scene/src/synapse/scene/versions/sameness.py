"""Whether two parms say the same, given that saving and hosts each have their own small ways."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import fields

from synapse.scene import edits as e
from synapse.scene.host import Source
from synapse.scene.nodes import Key, Node, Parm, Value, default_parm
from synapse.scene.parm_names import template_of
from synapse.scene.types import ParmTemplate

_KEY_FIELDS = tuple(each.name for each in fields(Key))


def close(first: object, second: object) -> bool:
    """None is a value that the host did not give, and so cannot be said to differ."""
    if isinstance(first, int | float) and isinstance(second, int | float) and first != second:
        return not (first % 1 == second % 1 == 0) and math.isclose(first, second, rel_tol=1e-7, abs_tol=1e-12)
    return first == second or first is None or second is None


def differing_fields(first: Key, second: Key) -> list[str]:
    return [name for name in _KEY_FIELDS if not close(getattr(first, name), getattr(second, name))]


def same_value(first: Value, second: Value) -> bool:
    """Locks aside. A file keeps an expression's last result beside it, which is no part of the parm."""
    if (mine := first.expression) and (theirs := second.expression):
        if (mine.expr, mine.language) != (theirs.expr, theirs.language):
            return False
        return mine.expr != "raw()" or close(mine.value, theirs.value)
    if first.keys or second.keys:
        return (
            len(first.keys) == len(second.keys)
            and first.outside == second.outside
            and not any(map(differing_fields, first.keys, second.keys))
        )
    return close(first.raw, second.raw)


def same_parm(first: Parm | None, second: Parm | None) -> bool:
    if first is None or second is None or first == second:
        return first == second
    return len(first) == len(second) and all(
        a.locked == b.locked and same_value(a, b) for a, b in zip(first, second, strict=True)
    )


def is_interface_state(template: ParmTemplate, parm: Parm) -> bool:
    """Which tab is open, for instance. Labels and separators hold nothing at all."""
    guessed_text = template.guessed and any(text for value in parm for text in value.texts())
    return template.kind in ("layout", "button") and not guessed_text


def spare_differences(old: Node, new: Node) -> Iterator[e.SetSpare]:
    for name in {**old.parms.spare, **new.parms.spare}:
        was, now = old.parms.spare.get(name), new.parms.spare.get(name)
        shapes = [
            each and each.kind != "layout" and (each.kind, each.size, each.label) for each in (was, now)
        ]
        if any(shapes) and shapes[0] != shapes[1]:
            yield e.SetSpare(new.path, name, was, now)


def parm_differences(before: Source, old: Node, after: Source, new: Node) -> Iterator[e.SetParm]:
    for name in {**new.parms, **old.parms}:
        was, now = old.parms.get(name), new.parms.get(name)
        if same_parm(was, now):
            continue
        source, node, other = (before, old, new) if now is None else (after, new, old)
        template, parm = template_of(source, node, name), node.parms[name]
        # One that only a later Houdini has is no change while it is at its default.
        unknown_there = (
            None in (was, now) and name not in node.parms.spare and template.owner not in other.parms
        )
        at_default = template.default is not None or all(not v.keys and v.raw is None for v in parm)
        if unknown_there and at_default and same_parm(parm, default_parm(template)):
            continue
        if not is_interface_state(template, parm):
            yield e.SetParm(new.path, name, was, now)
