"""Slips of the fingers that can only mean one word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator


def slips_of(words: Iterable[str], *, shortest: int = 5) -> dict[str, str]:
    """Each misspelling with its word. A wrong letter is never mended: it makes "shutter" of "shatter"."""
    known = set(words)
    meanings: dict[str, str | None] = {}
    for word in known:
        if len(word) >= shortest and word.isalpha():
            for slip in _slips(word):
                meanings[slip] = word if meanings.get(slip, word) == word else None
    return {slip: word for slip, word in meanings.items() if word and slip not in known}


def _slips(word: str) -> Iterator[str]:
    for at in range(1, len(word)):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at] + word[at:]
        yield word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :]
