"""Parameter templates, from an asset's dialog script or a node's spare parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from synapse.hip.dialog import Block, Line, contents, parse_script, statements, text_of, words
from synapse.hip.errors import Malformed
from synapse.hip.text import number

MAX_COMPONENTS = 1024


class Script(NamedTuple):
    """Code found in a definition, as text. `language` is `hscript` or `python`."""

    code: str
    language: str


@dataclass(frozen=True, slots=True)
class ParmTemplate:
    """How one parameter tuple is defined. The package's README describes each field."""

    name: str
    label: str = ""
    type: str = ""
    script_type: str = ""
    size: int = 1
    naming: str = "Base1"
    default: tuple[str, ...] = ()
    default_exprs: tuple[Script | None, ...] = ()
    menu: tuple[str, ...] = ()
    menu_labels: tuple[str, ...] = ()
    menu_style: str = ""
    menu_uses_token_value: bool = False
    menu_script: Script | None = None
    min: float | None = None
    max: float | None = None
    min_strict: bool = False
    max_strict: bool = False
    multiparm: str | None = None
    start_offset: int = 1
    folders: tuple[str, ...] = ()
    callback: Script | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    hidden: bool = False
    is_base: bool = False

    @property
    def component_names(self) -> tuple[str, ...]:
        if self.size == 1:
            return (self.name,)
        suffixes = _SUFFIXES.get(self.naming, ())
        if len(suffixes) < self.size:
            suffixes = tuple(str(index + 1) for index in range(self.size))
        return tuple(self.name + suffix for suffix in suffixes[: self.size])


_SUFFIXES = {"XYZW": tuple("xyzw"), "RGBA": tuple("rgba"), "UVW": tuple("uvw"), "MinMax": ("min", "max")}

# The dialog script's word for a type: the type, its size when none is written, its naming.
_TYPES: dict[str, tuple[str, int, str]] = {
    **dict.fromkeys(("float", "angle", "log"), ("Float", 1, "Base1")),
    **dict.fromkeys(("int", "integer", "intlog", "rgbamask"), ("Int", 1, "Base1")),
    **dict.fromkeys(
        ("string", "file", "image", "geometry", "directory", "oppath", "oplist"), ("String", 1, "Base1")
    ),
    **dict.fromkeys(("ordinal", "iconstrip", "buttonstrip"), ("Menu", 1, "Base1")),
    **dict.fromkeys(("vector", "direction"), ("Float", 3, "XYZW")),
    **dict.fromkeys(("ramp_flt", "ramp_rgb"), ("Ramp", 1, "Base1")),
    **dict.fromkeys(("data", "geometrydata"), ("Data", 1, "Base1")),
    "vector2": ("Float", 2, "XYZW"),
    "vector4": ("Float", 4, "XYZW"),
    "intvector2": ("Int", 2, "XYZW"),
    "intvector": ("Int", 3, "XYZW"),
    "intvector4": ("Int", 4, "XYZW"),
    "color": ("Float", 3, "RGBA"),
    "color4": ("Float", 4, "RGBA"),
    "uv": ("Float", 2, "UVW"),
    "uvw": ("Float", 3, "UVW"),
    "float_minmax": ("Float", 2, "MinMax"),
    "int_minmax": ("Int", 2, "MinMax"),
    "toggle": ("Toggle", 1, "Base1"),
    "button": ("Button", 1, "Base1"),
    "label": ("Label", 1, "Base1"),
    "separator": ("Separator", 1, "Base1"),
}
_MULTIPARMS = ("multiparm", "multiswitcher", "multiscroll")
_FOLDERS = ("group", "groupsimple", "groupcollapsible", "groupradio", "import")
_MENUS = ("menu", "menureplace", "menutoggle", "menumini", "menujoin")
_MEMBERS = dict.fromkeys(("parm", *_MULTIPARMS, *_FOLDERS), -1)
_KEYWORDS = {
    **dict.fromkeys(("baseparm", "invisible", "invisibletab", "nolabel", "joinnext"), 0),
    **dict.fromkeys(("name", "label", "type", "size", "default", "range", "callback", "export"), 1),
    **dict.fromkeys(("parmtag", "grouptag", *_MENUS), -1),
    **_MEMBERS,
}


def parse_spare_parms(text: str) -> tuple[ParmTemplate, ...]:
    return tuple(templates(parse_script(text)))


def templates(
    block: Block, multiparm: str | None = None, folders: tuple[str, ...] = ()
) -> Iterator[ParmTemplate]:
    """The templates of a block in order, each folder, multiparm and ramp before its members."""
    for keyword, arguments in statements(block, _KEYWORDS):
        if keyword not in _MEMBERS or not arguments or isinstance(body := arguments[-1], str):
            continue
        template = _template(keyword, body, multiparm, folders)
        if template.name:
            yield template
        if keyword in _MULTIPARMS:
            yield from templates(body, template.name, folders)
        elif keyword in _FOLDERS:
            yield from templates(body, multiparm, (*folders, template.label))
        elif template.type == "Ramp":
            yield from _ramp_keys(template)


def _template(keyword: str, body: Block, multiparm: str | None, folders: tuple[str, ...]) -> ParmTemplate:
    fields: dict[str, Line] = {}
    tags: dict[str, str] = {}
    for name, arguments in statements(body, _KEYWORDS):
        if name not in ("parmtag", "grouptag"):
            fields[name] = arguments
        elif len(pair := words(arguments)) == 2:
            tags[pair[0]] = pair[1]

    def word(name: str) -> str:
        return "".join(words(fields.get(name, []))[:1])

    script_type = word("type") if keyword == "parm" else keyword
    kind = "Multiparm" if keyword in _MULTIPARMS else "Folder" if keyword in _FOLDERS else ""
    kind, size, naming = _TYPES.get(script_type, (kind, 1, "Base1"))
    size = int(number(word("size") or str(size)))
    if not 0 <= size <= MAX_COMPONENTS:
        raise Malformed(f"parameter {word('name')!r} has {size} components")
    default, default_exprs = _defaults(contents(fields.get("default", [])))
    menu_style = next((name for name in _MENUS if name in fields), "")
    menu = fields.get(menu_style, [])
    menu_script = _menu_script(contents(menu))
    items = [] if menu_script else words(menu)
    low, high = [*words(fields.get("range", [])), "", ""][:2]
    callback = tags.get("script_callback") or word("callback")
    return ParmTemplate(
        name=word("name"),
        label=word("label"),
        type=kind,
        script_type=script_type,
        size=size,
        naming=naming,
        default=default,
        default_exprs=default_exprs,
        menu=tuple(items[0:-1:2]),
        menu_labels=tuple(items[1::2]),
        menu_style=menu_style,
        menu_uses_token_value="usetokenvalue" in menu,
        menu_script=menu_script,
        min=_bound(low),
        max=_bound(high),
        min_strict=low.endswith("!"),
        max_strict=high.endswith("!"),
        multiparm=multiparm,
        start_offset=int(number(tags.get("multistartoffset") or "1")),
        folders=folders,
        callback=Script(callback, tags.get("script_callback_language", "hscript")) if callback else None,
        tags=tags,
        hidden="invisible" in fields or "invisibletab" in fields,
        is_base="baseparm" in fields,
    )


def _defaults(items: Line) -> tuple[tuple[str, ...], tuple[Script | None, ...]]:
    """An expression is written `[ "code" language ]`, and leaves its component's value empty."""
    expressions: list[Script | None] = []
    for item in items:
        code, language = [*words([item]), "", ""][:2]
        is_expression = isinstance(item, list)
        expressions.append(Script(code, language.removesuffix("-expr")) if is_expression else None)
    return tuple(text_of(item) for item in items), tuple(expressions)


def _menu_script(items: Line) -> Script | None:
    lines = ["".join(words([item])) for item in items if isinstance(item, list)]
    return Script("\n".join(lines), "python" if "python" in items else "hscript") if lines else None


def _bound(word: str) -> float | None:
    try:
        return number(word.removesuffix("!"))
    except Malformed:
        # Hand-written scripts may give a macro, or nothing.
        return None


def _ramp_keys(ramp: ParmTemplate) -> Iterator[ParmTemplate]:
    """The script leaves a ramp's key parameters implicit."""
    stem = f"{ramp.name}_#" if ramp.name.endswith("#") else f"{ramp.name}#"
    value = ("c", "color") if ramp.script_type == "ramp_rgb" else ("value", "float")
    for suffix, script_type in (("pos", "float"), value, ("interp", "ordinal")):
        kind, size, naming = _TYPES[script_type]
        yield ParmTemplate(
            stem + suffix,
            type=kind,
            script_type=script_type,
            size=size,
            naming=naming,
            multiparm=ramp.name,
            folders=ramp.folders,
            is_base=ramp.is_base,
        )
