"""Words a lookup's result."""

from __future__ import annotations

import textwrap
from typing import Any

from synapse.core.receipts import Answer
from synapse.core.tokens import Budget
from synapse.routing.knowledge.catalogue import Card, Catalogue, card_heading, parm_line
from synapse.routing.knowledge.index import Hit
from synapse.routing.knowledge.pages import CATEGORIES, Page
from synapse.routing.knowledge.shelf import names_of
from synapse.routing.knowledge.words import Question
from synapse.scene.wording import quoted

_PARMS_SHOWN = 15
_LINES_SHOWN = 24
_NODE_WORDS = frozenset({"node", "default", "parm", "parameter", *CATEGORIES}) - {"out"}


def answer(catalogue: Catalogue, query: str, budget: int, host: str) -> Answer:
    index = catalogue.index
    question = Question.of(query)
    hits, card = index.lookup(query, 4, usable=catalogue.usable), catalogue.card(question)
    about_a_node = not _NODE_WORDS.isdisjoint(question.words)
    if card and not (card.whole or about_a_node):
        card = None
    page, sources = Budget(budget - 60), list[str]()
    about = index.about_type(card.kind.category, card.kind.name) if card else None
    hits = [hit for hit in hits if not (about and hit.page.node == about.node)]
    # "What is a reference?" is about the idea too, and "the reference lop" only about the node.
    notes = [
        hit for hit in hits if not (about_a_node or hit.page.node) and question.name in names_of(hit.page)
    ]
    shown = next(iter(notes if card else hits), None)
    if card and shown and card.kind.deprecated:
        card = None
    if shown:
        sources.append(source_of(shown.page, catalogue))
        _add_page(page, shown, checked=not shown.page.node or catalogue.has_types_for(shown.page))
    if card:
        sources += [f"the node types of the {host} host", *([source_of(about, catalogue)] if about else [])]
        _add_card(page, card, about)
    if not sources:
        missing = "" if index.install else " Set HFS to a Houdini install to search its help too."
        page.add(f"Not found: {quoted(query, 100)} is not in the help or notes here.{missing}", always=True)
    else:
        page.add(f"Source: {'; '.join(dict.fromkeys(sources))}", always=True)
        if others := [quoted(hit.page.title, 60) for hit in hits if hit is not shown]:
            page.add(f"See also: {', '.join(dict.fromkeys(others))}")
    for problem in index.problems[:2]:
        page.add(problem, always=True)
    data: dict[str, Any] = {
        "found": bool(sources),
        "build": index.install and index.install.build,
        "sources": list(dict.fromkeys(sources)),
        "results": [
            {
                "title": hit.page.title,
                "summary": hit.page.summary,
                "source": source_of(hit.page, catalogue),
                "deprecated": hit.page.deprecated,
            }
            for hit in hits
        ],
        "node": card
        and {
            "category": card.kind.category,
            "type": card.kind.name,
            "deprecated": card.kind.deprecated or bool(about and about.deprecated),
            "parms": [each.name for each in card.parms],
        },
    }
    return Answer(page.text(), data)


def source_of(page: Page, catalogue: Catalogue) -> str:
    install = catalogue.index.install
    return (
        f"Houdini {install.build} help, {page.source}" if page.origin == "help" and install else page.source
    )


def _add_page(page: Budget, hit: Hit, *, checked: bool) -> None:
    found = hit.page
    title = found.title if found.origin == "synapse" else quoted(found.title)
    page.add(title + ", DEPRECATED" * found.deprecated, always=True)
    lines = _quotation(found, f"{found.summary}\n{hit.passage}")
    if page.fill(lines[:_LINES_SHOWN]) < len(lines):
        page.add("The source has more.", always=True)
    if not checked:
        page.add("There is no Houdini here to confirm that your build has this node.")


def _add_card(page: Budget, card: Card, about: Page | None) -> None:
    heading, *inputs = card_heading(card, about)
    page.add(heading, always=True)
    page.fill([*(_quotation(about, about.summary) if about else ()), *inputs])
    if card.parms and page.add("Parms:"):
        shown = page.fill(map(parm_line, card.parms[:_PARMS_SHOWN]))
        if shown < len(card.parms):
            page.add(f"{len(card.parms) - shown} more; name one, or see synapse_node_types.", always=True)


def _quotation(page: Page, text: str) -> list[str]:
    """Other people's text is marked, so that it cannot pass for ours."""
    mark = "" if page.origin == "synapse" else "| "
    lines = [line for line in text[:4000].splitlines() if line.strip()]
    return [
        mark + part for line in lines for part in (textwrap.wrap(line, 300) if len(line) > 300 else [line])
    ]
