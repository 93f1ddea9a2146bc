"""What a compliance case works with: a session, a scratch network, and someone else at the same scene."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol, Self, cast

from synapse.core.calls import Host
from synapse.core.errors import SynapseError
from synapse.core.proposals import GateProposal
from synapse.core.receipts import Receipt
from synapse.core.session import Session
from synapse.core.tools import tool
from synapse.scene import node_edits
from synapse.scene.edits import SetParm
from synapse.scene.history import Entry
from synapse.scene.host import SceneHost, Source, walk
from synapse.scene.nodes import Node
from synapse.scene.parm_edits import set_parm
from synapse.scene.parm_names import find_parm
from synapse.scene.plan import Plan
from synapse.scene.scene import Scene


class Broken(Exception):
    """The host does not keep this promise."""


class Unsupported(Exception):
    """The case needs a capability that the host does not claim."""


class Artist(Protocol):
    """Changes the scene behind Synapse's back."""

    def create(self, parent: str, type: str, name: str) -> None: ...

    def set(self, path: str, parm: str, value: float) -> None: ...

    def lock(self, path: str, parm: str) -> None: ...


def snapshot(source: Source, root: str = "/") -> dict[str, object]:
    """All that can be read below `root`, in a form that compares with `==`."""
    nodes = [node for node in (source.node(root), *walk(source, root)) if node]
    state: dict[str, object] = {"timeline": source.timeline()}
    for node in nodes:
        len(node.parms)  # Loaded now, and not after the edit that this is to be compared across.
        state[node.path] = (node, dict(node.parms.spare), dict(source.items(node.path)))
    return state


@tool("edit")
def fail_after_editing(scene: Scene, network: str) -> Plan:
    """Make one edit of several kinds, and then fail the check."""
    node_edits.create(scene, network, "null", "doomed")
    set_parm(scene, f"{network}/move", "t", [7, 8, 9])
    node_edits.rename(scene, f"{network}/shape", "renamed")
    node_edits.delete(scene, f"{network}/move")

    def check(edited: Scene) -> str:
        raise SynapseError("The check fails on purpose.")

    return Plan(scene, "Fail on purpose", check=check)


class Trial:
    """The scratch network `net` starts as shape (a box) -> move (an xform) -> out (a null)."""

    def __init__(self, host: SceneHost, artist: Artist | None = None) -> None:
        self.host = host
        self.artist = artist or _HostArtist(host)
        self.asked: list[GateProposal] = []
        self.answer = True
        """What the person says to each proposal."""
        self.session = Session.over(
            cast(Host, _Borrowed(host)), approver=self._decide, client="selftest", tools=[fail_after_editing]
        )
        self.net = ""

    def __enter__(self) -> Self:
        self.net = self.do("houdini_create_node", parent="/obj", type="geo", name="synapse_selftest").data[
            "path"
        ]
        self.build(
            {"name": "shape", "type": "box"},
            {"name": "move", "type": "xform", "inputs": ["shape"]},
            {"name": "out", "type": "null", "inputs": ["move"]},
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.answer = True
        self.session.call("houdini_delete_node", node=self.net)
        self.session.close()

    def do(self, tool: str, /, **arguments: Any) -> Receipt:
        receipt = self.session.wait(self.session.call(tool, **arguments))
        self.expect(receipt.succeeded, f"{tool} to work, but: {receipt.text}")
        return receipt

    def refused(self, code: str, tool: str, /, **arguments: Any) -> Receipt:
        with self.unchanged():
            receipt = self.session.call(tool, **arguments)
        self.equal((receipt.outcome, receipt.error and receipt.error.code), ("refused", code), receipt.text)
        return receipt

    def build(self, *nodes: dict[str, Any], **options: Any) -> Receipt:
        return self.do("synapse_build", parent=self.net, nodes=list(nodes), **options)

    def set(self, name: str, parm: str, value: object, **options: Any) -> Receipt:
        return self.do("houdini_set_parm", node=self.path(name), parm=parm, value=value, **options)

    def get(self, name: str, parm: str, **options: Any) -> dict[str, Any]:
        return self.do("houdini_get_parm", node=self.path(name), parm=parm, **options).data

    def revert(self, receipt: Receipt) -> Receipt:
        return self.do("synapse_revert", receipt=receipt.id)

    def path(self, name: str) -> str:
        return f"{self.net}/{name}"

    def node(self, name: str) -> Node:
        return self.host.visit(lambda: Scene(self.host).node(self.path(name)))

    def inputs(self, name: str) -> list[str | None]:
        return [str(wire) if wire else None for wire in self.node(name).inputs]

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """The scratch network must end as it began."""
        before = self.host.visit(lambda: snapshot(self.host, self.net))
        yield
        after = self.host.visit(lambda: snapshot(self.host, self.net))
        differing = sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
        self.expect(not differing, f"the scene to be as it was, but these differ: {differing}")

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise Broken(f"Expected {what}")

    def equal(self, actual: object, wanted: object, context: str = "") -> None:
        self.expect(actual == wanted, f"{wanted!r}, got {actual!r}. {context}")

    def _decide(self, proposal: GateProposal) -> bool:
        self.asked.append(proposal)
        return self.answer


class _Borrowed:
    """A host that outlives the session."""

    def __init__(self, host: SceneHost) -> None:
        self._host = host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def close(self) -> None:
        pass


class _HostArtist:
    """For a host with no interface of its own: edits that go straight to it."""

    def __init__(self, host: SceneHost) -> None:
        self._host = host

    def create(self, parent: str, type: str, name: str) -> None:
        self._edit(lambda scene: node_edits.create(scene, parent, type, name))

    def set(self, path: str, parm: str, value: float) -> None:
        self._edit(lambda scene: set_parm(scene, path, parm, value))

    def lock(self, path: str, parm: str) -> None:
        def lock(scene: Scene) -> None:
            ref = find_parm(scene.graph, scene.node(path), parm)
            old = scene.node(path).parms[ref.name]
            new = tuple(replace(value, locked=ref.index in (None, index)) for index, value in enumerate(old))
            scene.record(SetParm(path, ref.name, old, new))

        self._edit(lock)

    def _edit(self, change: Callable[[Scene], object]) -> None:
        def apply() -> None:
            scene = Scene(self._host)
            change(scene)
            entry = Entry(secrets.token_hex(5), "By hand", "artist", tuple(scene.edits), {}, "", {})
            self._host.apply(entry.label, entry.edits, lambda: entry)

        self._host.visit(apply)
