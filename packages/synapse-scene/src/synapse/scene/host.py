"""What a host must do for the scene tools to work on it. `synapse.scene.compliance` checks one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from synapse.core.calls import Host
from synapse.core.errors import SynapseError
from synapse.scene.edits import Edit
from synapse.scene.history import Entry, History
from synapse.scene.nodes import Item, Node, Timeline
from synapse.scene.types import NodeType, Raw

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Saved:
    """A deleted node and all that was in it, parents first."""

    nodes: tuple[Node, ...]
    items: Mapping[str, Mapping[str, Item]]
    index: int
    """Its place among its siblings."""


@dataclass(frozen=True, slots=True)
class SceneInfo:
    file: str | None
    houdini_version: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    """What anyone who looks at this scene should be told first."""
    about_types: str = ""
    """Where the host does not know every node type: how to teach it more."""


class CannotEvaluate(SynapseError):
    code = "cannot_evaluate"


class Source(Protocol):
    """A scene that can be read. Nothing here cooks a node or evaluates a parm."""

    def node(self, path: str) -> Node | None: ...

    def children(self, path: str) -> Sequence[Node]: ...

    def items(self, path: str) -> Mapping[str, Item]:
        """The boxes and notes of a network, by name."""

    def timeline(self) -> Timeline: ...

    def selection(self) -> tuple[str, ...]: ...

    def node_type(self, category: str, name: str, *, exact: bool = True) -> NodeType | None:
        """Unless `exact`, the type that Houdini would make for this name: aliases and newest version."""

    def may_refer_to(self, path: str) -> Iterable[str]:
        """Nodes whose parms may name this node, or anything in it. Too many is fine; too few is not."""

    def saved(self, token: str) -> Saved | None: ...


class SceneHost(Host, Source, Protocol):
    @property
    def history(self) -> History: ...

    def info(self) -> SceneInfo: ...

    def type_names(self, category: str) -> Iterable[str]: ...

    def evaluate(self, path: str, parm: str, index: int, frame: float | None = None) -> Raw:
        """One component's value. Raises `CannotEvaluate` with the reason rather than guess."""

    def apply(self, label: str, edits: Sequence[Edit], confirm: Callable[[], Entry]) -> None:
        """Make the edits as one step, call `confirm`, and add the entry that it returns to `history`.

        `confirm` reads the result back. If it or any edit raises, put everything back and raise `RolledBack`,
        or `PartlyApplied` where that too fails. If the scene is not as the edits expect, raise `Stale` first.
        """

    def changes(self, since: int) -> Sequence[tuple[Edit, str]]:
        """The net change from that revision (0: the oldest known) to now, each with who made it."""

    def capability(self, kind: type[T]) -> T | None:
        """The host's way of doing something optional, such as rendering."""


def walk(source: Source, root: str = "/") -> Iterator[Node]:
    """Everything below `root`, parents first."""
    pending = list(reversed(source.children(root)))
    while pending:
        node = pending.pop()
        yield node
        if node.holds is not None:
            pending += reversed(source.children(node.path))
