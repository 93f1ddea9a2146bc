"""Plans writes to parms: values, tuples, expressions, keys, multiparms, ramps and spare parms."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import orjson

from synapse.core.arguments import parse
from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.edits import SetParm, SetSpare
from synapse.scene.graph import with_instances
from synapse.scene.nodes import Key, Node, Parm, Value, default_parm
from synapse.scene.parm_names import ParmRef, control_of, find_parm, templates_of
from synapse.scene.parm_values import BadValue, Driver, KeySpec, converted
from synapse.scene.scene import Scene
from synapse.scene.types import ParmTemplate, Templates, ramp_templates
from synapse.scene.wording import value_text

MOST_INSTANCES = 1000


def set_parms(scene: Scene, path: str, values: Mapping[str, object], *, replace_keys: bool = False) -> None:
    """Set several parms, noting every problem. Multiparm counts go first, so their instances can follow."""
    node = scene.editable(path)
    templates = templates_of(scene.graph, node)

    def depth(name: str) -> int:
        template = templates.get(name)
        return 2 if not template or template.kind not in ("multiparm", "ramp") else int(bool(template.owner))

    for name in sorted(values, key=depth):
        with scene.noting_problems():
            set_parm(scene, node.path, name, values[name], replace_keys=replace_keys)


def set_parm(scene: Scene, path: str, name: str, given: object, *, replace_keys: bool = False) -> ParmRef:
    node = scene.editable(path)
    ref = find_parm(scene.graph, node, name)
    template, where = ref.template, f"{node.path}/{ref}"
    if template.kind in ("button", "data", "layout"):
        raise Refusal(f"{where} is a {template.kind} parm, which has no value to set.", code="not_a_value")
    given = _unquoted(template, given)
    if template.kind in ("multiparm", "ramp"):
        _set_instances(scene, node.path, template, given, replace_keys)
        return ref

    values = list(node.parms.get(ref.name) or default_parm(template))
    indices = range(len(values)) if ref.index is None else [ref.index]
    for index, each in zip(indices, _per_component(given, len(indices), where), strict=True):
        new = _value(template, index, each, where)
        if new != values[index]:
            _require_writable(
                scene,
                node,
                ParmRef(template, index if len(values) > 1 else None),
                values[index],
                replace_keys,
            )
            values[index] = new
    if ref.name not in node.parms:
        scene.not_checked(f"that {where} exists")
    if template.kind == "menu" and not (template.menu or isinstance(values[0].raw, int)):
        scene.not_checked(f"the menu item of {where}")
    elif template.guessed:
        scene.not_checked(f"the type, range and menu of {where}")
    write(scene, node.path, ref, tuple(values))
    return ref


def set_key(scene: Scene, path: str, name: str, spec: KeySpec) -> ParmRef:
    """Add one key, keeping the others. Replacing a key or an expression is judged as such."""
    node = scene.editable(path)
    ref = find_parm(scene.graph, node, name)
    values = list(node.parms.get(ref.name) or default_parm(ref.template))
    where = f"{node.path}/{ref}"
    if ref.index is None and len(values) != 1:
        raise BadValue(
            f"{where} has {len(values)} components.", hint=f"Key one, such as {ref.template.component(0)}."
        )
    index = ref.index or 0
    _require_numeric(ref.template, [spec.key()], where)
    _require_writable(scene, node, ref, values[index], True)
    kept = (
        []
        if values[index].expression
        else [key for key in values[index].keys if abs(key.frame - spec.frame) > 1e-4]
    )
    keys = tuple(sorted([*kept, spec.key()], key=lambda key: key.frame))
    values[index] = replace(values[index], raw=None, keys=keys)
    write(scene, node.path, ref, tuple(values))
    return ref


def write(scene: Scene, path: str, ref: ParmRef, new: Parm) -> None:
    """Record a checked value and, for a USD parm, turn on the switch without which it would do nothing."""
    node = scene.node(path)
    scene.record(SetParm(path, ref.name, node.parms.get(ref.name), new))
    control = control_of(node, ref.name)
    if control and (switch := node.parms[control][0]).raw in ("none", "block", None) and not switch.keys:
        _require_writable(scene, node, ParmRef(replace(ref.template, name=control)), switch, False)
        scene.record(SetParm(path, control, node.parms[control], (Value("set"),)))


def add_spare(scene: Scene, path: str, template: ParmTemplate) -> None:
    node = scene.editable(path)
    templates = templates_of(scene.graph, node).by_name.values()
    taken = {*node.parms, *(each.component(index) for each in templates for index in range(each.size))}
    if taken & {template.name, *map(template.component, range(template.size))}:
        raise Refusal(
            f"{node.path} already has a parm {template.name!r}.",
            hint="Choose another name.",
            code="name_taken",
        )
    scene.record(SetSpare(node.path, template.name, None, template))
    scene.record(SetParm(node.path, template.name, None, default_parm(template)))


def add_spare_ramp(scene: Scene, path: str, template: ParmTemplate, *, color: bool) -> None:
    """A straight line from 0 to 1. The suffixes tell a host that the ramp is one of colours."""
    add_spare(scene, path, replace(template, default=(2,), suffixes=("r", "g", "b") * color))
    for inner in ramp_templates(template.name, color=color):
        scene.record(SetSpare(path, inner.name, None, inner))
        for number in (1, 2):
            value = Value("linear" if inner.kind == "menu" else number - 1.0)
            scene.record(SetParm(path, inner.numbered([number]).name, None, (value,) * inner.size))


def _unquoted(template: ParmTemplate, given: object) -> object:
    """Some clients send lists and objects as text. In a string parm, text that looks like a list is text."""
    if isinstance(given, str) and given.lstrip()[:1] in ("[", "{"):
        with contextlib.suppress(orjson.JSONDecodeError):
            parsed = orjson.loads(given)
            driver = (
                isinstance(parsed, dict)
                and "expression" in parsed
                and parsed.keys() <= {"expression", "language"}
            )
            return parsed if template.kind != "string" or template.size > 1 or driver else given
    return given


def _per_component(given: object, count: int, where: str) -> Sequence[object]:
    if isinstance(given, Mapping) and given.get("default"):
        return [given] * count
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) != count:
        hint = f"Give a list of {count}, or name one component." if count > 1 else ""
        raise BadValue(
            f"{where} has {count} component{'s' * (count != 1)}, but got {len(values)}.", hint=hint
        )
    return values


def _value(template: ParmTemplate, index: int, given: object, where: str) -> Value:
    if not isinstance(given, Mapping):
        return Value(converted(template, given, where))
    driver = parse(Driver, given)
    if (driver.expression is not None) + (driver.keys is not None) + driver.default != 1:
        raise BadValue(f"{where}: give just one of expression, keys and default.")
    if driver.expression is not None:
        return Value.driven_by(driver.expression, driver.language)
    if driver.keys is None:
        if template.default is None:
            raise BadValue(f"The default of {where} is not known here.", hint="Give the value itself.")
        return default_parm(template)[index]
    specs = [
        each if isinstance(each, KeySpec) else KeySpec(frame=each[0], value=each[1]) for each in driver.keys
    ]
    keys = sorted((spec.key() for spec in specs), key=lambda key: key.frame)
    if len({key.frame for key in keys}) != len(keys):
        raise BadValue(f"{where} is given two keys on one frame.")
    _require_numeric(template, keys, where)
    return Value(keys=tuple(keys))


def _require_numeric(template: ParmTemplate, keys: Sequence[Key], where: str) -> None:
    if template.kind not in ("float", "int", "toggle", "menu"):
        raise BadValue(
            f"{where} is a {template.kind} parm, and keys hold numbers.", hint="Use an expression."
        )
    for key in keys:
        converted(replace(template, kind="float"), key.value, where)


def _require_writable(scene: Scene, node: Node, ref: ParmRef, old: Value, replace_keys: bool) -> None:
    if old.locked:
        raise Refusal(
            f"{node.path}/{ref} is locked.", hint="The artist can unlock it in Houdini.", code="parm_locked"
        )
    if old.keys and not replace_keys and not scene.is_new(node):
        raise Refusal(
            f"{node.path}/{ref} is driven by {value_text(old)}, which a plain write would lose.",
            hint="Change what drives it, add a key with houdini_set_keyframe, or pass replace true (needs approval).",
            code="parm_driven",
        )


def _set_instances(
    scene: Scene, path: str, template: ParmTemplate, given: object, replace_keys: bool
) -> None:
    where = f"{path}/{template.name}"
    instances = given if isinstance(given, list | tuple) else None
    count = converted(
        replace(template, low=0, high=MOST_INSTANCES),
        len(instances) if instances is not None else given,
        where,
    )
    assert isinstance(count, int)
    if template.kind == "ramp" and not instances:
        raise BadValue(
            f"{where} is a ramp.", hint='Give its points: [{"pos": 0, "value": 0}, {"pos": 1, "value": 1}].'
        )
    templates = templates_of(scene.graph, scene.node(path))
    if count and not any(templates.instance(template.name, 1)):
        raise BadValue(f"The parms inside {where} are not known here.", hint="SYNAPSE_CATALOG gives them.")
    _resize(scene, path, templates, template, count, replace_keys)
    for number, instance in enumerate(instances or (), template.first):
        inner = list(templates.instance(template.name, number))
        fields = (
            _ramp_point(inner, instance, where)
            if template.kind == "ramp"
            else _fields(inner, number, instance, where)
        )
        set_parms(scene, path, fields, replace_keys=replace_keys)


def _resize(
    scene: Scene, path: str, templates: Templates, template: ParmTemplate, count: int, replace_keys: bool
) -> None:
    node = scene.node(path)
    old = node.parms[template.name]
    if old[0].raw == count:
        return
    _require_writable(scene, node, ParmRef(template), old[0], replace_keys)
    had = old[0].raw if isinstance(old[0].raw, int) else 0
    # What goes is recorded before the count, and what comes after it, so that the reverse order works too.
    for number in reversed(range(template.first + count, template.first + had)):
        for inner in templates.instance(template.name, number):
            if inner.name in node.parms:
                if inner.kind in ("multiparm", "ramp"):
                    _resize(scene, path, templates, inner, 0, replace_keys)
                scene.record(SetParm(path, inner.name, scene.node(path).parms[inner.name], None))
    scene.record(SetParm(path, template.name, old, (Value(count),)))
    for number in range(template.first + had, template.first + count):
        for inner in templates.instance(template.name, number):
            for name, parm in with_instances(templates, inner).items():
                if name not in node.parms:
                    scene.record(SetParm(path, name, None, parm))


def _fields(inner: Sequence[ParmTemplate], number: int, instance: object, where: str) -> dict[str, Any]:
    if not isinstance(instance, Mapping):
        raise BadValue(f"{where} takes a count, or a list with an object of parm values for each instance.")
    short = {"".join(each.name.rsplit(str(number), 1)).rstrip("_"): each.name for each in inner}
    fields = {}
    for key, value in instance.items():
        name = short.get(key.replace("#", "").rstrip("_"))
        if name is None:
            hint = did_you_mean(key, short, otherwise=f"It has {', '.join(short)}.")
            raise Refusal(f"An instance of {where} has no parm {key!r}.", hint=hint, code="unknown_parm")
        fields[name] = value
    return fields


def _ramp_point(inner: Sequence[ParmTemplate], point: object, where: str) -> dict[str, Any]:
    if isinstance(point, list | tuple) and len(point) in (2, 3):
        point = dict(zip(("pos", "value", "interp"), point, strict=False))
    if not isinstance(point, Mapping) or not {"pos", "value"} <= point.keys() <= {"pos", "value", "interp"}:
        raise BadValue(f"Each point of {where} needs pos and value, and may have interp; got {point!r:.60}.")
    given = {"interp": "linear", **point}
    return {
        each.name: given[
            "pos" if each.name.endswith("pos") else "interp" if each.name.endswith("interp") else "value"
        ]
        for each in inner
    }
