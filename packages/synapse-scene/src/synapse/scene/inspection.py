"""One node in detail: how it is wired, and what differs from its defaults."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from synapse.core.tokens import Budget
from synapse.scene.graph import consumers
from synapse.scene.host import Source
from synapse.scene.nodes import Node, Parm, default_parm
from synapse.scene.outline import node_line
from synapse.scene.parm_names import best_template, templates_of
from synapse.scene.readback import agrees
from synapse.scene.types import ParmTemplate
from synapse.scene.wording import bare, listed, parm_text, plain_name, quoted, raw_text


@dataclass(frozen=True, slots=True)
class SortedParms:
    changed: list[ParmTemplate]
    unknown: list[ParmTemplate]
    """Their defaults are not known, so they may or may not have been changed."""
    default: list[ParmTemplate]


def sorted_parms(source: Source, node: Node) -> SortedParms:
    templates, result = templates_of(source, node), SortedParms([], [], [])
    for name, parm in node.parms.items():
        template = best_template(templates, name, parm)
        if template.kind in ("layout", "button", "data") or not parm:
            continue
        if all(value.raw is None and not value.keys for value in parm):
            result.default.append(template)
        elif template.default is not None or template.default_expressions:
            same = agrees(default_parm(template), parm) and name not in node.parms.spare
            (result.default if same else result.changed).append(template)
        else:
            (result.changed if any(value.keys for value in parm) else result.unknown).append(template)
    return result


def raw_data(parm: Parm) -> Any:
    """A parm unevaluated, as `rawValue` gives it: the text of an expression, else the stored value."""
    raws = [value.keys[0].expr if value.keys else value.raw for value in parm]
    return raws[0] if len(raws) == 1 else raws


def describe_node(
    source: Source, node: Node, page: Budget, *, all_parms: bool = False, skip: int = 0
) -> dict[str, Any]:
    children, fed = source.children(node.path), consumers(source, node) if node.path != "/" else []
    page.add(
        node_line(
            Node(node.path, node.type, node.category, inputs=node.inputs, flags=node.flags), name=node.path
        ),
        always=True,
    )
    page.left -= 30  # For the last line.
    facts = [
        *(f"error: {quoted(each, 300)}" for each in node.errors[:3]),
        *(f"warning: {quoted(each, 300)}" for each in node.warnings[:3]),
        f"comment: {quoted(node.comment, 400)}" if node.comment else "",
        f"feeds: {listed((bare(each.name) for each in fed), 12)}" if fed else "",
        f"in box: {bare(node.box)}" if node.box else "",
        "locked asset" if node.sealed and node.type else "",
        f"holds {len(children)} {node.holds}: {listed((bare(each.name) for each in children), 12)}"
        if children
        else "",
        *(
            f"{item.kind} {bare(name)}: {quoted(item.text, 400)}"
            for name, item in list(source.items(node.path).items())[:8]
        ),
    ]
    for fact in filter(None, facts) if not skip else ():
        page.add(fact)

    parms = sorted_parms(source, node)
    # Empty text and zeros are the likeliest defaults, so they are the first to be cut.
    unknown = sorted(parms.unknown, key=lambda each: not any(value.raw for value in node.parms[each.name]))
    groups = (
        ("changed:", parms.changed),
        ("default not known:", unknown),
        ("at default:", parms.default if all_parms else []),
    )
    rows = [(title, template) for title, templates in groups for template in templates]
    most = max(60, min(2000, int(page.left * 2 / max(1, min(len(rows), 4)))))
    shown, heading = 0, ""
    for title, template in rows[skip:]:
        line = _parm_line(template, node.parms[template.name], most, with_menu=all_parms)
        if not page.add(line if title == heading else f"{title}\n{line}"):
            short = _parm_line(template, node.parms[template.name], 24, with_menu=False)
            if not page.add(
                short if title == heading else f"{title}\n{short}", always=shown == 0 and skip > 0
            ):
                break
        shown, heading = shown + 1, title
    page.left += 30
    cut = len(rows) - skip - shown
    if cut > 0:
        page.add(f"{cut} parms cut; synapse_inspect_node with skip {skip + shown} goes on.", always=True)
    elif parms.default and not all_parms:
        page.add(f"{len(parms.default)} parms at default.", always=True)
    return {
        "path": node.path,
        "type": node.type,
        "category": node.category,
        "flags": sorted(node.flags),
        "comment": node.comment,
        "position": list(node.position),
        "inputs": [wire and str(wire) for wire in node.inputs],
        "outputs": [each.name for each in fed],
        "errors": list(node.errors),
        "warnings": list(node.warnings),
        "parms": {
            template.name: raw_data(node.parms[template.name]) for _, template in rows[skip : skip + shown]
        },
        "changed": [template.name for template in parms.changed],
        "defaults_unknown": len(parms.unknown),
    }


def _parm_line(template: ParmTemplate, parm: Parm, most: int, *, with_menu: bool) -> str:
    line = f" {bare(plain_name(template.name))} {parm_text(parm, most)}"
    if template.menu and with_menu:
        line += f" of {listed(map(bare, template.menu), 12, '|')}"
    elif (
        template.kind == "int"
        and isinstance(parm[0].raw, int)
        and 0 <= parm[0].raw < len(template.menu_labels)
    ):
        line += f" ({raw_text(template.menu_labels[parm[0].raw])})"
    return f"{line} locked" if any(value.locked for value in parm) else line
