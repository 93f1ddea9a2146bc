"""Lists, installs and makes digital assets. No library that exists is ever written."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import hou

from synapse.core.errors import PartlyApplied, Refusal, RolledBack, SynapseError
from synapse.hom.host import HoudiniHost
from synapse.hom.live.cooks import found
from synapse.hom.production.assets import Asset, Draft, Promotion
from synapse.hom.steps import Step, reason
from synapse.scene.readback import agrees
from synapse.scene.wording import edit_text, listed

_SCRIPTS = ("On", "Pre", "Post", "Before", "Sync", "PythonModule", "PythonCook", "Expressions", "ViewerState")


class LiveAssets:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def installed(self, *, stock: bool) -> Sequence[Asset]:
        files = [file for file in hou.hda.loadedFiles() if stock or not _is_stock(file)]
        return [_asset(each) for file in files for each in hou.hda.definitionsInFile(file)]

    def in_file(self, file: Path) -> Sequence[Asset]:
        return list(map(_asset, _definitions(file)))

    def scripts(self, file: Path) -> Mapping[str, str]:
        return {
            f"{each.nodeTypeName()} {name}": section.contents()
            for each in _definitions(file)
            for name, section in each.sections().items()
            if name.startswith(_SCRIPTS)
        }

    def install(self, file: Path) -> Sequence[Asset]:
        with self._host.steps.step(f"Install {file.name}"):
            try:
                hou.hda.installFile(file.as_posix(), change_oplibraries_file=False)
            except hou.Error as error:
                raise SynapseError(f"Houdini did not install {file}: {reason(error)}") from None
        if not all(each.isInstalled() for each in _definitions(file)):
            raise SynapseError(f"Houdini reported no error, but did not install {file}.")
        return self.in_file(file)

    def is_asset(self, node: str) -> bool:
        live = found(node)
        definition = live.type().definition()
        if _is_stock(definition.libraryFilePath()) if definition else not live.canCreateDigitalAsset():
            hint = "Put the nodes in a subnet, and give that."
            raise Refusal(
                f"{node} is neither a subnet nor an asset of your own.", hint=hint, code="not_a_subnet"
            )
        return definition is not None

    def save(self, draft: Draft, author: str) -> None:
        steps = self._host.steps
        self._host.mirror.index()
        with steps.step(f"Save {draft.type}", author) as step:
            try:
                with hou.undos.group(step.label):
                    _fill(_converted(draft), draft)
            except Exception as error:
                raise self._undone(step, draft, f"{draft.type} was not made: {reason(error)}") from error

    def _undone(self, step: Step, draft: Draft, failure: str) -> SynapseError:
        steps = self._host.steps
        steps.undo_if_on_top(step)
        live = hou.node(draft.node)
        if (
            live is not None and live.type().name() == draft.type
        ):  # Without its library it would lose its contents.
            return PartlyApplied(
                failure, hint=f"{draft.node} stays an instance of the unfinished {draft.file}."
            )
        with contextlib.suppress(hou.Error):
            hou.hda.uninstallFile(draft.file, change_oplibraries_file=False)
        Path(draft.file).unlink(missing_ok=True)
        if left := steps.left_after_undo(step):
            return PartlyApplied(
                failure, hint=f"These changes stay: {listed(map(edit_text, left), 5, '; ')}."
            )
        step.counts = False
        return RolledBack(failure, hint="The scene is as it was, and no file was kept.")


def _converted(draft: Draft) -> hou.OpNode:
    live = found(draft.node)
    Path(draft.file).parent.mkdir(parents=True, exist_ok=True)
    if earlier := live.type().definition():
        earlier.copyToHDAFile(draft.file, draft.type, draft.label)
        hou.hda.installFile(draft.file, change_oplibraries_file=False)
        made: hou.OpNode = live.changeNodeType(draft.type)
    else:  # By default it would take no input, and go into the user's preferences.
        made = live.createDigitalAsset(
            draft.type, draft.file, draft.label, 0, draft.inputs, create_backup=False
        )
    made.allowEditingOfContents()
    return made


def _fill(live: hou.OpNode, draft: Draft) -> None:
    definition = live.type().definition()
    if definition is None or Path(definition.libraryFilePath()) != Path(draft.file):
        raise SynapseError("Houdini uses another definition of that name.")
    interface, spare = definition.parmTemplateGroup(), {each.tuple().name() for each in live.spareParms()}
    for template in live.parmTemplateGroup().parmTemplates():  # Or a new instance would lack these controls.
        if _has_spare(template, spare) and interface.find(template.name()) is None:
            interface.append(template)
    values: list[Any] = [
        _inner(live, each).eval() if _is_numeric(live, each) else _texts(live, each)
        for each in draft.promotions
    ]
    for promotion, value in zip(draft.promotions, values, strict=True):
        template = _inner(live, promotion).parmTemplate().clone()
        template.setName(promotion.name)
        _set_default(template, value)
        interface.append(template)
    definition.setParmTemplateGroup(interface, create_backup=False)
    for promotion, value in zip(draft.promotions, values, strict=True):
        _link(live, promotion, value)
    definition.updateFromNode(live)
    definition.setVersion(draft.version)
    if draft.help is not None:
        definition.addSection("Help", draft.help)
    live.matchCurrentDefinition()
    if [each.nodeTypeName() for each in _definitions(Path(draft.file))] != [draft.type]:
        raise SynapseError(f"{draft.file} does not hold it.")


def _has_spare(template: hou.ParmTemplate, spare: set[str]) -> bool:
    inside = template.parmTemplates() if isinstance(template, hou.FolderParmTemplate) else ()
    return template.name() in spare or any(_has_spare(each, spare) for each in inside)


def _inner(live: hou.OpNode, promotion: Promotion) -> hou.ParmTuple:
    parms = found(f"{live.path()}/{promotion.child}").parmTuple(promotion.parm)
    if parms is None:
        raise SynapseError(f"{promotion.child} has no parm {promotion.parm!r}.")
    return parms


def _is_numeric(live: hou.OpNode, promotion: Promotion) -> bool:
    return not isinstance(_inner(live, promotion).parmTemplate(), hou.StringParmTemplate)


def _texts(live: hou.OpNode, promotion: Promotion) -> tuple[str, ...]:
    parms = _inner(live, promotion)
    return tuple(parms[index].unexpandedString() for index in range(len(parms)))


def _set_default(template: Any, value: tuple[Any, ...]) -> None:
    if isinstance(template, hou.ToggleParmTemplate):
        template.setDefaultValue(bool(value[0]))
    elif isinstance(template, hou.MenuParmTemplate):
        template.setDefaultValue(value[0])
    else:
        template.setDefaultValue(value)
        template.setDefaultExpression(("",) * len(value))


def _link(live: hou.OpNode, promotion: Promotion, value: tuple[Any, ...]) -> None:
    inner, outer = _inner(live, promotion), live.parmTuple(promotion.name)
    if outer is None:
        raise SynapseError(f"Houdini did not add the parm {promotion.name}.")
    up, read = (
        "/".join([".."] * len(promotion.child.split("/"))),
        "ch" if _is_numeric(live, promotion) else "chs",
    )
    for index in range(len(inner)):
        inner[index].setExpression(f'{read}("{up}/{outer[index].name()}")', hou.exprLanguage.Hscript)
    if read == "ch" and not agrees(value, inner.eval()):
        raise SynapseError(f"{promotion.child}/{promotion.parm} did not keep its value.")


def _definitions(file: Path) -> Sequence[hou.HDADefinition]:
    try:
        definitions = hou.hda.definitionsInFile(file.as_posix())
    except hou.Error:
        definitions = ()
    if not definitions:
        raise Refusal(f"{file} holds no asset that this Houdini can read.", code="bad_file")
    return definitions


def _asset(definition: hou.HDADefinition) -> Asset:
    used = definition.isInstalled() and definition.isCurrent()
    return Asset(
        definition.nodeTypeCategory().name(),
        definition.nodeTypeName(),
        definition.description(),
        definition.libraryFilePath(),
        used,
        len(definition.nodeType().instances()) if used else 0,
    )


def _is_stock(file: str) -> bool:
    folder = hou.getenv("HFS")
    return bool(folder) and Path(file).resolve().is_relative_to(Path(folder or "").resolve())
