"""LOPs that make, configure and prune prims."""

from __future__ import annotations

from collections.abc import Mapping

from pxr import Kind, Sdf, Usd, UsdGeom

from synapse.standalone.cooking.composition import custom_values
from synapse.standalone.cooking.patterns import match, prim_path, schema_type, targets
from synapse.standalone.cooking.problems import CookError, NeedsHoudini
from synapse.standalone.cooking.recipes import lop
from synapse.standalone.cooking.step import Step, write

CREATION_PARMS = "primpath primtype primkind specifier classancestor parentprimtype"
_SPECIFIERS = {"def": Sdf.SpecifierDef, "over": Sdf.SpecifierOver, "class": Sdf.SpecifierClass}
_ASSET_INFO = {"assetidentifier": "identifier", "assetname": "name", "assetversion": "version"}


def type_name(given: str) -> str:
    kind = schema_type(given) if given else None
    if given and not (kind and Usd.SchemaRegistry.IsConcrete(kind)):
        raise NeedsHoudini(f"OpenUSD has no prim type {given[:80]}.")
    return str(Usd.SchemaRegistry.GetSchemaTypeName(kind)) if kind else ""


def define(
    step: Step, path: Sdf.Path, kind: str, specifier: str = "def", parents: str | None = None
) -> Usd.Prim:
    """Missing ancestors get the node's `parentprimtype`."""
    stage, layer = step.stage, step.stage.GetEditTarget().GetLayer()
    missing = []
    for ancestor in path.GetPrefixes()[:-1]:
        prim = stage.GetPrimAtPath(ancestor)
        if prim and (prim.IsInstance() or not prim.IsActive()):
            why = "an instance" if prim.IsActive() else "deactivated"
            raise CookError(f"Nothing can be made at {path}, because {ancestor} is {why}.")
        if not prim or not prim.HasDefiningSpecifier():
            missing.append(ancestor)
    parent_kind = type_name(step.text("parentprimtype") if parents is None else parents) if missing else ""
    wanted = [(each, parent_kind, "def") for each in missing if specifier != "over"]
    with Sdf.ChangeBlock():
        for each, name, how in (*wanted, (path, kind, specifier)):
            spec = Sdf.CreatePrimInLayer(layer, each)
            if how != "over":
                spec.specifier = _specifier(how)
            if name:
                spec.typeName = name
    return stage.GetPrimAtPath(path)


def set_kind(prim: Usd.Prim, kind: str) -> None:
    """A model counts as one only if all above it are groups."""
    if kind:
        Usd.ModelAPI(prim).SetKind(kind)
    if kind and Kind.Registry.IsA(kind, Kind.Tokens.model):
        for path in prim.GetPath().GetPrefixes()[:-1]:
            if not (ancestor := Usd.ModelAPI(prim.GetStage().GetPrimAtPath(path))).GetKind():
                ancestor.SetKind(Kind.Tokens.group)


def create(step: Step) -> list[Usd.Prim]:
    kind, specifier = type_name(step.text("primtype")), step.text("specifier") or "def"
    paths = [prim_path(each) for each in step.pattern("primpath").split()]
    if not paths:
        raise CookError("primpath is empty.")
    for path in paths:
        set_kind(define(step, path, kind, specifier), step.text("primkind"))
        if (ancestor := step.text("classancestor")) and path.HasPrefix(prim_path(ancestor)):
            step.stage.GetPrimAtPath(prim_path(ancestor)).SetSpecifier(Sdf.SpecifierClass)
    step.modified += paths
    return [step.stage.GetPrimAtPath(path) for path in paths]


def _specifier(name: str) -> Sdf.Specifier:
    if name not in _SPECIFIERS:
        raise CookError(f"The specifier is {name[:40]!r}, not def, over or class.")
    return _SPECIFIERS[name]


@lop("primitive", CREATION_PARMS)
def primitive(step: Step) -> None:
    create(step)


@lop(
    "configureprimitive",
    "primpattern (set)?(type|specifier|purpose|proxy|kind|instanceable|drawmode|applydrawmode|visibility|activation"
    "|apischemas|assetidentifier|assetname|assetversion|assetdependencies|editable|selectable|hideinui) "
    "fixkindhierarchy (customdata|assetinfo).* extents drawmodecolor card.* icon",
)
def configure(step: Step) -> None:
    for path in [prim.GetPath() for prim in step.prims("primpattern")]:
        if prim := step.stage.GetPrimAtPath(path):  # It is gone if one above it was just deactivated.
            _configure_metadata(step, prim)
            _configure_drawing(step, UsdGeom.Imageable(prim))
            if step.on("setinstanceable"):
                prim.SetInstanceable(step.text("instanceable") == "instanceable")
            if step.on("setactivation"):
                prim.SetActive(step.on("activation"))
            step.modified.append(path)


def _configure_metadata(step: Step, prim: Usd.Prim) -> None:
    if step.on("settype"):
        prim.SetTypeName(type_name(step.text("type")))
    if step.on("setspecifier"):
        prim.SetSpecifier(_specifier(step.text("specifier")))
    if step.on("setkind"):
        Usd.ModelAPI(prim).SetKind(step.text("kind"))
    if step.on("fixkindhierarchy"):
        set_kind(prim, Usd.ModelAPI(prim).GetKind())
    for name in step.text("apischemas").split() if step.on("setapischemas") else ():
        known = schema_type(name)
        prim.AddAppliedSchema(Usd.SchemaRegistry.GetSchemaTypeName(known) if known else name)
    for name, key in _ASSET_INFO.items():
        if step.on(f"set{name}"):
            prim.SetAssetInfoByKey(
                key, Sdf.AssetPath(step.text(name)) if key == "identifier" else step.text(name)
            )
    if step.on("setassetdependencies"):
        Usd.ModelAPI(prim).SetPayloadAssetDependencies(step.text("assetdependencies").split())
    if step.on("sethideinui"):
        prim.SetHidden(step.on("hideinui"))
    for key, value in custom_values(step, "assetinfo").items():
        prim.SetAssetInfoByKey(key, value)
    for key, value in custom_values(step, "customdata").items():
        prim.SetCustomDataByKey(key, value)


def _configure_drawing(step: Step, prim: UsdGeom.Imageable) -> None:
    if step.on("setpurpose"):
        prim.CreatePurposeAttr(step.text("purpose"))
    if step.on("setproxy"):
        prim.CreateProxyPrimRel().SetTargets(targets(step.stage, step.text("proxy")))
    if step.on("setdrawmode"):
        UsdGeom.ModelAPI.Apply(prim.GetPrim()).CreateModelDrawModeAttr(step.text("drawmode"))
    if step.on("setapplydrawmode"):
        UsdGeom.ModelAPI.Apply(prim.GetPrim()).CreateModelApplyDrawModeAttr(step.on("applydrawmode"))
    if step.on("setvisibility"):
        states = step.sampled(lambda at: at.get("visibility"))
        _hide(prim, {frame: state == "invisible" for frame, state in states.items()})
        for frame in (frame for frame, state in states.items() if state == "visible"):
            prim.MakeVisible(Usd.TimeCode.Default() if frame is None else frame)


def _hide(prim: UsdGeom.Imageable, hidden: Mapping[float | None, bool]) -> None:
    write(
        prim.CreateVisibilityAttr(),
        {frame: "invisible" if on else "inherited" for frame, on in hidden.items()},
    )


@lop(
    "prune",
    "pruneunselected (num|exclude)_rules doexclusions method prune collection(primpath|name) "
    "(exclude)?(enable|targetmethod|primpattern|primtype|primkind|primpurpose|bbox.*|vexpression)#",
)
def prune(step: Step) -> None:
    paths = _selected(step, "num_rules", "")
    spared = _selected(step, "exclude_rules", "exclude") if step.on("doexclusions") else set()
    if step.on("pruneunselected"):
        paths = _all_but(step.stage, paths - spared)
    else:
        paths -= spared
    for path in sorted(paths):
        if not (prim := step.stage.GetPrimAtPath(path)):
            continue
        if step.text("method") == "deactivate":
            prim.SetActive(not step.on("prune", True))
        elif prim.IsA(UsdGeom.Imageable) or not prim.GetTypeName():
            _hide(UsdGeom.Imageable(prim), step.sampled(lambda at: bool(at.get("prune", 1))))
        step.modified.append(path)


def _selected(step: Step, multiparm: str, prefix: str) -> set[Sdf.Path]:
    prims = []
    for index in step.enabled(multiparm, f"{prefix}enable"):
        method = step.text(f"{prefix}targetmethod{index}") or "primpattern"
        if method == "primpattern":
            prims += step.prims(f"{prefix}primpattern{index}")
        elif method in ("primtype", "primkind"):
            prims += match(step.stage, f"%{method[4:]}({step.text(f'{prefix}{method}{index}')})")
        else:
            raise NeedsHoudini(f"Only Houdini can choose prims by {method}.")
    return {prim.GetPath() for prim in prims}


def _all_but(stage: Usd.Stage, kept: set[Sdf.Path]) -> set[Sdf.Path]:
    above = {Sdf.Path.absoluteRootPath, *(each for path in kept for each in path.GetPrefixes()[:-1])}
    open_ = [path for path in above if kept.isdisjoint(path.GetPrefixes())]
    return (
        {child.GetPath() for path in open_ for child in stage.GetPrimAtPath(path).GetChildren()}
        - above
        - kept
    )
