"""Tools that read and write parms."""

from __future__ import annotations

from dataclasses import replace as replaced
from typing import Annotated, Any, Literal

from pydantic import Field

from synapse.core.errors import Refusal
from synapse.core.receipts import Answer
from synapse.core.tools import tool
from synapse.scene.host import CannotEvaluate
from synapse.scene.inspection import raw_data
from synapse.scene.nodes import default_parm
from synapse.scene.parm_edits import add_spare, set_key, set_parm, set_parms
from synapse.scene.parm_names import control_of, find_parm
from synapse.scene.parm_values import BadValue, Interpolation, KeySpec, converted
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.tools import NodePath, ParmValue, Tokens
from synapse.scene.types import SUFFIXES, ParmKind, ParmTemplate, Raw
from synapse.scene.wording import bare, parm_text, raw_text

ParmName = Annotated[
    str, Field(min_length=1, max_length=256, description="Such as t, tx, or a USD name like intensity.")
]
Replace = Annotated[bool, Field(description="Overwrite keys or an expression. Needs approval.")]


@tool("read")
def houdini_get_parm(
    scene: Scene, node: NodePath, parm: ParmName, frame: float | None = None, budget: Tokens = 2000
) -> Answer:
    """Read one parm: its value, and the expression, keys or unexpanded text behind it."""
    found = scene.node(node)
    ref = find_parm(scene.graph, found, parm)
    whole = found.parms.get(ref.name) or default_parm(ref.template)
    indices = range(len(whole)) if ref.index is None else [ref.index]
    stored = tuple(whole[index] for index in indices)
    most = max(20, (budget - 60) // (2 * max(1, len(stored))))
    text = f"{bare(found.path)} {ref} {parm_text(stored, most)}"
    data: dict[str, Any] = {"node": found.path, "parm": ref.name, "raw": raw_data(stored), "value": None}
    if ref.index is not None and len(whole) > 1:
        data["component"] = ref.index
    try:
        values = [scene.host.evaluate(found.path, ref.name, index, frame) for index in indices]
    except CannotEvaluate as reason:
        data["reason"] = reason.message
        text += f"\nNot evaluated: {reason.message}"
    else:
        data["value"] = values[0] if len(values) == 1 else values
        if values != [value.raw for value in stored]:
            text += f" = {', '.join(raw_text(value, most) for value in values)}"
    if keys := [
        [[key.frame, key.value] for key in value.keys]
        for value in stored
        if value.keys and not value.expression
    ]:
        data["keys"] = keys[0] if len(stored) == 1 else keys
    if (control := control_of(found, ref.name)) and found.parms[control][0].raw == "none":
        text += "\nIts control is none, so this value is not written to the stage."
    return Answer(text, data, subjects={found.path: {}})


@tool("edit")
def houdini_set_parm(
    scene: Scene, node: NodePath, parm: ParmName, value: ParmValue, replace: Replace = False
) -> Plan:
    """Set one parm, and read it back. The value is a number, text, menu item, or a list for a tuple; or
    {"expression": "$F*2"}; {"keys": [[frame, value], ...]}; {"default": true}; for a ramp
    [{"pos", "value"}, ...]; for a multiparm a count, or a list of objects.
    """
    path = scene.node(node).path
    ref = set_parm(scene, path, parm, value, replace_keys=replace)
    return Plan(scene, f"Set {ref} on {path.rpartition('/')[2]}", {"node": path, "parm": ref.name})


@tool("edit")
def houdini_set_parms(scene: Scene, node: NodePath, parms: dict[str, Any], replace: Replace = False) -> Plan:
    """Set several parms of one node, all or nothing. Values are as for houdini_set_parm."""
    found = scene.node(node)
    set_parms(scene, found.path, parms, replace_keys=replace)
    return Plan(scene, f"Set {len(parms)} parms on {found.name}", {"node": found.path})


@tool("edit")
def houdini_set_keyframe(
    scene: Scene,
    node: NodePath,
    parm: ParmName,
    value: float,
    frame: Annotated[float | None, Field(description="Default: the current frame.")] = None,
    interpolation: Interpolation = "bezier",
) -> Plan:
    """Animate a parm: add one key (keyframe), keeping its other keys."""
    found, at = scene.node(node), scene.graph.timeline().frame if frame is None else frame
    ref = set_key(scene, found.path, parm, KeySpec(frame=at, value=value, interpolation=interpolation))
    return Plan(scene, f"Key {ref} on {found.name}", {"node": found.path, "frame": at})


_SPARE_KINDS: dict[str, tuple[ParmKind, int, tuple[str, ...], Raw]] = {
    "float": ("float", 1, (), 0.0),
    "int": ("int", 1, (), 0),
    "toggle": ("toggle", 1, (), False),
    "string": ("string", 1, (), ""),
    "vector": ("float", 3, SUFFIXES["XYZW"][:3], 0.0),
    "color": ("float", 3, SUFFIXES["RGBA"][:3], 0.0),
    "menu": ("menu", 1, (), 0),
}


@tool("edit")
def houdini_add_spare_parm(
    scene: Scene,
    node: NodePath,
    parm: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=100)],
    type: Literal["float", "int", "toggle", "string", "vector", "color", "menu"] = "float",
    default: ParmValue = None,
    label: str = "",
    menu: Annotated[list[str] | None, Field(description="The items of a menu.")] = None,
) -> Plan:
    """Add a spare parm to a node: a slider, toggle or other control of your own."""
    found = scene.node(node)
    kind, size, suffixes, zero = _SPARE_KINDS[type]
    if bool(menu) != (kind == "menu"):
        raise Refusal("A menu needs its items in menu, and no other type takes them.", code="bad_argument")
    items = tuple(menu or ())
    template = ParmTemplate(
        parm, kind, size, label or parm.replace("_", " ").title(), suffixes, menu=items, menu_labels=items
    )
    given = [zero] * size if default is None else default if isinstance(default, list) else [default]
    if len(given) != size:
        raise BadValue(f"A {type} takes {size} default values, not {len(given)}.")
    defaults = tuple(converted(template, each, f"The default of {parm}") for each in given)
    add_spare(scene, found.path, replaced(template, default=defaults))
    return Plan(scene, f"Add {parm} to {found.name}", {"node": found.path})
