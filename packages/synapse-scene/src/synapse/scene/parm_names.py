"""Finds the parm that a name means: a tuple, a component, a USD name or a label."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.host import Source
from synapse.scene.nodes import Node, Parm
from synapse.scene.types import SUFFIXES, ParmKind, ParmTemplate, Templates
from synapse.scene.wording import plain_name, stored_name

_USUAL_SUFFIXES = (SUFFIXES["XYZW"], SUFFIXES["RGBA"], SUFFIXES["Base1"])


@dataclass(frozen=True, slots=True)
class ParmRef:
    template: ParmTemplate
    index: int | None = None
    """The component, or None for the whole tuple."""

    @property
    def name(self) -> str:
        return self.template.name

    def __str__(self) -> str:
        if self.index is None or self.name.startswith("xn__"):
            return plain_name(self.name) + ("" if self.index is None else f"[{self.index}]")
        return self.template.component(self.index)


def templates_of(source: Source, node: Node) -> Templates:
    kind = source.node_type(node.category, node.type) if node.category and node.type else None
    own = kind.parms if kind else Templates()
    return Templates({**own.by_name, **node.parms.spare}) if node.parms.spare else own


def template_of(source: Source, node: Node, name: str, sample: Parm | None = None) -> ParmTemplate:
    return best_template(templates_of(source, node), name, sample or node.parms.get(name, ()))


def best_template(templates: Templates, name: str, sample: Parm) -> ParmTemplate:
    known = templates.get(name)
    if known is None or (
        known.guessed and known.kind == "float" and any(isinstance(v.raw, str) for v in sample)
    ):
        return guessed_template(name, sample)
    return known


def guessed_template(name: str, sample: Parm) -> ParmTemplate:
    raws = [value.raw for value in sample if value.raw is not None]
    kind: ParmKind = "float"
    if any(isinstance(raw, str) for raw in raws):
        kind = "string"
    elif raws and isinstance(raws[0], bool):
        kind = "toggle"
    return ParmTemplate(name, kind, len(sample), guessed=True)


def find_parm(source: Source, node: Node, name: str, *, suggest: bool = True) -> ParmRef:
    templates = templates_of(source, node)

    def template(tuple_name: str) -> ParmTemplate:
        return best_template(templates, tuple_name, node.parms[tuple_name])

    name = name.strip()
    if name in node.parms:
        return ParmRef(template(name))
    for stem, suffix in _splits(name):
        if stem in node.parms and (index := _component(template(stem), suffix)) is not None:
            return ParmRef(template(stem), index)
    if instance := templates.get(name):
        if instance.owner in node.parms:
            raise Refusal(
                f"{node.path} has no {name} yet.",
                hint=f"Raise the count {instance.owner!r} first, or set it to a list of instances.",
                code="unknown_parm",
            )
        if instance.owner is None and "#" not in name:  # Some catalogues do not say which parm is the count.
            return ParmRef(instance)

    known = [template(each) for each in node.parms]
    for stem, part in [(name, None), *_splits(name)]:
        for spellings in (_usd_spellings, _label):
            found = [each for each in known if _folded(stem) in spellings(each)]
            refs = [ParmRef(each, None if part is None else _component(each, part)) for each in found]
            refs = [ref for ref in refs if part is None or ref.index is not None]
            if len(refs) == 1:
                return refs[0]
            if refs:
                raise Refusal(
                    f"{name!r} could mean several parms of {node.path}.",
                    hint=f"Say which: {', '.join(map(str, refs[:8]))}.",
                    code="ambiguous_parm",
                )
    raise _unknown(source, node, name, known if suggest else [])


def control_of(node: Node, name: str) -> str | None:
    """The switch that decides whether a USD parm is authored at all."""
    control = stored_name(f"{plain_name(name)}_control")
    return control if control in node.parms else None


def _splits(name: str) -> Iterator[tuple[str, str]]:
    if indexed := re.fullmatch(r"(.+)(\[\d{1,2}\])", name):
        yield indexed[1], indexed[2]
    for length in (1, 2, 3, 5):
        if len(name) > length:
            yield name[:-length], name[-length:]


def _component(template: ParmTemplate, suffix: str) -> int | None:
    if suffix.startswith("[") and suffix[1:-1].isdecimal():
        return int(suffix[1:-1]) if int(suffix[1:-1]) < template.size else None
    for scheme in (template.suffixes,) if template.suffixes else _USUAL_SUFFIXES:
        if template.size > 1 and suffix in scheme[: template.size]:
            return scheme.index(suffix)
    return None


def _folded(text: str) -> str:
    return re.sub(r"[\s:_.]+", "", text).lower()


def _usd_spellings(template: ParmTemplate) -> set[str]:
    plain = plain_name(template.name)
    return {_folded(plain), _folded(plain.removeprefix("inputs:").removeprefix("primvars:"))}


def _label(template: ParmTemplate) -> set[str]:
    skipped = template.kind in ("layout", "button") or "_control" in template.name
    return set() if skipped or not template.label else {_folded(template.label)}


def _unknown(source: Source, node: Node, name: str, known: list[ParmTemplate]) -> Refusal:
    names = [plain_name(each.name).removeprefix("inputs:") for each in known if "_control" not in each.name]
    names += [
        each.component(index)
        for each in known
        if "xn__" not in each.name
        for index in range(len(each.suffixes[: each.size]))
    ]
    hint = did_you_mean(name, names, otherwise="List them with synapse_inspect_node, all_parms true.")
    kind = source.node_type(node.category, node.type) if node.category and node.type else None
    if kind and not kind.complete:
        hint += " Only some parms of this type are known here; SYNAPSE_CATALOG gives them all."
    return Refusal(f"{node.path} ({node.type}) has no parm {name[:80]!r}.", hint=hint, code="unknown_parm")
