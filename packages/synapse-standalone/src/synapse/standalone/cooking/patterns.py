"""The plainer part of Houdini's primitive patterns. The rest is declined, never guessed at."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from pxr import Kind, Sdf, Tf, Usd

from synapse.standalone.cooking.problems import CookError, NeedsHoudini

_TERM = re.compile(r"[\s,]*([-+&^]?)\s*(%\w+\([^()]*\)|[%/*\w][^\s,&^(){}<>|~+]*)[\s,]*")
_AUTO = re.compile(r"%(\w+)(?::(.*)|\((.*)\))")
_COLLECTION = re.compile(r"(/[\w/]*)\.collections?:([\w:]+)|%(?:(/[\w/]*)/)?(\w+)")


def match(stage: Usd.Stage, pattern: str) -> list[Usd.Prim]:
    """Terms add up from left to right; `-` and `^` take away, and `&` keeps what both sides have."""
    found: dict[Sdf.Path, Usd.Prim] = {}
    pattern, position, terms = pattern.strip(), 0, []
    while position < len(pattern):
        term = _TERM.match(pattern, position)
        if term is None:
            raise _declined(pattern)
        terms.append((term[1], term[2]))
        position = term.end()
    if any(sign == "&" for sign, _ in terms) and any(sign != "&" for sign, _ in terms[1:]):
        raise _declined(pattern)  # The answer would rest on which operator binds tighter.
    for sign, text in terms:
        prims = {prim.GetPath(): prim for prim in _term(stage, text)}
        if sign in ("", "+"):
            found |= prims
        else:
            found = {path: prim for path, prim in found.items() if (path in prims) == (sign == "&")}
    return list(found.values())


def prim_path(text: str) -> Sdf.Path:
    text = "/" + "/".join(filter(None, text.split("/")))
    if not (Sdf.Path.IsValidPathString(text) and Sdf.Path(text).IsPrimPath()) or "{" in text or "." in text:
        raise CookError(f"{text[:200]!r} is not a prim path: use letters, digits and _, and no digit first.")
    return Sdf.Path(text)


def targets(stage: Usd.Stage, pattern: str) -> list[Sdf.Path]:
    """For a relationship, which may name prims that are not there yet."""
    if re.fullmatch(r"[\w/\s]*", pattern):
        return list(dict.fromkeys(map(prim_path, pattern.split())))
    return [prim.GetPath() for prim in match(stage, pattern)]


def schema_type(name: str) -> Tf.Type | None:
    """From either of its names: `UsdGeomCube` or `Cube`."""
    found = Usd.SchemaRegistry.GetTypeFromName(name)
    return None if found.isUnknown else found


def _declined(pattern: str) -> NeedsHoudini:
    return NeedsHoudini(f"Only Houdini can match the pattern {pattern[:100]!r}.")


def _term(stage: Usd.Stage, text: str) -> Iterable[Usd.Prim]:
    if auto := _AUTO.fullmatch(text):
        return _automatic(stage, auto[1], (auto[2] or auto[3] or "").strip(), text)
    if named := _COLLECTION.fullmatch(text):
        holder = stage.GetPrimAtPath(prim_path(named[1] or named[3] or "/collections"))
        if not holder or not holder.HasAPI(Usd.CollectionAPI, name := named[2] or named[4]):
            return ()
        query = Usd.CollectionAPI(holder, name).ComputeMembershipQuery()
        paths = Usd.CollectionAPI.ComputeIncludedPaths(query, stage)
        return [stage.GetPrimAtPath(path) for path in sorted(paths) if path.IsPrimPath()]
    if re.search(r"[%.]", text):
        raise _declined(text)
    if not re.search(r"[*?\[]", text):
        return filter(None, [stage.GetPrimAtPath(prim_path(text))])
    # `chair**` is a chair and all below it; a final `/**` is only what is below.
    steps = re.sub(r"(?<=[^/])\*\*", "*/**", re.sub(r"(^|/)\*\*$", "/**/*", text)).strip("/").split("/")
    if any("**" in step and step != "**" for step in steps) or re.search(r"[^/]\*\*[^/]", text):
        raise _declined(text)
    prims = [stage.GetPseudoRoot()]
    for step in steps:
        if step == "**":
            prims = list({each.GetPath(): each for prim in prims for each in _below(prim)}.values())
        else:
            prims = [
                each for prim in prims for each in prim.GetAllChildren() if fnmatchcase(each.GetName(), step)
            ]
    return prims


def _below(prim: Usd.Prim) -> Iterator[Usd.Prim]:
    yield from Usd.PrimRange.AllPrims(prim)


def _automatic(stage: Usd.Stage, name: str, argument: str, text: str) -> Iterable[Usd.Prim]:
    words = re.split(r"[\s,]+", argument)
    if name == "kind" and all(map(Kind.Registry.HasKind, words)):
        return [
            prim
            for prim in stage.TraverseAll()
            if any(Kind.Registry.IsA(Usd.ModelAPI(prim).GetKind(), word) for word in words)
        ]
    kinds = [schema_type("LightAPI" if word == "Light" else word) for word in words if name == "type"]
    if not kinds or not all(kinds):
        raise _declined(text)
    tests = [
        (Usd.Prim.HasAPI if Usd.SchemaRegistry.IsAppliedAPISchema(kind) else Usd.Prim.IsA, kind)
        for kind in kinds
    ]
    return [prim for prim in stage.TraverseAll() if any(test(prim, kind) for test, kind in tests)]
