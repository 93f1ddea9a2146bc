"""Reads a catalogue of node types that was recorded from a real Houdini (`SYNAPSE_CATALOG`)."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path
from typing import Any

import orjson

from synapse.core.errors import SynapseError
from synapse.hip.categories import contents_of
from synapse.scene.types import SUFFIXES, NodeType, ParmTemplate, Raw, Templates, ramp_templates
from synapse.standalone.stored import KINDS


class Catalog:
    """A folder with one `<Category>.json.gz` for each category, read as each is needed."""

    def __init__(self, folder: Path) -> None:
        if not any(folder.glob("*.json.gz")):
            raise SynapseError(
                f"SYNAPSE_CATALOG is {folder}, which has no catalogue files such as Sop.json.gz.",
                hint="Point it at a folder written by synapse catalog export, or unset it.",
            )
        self._folder = folder
        self._read: dict[str, dict[str, Any]] = {}

    def names(self, category: str) -> list[str]:
        return [name for name, facts in self._file(category).get("types", {}).items() if "parms" in facts]

    def alias(self, category: str, name: str) -> str:
        file = self._file(category)
        if name in file.get("types", {}):
            return name
        return next(
            (str(table[name]) for table in reversed(file.get("aliases", {}).values()) if name in table), name
        )

    def node_type(self, category: str, name: str) -> NodeType | None:
        facts = self._file(category).get("types", {}).get(name)
        try:
            return _node_type(category, name, facts) if facts and "parms" in facts else None
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise self._unreadable(category, f"{name}: {error!r}") from None

    def _file(self, category: str) -> dict[str, Any]:
        if category not in self._read:
            file = self._folder / f"{category}.json.gz"
            try:
                content = orjson.loads(gzip.decompress(file.read_bytes())) if file.exists() else {"types": {}}
            except (OSError, EOFError, zlib.error, orjson.JSONDecodeError) as error:
                raise self._unreadable(category, str(error)) from None
            if not isinstance(content, dict) or not isinstance(content.get("types"), dict):
                raise self._unreadable(category, "it lists no types")
            if content.get("version", 1) != 1:
                raise self._unreadable(category, "it was written by a newer Synapse")
            self._read[category] = content
        return self._read[category]

    def _unreadable(self, category: str, why: str) -> SynapseError:
        return SynapseError(
            f"The catalogue {self._folder / category}.json.gz cannot be read: {why}.", hint="Export it again."
        )


def _node_type(category: str, name: str, facts: dict[str, Any]) -> NodeType:
    templates = [_template(each) for each in facts["parms"]]
    for ramp in [each for each in templates if each.kind == "ramp"]:
        names = {each.name for each in templates}
        if {f"{ramp.name}#c", f"{ramp.name}#value"} & names:
            templates += ramp_templates(ramp.name, color=f"{ramp.name}#c" in names)
    inside = facts.get("dive_target")
    hinted = [contents_of(category, step.rstrip("0123456789")) for step in (inside or "").split("/")]
    held = next(filter(None, reversed(hinted)), "Sop" if category == "Object" else category)
    return NodeType(
        category,
        name,
        facts.get("label", ""),
        Templates.of(templates),
        facts.get("max_inputs"),
        facts.get("max_outputs"),
        tuple(facts.get("input_names", ())),
        tuple(facts.get("output_names", ())),
        holds=contents_of(category, name) or (category if inside else None),
        sealed=bool(inside),
        interior=(inside, held) if inside else None,
        deprecated=bool(facts.get("deprecated")),
    )


def _template(parm: dict[str, Any]) -> ParmTemplate:
    kind, size, menu = KINDS.get(parm["type"], "layout"), parm.get("size", 1), tuple(parm.get("menu", ()))
    given = parm.get("default")
    default: tuple[Raw, ...] | None = (
        None if given is None else tuple(given) if isinstance(given, list) else (given,)
    )
    if kind == "menu":  # The default is an index and files store tokens, so without the tokens it is no use.
        default = (menu[given],) if isinstance(given, int) and given < len(menu) else None
    elif kind == "float" and default:
        default = tuple(float(each) if isinstance(each, int) else each for each in default)
    return ParmTemplate(
        parm["name"],
        kind,
        size,
        parm.get("label", ""),
        SUFFIXES.get(parm.get("naming", ""), ())[:size],
        default if default and len(default) == size and kind != "ramp" else None,
        menu=menu,
        menu_labels=tuple(parm.get("menu_labels", ())),
        low=parm.get("min") if parm.get("min_strict") else None,
        high=parm.get("max") if parm.get("max_strict") else None,
        owner=parm.get("multiparm"),
        first=parm.get("first", 1),
        code=parm.get("code", ""),
    )
