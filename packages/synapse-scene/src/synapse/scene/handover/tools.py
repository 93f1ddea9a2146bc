"""The tool that sums a shot up for whoever takes it over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from synapse.core.calls import Call
from synapse.core.receipts import Answer
from synapse.core.tokens import Budget
from synapse.core.tools import tool
from synapse.scene.host import walk
from synapse.scene.scene import Scene
from synapse.scene.tools import Tokens
from synapse.scene.wording import bare, quoted, timeline_text

if TYPE_CHECKING:
    from synapse.scene.handover.survey import Entry

TITLES = {
    "outputs": "Outputs",
    "caches": "Caches",
    "controls": "Controls",
    "files": "External files",
    "decisions": "Decisions (advice only)",
    "errors": "Errors",
    "bypassed": "Bypassed",
    "notes": "Notes and comments",
    "networks": "Networks",
}
ALWAYS_NAMED = ("outputs", "caches", "controls", "files", "decisions")


@tool("read", bulk=True)
def synapse_handover(
    call: Call,
    scene: Scene,
    budget: Tokens = 4500,
    drawing: Annotated[bool, Field(description="Add each network's layout to the data.")] = False,
) -> Answer:
    """Take over someone's shot: its outputs, caches, controls, files and decisions on one page, with no cook."""
    from synapse.scene.handover.drawing import layouts
    from synapse.scene.handover.survey import survey

    host = scene.host
    nodes, info = [node for node in walk(host) if node.type], host.info()
    version = f", Houdini {bare(info.houdini_version)}" if info.houdini_version else ""
    about = f"{len(nodes)} nodes, {timeline_text(host.timeline())}{version}. Nothing was cooked."
    sections = survey(call, host, nodes)
    rows = {
        name: [{"node": each.node, "text": each.text} for each in found] for name, found in sections.items()
    }
    return Answer(
        _fitted([f"{quoted(host.title, 120)}: {about}", *info.notices], sections, budget),
        {"scene": host.title, "about": about, **rows, **({"drawing": layouts(nodes)} if drawing else {})},
    )


def _fitted(header: Sequence[str], sections: Mapping[str, Sequence[Entry]], budget: int) -> str:
    """Sections take entries in turns, the main ones two at a time, so that none crowds out another."""
    page = Budget(budget)
    for index, line in enumerate(header):
        page.add(line, always=index == 0)
    named = [name for name, found in sections.items() if found or name in ALWAYS_NAMED]
    kept: dict[str, list[str]] = {name: [] for name in named if page.add(f"{TITLES[name]}, 99999 of 99999:")}
    head, turns = (
        page.lines[: len(page.lines) - len(kept)],
        [*kept, *(each for each in kept if each in ALWAYS_NAMED)],
    )
    while turns:
        for name in list(turns):
            entry = sections[name][len(kept[name])] if len(kept[name]) < len(sections[name]) else None
            if entry and page.add(line := f"{bare(entry.node) if entry.node else '-'} {entry.text}"):
                kept[name].append(line)
            else:
                turns.remove(name)
    for name, lines in kept.items():
        total = len(sections[name])
        share = f", {len(lines)} of {total}" if len(lines) < total else ""
        head += [f"{TITLES[name]}{share}:{'' if total else ' none'}", *lines]
    return "\n".join(head)
