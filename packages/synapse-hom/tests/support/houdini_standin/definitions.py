"""The stand-in's node types: the standalone host's definitions, and what it takes to show Houdini's quirks."""

from houdini_standin import templates as t
from synapse.scene.types import SUFFIXES
from synapse.standalone import builtin

MANAGERS = {"obj": "Object", "out": "Driver", "stage": "Lop", "mat": "Vop", "tasks": "TopNet"}
CATEGORIES = ("Object", "Sop", "Lop", "Driver", "Vop", "Top", "TopNet", "Cop", "Dop", "Manager", "Director")
ALIASES = {("Lop", "instancer"): "copytopoints"}


def _quirks():
    """A made-up asset. Like a studio's own, it has a parm of each awkward sort."""
    return [
        t.FolderParmTemplate(
            "tab",
            "Main",
            [
                t.LabelParmTemplate("heading", "Heading"),
                t.IntParmTemplate(
                    "steps", "Steps", 1, (4,), min=1, max=8, min_is_strict=True, max_is_strict=True
                ),
                t.FloatParmTemplate("at", "Frame", 1, default_expression=("$F",)),
            ],
            t.folderType.Collapsible,
        ),
        t.MenuParmTemplate("scripted", "Scripted", (), item_generator_script="raise RuntimeError"),
        t.MenuParmTemplate("rate", "Rate", ("24", "1", "30"), default_value=24, menu_use_token=True),
        t.StringParmTemplate("look", "Look", 1, ("wood",), menu_items=("wood", "steel")),
        t.StringParmTemplate("hook", "Hook", 1, tags={"editorlang": "python"}),
        t.ButtonParmTemplate("go", "Go", script_callback="kwargs['node'].parm('steps').set(7)"),
        t.FolderParmTemplate(
            "layers",
            "Layers",
            [t.FloatParmTemplate("weight#", "Weight", 1, (1,))],
            t.folderType.MultiparmBlock,
            {"multistartoffset": "0"},
        ),
    ]


EXTRA = {
    ("Sop", "scatter"): {"inputs": 1},
    ("Sop", "studio::quirks::1.0"): {
        "inputs": 1,
        "parms": _quirks,
        "holds": "Sop",
        "contents": {"inner": "xform"},
    },
    ("Lop", "distantlight"): {"inputs": 1},
    ("Lop", "copytopoints"): {"inputs": 2},
    ("Lop", "sopnet"): {"holds": "Sop"},
    ("Lop", "sopcreate"): {
        "inputs": 1,
        "holds": "Lop",
        "contents": {"sopnet": "sopnet", "sopnet/create": "subnet", "sopnet/OUT": "null", "output0": "null"},
        "sections": {"EditableNodes": "sopnet/create", "DiveTarget": "sopnet/create"},
    },
    ("Driver", "opengl"): {"deprecated": True},
}
"""What is given here is laid over the standalone host's definition. A type with `contents` is a locked asset."""


def names(category):
    return [*builtin.names(category), *(name for each, name in EXTRA if each == category)]


def facts(category, name):
    ours = builtin.node_type(category, name) if name in builtin.names(category) else None
    if ours is None:
        return EXTRA.get((category, name))
    found = {
        "label": ours.label,
        "inputs": ours.max_inputs or 0,
        "outputs": ours.max_outputs or 0,
        "holds": ours.holds,
        "initial": ours.initial,
        "parms": lambda: _converted(list(ours.parms.by_name.values()), None),
        "input_names": ours.input_names,
        "output_names": ours.output_names,
    }
    if ours.input_names or ours.output_names:
        sides = (("input", ours.input_names), ("output", ours.output_names))
        lines = [f'    {side}\tfloat\t{each}\t"Label"' for side, named in sides for each in named]
        found["sections"] = {"DialogScript": "\n".join(["{", *lines, "}"])}
    extra = EXTRA.get((category, name), {})

    def parms():
        both = [*found["parms"](), *extra.get("parms", list)()]
        return list({each.name(): each for each in both}.values())

    return found | extra | {"parms": parms}


def _converted(templates, owner):
    return [_template(each, templates) for each in templates if each.owner == owner]


def _template(ours, templates):
    name, label, default = ours.name, ours.label or ours.name, ours.default or ()
    if ours.kind == "ramp":
        color = any(each.name == f"{name}#c" for each in templates)
        return t.RampParmTemplate(name, label, t.rampParmType.Color if color else t.rampParmType.Float)
    if ours.kind == "multiparm":
        inner, tags = _converted(templates, name), {"multistartoffset": str(ours.first)}
        return t.FolderParmTemplate(name, label, inner, t.folderType.MultiparmBlock, tags, *default)
    if ours.kind == "toggle":
        return t.ToggleParmTemplate(name, label, *default)
    if ours.kind == "menu":
        menu = ours.menu or tuple(each for each in default if isinstance(each, str))
        index = menu.index(default[0]) if default and default[0] in menu else 0
        return t.MenuParmTemplate(name, label, menu, ours.menu_labels, index)
    if ours.kind in ("button", "data"):
        return (t.ButtonParmTemplate if ours.kind == "button" else t.DataParmTemplate)(name, label)
    scheme = next((key for key, each in SUFFIXES.items() if each[: ours.size] == ours.suffixes), "XYZW")
    more = {
        "naming_scheme": getattr(t.parmNamingScheme, scheme),
        "default_expression": ours.default_expressions,
    }
    if ours.kind == "string":
        return t.StringParmTemplate(name, label, ours.size, default, menu_items=ours.menu, **more)
    for limit, value in (("min", ours.low), ("max", ours.high)):
        more |= {} if value is None else {limit: value, f"{limit}_is_strict": True}
    kind = t.IntParmTemplate if ours.kind == "int" else t.FloatParmTemplate
    return kind(name, label, ours.size, default, **more)
