"""LOPs that make materials and bind them."""

from __future__ import annotations

import posixpath
from fnmatch import fnmatchcase
from functools import reduce

from pxr import Sdf, Tf, Usd, UsdShade

from synapse.scene.nodes import Node
from synapse.standalone.cooking.patterns import prim_path
from synapse.standalone.cooking.prims import define
from synapse.standalone.cooking.problems import CookError, NeedsHoudini
from synapse.standalone.cooking.recipes import lop
from synapse.standalone.cooking.shaders import ENDS, Translation
from synapse.standalone.cooking.step import Step

_STRENGTHS = {
    "fallback": UsdShade.Tokens.fallbackStrength,
    "strong": UsdShade.Tokens.strongerThanDescendants,
    "weak": UsdShade.Tokens.weakerThanDescendants,
}


@lop(
    "materiallibrary",
    "genpreviewshaders allowparmanim referencerendervars parentprimtype matpathprefix matnet containerpath "
    "fillmaterials materials (enable|matflag|matnode|matpath|assign|geopath)#",
)
def library(step: Step) -> None:
    for index in step.enabled("materials"):
        nodes, given = _material_nodes(step, index), step.text(f"matpath{index}")
        for node in nodes:
            name = Tf.MakeValidIdentifier(node.name)
            text = name if not given else given if len(nodes) == 1 else posixpath.join(given, name)
            path = prim_path(text if text.startswith("/") else step.text("matpathprefix") + text)
            material = UsdShade.Material(define(step, path, "Material"))
            Translation(step, material).translate(node, preview=step.on("genpreviewshaders"))
            step.modified.append(path)
            for prim in step.prims(f"geopath{index}") if step.on(f"assign{index}") else ():
                UsdShade.MaterialBindingAPI.Apply(prim).Bind(material)


def _material_nodes(step: Step, index: int) -> list[Node]:
    found: list[Node] = []
    network = posixpath.join(step.node.path, step.text("matnet") or ".")
    for word in step.text(f"matnode{index}").split():
        parent, name = posixpath.split(posixpath.normpath(posixpath.join(network, word.lstrip("^"))))
        siblings = step.source.children(parent)
        matched = [each for each in siblings if each.category == "Vop" and fnmatchcase(each.name, name)]
        if not any(sign in name for sign in "*?["):
            if not matched:
                raise CookError(f"matnode{index} names {word}, and there is no such shader node.")
        elif step.on(f"matflag{index}"):
            feeding = {wire.source for each in siblings for wire in each.inputs if wire}
            matched = [each for each in matched if _is_material(step, each, feeding)]
        found = [each for each in found if all(each.path != other.path for other in matched)]
        found += [] if word.startswith("^") else matched
    return found


def _is_material(step: Step, node: Node, feeding: set[str]) -> bool:
    """By its material flag. A node made here has none, and counts if it is where a network ends."""
    flag = step.setting.file.material_flag(node)
    return node.type in ENDS and node.name not in feeding if flag is None else flag


@lop(
    "assignmaterial",
    "nummaterials (enable|primpattern|matspec(method|path|cvex|vexpr)|parmsover(cvex|vexpr|exports)|matparent"
    "(path|type)|cvexautobind|bind(purpose|strength|method|collectionexpand|path|name))#",
)
def assign(step: Step) -> None:
    for index in step.enabled("nummaterials"):
        if step.text(f"matspecmethod{index}") not in ("path", ""):
            raise NeedsHoudini("It chooses materials with VEX, which only Houdini runs.")
        prims, text = step.prims(f"primpattern{index}"), step.pattern(f"matspecpath{index}")
        if not prims or not text:
            continue
        material = UsdShade.Material(step.stage.GetPrimAtPath(prim_path(text)))
        if not material:
            raise CookError(f"There is no material {text}.")
        strength, purpose = _STRENGTHS[step.text(f"bindstrength{index}")], step.text(f"bindpurpose{index}")
        if step.text(f"bindmethod{index}") == "collection":
            holder, collection = _collection(step, index, prims, material)
            UsdShade.MaterialBindingAPI.Apply(holder).Bind(
                collection, material, collection.GetName(), strength, purpose
            )
        else:
            for prim in prims:
                UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, strength, purpose)
        step.modified += [prim.GetPath() for prim in prims]


def _collection(
    step: Step, index: int, prims: list[Usd.Prim], material: UsdShade.Material
) -> tuple[Usd.Prim, Usd.CollectionAPI]:
    paths, given = [prim.GetPath() for prim in prims], step.text(f"bindpath{index}")
    above = prim_path(given) if given else reduce(Sdf.Path.GetCommonPrefix, paths)
    holder = step.stage.GetPrimAtPath(above)
    if not holder or holder.IsPseudoRoot():
        raise CookError(f"A collection binding needs one prim above all that it binds: set bindpath{index}.")
    collection = Usd.CollectionAPI.Apply(holder, step.text(f"bindname{index}") or material.GetPath().name)
    collection.CreateIncludesRel().SetTargets(paths)
    return holder, collection
