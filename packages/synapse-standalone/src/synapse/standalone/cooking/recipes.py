"""How each LOP type is cooked, and the check that no parm of a node was passed over in silence."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from synapse.scene.nodes import Node, default_parm
from synapse.scene.types import Templates
from synapse.scene.wording import listed
from synapse.standalone.cooking.reading import plain, stored
from synapse.standalone.cooking.step import Step

# Folders, labels and buttons, which files store like any parm; and sampling, which is checked apart.
_NO_EFFECT = (
    r".*(group|folder|switcher|separator|spacer|label|pivotxform|sepparm)[\d_]*|(separator|parmgroup)_.*"
    r"|reload|initforedit|editinterface|sample_.*"
)


@dataclass(frozen=True)
class Recipe:
    cook: Callable[[Step], None]
    knows: re.Pattern[str]
    """The parms that `cook` honours, or that have no bearing on the stage. Others must be at their default."""
    controls: bool = False
    """It honours every parm that has a control."""
    _known: dict[str, bool] = field(default_factory=dict)

    def check(self, step: Step, node: Node) -> None:
        kind = step.source.node_type(node.category or "", node.type or "")
        templates, passed_over = kind.parms if kind else Templates(), []
        for name, parm in node.parms.items():
            if name not in self._known:
                self._known[name] = bool(self.knows.fullmatch(plain(name)))
            if self._known[name] or name in node.parms.spare:
                continue
            if self.controls and (plain(name).endswith("_control") or control_of(node, name)):
                continue
            template = templates.get(name)
            if template and template.kind in ("button", "layout"):
                continue
            if template and template.default:
                at_default = [(v.raw, v.keys) for v in parm] == [
                    (v.raw, v.keys) for v in default_parm(template)
                ]
            else:
                at_default = not any(value.raw or value.keys for value in parm)
            if not at_default:
                passed_over.append(plain(name))
        if step.text("sample_behavior") not in ("", "single"):
            passed_over += _odd_sampling(step, node)
        if passed_over:
            step.report("limit", f"Only Houdini honours {listed(passed_over, 4, ', ')}.", node)


def _odd_sampling(step: Step, node: Node) -> list[str]:
    """Sampling each whole frame of the scene gives the values that a cook here does. Anything else may not."""
    whole = (*step.source.timeline().frame_range, 1)
    narrowed = any(
        value.raw not in (None, each)
        for value, each in zip(node.parms.get("sample_f", ()), whole, strict=False)
    )
    return ["sample_f"] * narrowed + ["sample_subframeenable"] * step.on("sample_subframeenable")


RECIPES: dict[str, Recipe] = {}
"""By exact type name."""


def recipe(cook: Callable[[Step], None], knows: str, *, controls: bool = False) -> Recipe:
    """`knows` is regular expressions with spaces between them, and `#` for an instance's number."""
    choices = [_NO_EFFECT, *knows.replace("#", r"\d+").split()]
    return Recipe(cook, re.compile("|".join(choices)), controls)


def lop(
    types: str, knows: str = "", *, controls: bool = False
) -> Callable[[Callable[[Step], None]], Callable[[Step], None]]:
    def register(cook: Callable[[Step], None]) -> Callable[[Step], None]:
        RECIPES.update(dict.fromkeys(types.split(), recipe(cook, knows, controls=controls)))
        return cook

    return register


def control_of(node: Node, name: str) -> str | None:
    control = f"{plain(name)}_control"
    return control if stored(control) in node.parms else None
