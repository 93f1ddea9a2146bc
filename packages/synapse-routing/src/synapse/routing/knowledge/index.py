"""`KnowledgeIndex`: finds the pages that answer a question, or none."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from synapse.core.determinism import content_digest
from synapse.core.places import user_home
from synapse.routing.knowledge import sources
from synapse.routing.knowledge.pages import Page, node_key
from synapse.routing.knowledge.shelf import FORMAT, Shelf, names_of
from synapse.routing.knowledge.words import LANGUAGES, Question, new_analyzer

RECHECK = 2.0
"""Seconds between looks at whether the sources have changed."""
_TRUST = {"studio": 0.6, "asset": 0.4, "help": 0.2, "synapse": 0.0}

AssetTexts = Mapping[tuple[str, str], str]


@dataclass(frozen=True, slots=True)
class Hit:
    page: Page
    passage: str
    """The part of its text to show."""
    score: float


class KnowledgeIndex:
    """Safe to share between threads."""

    def __init__(
        self,
        hfs: str | os.PathLike[str] | None = None,
        notes: Iterable[str | os.PathLike[str]] | None = None,
        *,
        variables: Mapping[str, str] | None = None,
        assets: Callable[[], AssetTexts] = dict,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Without `hfs`, `$HFS` is taken from the environment, and then from the scene's `variables`."""
        self.install = sources.Install.at(hfs) if hfs else sources.find_install(variables or {})
        self._folders = sources.note_folders() if notes is None else list(map(Path, notes))
        self._assets, self._clock = assets, clock
        self._analyzer = new_analyzer()
        self._lock = threading.Lock()
        self._checked = -RECHECK + clock() - 1
        self._shelves: dict[str, tuple[object, Shelf]] = {}

    @property
    def problems(self) -> list[str]:
        return [problem for shelf in self._current() for problem in shelf.problems]

    def __len__(self) -> int:
        return sum(map(len, self._current()))

    def lookup(
        self, query: str, limit: int = 3, *, usable: Callable[[Page], bool] | None = None
    ) -> list[Hit]:
        """Best first. A page must be about the question, and not merely hold its words."""
        question = Question.of(query)
        required, helpful = self._terms(" ".join(question.required)), self._terms(" ".join(question.helpful))
        if not required:
            return []
        found = [page for shelf in self._current() for page in shelf.search(required, helpful, question.name)]
        hits = [self._judged(page, question.name, required, helpful) for page in filter(usable, found)]
        return sorted(filter(None, hits), key=lambda hit: -hit.score)[:limit]

    def about_type(self, category: str, type_name: str) -> Page | None:
        """The page for exactly this node type: its asset's own, else Houdini's, else ours."""
        node, version = node_key(category, type_name)
        pages = [page for shelf in self._current() for page in shelf.named(node)]

        def fit(page: Page) -> tuple[float, bool, bool]:
            return _TRUST[page.origin], page.version == version, not page.source.endswith("-.txt")

        return max(pages, key=fit, default=None)

    def _terms(self, text: str) -> set[str]:
        return set(self._analyzer.analyze(text))

    def _judged(self, page: Page, name: str, required: set[str], helpful: set[str]) -> Hit | None:
        title = self._terms(page.title)
        head = title | self._terms(f"{page.keywords} {page.summary}")
        language = helpful & LANGUAGES
        if language and page.node and not language & head:
            return None  # "Delete a node in Python" is not about the Delete node.
        named = name in names_of(page)
        in_head = 1.0 if named else len(required & head) / len(required)
        passage = _passage(page.text, required - head) if in_head < 1 else ""
        # Our notes are few, so a stray word in one would often be the best match.
        needed = 0.6 if page.origin == "synapse" else 0.0 if passage else 0.5
        if in_head < needed or (page.origin == "synapse" and page.node and not named and len(required) < 2):
            return None
        score = 2 * named + 2 * in_head + len((required | helpful) & title) / max(1, len(title))
        score += len(helpful & head) / max(1, len(helpful)) + _TRUST[page.origin] - 0.5 * page.deprecated
        short = len(page.text) < 1500
        return Hit(page, page.text if short or not passage else passage, score)

    def _current(self) -> list[Shelf]:
        # Asked outside the lock, because it may wait for Houdini's main thread.
        assets = dict(self._assets()) if self._clock() - self._checked >= RECHECK else None
        with self._lock:
            if assets is not None:
                self._refresh(assets)
                self._checked = self._clock()
            return [shelf for _, shelf in self._shelves.values()]

    def _refresh(self, assets: AssetTexts) -> None:
        notes = sources.notes_stamp(self._folders)
        if self._is_stale("notes", (notes, assets)):
            problems: list[str] = []
            pages = [*sources.our_pages(), *sources.studio_pages(notes, problems)]
            pages += (sources.asset_page(*key, text) for key, text in assets.items())
            shelf = Shelf.in_memory(pages)
            shelf.problems = tuple(problems)
            self._shelves["notes"] = ((notes, assets), shelf)
        if (install := self.install) and self._is_stale("help", stamp := install.stamp()):
            home = user_home() / "help-index" / f"{FORMAT}-{content_digest(ascii(install.folder))[:12]}"
            folder = home / content_digest([install.build, ascii(stamp)])[:16]
            self._shelves["help"] = (stamp, Shelf.on_disk(folder, install.pages))

    def _is_stale(self, shelf: str, stamp: object) -> bool:
        return shelf not in self._shelves or self._shelves[shelf][0] != stamp


def _passage(text: str, terms: set[str]) -> str:
    """The first paragraph with every term in it."""
    roots = [term.removesuffix("i") for term in terms]  # "Copy" stems to "copi".
    for paragraph in text.split("\n\n"):
        lower = paragraph.lower()
        if all(root in lower for root in roots):
            return paragraph
    return ""
