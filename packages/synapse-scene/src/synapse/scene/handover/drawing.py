"""The hand-over as an HTML page, with each network drawn as the artist laid it out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from synapse.scene.checks import flow
from synapse.scene.checks.pages import page, table, text
from synapse.scene.files import is_cache
from synapse.scene.handover.tools import ALWAYS_NAMED, TITLES
from synapse.scene.nodes import Node

MOST_DRAWN = 20_000
_COLUMNS = {"Node": 36, "About": 64}
_SCALE, _WIDE, _TALL, _LABEL = 64, 56, 18, 190


def layouts(nodes: Sequence[Node]) -> dict[str, list[dict[str, Any]]]:
    """The nodes of each network, shallow networks first."""
    networks: dict[str, list[dict[str, Any]]] = {}
    for node in sorted(nodes, key=lambda each: each.path.count("/")):
        marks = sorted(
            node.flags & {"display", "bypass"} - ({"display"} if node.category == "Vop" else set())
        )
        networks.setdefault(node.parent, []).append(
            {
                "name": node.name,
                "type": node.type,
                "at": [each if math.isfinite(each) else 0 for each in node.position],
                "inputs": [wire.source for wire in node.inputs if wire],
                "marks": marks
                + ["writes"] * (flow.is_writer(node) or (is_cache(node) and "bypass" not in marks)),
                "comment": node.comment[:400],
            }
        )
    return networks


def handover_page(data: Mapping[str, Any]) -> str:
    body = [f'<p>{text(data["about"])} <a href="#drawn">To the drawings</a></p>']
    for name, title in TITLES.items():
        rows = [(each["node"], each["text"]) for each in data[name]]
        if not rows and name not in ALWAYS_NAMED:
            continue
        body += [f"<h2>{title}</h2>", table(_COLUMNS, rows[:12]) if rows else "<p>None.</p>"]
        if rows[12:]:
            body.append(
                f"<details><summary>{len(rows) - 12} more</summary>"
                + table(_COLUMNS, rows[12:])
                + "</details>"
            )
    body.append(
        '<h2 id="drawn">Drawings</h2><p>Blue edge: displayed. Amber: bypassed. Green: a ROP or cache.</p>'
    )
    networks, left = data["drawing"], MOST_DRAWN
    largest = max(networks, key=lambda path: len(networks[path]), default=None)
    for path, nodes in networks.items():
        left -= len(nodes)
        drawn = (
            "".join(_svg(nodes)) if left >= 0 else f"<p>Not drawn: the page stops at {MOST_DRAWN} nodes.</p>"
        )
        state = " open" if path in (largest, "/stage") else ""
        body.append(
            f"<details{state}><summary>{text(path)} ({len(nodes)})</summary>"
            f'<div class="drawing">{drawn}</div></details>'
        )
    return page(f"Taking over {data['scene']}", body)


def _svg(nodes: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    left, top = min(each["at"][0] for each in nodes), max(each["at"][1] for each in nodes)
    at = {
        each["name"]: (
            round((each["at"][0] - left) * _SCALE) + 20,
            round((top - each["at"][1]) * _SCALE) + 20,
        )
        for each in nodes
    }
    width, height = (
        max(x for x, _ in at.values()) + _WIDE + _LABEL,
        max(y for _, y in at.values()) + _TALL + 30,
    )
    shrink = max(0.6, min(1, 1130 / width))
    yield f'<svg viewBox="0 0 {width} {height}" width="{width * shrink:.0f}" height="{height * shrink:.0f}">'
    for node in nodes:
        x, y = at[node["name"]]
        for index, source in enumerate(node["inputs"]):
            if source in at:
                x0, y0 = at[source][0] + _WIDE // 2, at[source][1] + _TALL
                x1 = x + _WIDE * (index + 1) // (len(node["inputs"]) + 1)
                yield f'<path d="M{x0} {y0}C{x0} {y0 + 30} {x1} {y - 30} {x1} {y}"/>'
    for node in nodes:
        x, y = at[node["name"]]
        tip = "\n".join(filter(None, (node["name"], node["type"], node["comment"])))
        yield (
            f'<g><title>{text(tip)}</title><rect class="{text(" ".join(node["marks"]))}" x="{x}" y="{y}" '
            f'width="{_WIDE}" height="{_TALL}" rx="4"/>'
            f'<text x="{x + _WIDE + 5}" y="{y + 9}">{text(node["name"][:30])}</text>'
            f'<text class="type" x="{x + _WIDE + 5}" y="{y + 21}">{text(node["type"][:30])}</text></g>'
        )
    yield "</svg>"
