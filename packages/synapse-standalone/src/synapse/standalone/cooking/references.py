"""LOPs that bring in assets: references, payloads and the choice of their variants."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePosixPath

from pxr import Sdf, Tf, Usd, UsdGeom, UsdUtils

from synapse.scene.wording import listed
from synapse.standalone.cooking.composition import check_composition, open_file
from synapse.standalone.cooking.patterns import match, prim_path
from synapse.standalone.cooking.prims import define, set_kind
from synapse.standalone.cooking.problems import CookError, NeedsHoudini
from synapse.standalone.cooking.recipes import lop
from synapse.standalone.cooking.step import Step
from synapse.standalone.cooking.streams import Stream
from synapse.standalone.cooking.transforms import TRANSFORM_PARMS, place

_POSITIONS = {
    "prependfront": Usd.ListPositionFrontOfPrependList,
    "prependback": Usd.ListPositionBackOfPrependList,
    "appendfront": Usd.ListPositionFrontOfAppendList,
    "appendback": Usd.ListPositionBackOfAppendList,
}
_LISTS = {"file": "Reference", "prim": "Reference", "payload": "Payload", "inherit": "Inherit"}
_COMMON = "primpath primkind parentprimtype instanceable handlemissingfiles refprim refprimpath"
_FILE = "filepath#? filerefprim#? filerefprimpath#? timeoffset#? timescale#?".replace("#?", r"\d*")


@lop(
    "reference::2.0",
    rf"{_COMMON} {_FILE} enable\d* createprims\d* primpath# reftype\d* instanceable# parameterorder# num_files "
    "preop refeditop",
)
def reference(step: Step) -> None:
    cleared: set[Sdf.Path] = set()
    for index, stream in enumerate(step.inputs[1:] if step.on("enable", True) else (), 1):
        if stream and (wire := step.node.inputs[index]):
            layer = _flattened(step, stream)
            _refer(step, "", wire.source, layer, _target(step, layer, "refprim", ""), cleared)
    for number in map(str, step.enabled("num_files")):
        if step.text(f"reftype{number}") not in ("file", "payload"):
            if text := step.text(f"filerefprimpath{number}"):
                _refer(step, number, prim_path(text).name, None, prim_path(text), cleared)
        elif (path := step.file(step.text(f"filepath{number}"))) and (layer := open_file(step, path)):
            target = _target(step, layer, "filerefprim", number)
            _refer(step, number, PurePosixPath(path).stem, layer, target, cleared)
    check_composition(step)


@lop(
    "assetreference",
    f"{_COMMON} {_FILE} {TRANSFORM_PARMS} inputsrc aligntoupaxis num_variants primpattern# variantset# variantname#",
)
def asset_reference(step: Step) -> None:
    wired = step.inputs[1] if len(step.inputs) > 1 and int(step.get("inputsrc", 2)) else None
    if wired:
        layer, stem = _flattened(step, wired), "refprim"
    else:
        path = step.file(step.text("filepath")) if int(step.get("inputsrc", 2)) != 1 else ""
        layer, stem = open_file(step, path) if path else None, "filerefprim"
    if layer is None:
        return
    prims = _refer(step, "", step.node.name, layer, _target(step, layer, stem, ""), set())
    for prim in prims:
        place(step, prim, over_existing=True)
        up = layer.pseudoRoot.GetInfo("upAxis") if layer.pseudoRoot.HasInfo("upAxis") else None
        if step.on("aligntoupaxis") and up not in (None, step.stream.metadata["upAxis"]):
            UsdGeom.Xformable(prim).AddRotateXOp(opSuffix="upAxis").Set(-90 if up == "Z" else 90)
    _choose_variants(step)
    check_composition(step)


@lop("setvariant", "num_variants enable# primpattern# variant(set|name)(useindex|index)?#")
def set_variant(step: Step) -> None:
    _choose_variants(step)
    check_composition(step)


def _choose_variants(step: Step) -> None:
    for index in step.enabled("num_variants"):
        for path in [prim.GetPath() for prim in step.prims(f"primpattern{index}")]:
            if not (prim := step.stage.GetPrimAtPath(path)):
                continue  # The choice made for a prim above it took it away.
            name = _choice(step, "variantset", index, prim.GetVariantSets().GetNames())
            if not name:
                continue
            variants = prim.GetVariantSet(name)
            choice, known = (
                _choice(step, "variantname", index, variants.GetVariantNames()),
                variants.GetVariantNames(),
            )
            if choice == "<block>":
                variants.BlockVariantSelection()
            elif choice:
                if choice not in known:
                    has = listed(known, 8, ", ") or "none"
                    step.report("warning", f"{path} has no variant {choice} in {name}; it has {has}.")
                variants.SetVariantSelection(choice)
            step.modified.append(path)


def _choice(step: Step, stem: str, index: int, names: list[str]) -> str:
    if not step.on(f"{stem}useindex{index}"):
        return step.text(f"{stem}{index}")
    return names[int(step.get(f"{stem}index{index}")) % len(names)] if names else ""


def _flattened(step: Step, stream: Stream) -> Sdf.Layer:
    layer = UsdUtils.FlattenLayerStack(step.view(stream.without_context()), "LOP")
    step.stream = replace(step.stream, referenced=(*step.stream.referenced, *stream.referenced, layer))
    return layer


def _target(step: Step, layer: Sdf.Layer, stem: str, number: str) -> Sdf.Path:
    """The empty path stands for the layer's default prim."""
    choice = step.text(f"{stem}{number}") or step.text(f"{stem}path{number}")
    if choice not in ("automaticPrim", "defaultPrim", ""):
        return prim_path(choice)
    if layer.defaultPrim or choice == "defaultPrim":
        return Sdf.Path()
    stage = Usd.Stage.Open(layer, Usd.Stage.LoadNone)
    roots = stage.GetPseudoRoot().GetAllChildren()
    if not roots:
        raise CookError(f"{layer.GetDisplayName()} has no prim to refer to.")
    return roots[0].GetPath()


def _refer(
    step: Step,
    number: str,
    source_name: str,
    layer: Sdf.Layer | None,
    target: Sdf.Path,
    cleared: set[Sdf.Path],
) -> list[Usd.Prim]:
    text = step.text(f"primpath{number}", swap={"`@sourcename`": Tf.MakeValidIdentifier(source_name)})
    creating = step.on(f"createprims{number}", True)
    prims = (
        [define(step, prim_path(each), "") for each in text.split()] if creating else match(step.stage, text)
    )
    kind, how = step.text(f"reftype{number}") or "file", step.text("refeditop") or "prependfront"
    if kind not in (*_LISTS, "specialize"):
        raise NeedsHoudini(f"Only Houdini can make a reference of type {kind}.")
    noun = _LISTS.get(kind, "Specialize")
    item = target
    if noun in ("Reference", "Payload"):
        offset = Sdf.LayerOffset(step.get(f"timeoffset{number}", 0), step.get(f"timescale{number}", 1))
        item = getattr(Sdf, noun)(layer.identifier if layer else "", target, offset)
    for prim in prims:
        arcs = getattr(prim, f"Get{noun}s")()
        if prim.GetPath() not in cleared and step.text("preop") == "clearall":
            getattr(arcs, f"Set{noun}s")([])
        elif prim.GetPath() not in cleared and step.text("preop") == "clearlayer":
            getattr(arcs, f"Clear{noun}s")()
        cleared.add(prim.GetPath())
        if how == "remove":
            getattr(arcs, f"Remove{noun}")(item)
        else:
            getattr(arcs, f"Add{noun}")(item, _POSITIONS[how])
        if step.on(f"instanceable{number}"):
            prim.SetInstanceable(True)
        if creating and (wanted := step.text("primkind")):
            set_kind(prim, Usd.ModelAPI(prim).GetKind() if wanted == "__automatic__" else wanted)
        step.modified.append(prim.GetPath())
    return prims
