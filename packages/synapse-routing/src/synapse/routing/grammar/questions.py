"""Questions about Houdini itself, as against questions about this scene."""

from __future__ import annotations

import re

from synapse.routing.grammar.sentence import Sentence
from synapse.routing.intents import Intent

_HOW_TO = re.compile(
    r"(?:how (?:(?:do|can|would|should) (?:i|you|we|one)|to)|where do (?:i|you)|/help"
    r"|(?:docs?|documentation|help|manual) (?:for|on|about)|help with(?! (?:my|our|this|these|that|it) )"
    r"|look ?up|what(?: 's|s| is) the (?:best |right )?way to) "
)
_GENERAL = re.compile(
    r"(?:what(?: 's|s| is| are| does| do)|wh(?:at|ich) (?:\w+ )?(?:attrib\w*|nodes?|sop|lop|function|variable|parm\w*)"
    r"|explain|define|tell me (?:about|what|how)|how does|how do|when (?:should|do|would) (?:i|you) use|when to use"
    r"|is there an? (?:\w+ )?(?:node|sop|lop|function)|vex|hom|syntax|signature) "
    r"|.* (?:vs\.?|versus) |.*\bdiff?e?re?nce |.* (?:signature|syntax|docs|documentation|deprecated) $"
)
_THIS_SCENE = re.compile(
    r"(?:^| )(?:(?:my|our|this|these|those|here|it|we|selected|wrong|happens|going|changed|slow|[a-z]{3,}\d+) |/\w)"
)


def parse(sentence: Sentence) -> Intent | None:
    text = sentence.text.lower()
    opening = _HOW_TO.match(text)
    if (opening and opening.end() < len(text)) or (_GENERAL.match(text) and not _THIS_SCENE.search(text)):
        return Intent("lookup", {"query": sentence.body.removeprefix("/help").strip(" ?")})
    return None
