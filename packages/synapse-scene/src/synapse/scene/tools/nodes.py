"""Tools that make, remove, rename and wire single nodes."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from synapse.core.errors import Refusal
from synapse.core.tools import tool
from synapse.scene import node_edits, wiring
from synapse.scene.edits import SetDetail
from synapse.scene.parm_edits import set_parms
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene
from synapse.scene.tools import Color, NodePath

Connector = Annotated[str, Field(description="A number from 0, or a name.")]


@tool("edit")
def houdini_create_node(
    scene: Scene, parent: NodePath, type: str, name: str | None = None, parms: dict[str, Any] | None = None
) -> Plan:
    """Create one node. A name that is taken gains a number, so use the path that comes back."""
    node = node_edits.create(scene, parent, type, name)
    set_parms(scene, node.path, parms or {})
    return Plan(scene, f"Create {node.name}", {"path": node.path, "type": node.type})


@tool("edit", destructive=True)
def houdini_delete_node(
    scene: Scene,
    node: NodePath,
    reconnect: Annotated[bool, Field(description="Pass its first input on to what it fed.")] = True,
) -> Plan:
    """Delete a node and its contents. Needs a person's approval, and can be reverted."""
    path = scene.node(node).path
    node_edits.delete(scene, path, heal=reconnect)
    return Plan(scene, f"Delete {path}", {"path": path})


@tool("edit")
def houdini_rename_node(scene: Scene, node: NodePath, name: str) -> Plan:
    """Rename a node. Wires, paths and channel references to it follow."""
    was = scene.node(node)
    return Plan(
        scene, f"Rename {was.name} to {name}", {"path": node_edits.rename(scene, was.path, name).path}
    )


@tool("edit")
def houdini_copy_node(
    scene: Scene, node: NodePath, parent: NodePath | None = None, name: str | None = None
) -> Plan:
    """Copy (duplicate) a node with its contents. In its own network the copy keeps the inputs."""
    made = node_edits.copy(scene, node, parent, name)
    return Plan(scene, f"Copy {scene.node(node).name} to {made.name}", {"path": made.path})


@tool("edit")
def houdini_connect_nodes(
    scene: Scene,
    source: NodePath,
    target: NodePath,
    input: Annotated[
        Connector | None, Field(description="A number from 0, or a name. Default: the first free one.")
    ] = None,
    output: Connector | None = None,
) -> Plan:
    """Wire (connect) an output of source into an input of target. Replacing a wire needs approval."""
    node = scene.editable(target)
    wire = wiring.wire_from(scene, node.parent, source, output)
    if input is not None:
        index = wiring.input_index(scene, node, input)
    else:
        index = (
            node.inputs.index(wire)
            if wire in node.inputs
            else wiring.input_index(scene, node, wiring.first_free_input(scene, node))
        )
    wiring.connect(scene, node.path, {index: wire})
    return Plan(scene, f"Connect {wire} to {node.name}", {"node": node.path, "input": index})


@tool("edit", destructive=True)
def houdini_disconnect_nodes(scene: Scene, node: NodePath, input: Connector = "0") -> Plan:
    """Cut (disconnect) the wire into one input of a node. Needs approval."""
    found = scene.editable(node)
    wiring.disconnect(scene, found.path, [wiring.input_index(scene, found, input)])
    return Plan(scene, f"Disconnect input {input} of {found.name}", {"node": found.path})


@tool("edit")
def houdini_modify_node(
    scene: Scene,
    node: NodePath,
    bypass: bool | None = None,
    display: bool | None = None,
    render: bool | None = None,
    template: bool | None = None,
    comment: Annotated[str | None, Field(max_length=60_000)] = None,
    color: Color | None = None,
    position: tuple[float, float] | None = None,
    parms: dict[str, Any] | None = None,
    name: str | None = None,
) -> Plan:
    """Set a node's flags (bypass, display, render, template), comment, colour, position, parms or name."""
    found = scene.editable(node)
    flags = {"bypass": bypass, "display": display, "render": render, "template": template}
    if all(each is None for each in (*flags.values(), comment, color, position, parms, name)):
        raise Refusal(
            "Say what to change.",
            hint="Give a flag, comment, color, position, parms or name.",
            code="missing_argument",
        )
    for flag, on in flags.items():
        with scene.noting_problems():
            if flag == "display" and on and render is None:
                node_edits.show(scene, found.path)
            elif on is not None:
                node_edits.set_flag(scene, found.path, flag, on)
    for edit in (
        SetDetail(found.path, "comment", found.comment, comment),
        SetDetail(found.path, "color", found.color, color),
        SetDetail(found.path, "position", found.position, position),
    ):
        if edit.new is not None:
            scene.record(edit)
    set_parms(scene, found.path, parms or {})
    path = node_edits.rename(scene, found.path, name).path if name else found.path
    return Plan(scene, f"Modify {found.name}", {"path": path})
