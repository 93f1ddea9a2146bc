"""Plans a recipe: checks its arguments, reads its bindings, and adds its steps to the draft as one edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from synapse.core.errors import Refusal, Refusals, did_you_mean
from synapse.routing.recipes import body as tables
from synapse.routing.recipes.bindings import Missing, Reader
from synapse.routing.recipes.body import body_of, faulty, read
from synapse.routing.recipes.headers import Header
from synapse.routing.recipes.networks import Networks
from synapse.routing.recipes.values import Values, checked
from synapse.scene.parm_edits import set_parm
from synapse.scene.parm_names import find_parm
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.usd.files import existing
from synapse.scene.wording import bare, listed, quoted

if TYPE_CHECKING:
    from synapse.routing.recipes.staging import Staging

_STEPS = ("nodes", "light", "camera", "material", "ball", "backdrop")


def plan_recipe(
    scene: Scene,
    header: Header,
    arguments: Mapping[str, Any],
    network: str | None,
    parms: Mapping[str, Mapping[str, Any]],
) -> Plan:
    try:
        return _Run(scene, header, network).plan(arguments, parms)
    except Refusal as refusal:
        if refusal.code != "bad_recipe":
            raise
        raise Refusal(
            f"The recipe {header.file} cannot be used: {refusal.message}.",
            hint=refusal.hint or "Mend or remove it.",
            code=refusal.code,
        ) from None


class _Run:
    def __init__(self, scene: Scene, header: Header, network: str | None) -> None:
        self.scene, self.header, self.body = scene, header, body_of(header)
        self.reader, self.values = Reader(scene, network), Values()
        self.paths: dict[str, str] = {}
        self.bindings: dict[str, dict[str, Any]] = {}
        self.corrections: list[str] = []
        self._stated = False
        self._earlier = (len(scene.problems), len(scene.edits))

    def plan(self, arguments: Mapping[str, Any], parms: Mapping[str, Mapping[str, Any]]) -> Plan:
        scene, header, values = self.scene, self.header, self.values
        stated = {name: each for name, each in arguments.items() if each is not None}
        self._stated = bool(stated)
        self._take(stated)
        self._stop_at_problems()
        self._bind()
        self._stop_at_problems()

        nodes = [name for name, each in header.arguments.items() if each.type == "node"]
        nodes += [name for name, reading in self.body.reads.items() if "sop" in reading]
        networks = Networks(self.reader, values, header.name, nodes)
        for table in filter(values.applies, self.body.steps):
            self._step(table, networks)
            self._stop_at_problems()
        self.paths |= networks.paths
        if idle := [name for name in stated if name not in values.used and name not in self.body.fixed]:
            raise Refusal(
                f"{header.name} would not use {listed(idle, 4, ', ')} together with the other arguments.",
                hint="Leave one of them out.",
                code="bad_argument",
            )
        self._add_parms(parms, networks.stated)
        for correction in self.corrections:
            scene.note(f"Corrected: {correction}.")
        if self.body.note:
            scene.note(f"The recipe says: {quoted(values.text(self.body.note), 300)}")

        label = f"Build {header.name.replace('_', ' ')}"
        data = {
            "recipe": header.name,
            "paths": self.paths,
            "bindings": self.bindings,
            "corrections": self.corrections,
        }
        if self.reader.has_draft:
            return replace(self.reader.draft.plan(label, data), terse=True)
        return Plan(
            scene, label, data, check=lambda _: "Its nodes were read back, and not cooked.", terse=True
        )

    def _stop_at_problems(self) -> None:
        if problems := self.scene.problems[self._earlier[0] :]:
            del self.scene.problems[self._earlier[0] :]
            raise next((each for each in problems if each.code == "bad_recipe"), Refusals(problems))

    def _take(self, stated: Mapping[str, Any]) -> None:
        scene, declared, known = self.scene, self.header.arguments, self.values.known
        if strange := [name for name in self.body.fixed if name not in declared]:
            raise faulty(f"{strange[0]} is fixed, but is not an argument")
        for name in (name for name in stated if name not in declared):
            hint = did_you_mean(name, declared, otherwise=f"It takes {', '.join(declared) or 'none'}.")
            message = f"{self.header.name} has no argument {name[:80]!r}."
            scene.problems.append(Refusal(message, hint=hint, code="bad_argument"))
        for name, argument in declared.items():
            given = self.body.fixed.get(name, stated.get(name, argument.default))
            if name in stated and given != stated[name]:
                self.corrections.append(
                    f"{name} is fixed at {given!r:.60}, so {stated[name]!r:.60} was not used"
                )
            known[name] = None
            with scene.noting_problems():
                value = None if given is None else checked(argument, given)
                if value and argument.type == "file":
                    value = existing(scene, value).parm
                elif value and argument.type == "node":
                    node = self.reader.node(value)
                    wants_sop = self.header.builds == "Sop" or "sop" in self.body.reads.get(name, "")
                    value = (self.reader.sop_of(node) if wants_sop else node).path
                    where = "as stated" if value == node.path else f"displayed in {node.path}"
                    self._bound(name, value, where)
                known[name] = value

    def _bind(self) -> None:
        known = self.values.known
        for name, reading in self.body.reads.items():
            try:
                known[name], where = self.reader.read(name, reading, known.get(name))
            except Refusal as refusal:
                if not (isinstance(refusal, Missing) and name in self.body.optional):
                    message = f"The {name} is unknown, so nothing was built: {refusal.message.rstrip('.')}."
                    self.scene.problems.append(Refusal(message, hint=refusal.hint, code=Missing.code))
                known[name] = None
            else:
                if name not in self.bindings:
                    self._bound(name, known[name], where)

    def _bound(self, name: str, value: object, where: str) -> None:
        self.bindings[name] = {"value": value, "read_from": where}
        self.scene.note(f"{bare(name)} is {value}: {where}.")

    @cached_property
    def _staging(self) -> Staging:
        _ = self.reader.draft  # Without OpenUSD, this refuses where the import would fail.
        from synapse.routing.recipes.staging import Staging

        return Staging(self.reader, self.values, may_keep=not self._stated)

    def _step(self, table: Mapping[str, Any], networks: Networks) -> None:
        kind = table.get("do", "nodes")
        if kind not in _STEPS:
            raise faulty(f"a step cannot do {kind!r:.60}", f"Steps are {', '.join(_STEPS)}.")
        rest = self.values.fill({key: each for key, each in table.items() if key not in ("do", "nodes")})
        if kind == "nodes":
            networks.add(read(tables.Nodes, {**rest, "nodes": table.get("nodes")}), self.header.builds)
        else:
            step = read(getattr(tables, kind.title()), rest)
            node = getattr(self._staging, kind)(step)
            self.paths[str(rest.get("name") or node.name)] = node.path
        if self.reader.has_draft:
            self.reader.draft.refresh()

    def _add_parms(self, parms: Mapping[str, Mapping[str, Any]], stated: Mapping[str, list[str]]) -> None:
        """A caller may set more parms on the new nodes. Those that the recipe sets stay as it has them."""
        scene = self.scene
        ours = {(edit.node, getattr(edit, "parm", "")) for edit in scene.edits[self._earlier[1] :]}
        for name, given in parms.items():
            if name not in self.paths:
                hint = did_you_mean(name, self.paths, otherwise=f"It has {listed(self.paths, 12, ', ')}.")
                raise Refusal(f"The recipe makes no node {name[:80]!r}.", hint=hint, code="unknown_node")
            node = scene.node(self.paths[name])
            ours |= {
                (node.path, find_parm(scene.graph, node, each).name) for each in stated.get(node.path, ())
            }
            for parm, value in given.items():
                with scene.noting_problems():
                    if (node.path, find_parm(scene.graph, node, parm).name) in ours:
                        self.corrections.append(
                            f"the recipe fixes {name}/{parm}, so {value!r:.60} was not used"
                        )
                    else:
                        set_parm(scene, node.path, parm, value)
