"""A scene file, or an empty scene, as snapshots. Nodes and parms are converted when first asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from synapse import hip
from synapse.core.errors import SynapseError
from synapse.scene.host import Saved
from synapse.scene.nodes import (
    FLAGS,
    Item,
    Key,
    Node,
    Parm,
    Parms,
    Timeline,
    Value,
    Wire,
    default_parm,
    trimmed,
)
from synapse.scene.types import VARIADIC, NodeType, ParmTemplate, Templates
from synapse.standalone.stored import from_dialog, language, typed
from synapse.standalone.type_library import TypeLibrary

_MANAGERS = {"obj": "Object", "out": "Driver", "stage": "Lop", "mat": "Vop", "tasks": "TopNet"}
_NO_FLAGS: frozenset[str] = frozenset()
_ROOT = Node("/", None, None, "Manager", sealed=True, uid="/")


class UnreadableScene(SynapseError):
    code = "unreadable_scene"


@contextmanager
def reading() -> Iterator[None]:
    """Records are parsed lazily, so damage can come to light at any time."""
    try:
        yield
    except hip.HipError as error:
        raise UnreadableScene(error.message, hint=error.hint) from None


class FileSource:
    def __init__(self, file: hip.HipFile | None) -> None:
        self.file = file
        self.types = TypeLibrary(file)
        self._stored: Mapping[str, hip.Node] = file.nodes if file else {}
        managers = [self._converted(node) for node in self._stored.values() if node.parent == "/"]
        managers += [
            Node(f"/{name}", None, "Manager", holds, uid=f"/{name}")
            for name, holds in _MANAGERS.items()
            if f"/{name}" not in self._stored
        ]
        self._nodes = {node.path: node for node in (_ROOT, *managers)}
        self._children: dict[str, Sequence[Node]] = {"/": managers}

    def node(self, path: str) -> Node | None:
        node = self._nodes.get(path)
        if node is None and path in self._stored:
            node = self._nodes[path] = self._converted(self._stored[path])
        return node

    def children(self, path: str) -> Sequence[Node]:
        if path not in self._children:
            if path not in self._stored:
                return ()
            self._children[path] = [
                node for child in self._stored[path].children if (node := self.node(child.path))
            ]
        return self._children[path]

    def items(self, path: str) -> Mapping[str, Item]:
        return self._items.get(path, {})

    def timeline(self) -> Timeline:
        file = self.file
        return Timeline(file.fps, file.frame, file.frame_range, file.playback_range) if file else Timeline()

    def selection(self) -> tuple[str, ...]:
        return self._selection

    def node_type(self, category: str, name: str, *, exact: bool = True) -> NodeType | None:
        with reading():
            return (self.types.exact if exact else self.types.preferred)(category, name)

    def may_refer_to(self, path: str) -> Iterable[str]:
        name = path.rpartition("/")[2]
        if (
            self.file
            and self.file.container != "mime"
            and name.encode(errors="replace") not in self.file.data
        ):
            return ()
        return [node.path for node in self._stored.values() if node.may_contain(name)]

    def saved(self, token: str) -> Saved | None:
        return None

    @cached_property
    def _selection(self) -> tuple[str, ...]:
        return tuple(node.path for node in self._stored.values() if "picked" in node.flags and node.type)

    @cached_property
    def _items(self) -> dict[str, dict[str, Item]]:
        items: dict[str, dict[str, Item]] = {}
        for box in self.file.boxes.values() if self.file else ():
            items.setdefault(box.parent, {})[_name(box.path)] = Item(
                "box", box.title, box.position, box.size, box.color
            )
        for note in self.file.notes.values() if self.file else ():
            items.setdefault(note.parent, {})[_name(note.path)] = Item(
                "note", note.text, note.position, note.size, note.color
            )
        return items

    @cached_property
    def _boxes(self) -> dict[str, str]:
        return {
            member: _name(box.path)
            for box in (self.file.boxes.values() if self.file else ())
            for member in box.members
        }

    def _converted(self, node: hip.Node) -> Node:
        wires: list[Wire | None] = []
        for each in node.inputs:
            if each.input > 10 * VARIADIC:
                raise UnreadableScene(
                    f"{node.path} has an input numbered {each.input}.", hint="The file is damaged."
                )
            wires += [None] * (each.input + 1 - len(wires))
            wires[each.input] = (
                Wire(_name(each.source), each.output) if each.source else Wire(f"({each.subnet_input})")
            )
        flags = node.flags & FLAGS.get(
            node.category or "", _NO_FLAGS
        )  # Files hold flags that mean nothing there.
        return Node(
            node.path,
            node.type,
            node.category,
            node.child_category,
            trimmed(wires),
            flags | {"frozen"} if node.frozen else flags,
            _StoredParms(self, node),
            node.comment,
            node.position,
            node.color,
            self._boxes.get(node.path),
            node.locked_asset or node.role == "synthesised",
            output_names=node.output_names,
            uid=node.path,
        )


def _name(path: str) -> str:
    return path.rpartition("/")[2]


class _StoredParms(Parms):
    __slots__ = ("_node", "_source")

    def __init__(self, source: FileSource, node: hip.Node) -> None:
        super().__init__()
        self._source = source
        self._node = node

    def may_contain(self, text: str) -> bool:
        return self._node.may_contain(text, ignore_case=True)

    def load(self) -> tuple[dict[str, Parm], dict[str, ParmTemplate]]:
        node = self._node
        with reading():
            kind = self._source.node_type(node.category, node.type) if node.category and node.type else None
            own = kind.parms if kind else Templates()
            spare = Templates.of(from_dialog(node.spare_parms))
            values = {
                name: self._parm(parm, spare.get(name) or own.get(name)) for name, parm in node.parms.items()
            }
        for (
            name,
            template,
        ) in own.by_name.items():  # As Houdini does, on loading a file from an older version.
            if (
                name not in values
                and template.default
                and "#" not in name
                and template.kind not in ("multiparm", "ramp")
            ):
                values[name] = default_parm(template)
        return values, dict(spare.by_name)

    def _parm(self, parm: hip.Parm, template: ParmTemplate | None) -> Parm:
        values = []
        for index, stored in enumerate(parm.values):
            channel = None if isinstance(stored, str) else self._node.channels.get(stored.channel)
            if channel and channel.keys:
                outside = (
                    None if channel.before == channel.after == "extend" else (channel.before, channel.after)
                )
                values.append(
                    Value(None, tuple(map(self._key, channel.keys)), parm.is_locked(index), outside)
                )
            else:
                text = stored if isinstance(stored, str) else stored.value
                values.append(Value(typed(text, template), (), parm.is_locked(index)))
        return tuple(values)

    def _key(self, key: hip.Key) -> Key:
        frame = round(key.time * self._source.timeline().fps + 1, 4)
        return Key(
            frame,
            key.expr,
            key.value,
            language(key.language),
            key.slope,
            key.accel,
            key.in_value,
            key.in_slope,
            key.in_accel,
        )
