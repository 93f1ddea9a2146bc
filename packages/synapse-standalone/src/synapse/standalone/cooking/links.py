"""LOPs that author collections: plain ones, and those that link lights."""

from __future__ import annotations

from pxr import Sdf, Usd, UsdLux

from synapse.standalone.cooking.patterns import prim_path, targets
from synapse.standalone.cooking.prims import define
from synapse.standalone.cooking.problems import CookError, NeedsHoudini
from synapse.standalone.cooking.recipes import lop
from synapse.standalone.cooking.step import Step


@lop(
    "collection::2.0",
    "createprimitive defaultprimpath collectioncount (enable|collectionname|primpath|addtolastmodified|seticon|icon"
    "|expansionrule|allowinstanceproxies|includepattern|doexclusions|excludepattern)#",
)
def collection(step: Step) -> None:
    for index in step.enabled("collectioncount"):
        # The default name is the template's own, which Houdini numbers when it adds the instance.
        name = step.text(f"collectionname{index}").replace("#", str(index))
        made = _collection(step, step.text(f"primpath{index}"), name, create=step.on("createprimitive", True))
        made.CreateExpansionRuleAttr(step.text(f"expansionrule{index}"))
        members = step.prims(f"includepattern{index}", proxies=True)
        made.CreateIncludesRel().SetTargets([prim.GetPath() for prim in members])
        if step.on(f"doexclusions{index}"):
            made.CreateExcludesRel().SetTargets(targets(step.stage, step.pattern(f"excludepattern{index}")))
        step.modified += [prim.GetPath() for prim in members]


@lop(
    "lightlinker",
    "num_collections collection_(prim|name|includes|excludes)_# uiconfig num_links "
    "link_(enabled|id|prim|includes|excludes|type)_#",
)
def light_linker(step: Step) -> None:
    for index in step.enabled("num_collections"):
        holder, name = (step.text(f"collection_{field}_{index}") for field in ("prim", "name"))
        _fill(step, _collection(step, holder or "/collections", name, create=True), "collection", index)
    for index in step.enabled("num_links", "link_enabled_"):
        for prim in step.prims(f"link_prim_{index}"):
            if not prim.HasAPI(UsdLux.LightAPI):
                raise NeedsHoudini(f"{prim.GetPath()} is not a light, and only links from lights cook here.")
            light, shadow = UsdLux.LightAPI(prim), step.text(f"link_type_{index}") == "shadow"
            link = light.GetShadowLinkCollectionAPI() if shadow else light.GetLightLinkCollectionAPI()
            _fill(step, link, "link", index)
            step.modified.append(prim.GetPath())


def _collection(step: Step, holder: str, name: str, *, create: bool) -> Usd.CollectionAPI:
    if not Sdf.Path.IsValidNamespacedIdentifier(name):
        raise CookError(f"{name[:80]!r} cannot be the name of a collection.")
    prim = step.stage.GetPrimAtPath(prim_path(holder))
    if not prim and not create:
        raise CookError(f"There is no prim {holder} to hold the collection.")
    return Usd.CollectionAPI.Apply(prim or define(step, prim_path(holder), "", parents=""), name)


def _fill(step: Step, made: Usd.CollectionAPI, stem: str, index: int) -> None:
    included, excluded = (step.pattern(f"{stem}_{side}_{index}") for side in ("includes", "excludes"))
    # A link that only excludes leaves the light shining on everything else.
    everything = included in ("/", "*") or (stem == "link" and not included and bool(excluded))
    made.CreateIncludeRootAttr(everything)
    made.CreateIncludesRel().SetTargets([] if everything else targets(step.stage, included))
    made.CreateExcludesRel().SetTargets(targets(step.stage, excluded))
