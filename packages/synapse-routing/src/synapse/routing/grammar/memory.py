"""Keeping and recalling notes and decisions. What follows the opening words is text, never a command."""

from __future__ import annotations

import re

from synapse.routing.grammar.names import FUNCTION_WORDS
from synapse.routing.grammar.rules import Said, fixed, rules
from synapse.routing.grammar.sentence import Sentence
from synapse.routing.intents import Intent

_MARK = r"\s*(?::|,|\s[-\u2013\u2014])\s*"
_THAT = rf"(?:{_MARK}|\s+that\s+)"
_KEEPING = re.compile(
    rf"(?:(?P<note>(?:remember|remeber|rember|remmeber)(?: this)?(?:{_THAT}|\s+)"
    rf"|(?:don['\u2019]?t forget|do not forget|(?:keep|bear) in mind|for (?:future reference|the record)|note to self"
    rf"|jot(?: this)? down|write(?: this)? down|fyi)(?:{_THAT}|\s+)"
    rf"|(?:make|save|log) (?:a )?note saying(?: that)?\s+"
    rf"|(?:(?:make|take|add|save|leave|log) (?:a )?note|note(?: this)?(?: down)?"
    rf"|memo|reminder|(?:save|add)(?: this)? to memory)"
    rf"{_THAT})"
    rf"|(?P<logged>(?:(?:log|record|note|save|add)(?: (?:a|the|this))? )?decision{_THAT}|decided{_MARK})"
    rf"|(?:we|i)(?: chose|['\u2019]re going with| are going with| went with| settled on) (?=.* (?:because|since) )"
    rf"|(?:(?:we|i)(?:['\u2019]ve| have)? )?(?:decided|agreed)(?: (?:to|on|that) | (?=not to |against )|{_MARK})"
    rf")(?P<rest>.+)",
    re.IGNORECASE | re.DOTALL,
)
_REASON = re.compile(
    r",?\s(?:[-\u2013\u2014]\s)?(?:because|since(?! \w*\d)|reason(?:ing)?:"
    r"|as(?= (?:it|they|we|the \w+ (?:is|are|was))\b))\s+",
    re.IGNORECASE,
)
_CLAUSE = re.compile(
    r"(?:,|;|\s-)\s+(?=it['\u2019]s |\w+(?: \w+)? (?:will|is|are|was|were|can|wants?|needs?|has|does)\b)"
)
_NOT_A_NOTE = frozenset("when what which where why how who whether if me about".split())
_POINTERS = FUNCTION_WORDS | {"value", "values", "setting", "settings", "setup", "time", "please", "now"}
_AND_ALSO = re.compile(
    r"(?:\bthen|, and|(?:,|\band|\bso|[.;]) (?:also|now|please)) (?:set|delete|create|add|make|render|bypass|rename)\b"
    r"|\b(?:and|so) (?:set|delete|bypass|rename) (?:\w+ on )?(?:/|it\b|[a-z]+\d)"
    r"|\b(?:never ?mind|scratch that|actually,? no|no,? wait|forget (?:it|that))\W*$",
    re.IGNORECASE,
)
_CHATTER = FUNCTION_WORDS | frozenset(
    "'s say said says decide decided drop dropped pick picked choose chose use used using go went switch switched "
    "change changed like liked want wanted settle settled agree agreed note noted".split()
)


def keeping(sentence: Sentence) -> Intent | None:
    said = _KEEPING.match(sentence.body)
    if said is None or sentence.asked or _AND_ALSO.search(said["rest"]):
        return None
    text = said["rest"].strip()
    text = text if text.endswith("..") else text.rstrip(".?" if text.endswith("?") else ".")
    words = text.lower().split()
    announced = not said.string[: said.start("rest")].rstrip()[-1].isalpha()
    if all(word in _POINTERS for word in words) or (
        not announced and (len(words) < 2 or words[0] in _NOT_A_NOTE)
    ):
        return None
    if said["note"]:
        return Intent("remember", {"content": text})
    parts = _REASON.split(text, maxsplit=1)
    if len(parts) == 1 and said["logged"]:
        parts = _CLAUSE.split(text, maxsplit=1)
    return Intent("decide", dict(zip(("decision", "reasoning"), map(str.strip, parts), strict=False)))


def _recall(said: Said, sentence: Sentence) -> Intent | None:
    words = [sentence.unquoted(word) for word in said["words"].split() if word.lower() not in _CHATTER]
    return Intent("recall", {"query": " ".join(words)}) if words else None


_ABOUT = "(about|on|for|regarding|re|mentioning|with)"
_WE = "(we|i)"
_STORE = "[the|my|our|your] [project] (notes|memory|memories|decisions)"

RULES = [
    *fixed(
        "summary",
        "(catch me up|bring me up to (speed|date)|get me up to speed|fill me in|brief me)"
        " [on (this|the) (shot|project)]",
        f"where (did {_WE} (leave off|leave things|get to|stop)|were we|was i|are we [at])"
        " [yesterday|last time|last week]",
        "what (were we|was i) (doing|working on) [yesterday|last time|last week]",
        "[SHOW|WANT] [a|the] [quick] [project|shot|session] (recap|summary|briefing) [of (this|the) (shot|project)]",
        "(summarise|summarize|recap) (this|the) (shot|project|session) [so far]",
        "WHAT_IS the (state|status) [of (this|the) (shot|project)]",
        "what (happened|did (we|i) do) (last session|last time|yesterday)",
    ),
    *fixed(
        "list_decisions",
        "[list|SHOW] [all] [of] [the|our|my] [recent|project|past] (decisions|decision log) [so far|on this shot]",
        f"(what|which) decisions (have {_WE} (made|logged|recorded)|did {_WE} make|are there|were made) [so far]",
        f"what have {_WE} decided [so far]",
    ),
    *rules(
        _recall,
        f"(search|check|look (in|through)) {_STORE} [{_ABOUT}|:] <words>",
        f"[do {_WE} have|are there|is there|find|look up|pull up|list|SHOW] [any|a|the|my|our]"
        f" (notes|note|decisions|decision) {_ABOUT} <words>",
        f"what (did|have|had) {_WE} (decide|decided|say|said|agree|agreed|note|noted|settle|write) [{_ABOUT}] <words>",
        f"did {_WE} (note|say|write down|record) anything {_ABOUT} <words>",
        "what (was|is|'s) the (reason|reasoning|thinking) (for|behind) <words>",
        f"what did [the] <word> (say|want|ask) {_ABOUT} <words>",
        f"what was (decided|agreed|said|(the|our) (decision|note|feedback)) {_ABOUT} <words>",
        f"what do (you|we) (know|remember|have) {_ABOUT} <words>",
        f"(why did {_WE}|why (are|were) we|(did|have) {_WE} (decide|decided|agree|agreed)) <words>",
        "(do you (remember|recall)|recall|remind me (what|why|which|how|about|of)) <words>",
        "remember (when|what|which|why) <words>",
    ),
]
