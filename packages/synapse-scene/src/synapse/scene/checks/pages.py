"""Self-contained HTML pages. Scene text is escaped, and the page's own policy forbids scripts and requests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import orjson

from synapse.core.proposals import visible

_STYLE = """
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #5d6673; --rule: #d9dee5; --card: #f4f6f8;
  --fail: #c62828; --warn: #9a6200; --unchecked: #5d6673; --pass: #1f7a3a; --mark: #1565c0 }
@media (prefers-color-scheme: dark) { :root { --page: #16191d; --ink: #e3e7ec; --faint: #9aa4b1; --rule: #343a43;
  --card: #20252b; --fail: #ff7b72; --warn: #e3b341; --unchecked: #9aa4b1; --pass: #56d364; --mark: #6cb6ff } }
body { font: 14px/1.45 system-ui, sans-serif; background: var(--page); color: var(--ink); max-width: 1150px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin-bottom: .2em } h2 { font-size: 1.1em; margin: 1.6em 0 .4em } p { color: var(--faint) }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th { text-align: left; color: var(--faint); font-weight: 500 }
th, td { padding: .35em 1em .35em 0; border-bottom: 1px solid var(--rule); vertical-align: top; white-space: pre-wrap }
.fail { color: var(--fail) } .warn { color: var(--warn) } .unchecked { color: var(--unchecked) }
.pass { color: var(--pass) } summary { cursor: pointer; padding: .3em 0 } a { color: var(--mark) }
.drawing { background: var(--card); border-radius: 6px; overflow: auto; max-height: 85vh }
svg { display: block; margin: auto } svg text { fill: var(--ink); font-size: 12px }
svg .type { fill: var(--faint); font-size: 10px } svg path { fill: none; stroke: var(--faint) }
svg rect { fill: var(--rule); stroke: var(--faint) } svg .display { stroke: var(--mark); stroke-width: 3 }
svg .bypass { fill: var(--warn) } svg .writes { fill: var(--pass) }
"""


def text(value: object) -> str:
    return escape(visible(str(value))) if value is not None else ""


def page(title: str, body: Iterable[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f'<meta name="viewport" content="width=device-width"><title>{text(title)}</title><style>{_STYLE}</style>'
        f"</head><body><h1>{text(title)}</h1>\n" + "\n".join(body) + "\n</body></html>\n"
    )


def table(columns: Mapping[str, int], rows: Iterable[Sequence[object]]) -> str:
    """`columns` gives each heading its share of the width, in percent."""
    head = "".join(f'<th style="width:{share}%">{text(name)}</th>' for name, share in columns.items())
    body = "\n".join(f"<tr>{''.join(f'<td>{text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>\n{body}</table>"


def preflight_page(data: Mapping[str, Any]) -> str:
    titles = {"fail": "Failed", "warn": "Warnings", "unchecked": "Not checked", "pass": "Passed"}
    tally = " &middot; ".join(f'<b class="{each}">{data["counts"][each]} {each}</b>' for each in titles)
    body = [f"<p>{tally} &middot; Rules: {text(data['rules'] or 'none')}</p>"]
    for status, title in titles.items():
        rows = [
            (
                each["check"],
                "\n".join(filter(None, (each["node"], each["parm"]))),
                each["message"] + _fix(each["fix"]),
            )
            for each in data["findings"]
            if each["status"] == status
        ]
        if rows:
            body += [
                f'<h2 class="{status}">{title}</h2>',
                table({"Check": 12, "Where": 30, "Finding": 58}, rows),
            ]
    return page(f"Preflight: {data['scene']}", body)


def _fix(fix: Mapping[str, Any] | None) -> str:
    return f"\nFix: {fix['tool']} {orjson.dumps(fix['arguments']).decode()}" if fix else ""
