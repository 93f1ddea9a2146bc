"""Which layer wins a value, and why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pxr import Sdf, Usd

from synapse.scene.usd import values
from synapse.scene.wording import quoted

_ARCS = {"root": "local", "inherit": "inherited", "reference": "referenced", "specialize": "specialized"}
_ORDER = "local, inherited, variant, referenced, payload, specialized"


@dataclass(frozen=True, slots=True)
class Opinion:
    layer: str
    prim: str
    """As that layer names it."""
    arc: str
    value: str
    site: int
    """Opinions of one site come from one stack of layers, by one arc."""

    def __str__(self) -> str:
        return f"{self.value} in {quoted(self.layer, 120)} ({self.arc}, at {self.prim})"


def layer_name(layer: Sdf.Layer) -> str:
    return str(layer.GetDisplayName() or "a layer in memory" if layer.anonymous else layer.identifier)


def opinions(held: Usd.Property) -> list[Opinion]:
    """Every authored value, strongest first."""
    found = []
    index = held.GetPrim().ComputeExpandedPrimIndex()  # Unlike GetPrimIndex, this works inside instances.
    for site, node in enumerate(_sites(index.rootNode)):
        arc = node.arcType.displayName
        for layer in node.layerStack.layers:
            spec = layer.GetPropertyAtPath(node.path.AppendProperty(held.GetName()))
            if spec and (value := _stated(layer, spec)):
                found.append(Opinion(layer_name(layer), str(node.path), _ARCS.get(arc, arc), value, site))
    return found


def _sites(node: Any) -> Iterator[Any]:
    if node.hasSpecs and node.CanContributeSpecs():
        yield node
    for child in node.children:
        yield from _sites(child)


def _stated(layer: Sdf.Layer, spec: Sdf.PropertySpec) -> str:
    if isinstance(spec, Sdf.RelationshipSpec):
        targets = spec.targetPathList.GetAddedOrExplicitItems()
        return values.text([str(each) for each in targets]) if spec.HasInfo("targetPaths") else ""
    if samples := layer.GetNumTimeSamplesForPath(spec.path):
        return f"{samples} time sample{'s' * (samples > 1)}"
    if spec.HasDefaultValue():
        return values.text(spec.default)
    return "a spline" if "spline" in spec.ListInfoKeys() else ""


def verdict(held: Usd.Property, found: list[Opinion], frame: float) -> str:
    if isinstance(held, Usd.Attribute):
        source = held.GetResolveInfo(frame).GetSource()
        if source == Usd.ResolveInfoSourceValueClips:
            return "It comes from value clips, which beat the weaker layers."
        if not found:
            fallback = source == Usd.ResolveInfoSourceFallback
            return "No layer sets it" + (": this is the schema's default." if fallback else ".")
    if len(found) < 2:
        return (
            f"Set only by {quoted(found[0].layer, 120)} ({found[0].arc})." if found else "No layer sets it."
        )
    winner, next_best = found[:2]
    if winner.site == next_best.site:
        why = "its layer is higher in the same stack"
    elif winner.arc == next_best.arc:
        why = "its arc is nearer to the prim, or listed first"
    else:
        why = f"its arc is stronger (at each level: {_ORDER})"
    return f"{quoted(winner.layer, 120)} ({winner.arc}) wins over {len(found) - 1} more, because {why}."
