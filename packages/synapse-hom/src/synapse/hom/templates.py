"""Houdini's parm templates as ours, and ours as Houdini's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import hou

from synapse.core.errors import SynapseError
from synapse.scene.nodes import Language
from synapse.scene.types import SUFFIXES, ParmTemplate, ramp_templates


def flattened(templates: Iterable[hou.ParmTemplate], owner: str | None = None) -> Iterator[ParmTemplate]:
    """The parms that hold something. Plain folders, labels and separators are left out."""
    for live in templates:
        if isinstance(live, hou.FolderParmTemplate):
            kinds = hou.folderType  # As documented, `isActualFolder` leaves out simple and collapsible ones.
            repeating = (kinds.MultiparmBlock, kinds.ScrollingMultiparmBlock, kinds.TabbedMultiparmBlock)
            if live.folderType() not in repeating:
                yield from flattened(live.parmTemplates(), owner)
                continue
            first = int(live.tags().get("multistartoffset") or 1)
            count = (live.defaultValue(),)
            yield ParmTemplate(live.name(), "multiparm", 1, live.label(), (), count, owner=owner, first=first)
            yield from flattened(live.parmTemplates(), live.name())
        elif isinstance(live, hou.RampParmTemplate):
            yield ParmTemplate(live.name(), "ramp", 1, live.label(), (), (live.defaultValue(),), owner=owner)
            yield from ramp_templates(live.name(), color=live.parmType() == hou.rampParmType.Color)
        elif template := _plain(live):
            usd_type = live.tags().get("usdvaluetype", "")
            yield replace(template, owner=owner, usd_type=usd_type) if owner or usd_type else template


def _plain(live: hou.ParmTemplate) -> ParmTemplate | None:
    name, label = live.name(), live.label()
    if isinstance(live, hou.ButtonParmTemplate):
        return ParmTemplate(name, "button", 1, label)
    if isinstance(live, hou.DataParmTemplate):
        return ParmTemplate(name, "data", live.numComponents(), label)
    if isinstance(live, hou.ToggleParmTemplate):
        driven = _driven_choice(live, ("on", "off"))
        return ParmTemplate(name, "toggle", 1, label, (), (live.defaultValue(),), **driven)
    if isinstance(live, hou.MenuParmTemplate):
        menu, index = _menu(live), live.defaultValue()
        driven = _driven_choice(live, menu["menu"])
        default = menu_token(menu["menu"], index, by_token=live.menuUseToken())
        return ParmTemplate(name, "menu", 1, label, (), (default,), **driven, **menu)
    if not isinstance(live, hou.FloatParmTemplate | hou.IntParmTemplate | hou.StringParmTemplate):
        return None
    size, scheme = live.numComponents(), live.namingScheme().name()
    shared = {
        "size": size,
        "label": label,
        "suffixes": SUFFIXES.get(scheme, ())[:size] if size > 1 else (),
        "default": tuple(live.defaultValue()),
        **_driven(live.defaultExpression(), live.defaultExpressionLanguage()),
    }
    if isinstance(live, hou.StringParmTemplate):
        return ParmTemplate(name, "string", code=live.tags().get("editorlang", ""), **shared, **_menu(live))
    shared["low"] = live.minValue() if live.minIsStrict() else None
    shared["high"] = live.maxValue() if live.maxIsStrict() else None
    if isinstance(live, hou.IntParmTemplate):
        return ParmTemplate(name, "int", **shared, **_menu(live))
    return ParmTemplate(name, "float", **shared)


def menu_token(menu: tuple[str, ...], number: int, *, by_token: bool) -> str | int:
    """What a menu parm's number stands for: the item at that index or, `by_token`, the item of that name."""
    if by_token and str(number) in menu:
        return str(number)
    return menu[number] if 0 <= number < len(menu) else number


def _menu(live: hou.MenuParmTemplate | hou.IntParmTemplate | hou.StringParmTemplate) -> dict[str, Any]:
    # A menu script that raises opens a dialog which stalls the event loop, so none is ever run.
    if live.itemGeneratorScript():
        return {"menu": (), "menu_labels": ()}
    return {"menu": tuple(live.menuItems()), "menu_labels": tuple(live.menuLabels())}


def _driven_choice(
    live: hou.ToggleParmTemplate | hou.MenuParmTemplate, words: tuple[str, ...]
) -> dict[str, Any]:
    """A default that an asset spells as a word, such as `off`, is no expression."""
    expression = live.defaultExpression()
    return {} if expression in words else _driven([expression], [live.defaultExpressionLanguage()])


def _driven(expressions: Iterable[str], languages: Iterable[hou.EnumValue]) -> dict[str, Any]:
    pairs = list(zip(expressions, languages, strict=False))
    spoken = next((language for expression, language in pairs if expression), None)
    if spoken is None:
        return {}
    language: Language = "python" if spoken == hou.scriptLanguage.Python else "hscript"
    return {"default_expressions": tuple(each for each, _ in pairs), "default_language": language}


def for_houdini(template: ParmTemplate) -> hou.ParmTemplate:
    name, label, size = template.name, template.label, template.size
    default: Any = template.default or ()
    tags = {"usdvaluetype": template.usd_type} if template.usd_type else {}
    if template.kind == "ramp":
        kinds = hou.rampParmType
        return hou.RampParmTemplate(name, label, kinds.Color if template.suffixes else kinds.Float)
    if template.kind == "toggle":
        return hou.ToggleParmTemplate(name, label, bool(default and default[0]), tags=tags)
    if template.kind == "menu":
        index = template.menu.index(default[0]) if default and default[0] in template.menu else 0
        return hou.MenuParmTemplate(name, label, template.menu, template.menu_labels, index)
    scheme = next((key for key, each in SUFFIXES.items() if each[:size] == template.suffixes), "XYZW")
    naming = getattr(hou.parmNamingScheme, scheme)
    if template.kind == "float":
        look = hou.parmLook.ColorSquare if scheme == "RGBA" else hou.parmLook.Regular
        return hou.FloatParmTemplate(name, label, size, default, look=look, naming_scheme=naming, tags=tags)
    if template.kind == "int":
        return hou.IntParmTemplate(name, label, size, default, naming_scheme=naming, tags=tags)
    if template.kind == "string":
        return hou.StringParmTemplate(name, label, size, default, naming_scheme=naming, tags=tags)
    raise SynapseError(f"A spare {template.kind} parm cannot be added.")
