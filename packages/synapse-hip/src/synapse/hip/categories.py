"""Infers each node's category, which the file does not store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from synapse.hip.node import Node, Source

_MANAGERS = {
    "ch": "ChopNet",
    "img": "CopNet",
    "mat": "Vop",
    "obj": "Object",
    "out": "Driver",
    "shop": "Shop",
    "stage": "Lop",
    "tasks": "TopNet",
    "vex": "VopNet",
}
_NETWORK_CATEGORIES = {"ChopNet": "Chop", "CopNet": "Cop2", "TopNet": "Top", "VopNet": "Vop"}
_NETWORK_TYPES = {
    "chopnet": "Chop",
    "cop2net": "Cop2",
    "copnet": "Cop",
    "dopnet": "Dop",
    "lopnet": "Lop",
    "objnet": "Object",
    "ropnet": "Driver",
    "shopnet": "Shop",
    "topnet": "Top",
    "vopnet": "VopNet",
    **dict.fromkeys(("sopnet", "sopsolver", "sopsolver::2.0"), "Sop"),
    **dict.fromkeys(("matnet", "materiallibrary", "materialbuilder", "vopmaterial", "vopsurface"), "Vop"),
    **dict.fromkeys(("attribvop", "volumevop", "vopsop", "vopchop", "vopcop2filter", "vopcop2gen"), "Vop"),
    **dict.fromkeys(("gasfieldvop", "geometryvop", "popvop", "vopforce"), "Vop"),
}
# Networks inside stock assets whose name does not give their type away: by the type (or else the name) of
# their parent, then their own name.
_INTERNAL_NETWORKS = {("solver", "d"): "Dop", ("d", "s"): "Sop"}


def assign_categories(nodes: Mapping[str, Node], source: Source, asset_categories: Mapping[str, str]) -> None:
    """On entry a node's `category` is what its own record hints at; on return, what its parent holds."""
    for node in nodes.values():
        if node.parent == "/":
            node.category, node.child_category = "Manager", _MANAGERS.get(node.name)
        else:
            parent = nodes[node.parent]
            node.category = parent.child_category
            node.child_category = _known_contents(node, parent)
        if node.child_category is None and (node.children or node.role == "editable"):
            hints = Counter(_hint(child, source, asset_categories) for child in node.children)
            del hints[None]
            usual = "Sop" if node.category == "Object" else node.category
            node.child_category = hints.most_common(1)[0][0] if hints else usual


def _known_contents(node: Node, parent: Node) -> str | None:
    if node.type is None:
        internal = _INTERNAL_NETWORKS.get((parent.type or parent.name, node.name))
        return internal or _NETWORK_TYPES.get(node.name.rstrip("0123456789"))
    return contents_of(node.category, node.type)


def contents_of(category: str | None, type_name: str) -> str | None:
    """The category of the nodes inside a node of this type, if it is one of Houdini's usual networks."""
    if type_name == "subnet":
        return category
    if type_name == "geo" and category == "Object":
        return "Sop"
    return _NETWORK_TYPES.get(type_name) or _NETWORK_CATEGORIES.get(category or "")


def _hint(node: Node, source: Source, asset_categories: Mapping[str, str]) -> str | None:
    if node.type in ("objnet", "sopnet"):
        # These carry their contents' flags in whichever network they stand.
        return None
    if node.category:
        return node.category
    if "highdetail" in node.flags:
        return "Vop"
    if node.path in source.spans["cop2"]:
        return "Cop2"
    if node.path in source.spans["chop"]:
        return "Chop"
    return asset_categories.get(node.type or "")
