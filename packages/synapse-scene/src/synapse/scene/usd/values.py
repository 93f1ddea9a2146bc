"""USD values as JSON and as words, and JSON as the value that an attribute's type can hold."""

from __future__ import annotations

import contextlib
import math
import re
from itertools import islice
from typing import Any

import orjson
from pxr import Gf, Sdf

from synapse.core.errors import did_you_mean
from synapse.scene.parm_values import BadValue, converted
from synapse.scene.types import ParmKind, ParmTemplate
from synapse.scene.wording import quoted

_QUATERNIONS = (Gf.Quatd, Gf.Quatf, Gf.Quath)
_TYPES = """bool int float double string token asset float2 float3 float4 double2 double3 int2 int3 color3f
    color4f point3f normal3f vector3f texCoord2f quatf matrix4d""".split()


def plain(value: Any, most: int | None = None) -> Any:
    """JSON-able. Arrays are cut to their first `most` items; a quaternion starts with its real part."""
    if isinstance(value, float):
        # Seven digits are all that a 32-bit float has: 0.1, not 0.10000000149.
        short = float(f"{value:.7g}")
        return str(value) if not math.isfinite(value) else short if Gf.Vec2f(short)[0] == value else value
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, Sdf.AssetPath):
        return value.path
    if isinstance(value, Sdf.TimeCode):
        return value.GetValue()
    if isinstance(value, _QUATERNIONS):
        return plain([value.GetReal(), *value.GetImaginary()])
    if isinstance(value, dict):
        return {key: plain(each, most) for key, each in value.items()}
    if hasattr(value, "__len__"):
        return [plain(each) for each in islice(value, most if is_array(value) else None)]
    return str(value)


def is_array(value: Any) -> bool:
    return isinstance(value, list) or type(value).__name__.endswith("Array")


def text(value: Any, most: int = 4, letters: int = 120) -> str:
    if is_array(value):
        shown = [_words(each, letters) for each in plain(value, most)]
        return f"[{', '.join(shown)}" + (f", ... {len(value)} in all]" if len(value) > most else "]")
    return "blocked" if isinstance(value, Sdf.ValueBlock) else _words(plain(value), letters)


def _words(value: Any, letters: int) -> str:
    if isinstance(value, list):
        return f"({', '.join(_words(each, letters) for each in value)})"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    if isinstance(value, str | dict):
        return quoted(str(value), letters)
    return str(value).lower()


def same(first: Any, second: Any, tolerance: float = 1e-5) -> bool:
    """Whether two results of `plain` agree, to the precision of a 32-bit float."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(
            same(a, b, tolerance) for a, b in zip(first, second, strict=True)
        )
    if isinstance(first, int | float) and isinstance(second, int | float):
        whole = isinstance(first, int) and isinstance(second, int)
        return first == second or (
            not whole and math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance / 100)
        )
    return bool(first == second)


def type_named(name: str) -> Sdf.ValueTypeName:
    usual = {each.lower(): each for each in _TYPES} | {"color": "color3f", "vector": "vector3f"}
    stem = name.strip().removesuffix("[]")
    kind = Sdf.ValueTypeNames.Find(usual.get(stem.lower(), stem) + "[]" * name.strip().endswith("[]"))
    if not kind:
        hint = did_you_mean(
            stem, _TYPES, otherwise=f"Some are {', '.join(_TYPES[:12])}; add [] for an array."
        )
        raise BadValue(f"USD has no value type {name[:60]!r}.", hint=hint)
    return kind


def type_for(given: Any) -> Sdf.ValueTypeName:
    """The type of a new attribute. Numbers are floats, so that a later 0.5 still fits."""
    if not isinstance(given, list):
        return type_named(
            "bool" if isinstance(given, bool) else "string" if isinstance(given, str) else "float"
        )
    if 2 <= len(given) <= 4 and all(type(each) in (int, float) for each in given):
        return type_named(f"float{len(given)}")
    return type_for(given[0] if given else 0.0).arrayType


def unquoted(given: Any, kind: Sdf.ValueTypeName) -> Any:
    """Some clients send lists as text. For a single string, text that looks like a list is text."""
    if isinstance(given, str) and given.lstrip()[:1] == "[" and (kind.isArray or shape(kind)[0] != "string"):
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(given)
    return given


def shape(kind: Sdf.ValueTypeName) -> tuple[ParmKind, int]:
    """The kind of parm that holds one item of this type, and how many numbers that is."""
    item = plain(kind.scalarType.defaultValue)
    flat = _flat(item)
    kinds: dict[type, ParmKind] = {bool: "toggle", int: "int", float: "float"}
    return kinds.get(type(flat[0]), "string"), len(flat)


def from_plain(given: Any, kind: Sdf.ValueTypeName, where: str) -> Any:
    """The USD value. An array takes a single item too, as for a constant `primvars:displayColor`."""
    given = unquoted(given, kind)
    parm_kind, size = shape(kind)
    template = ParmTemplate("value", parm_kind)

    def item(each: Any) -> Any:
        parts = [converted(template, part, where) for part in _flat(each)]
        if len(parts) != size:
            raise BadValue(
                f"{where} is a {kind}, which takes {size} value{'s' * (size > 1)}, not {len(parts)}."
            )
        made = kind.scalarType.type.pythonClass
        return made(*parts) if made else parts[0]

    try:
        if kind.isArray:
            single = not isinstance(given, list) or (size > 1 and given and not isinstance(given[0], list))
            return kind.type.pythonClass([item(each) for each in ([given] if single else given)])
        # Going through an array gives the number the type's own range and precision.
        value = kind.arrayType.type.pythonClass([item(given)])[0]
    except (TypeError, OverflowError, RuntimeError, AttributeError):
        raise BadValue(f"{where} is a {kind}, which cannot hold {given!r:.60}.") from None
    if parm_kind == "float" and any(isinstance(each, str) for each in _flat(plain(value))):
        raise BadValue(f"{given!r:.60} is too large for {where}, a {kind}.")
    return value


def _flat(value: Any) -> list[Any]:
    return [part for each in value for part in _flat(each)] if isinstance(value, list | tuple) else [value]


def identifier(name: str) -> str:
    """A name that suits both a prim and a node."""
    tidy = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:60] or "prim"
    return f"_{tidy}" if tidy[0].isdigit() else tidy
