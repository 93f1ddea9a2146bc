"""Plans a whole graph of new nodes at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from synapse.core.arguments import Arguments
from synapse.core.errors import Refusal
from synapse.scene import node_edits, wiring
from synapse.scene.edits import SetDetail
from synapse.scene.nodes import ONE_OUTPUT, Node, Wire, child_of
from synapse.scene.parm_edits import set_parms
from synapse.scene.scene import Scene


class NodeSpec(Arguments):
    type: str
    name: Annotated[str | None, Field(description="geo1/box1 puts it inside an earlier node.")] = None
    parms: Annotated[dict[str, Any], Field(description="Values as for houdini_set_parm.")] = {}
    inputs: Annotated[
        list[str | None], Field(description='New or existing siblings: name, name:output, or "" for a gap.')
    ] = []
    named_inputs: Annotated[dict[str, str], Field(description="The same, by input name (VOPs).")] = {}
    display: bool = False
    bypass: bool = False
    comment: str = ""


def build(
    scene: Scene,
    parent: str,
    specs: Sequence[NodeSpec],
    *,
    after: str | None = None,
    before: str | None = None,
) -> dict[str, str]:
    """Add the nodes to the draft, noting every problem. Gives the path of each by the name it was asked under."""
    builder = _Builder(scene, scene.network(parent).path)
    made = [(spec, node) for spec in specs if (node := builder.create(spec, specs))]
    for spec, node in made:
        builder.fill(spec, node)
    top = [node for _, node in made if node.parent == builder.network]
    if (after or before) and len(made) == len(specs) and top:
        with scene.noting_problems():
            _insert(
                scene,
                scene.node(top[0].path),
                scene.node(top[-1].path),
                {node.name for node in top},
                after,
                before,
            )
    return {spec.name or node.name: node.path for spec, node in made}


class _Builder:
    def __init__(self, scene: Scene, network: str) -> None:
        self.scene = scene
        self.network = network
        self.paths: dict[str, str | None] = {"": network}
        """Where each name ended up; None where the node could not be made, which is reported just once."""

    def create(self, spec: NodeSpec, specs: Sequence[NodeSpec]) -> Node | None:
        inside, _, name = (spec.name or "").rpartition("/")
        with self.scene.noting_problems():
            if spec.name and spec.name in self.paths:
                raise Refusal(
                    f"Two new nodes are named {spec.name!r}.",
                    hint="Give each its own name.",
                    code="name_taken",
                )
            if spec.name:
                self.paths[spec.name] = None
            if (network := self._resolved(inside)) is None:
                return None
            node = node_edits.create(self.scene, network, spec.type, name or None)
            if spec.name:
                self.paths[spec.name] = node.path
            if name and node.name != name and any(f"/{name}" in str(each.parms) for each in specs):
                raise Refusal(
                    f"{child_of(network, name)} already exists, so paths to it in these parms are ambiguous.",
                    hint="Choose another name.",
                    code="name_taken",
                )
            return node
        return None

    def fill(self, spec: NodeSpec, node: Node) -> None:
        scene = self.scene
        set_parms(scene, node.path, spec.parms)
        wires: dict[int, Wire | None] = {}
        sources: list[tuple[int | str, str | None]] = [*enumerate(spec.inputs), *spec.named_inputs.items()]
        for slot, source in sources:
            with scene.noting_problems():
                if source and (wire := self._wire(spec, node, source)):
                    wires[wiring.input_index(scene, node, slot)] = wire
        if wires:
            wiring.connect(scene, node.path, wires)
        with scene.noting_problems():
            if spec.display:
                node_edits.show(scene, node.path)
            if spec.bypass:
                node_edits.set_flag(scene, node.path, "bypass", True)
        scene.record(SetDetail(node.path, "comment", "", spec.comment))

    def _resolved(self, asked: str) -> str | None:
        head, _, name = asked.rpartition("/")
        if asked in self.paths:
            return self.paths[asked]
        above = self._resolved(head) if asked.count("/") < node_edits.MOST_DEPTH else self.network
        return above and child_of(above, name)

    def _wire(self, spec: NodeSpec, node: Node, source: str) -> Wire | None:
        name, _, output = source.strip().partition(":")
        inside = (spec.name or "").rpartition("/")[0]
        asked = name if "/" in name or not inside else f"{inside}/{name}"
        if asked in self.paths and asked != spec.name:
            path = self.paths[asked]
            return wiring.wire_from(self.scene, node.parent, path, output) if path else None
        return wiring.wire_from(self.scene, node.parent, name, output)


def _insert(
    scene: Scene, first: Node, last: Node, new: set[str], after: str | None, before: str | None
) -> None:
    """Splice the chain into existing wires. It takes the very output that they carried, on their own inputs."""
    network = first.parent
    wire = wiring.wire_from(scene, network, after) if after else None
    if before:
        name, _, slot = before.partition(":")
        target = scene.editable(name if name.startswith("/") else child_of(network, name))
        if target.parent != network:
            raise wiring.BadWire(f"{target.path} is not in {network}.")
        index = (
            target.inputs.index(wire)
            if wire in target.inputs and not slot
            else wiring.input_index(scene, target, slot or 0)
        )
        carried = target.inputs[index] if index < len(target.inputs) else None
        if wire and carried != wire:
            raise wiring.BadWire(
                f"Input {index} of {target.path} is fed by {carried or 'nothing'}, not {wire}."
            )
        wire = carried
        wiring.connect(scene, target.path, {index: Wire(last.name)})
    elif wire:
        # What feeds the new nodes must stay upstream of them, or the wires would loop.
        wiring.reroute(
            scene, network, wire, Wire(last.name), spare=frozenset(new | _upstream(scene, network, new))
        )
        if (
            not wire.from_outside
            and wire.output == 0
            and "display" in scene.node(child_of(network, wire.source)).flags
        ) and last.category in ONE_OUTPUT:
            node_edits.show(scene, last.path)
    if wire and not any(wire in scene.node(child_of(network, name)).inputs for name in new):
        wiring.connect(
            scene, first.path, {wiring.input_index(scene, first, wiring.first_free_input(scene, first)): wire}
        )


def _upstream(scene: Scene, network: str, names: set[str]) -> set[str]:
    found: set[str] = set()
    pending = list(names)
    while pending:
        for wire in scene.node(child_of(network, pending.pop())).inputs:
            if wire and not wire.from_outside and wire.source not in found:
                found.add(wire.source)
                pending.append(wire.source)
    return found
