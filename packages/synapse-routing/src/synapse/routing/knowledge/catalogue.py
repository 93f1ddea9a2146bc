"""The session's index together with its host's node types, and the cards made from them."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import cast

from synapse.core.calls import Call
from synapse.routing.cache import ResponseCache
from synapse.routing.grammar import node_types
from synapse.routing.knowledge.index import RECHECK, AssetTexts, KnowledgeIndex
from synapse.routing.knowledge.pages import CATEGORIES, Page, node_key
from synapse.routing.knowledge.sources import note_folders
from synapse.routing.knowledge.words import LANGUAGES, Question
from synapse.scene.asset_help import AssetHelp
from synapse.scene.host import SceneHost
from synapse.scene.nodes import default_parm
from synapse.scene.types import VARIADIC, NodeType, ParmTemplate, base_name
from synapse.scene.wording import bare, listed, parm_text, plain_name, quoted

_LONGEST_NAME = 5
_TYPES_KEPT = 10 * RECHECK


@dataclass(frozen=True, slots=True)
class Card:
    kind: NodeType
    parms: list[ParmTemplate]
    """Those that the question was about, or else all."""
    whole: bool
    """The question named the type and nothing else."""
    elsewhere: list[str]


class Catalogue:
    def __init__(self, call: Call) -> None:
        self._host = host = cast(SceneHost, call.host)
        info = host.visit(host.info)
        self.complete = not info.about_types
        self.index = KnowledgeIndex(
            notes=note_folders(call.project), variables=info.variables, assets=self._assets
        )
        self._asset_texts = ResponseCache[AssetTexts](ttl=_TYPES_KEPT)
        self._read_at: float | None = None
        self._by_name: dict[str, dict[str, str]] = {}
        self._nodes: set[str] = set()
        self._kinds: dict[tuple[str, str], NodeType | None] = {}

    @classmethod
    def from_call(cls, call: Call) -> Catalogue:
        return call.pipeline.service(cls, lambda: cls(call))

    def has_types_for(self, page: Page) -> bool:
        self._read_types()
        return self._nodes.issuperset(filter(None, (page.node, *page.needs)))

    def usable(self, page: Page) -> bool:
        return not self.complete or self.has_types_for(page)

    def card(self, question: Question) -> Card | None:
        """For the longest run of words that names a type, if the other words are about its parms."""
        if LANGUAGES.intersection(question.helpful):
            return None
        self._read_types()
        words = question.words
        stated = {node_types.CATEGORIES.get(word.rstrip("s")) for word in question.helpful} - {None}
        for size in range(min(_LONGEST_NAME, len(words)), 0, -1):
            for at in range(len(words) - size + 1):
                run = words[at : at + size]
                key = node_types.squeezed("".join(run))
                key = node_types.squeezed(node_types.type_words().distinct.get(key, key))
                found = {
                    category: name
                    for category, name in self._by_name.get(key, {}).items()
                    if category in stated or not stated
                }
                rest = [word.rstrip("s") for word in question.required if word not in run]
                if found and len(rest) < len(question.required) and (card := self._card(found, rest)):
                    return card
        return None

    def _card(self, found: dict[str, str], about: list[str]) -> Card | None:
        first, *others = found.items()
        if first not in self._kinds:
            self._kinds[first] = self._host.visit(lambda: self._host.node_type(*first, exact=False))
        if (kind := self._kinds[first]) is None:
            return None
        parms = [
            each
            for each in kind.parms.by_name.values()
            if each.kind not in ("layout", "data") and "_control" not in each.name
            if all(word in f"{each.name} {each.label}".lower() for word in about)
        ]
        return (
            Card(kind, parms, not about, [category for category, _ in others]) if parms or not about else None
        )

    def _assets(self) -> AssetTexts:
        if (texts := self._asset_texts.get(AssetHelp)) is None:
            assets = self._host.capability(AssetHelp)  # type: ignore[type-abstract]
            texts = self._host.visit(assets.asset_help) if assets else {}
            self._asset_texts.put(AssetHelp, texts)
        return texts

    def _read_types(self) -> None:
        if self._read_at is not None and time.monotonic() - self._read_at < _TYPES_KEPT:
            return
        host = self._host
        listing = host.visit(lambda: {each: sorted(host.type_names(each)) for each in CATEGORIES.values()})
        by_name: dict[str, dict[str, str]] = {}
        nodes = set()
        for category, names in listing.items():
            for name in names:
                node = node_key(category, name)[0]
                nodes.add(node)
                unversioned = node.partition("/")[2]
                for spelling in (unversioned.replace("::", ""), base_name(name)):
                    known = by_name.setdefault(node_types.squeezed(spelling), {})
                    if category not in known or "::" not in unversioned:
                        known[category] = unversioned
        self._by_name, self._nodes, self._kinds, self._read_at = by_name, nodes, {}, time.monotonic()


def card_heading(card: Card, page: Page | None) -> list[str]:
    kind = card.kind
    label = f" {quoted(kind.label)}" if kind.label else ""
    gone = ", DEPRECATED" if kind.deprecated or (page and page.deprecated) else ""
    also = f" (also a type of {', '.join(card.elsewhere)})" if card.elsewhere else ""
    inputs = (page.inputs if page else ()) or kind.input_names
    count = (
        ""
        if kind.max_inputs is None
        else "any number"
        if kind.max_inputs >= VARIADIC
        else str(kind.max_inputs)
    )
    described = listed((f"{at} {bare(name)}" for at, name in enumerate(inputs)), 12, ", ") or count
    return [
        f"{kind.category} {bare(kind.name)}{label}{gone}{also}",
        *([f"Inputs: {described}"] if described else []),
    ]


def parm_line(template: ParmTemplate) -> str:
    return (
        f" {bare(plain_name(template.name).replace('#', 'N'))}"
        + (f" {quoted(template.label)}" if template.label else "")
        + (f" = {parm_text(default_parm(template), 40)}" if template.default else "")
        + (f" of {listed(map(bare, template.menu), 8, '|')}" if template.menu else "")
    )
