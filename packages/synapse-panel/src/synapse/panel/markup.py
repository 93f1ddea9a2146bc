"""Text as the small HTML that Qt shows. Only node paths become links, and nothing is ever loaded."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from synapse.core.proposals import visible

NODE_SCHEME = "node:"
BLOCK = 1200
"""A long reply is shown in blocks of about this many characters, so that only the last is laid out again."""

_NODE_PATH = re.compile(
    r"(?<![\w/.:$}-])(/(?:obj|stage|mat|out|img|ch|shop|tasks)(?:/\w(?:[\w.-]*\w)?)+)", re.ASCII
)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_CHANGE = re.compile(r"(.*?: )(.*) -> (.*)")
_LONGEST_CHANGE = 400


def plain(text: str) -> str:
    return f'<div style="white-space: pre-wrap">{_linked(_readable(text))}</div>'


def changes(text: str) -> str:
    """A receipt's lines, with old and new values told apart."""

    is_diff = " -> " in text

    def line(each: str) -> str:
        if len(each) > _LONGEST_CHANGE or not (change := _CHANGE.fullmatch(each)):
            aside = is_diff and each[:1].isalpha()
            return f'<span class="quiet">{_linked(each)}</span>' if aside else _linked(each)
        what, old, new = map(_linked, change.groups())
        return f'{what}<span class="old">{old}</span> → <span class="new">{new}</span>'

    lines = "\n".join(map(line, _readable(text).split("\n")))
    return f'<div style="white-space: pre-wrap">{lines}</div>'


def markdown(text: str) -> str:
    html: str = _parser().render(_readable(text))
    return html.replace("\n</code></pre>", "</code></pre>")


def first_block(text: str) -> tuple[str, str]:
    """Markdown cut in two where that shows least. The second part is empty until the text is long."""
    fence, at = "", 0
    for line in text.splitlines(keepends=True):
        if at >= BLOCK and (
            at >= 3 * BLOCK or (not fence and text[at - 2 : at] == "\n\n" and line[0] != " ")
        ):
            break
        if len(line) > 3 * BLOCK:
            at += line.rfind(" ", BLOCK, 2 * BLOCK) + 1 or 2 * BLOCK
            break
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        at += len(line)
    return text[:at], f"{fence}\n{text[at:]}" if fence and text[at:] else text[at:]


def _readable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if text.replace("\n", "").isprintable() else visible(text)


def _linked(text: str) -> str:
    parts = map(escape, _NODE_PATH.split(text))
    return "".join(
        f'<a href="{NODE_SCHEME}{part}">{part}</a>' if index % 2 else part for index, part in enumerate(parts)
    )


@cache
def _parser() -> MarkdownIt:
    def text(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
        return _linked(tokens[index].content)

    def code(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
        return f"<code>{_linked(tokens[index].content)}</code>"

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # A link is shown as it was written, address and all.
    parser.disable(["image", "link", "autolink", "reference"])
    parser.add_render_rule("text", text)
    parser.add_render_rule("code_inline", code)
    return parser
