"""A rule is a pattern for a whole sentence, and a function that makes its intent or declines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from synapse.routing.grammar import names, notation
from synapse.routing.grammar.sentence import QUOTE, Sentence
from synapse.routing.grammar.spelling import slips_of
from synapse.routing.intents import Intent

Said = re.Match[str]
Meaning = Callable[[Said, Sentence], Intent | None]

_JOINS = "to|on|of|for|in|inside|into|under|at|from|called|named|with|and|is|the|a|an"
_FREE_WORD = rf"(?!(?:{_JOINS}) )[\w:.{QUOTE}-]+"
SLOTS = {
    "node": names.NODE,
    "word": r"\S+",
    "words": r".+?",
    "parm": rf"{_FREE_WORD}(?: {_FREE_WORD}){{0,3}}?",
    "switch": "on|off",
    "amount": r"[\w.,/+-]+(?: [\w./-]+){0,5}?",
}
SHORTHANDS = {
    "IN": "in|inside [of]|into|under|underneath|within",
    "ON": "on|of|for|in",
    "WHAT_IS": "what (is|'s|are)|whats",
    "SHOW": "(show|tell|give) [me]|print [out]|get [me]|read|check|query",
    "WANT": "gimme|give me|get [me]|[i|we] (need|want)|(i'd|id|i would) like",
}
# A slip here is not mended, because the cost of a wrong guess is too high.
_EXACT_VERBS = frozenset("delete del remove erase destroy trash kill nuke undo revert".split())
_PAST_TENSES = frozenset({"fed", "hid"})


@dataclass
class Rule:
    pattern: notation.Choice
    meaning: Meaning

    @cached_property
    def landmarks(self) -> list[frozenset[str]]:
        return notation.landmarks(self.pattern)

    @cached_property
    def match(self) -> Callable[[str], Said | None]:
        return re.compile(notation.expression(self.pattern, SLOTS), re.IGNORECASE).fullmatch


def rules(meaning: Meaning, *patterns: str) -> list[Rule]:
    return [Rule(notation.read(pattern, SHORTHANDS), meaning) for pattern in patterns]


def fixed(op: str, *patterns: str) -> list[Rule]:
    return rules(lambda said, sentence: Intent(op, {}), *patterns)


class Grammar:
    """Tries only the rules that can start with the sentence's first word, in the order given."""

    def __init__(self, all_rules: Iterable[Rule]) -> None:
        self._by_word: dict[str, list[Rule]] = {}
        for rule in all_rules:
            for word in notation.first_words(rule.pattern):
                self._by_word.setdefault(word, []).append(rule)
        self._verbless = self._by_word.pop(notation.ANY_WORD, [])

    def parse(self, sentence: Sentence) -> Intent | None:
        verb, text = sentence.first, sentence.text
        if verb not in self._by_word and verb in self._slips:
            verb = self._slips[verb]
            text = f"{verb} {text.partition(' ')[2]}"
        return _first(self._by_word.get(verb, ()), text, sentence)

    def parse_verbless(self, sentence: Sentence) -> Intent | None:
        return _first(self._verbless, sentence.text, sentence)

    @cached_property
    def _slips(self) -> dict[str, str]:
        slips = slips_of(self._by_word, shortest=4) | {"st": "set", "ste": "set", "ad": "add"}
        return {
            slip: word
            for slip, word in slips.items()
            if word not in _EXACT_VERBS and slip not in names.FUNCTION_WORDS | _PAST_TENSES
        }


def _first(candidates: Iterable[Rule], text: str, sentence: Sentence) -> Intent | None:
    words = set(sentence.words)
    for rule in candidates:
        for landmark in rule.landmarks:
            if landmark.isdisjoint(words):
                break
        else:
            if (said := rule.match(text)) and (intent := rule.meaning(said, sentence)):
                return intent
    return None
