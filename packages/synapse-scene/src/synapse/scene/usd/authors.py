"""Finds the parm that gives an attribute its value, so that an edit can change that and add no node."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pxr import Sdf, Usd, UsdShade

from synapse.scene.host import CannotEvaluate, walk
from synapse.scene.nodes import Node, Parm
from synapse.scene.parm_names import control_of
from synapse.scene.usd import chain, prims, space, values
from synapse.scene.usd.drafts import Draft
from synapse.scene.wording import stored_name

LENS = re.compile("focalLength|(horizontal|vertical)Aperture(Offset)?")
_RENDER_NODES = ("rendersettings", "renderproduct", "rendervar")


@dataclass(frozen=True, slots=True)
class Author:
    node: Node
    parm: str
    """Empty for one of our Inline USD nodes, which holds the value in its text."""
    lop: Node
    """The node itself, or the material library that it is in."""
    units: float = 1.0
    """The parm over the attribute. A camera's lens parms are in millimetres, and USD's in tenths of a unit."""

    @property
    def value(self) -> Parm:
        return self.node.parms[self.parm] if self.parm else ()


def author_of(draft: Draft, held: Usd.Property) -> Author | None:
    """The last node to set a property, if the stage has that node's value: else something overrides it."""
    for author in candidates(draft, held.GetPrim(), held.GetName()):
        control = control_of(author.node, author.parm)
        if control and chain.raw_of(author.node, control) in ("none", "block"):
            if not held.IsAuthored() and chain.creates_prim(author.node):
                return author
        else:
            return author if not author.parm or _agrees(draft, author, held) else None
    return None


def candidates(draft: Draft, prim: Usd.Prim, name: str) -> Iterator[Author]:
    """The nodes that have a parm for this property, nearest first."""
    parm, path = stored_name(name), prims.path_text(prim)
    for node in draft.upstream():
        kind = chain.kind_of(node)
        if kind == "inlineusd":
            if (layer := inline_layer(node)) and layer.GetPropertyAtPath(prim.GetPath().AppendProperty(name)):
                yield Author(node, "", node)
        elif kind == "materiallibrary" and name.startswith("inputs:") and prim.IsA(UsdShade.Shader):
            yield from _shaders(draft, node, prim, name.removeprefix("inputs:"))
        elif parm in node.parms:
            authors = control_of(node, parm) or kind in _RENDER_NODES
            if authors and chain.prim_of(draft.scene, node) == path:
                lens = kind == "camera" and LENS.fullmatch(name)
                yield Author(node, parm, node, space.lens_unit(draft.stage) if lens else 1.0)


def _shaders(draft: Draft, library: Node, shader: Usd.Prim, parm: str) -> Iterator[Author]:
    """The VOP that a shader prim was made from: it has the prim's name, within the material of the same name."""
    material = shader.GetParent().GetName()
    tops = {each.name for each in draft.scene.graph.children(library.path)}
    for node in walk(draft.scene.graph, library.path) if material in tops else ():
        inside = node.parent in (library.path, f"{library.path}/{material}")
        named = inside and node.name == shader.GetName() and parm in node.parms
        if named and not draft.scene.node(node.parent).sealed:
            yield Author(node, parm, library)


def _agrees(draft: Draft, author: Author, held: Usd.Property) -> bool:
    if draft.scene.is_new(author.node):
        return True
    on_host = draft.cooked.stage.GetPropertyAtPath(held.GetPath())
    host = draft.scene.host
    try:
        mine = [host.evaluate(author.node.path, author.parm, index) for index in range(len(author.value))]
    except CannotEvaluate:
        return True  # The check on the cooked stage has the last word.
    if not on_host or not on_host.IsAuthored():
        return True
    if isinstance(on_host, Usd.Relationship):
        return str(mine[0]).split() == [str(each) for each in on_host.GetTargets()]
    theirs = values.plain(on_host.Get(draft.frame), 2)
    if author.units != 1:
        theirs *= author.units
    return any(values.same(theirs, form) for form in (mine, mine[0], [mine]))


def inline_layer(node: Node) -> Sdf.Layer | None:
    """What one of our Inline USD nodes holds, unless someone has made it more than plain USD."""
    text = chain.raw_of(node, "usdsource")
    if node.comment != chain.MARK or not isinstance(text, str) or {"$", "`"} & set(text):
        return None
    layer = Sdf.Layer.CreateAnonymous(".usda")
    try:
        return layer if layer.ImportFromString(text) else None
    except RuntimeError:
        return None
