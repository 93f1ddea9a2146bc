"""Sorts the words of a question into those that an answer must have, those that help, and the rest."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from synapse.routing.grammar.names import FUNCTION_WORDS
from synapse.routing.grammar.node_types import squeezed
from synapse.routing.grammar.spelling import slips_of

MOST_WORDS = 24

_IGNORED = (FUNCTION_WORDS - {"up", "rest"}) | frozenset(
    """s t whats can could should would will please tell explain define mean means meaning difference between vs
    versus docs doc documentation help manual look lookup way best right use using used work works houdini exactly
    want need""".split()
)
_HELPFUL = frozenset(
    """sop sops lop lops rop rops top tops cop cops vop vops dop dops chop chops vex hom hou python solaris node nodes
    function signature syntax input inputs output outputs parm parms parameter parameters default defaults deprecated
    get set up make create add find control controls do setup""".split()
)
LANGUAGES = frozenset({"vex", "python", "hom", "hou"})
_SLIPS = slips_of(("difference", "documentation", "parameter", "attribute", "signature", "primitive"))


def new_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(60), Filter.lowercase(), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


@dataclass(frozen=True, slots=True)
class Question:
    words: tuple[str, ...]
    """All of them, in order."""
    required: tuple[str, ...]
    helpful: tuple[str, ...]
    name: str
    """From the first required word to the last, run together, as the name of a node or function would be."""

    @classmethod
    def of(cls, text: str) -> Question:
        words = [_SLIPS.get(word, word) for word in re.findall(r"[^\W_]+", text.lower())][:MOST_WORDS]
        meant = [word for word in words if word not in _IGNORED]
        required = [word for word in meant if word not in _HELPFUL]
        if not required:
            required = [word for word in meant if word not in ("node", "get", "set", "up")] or meant
        last = len(words) - words[::-1].index(required[-1]) if required else 0
        name = squeezed("".join(words[words.index(required[0]) : last])) if required else ""
        return cls(tuple(words), tuple(required), tuple(word for word in meant if word not in required), name)
