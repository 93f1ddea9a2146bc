"""Tells the name of a node from an ordinary word."""

from __future__ import annotations

import re

from synapse.routing.grammar.sentence import QUOTE, Sentence
from synapse.routing.intents import SELECTION

FUNCTION_WORDS = frozenset(
    """a an the and or but nor not no never if unless when whenever while until because so then than as at by for
    from in inside into of off on onto to under with without except only also again instead after before like
    is are was were be been has have had do does did dont it its this that these those them they there here my our
    your his her their me us you i we all any every each both some few many more less most other others another same
    what which who why how where whatever everything anything something nothing stuff things thing maybe perhaps
    probably about roughly around later tomorrow today back up down one ones last first next previous""".split()
)
_NOT_NAMES = FUNCTION_WORDS | frozenset(
    """node nodes scene shot file network selection selected viewport farm houdini render animation history
    better nicer shorter longer clearer sensible proper properly lowercase uppercase caps camelcase snake_case
    match default original old new random unused empty broken rest attribute attrib group layer prim parm
    project job approval safety convention accordingly two three half""".split()
)
NODE_KINDS = "node|sop|lop|rop|top|cop|vop|dop|chop"
SELECTED = (
    r"this(?: node| one)?|the current node"
    r"|(?:the |my )?(?:current(?:ly)? )?(?:selected(?: node| one)?|selection)"
)
_WORD = rf"[\w/{QUOTE}-]+"
NODE = rf"{SELECTED}|(?:the )?(?:node (?:called |named |at )?)?{_WORD}(?: (?:{NODE_KINDS}))?"

_SELECTED = re.compile(SELECTED, re.IGNORECASE)
_PATH = re.compile(r"/(?:obj|stage|mat|out|img|ch|shop|tasks|vex)(?:/\w[\w-]*)*/?", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_COINED = re.compile(r"\w*(?:\d|_\w*|[a-z][A-Z]\w*)|OUT|OUTPUT|CTRL|CONTROLS?|RENDER", re.ASCII)
# Shots, versions, frames and uv sets are spelled like nodes.
_LOOKALIKE = re.compile(r"(?:v|sh|shot|sq|seq|ep|f|frame|take|uv|input|output)_?\d+", re.IGNORECASE)


def is_path(word: str) -> bool:
    """Of a node. `/world/hero` is a prim and `/tmp/a` a file."""
    return _PATH.fullmatch(word) is not None


def is_coined(word: str) -> bool:
    """Spelled as no English word is: `box1`, `key_light`, `shotCam`, `OUT`."""
    return bool(_NAME.fullmatch(word) and _COINED.fullmatch(word)) and not _LOOKALIKE.fullmatch(word)


def node(said: str, sentence: Sentence, *, plain: bool = False) -> str | None:
    """A path, a name or `SELECTION`. Only with `plain` may an ordinary word by itself be a name."""
    if said[0] == "/" and " " not in said:
        return said.rstrip("/") if is_path(said) else None
    if _SELECTED.fullmatch(said):
        return SELECTION
    words = said.split()
    described = len(words) > 1 and words[0].lower() == "the"
    words = words[described:]
    word = words[-1] if words[0].lower() == "node" and len(words) < 4 else words[-2 if len(words) > 1 else 0]
    name = sentence.unquoted(word)
    if is_path(name):
        return name.rstrip("/")
    if not _NAME.fullmatch(name):
        return None
    if name != word or (is_coined(name) and not (sentence.shouted and name.isalpha() and name != "OUT")):
        return name
    lower = name.lower()
    if lower in _NOT_NAMES or _LOOKALIKE.fullmatch(name):
        return None
    if words[0].lower() == "node":
        return name
    # "The merge node" describes a node, and does not name it.
    ordinary = not described and len(words) == 1 and not re.search(r"(?:\w{3}[^s]s|\w{3}ing)$", lower)
    return name if plain and ordinary else None


def new_name(word: str, sentence: Sentence) -> str | None:
    name = sentence.unquoted(word)
    meant = name != word or (name.isupper() and not sentence.shouted) or name.lower() not in _NOT_NAMES
    return name if meant and _NAME.fullmatch(name) else None
