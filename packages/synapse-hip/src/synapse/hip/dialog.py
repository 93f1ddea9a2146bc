"""The syntax of dialog scripts: lines of words, with nested `{ }` and `[ ]` blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from synapse.hip.errors import Malformed

MAX_NESTING = 100

Line: TypeAlias = list["str | Block"]
"""Words keep their quotes, so that a string is never taken for a keyword."""
Block: TypeAlias = list[Line]

_TOKEN = re.compile(
    r'"[^"\\]*(?:\\.[^"\\]*)*"?'
    r"|/\*.*?(?:\*/|\Z)|//[^\n]*"
    r"|#(?:[^\n\\]|\\\r?.)*"
    r"|[\n{}\[\]]"
    r'|[^\s{}\[\]"]+',
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}


def parse_script(text: str) -> Block:
    """Comments and preprocessor lines are dropped; macros stay unexpanded."""
    line: Line = []
    block: Block = [line]
    outer: list[tuple[Block, Line]] = []
    for token in _TOKEN.findall(text):
        if token == "\n":
            if line:
                line = []
                block.append(line)
        elif token in ("{", "["):
            if len(outer) == MAX_NESTING:
                raise Malformed(f"blocks nest more than {MAX_NESTING} deep")
            opens_previous_line = token == "{" and not line and len(block) > 1
            owner = block[-2] if opens_previous_line else line
            outer.append((block, line))
            line = []
            block = [line]
            owner.append(block)
        elif token in ("}", "]"):
            if not outer:
                raise Malformed("a block closes that was never opened")
            block, line = outer.pop()
        elif not token.startswith(("#", "/*", "//")):
            line.append(token)
    if outer:
        raise Malformed("a block is never closed")
    return block


def statements(block: Block, arity: Mapping[str, int]) -> Iterator[tuple[str, Line]]:
    """Each known keyword with its arguments. A keyword of arity -1 takes all up to its block."""
    for line in block:
        at = 0
        while at < len(line) and isinstance(keyword := line[at], str) and keyword in arity:
            end = at + 1 + arity[keyword]
            if arity[keyword] < 0:
                blocks = (index for index in range(at, len(line)) if isinstance(line[index], list))
                end = next(blocks, len(line)) + 1
            yield keyword, line[at + 1 : end]
            at = end


def text_of(word: str | Block) -> str:
    if not isinstance(word, str):
        return ""
    if not word.startswith('"'):
        return word
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[0]), word[1:-1])


def contents(arguments: Line) -> Line:
    """What the block that ends these arguments holds; without a block, the arguments themselves."""
    if arguments and isinstance(arguments[-1], list):
        return [item for line in arguments[-1] for item in line]
    return arguments


def words(arguments: Line) -> list[str]:
    return [text_of(item) for item in contents(arguments) if isinstance(item, str)]
