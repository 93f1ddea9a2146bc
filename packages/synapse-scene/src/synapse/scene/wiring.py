"""Plans changes to wires."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from synapse.core.errors import Refusal, did_you_mean
from synapse.scene.edits import SetInputs
from synapse.scene.graph import consumers
from synapse.scene.nodes import Node, Wire, child_of, trimmed
from synapse.scene.scene import Scene
from synapse.scene.types import VARIADIC


class BadWire(Refusal):
    code = "bad_wire"


def wire_from(scene: Scene, network: str, source: str, output: int | str | None = None) -> Wire:
    """The wire that `name`, `name:output`, a full path or a subnet input such as `(0)` stands for."""
    source = source.strip()
    if output is None:
        source, _, output = source.partition(":")
    if outer := re.fullmatch(r"\((\d{1,4})\)", source):
        subnet = scene.node(network)
        if subnet.type is None or subnet.category != subnet.holds:
            raise BadWire(f"{network} is not a subnet, so it has no input {source}.")
        return Wire(f"({input_index(scene, subnet, outer[1])})")
    node = scene.node(source if source.startswith("/") else child_of(network, source))
    if node.parent != network:
        raise BadWire(
            f"{node.path} is not in {network}.", hint="Only nodes in one network can be wired together."
        )
    kind = scene.type_of(node)
    if kind and kind.max_outputs == 0:
        raise BadWire(f"{node.path} ({node.type}) has no output.")
    names = node.output_names or (kind.output_names if kind else ())
    return Wire(
        node.name, _connector(scene, node, "output", output or 0, names, kind.max_outputs if kind else None)
    )


def input_index(scene: Scene, node: Node, given: int | str) -> int:
    kind = scene.type_of(node)
    names = node.input_names or (kind.input_names if kind else ())
    return _connector(scene, node, "input", given, names, kind.max_inputs if kind else None)


def _connector(
    scene: Scene, node: Node, side: str, given: int | str, names: Sequence[str], most: int | None
) -> int:
    if isinstance(given, str) and not re.fullmatch(r"-?\d{1,9}", given.strip()):
        if given in names:
            return names.index(given)
        hint = did_you_mean(given, names, otherwise="Give its number, counting from 0.")
        raise BadWire(f"{node.path} has no {side} named {given[:80]!r}.", hint=hint)
    index = int(given)
    if not 0 <= index < max(VARIADIC if most is None else most, len(names)):
        has = "" if most is None else f": it has {most}, counted from 0"
        raise BadWire(f"{node.path} ({node.type}) has no {side} {index}{has}.")
    if most is None and index >= max(len(names), len(node.inputs) if side == "input" else 1):
        scene.not_checked(f"that {node.path} has an {side} {index}")
    return index


def is_variadic(scene: Scene, node: Node) -> bool:
    kind = scene.type_of(node)
    return kind is not None and (kind.max_inputs or 0) >= VARIADIC


def connect(scene: Scene, path: str, wires: dict[int, Wire | None]) -> None:
    node = scene.editable(path)
    inputs = [*node.inputs, *[None] * (max(wires, default=0) + 1 - len(node.inputs))]
    for index, wire in wires.items():
        inputs[index] = wire
    scene.record(SetInputs(node.path, node.inputs, trimmed(inputs)))


def disconnect(scene: Scene, path: str, indices: Iterable[int]) -> None:
    node, gone = scene.editable(path), set(indices)
    if is_variadic(scene, node):  # Houdini closes the gap in a merge, so the draft must too.
        kept = [wire for index, wire in enumerate(node.inputs) if index not in gone]
        scene.record(SetInputs(node.path, node.inputs, trimmed(kept)))
    else:
        connect(scene, path, dict.fromkeys(gone))


def first_free_input(scene: Scene, node: Node) -> int:
    """Where a wire goes when no input is named: never on top of another, unless the node has no room."""
    kind = scene.type_of(node)
    free = node.inputs.index(None) if None in node.inputs else len(node.inputs)
    return free if kind and kind.max_inputs is not None and free < kind.max_inputs else 0


def reroute(scene: Scene, network: str, old: Wire, new: Wire, *, spare: frozenset[str] = frozenset()) -> None:
    """Give `new` to everything fed by exactly `old`, each on the input that it had, so no merge is reordered."""
    for node in scene.graph.children(network):
        if old in node.inputs and node.name not in spare:
            connect(scene, node.path, {index: new for index, wire in enumerate(node.inputs) if wire == old})


def unplug(scene: Scene, node: Node, *, heal: bool) -> None:
    """Take every wire off a node's outputs. Healing passes its first input on, as if it were bypassed."""
    through = node.inputs[0] if heal and node.inputs and node.category not in ("Vop", "Object") else None
    for each in consumers(scene.graph, node):
        fed = [index for index, wire in enumerate(each.inputs) if wire and wire.source == node.name]
        healed = [index for index in fed if through and each.inputs[index] == Wire(node.name)]
        connect(scene, each.path, dict.fromkeys(healed, through))
        disconnect(scene, each.path, set(fed) - set(healed))
