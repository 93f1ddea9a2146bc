"""A scene file exactly as it was saved, for comparing and for searching many."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import xxhash

from synapse import hip
from synapse.scene.host import SceneInfo, Source
from synapse.scene.nodes import Node, Parm, Value
from synapse.scene.types import NodeType, ParmTemplate
from synapse.standalone import usd_file
from synapse.standalone.file_source import FileSource, StoredParms, UnreadableScene, reading
from synapse.standalone.stored import typed

_SET_BY_SAVING = frozenset("HIP HIPFILE HIPNAME POSE EYE DRIVER DRIVERPATH HANDLE_STATUS status".split())


class SavedFile(FileSource):
    def __init__(self, path: str | None, like: Source | None = None) -> None:
        self._path = None if path is None else Path(path).absolute()
        self._like = like
        if self._path and self._path.suffix.lower() in usd_file.SUFFIXES:
            raise UnreadableScene(
                f"{path} is a USD file, not a Houdini scene.", hint="OpenUSD's usddiff compares USD files."
            )
        with reading():
            super().__init__(None if path is None else hip.read(path))

    def node_type(self, category: str, name: str, *, exact: bool = True) -> NodeType | None:
        lent = self._like and self._like.node_type(category, name, exact=exact)
        return lent or super().node_type(category, name, exact=exact)

    def info(self) -> SceneInfo:
        if self.file is None or self._path is None:
            return SceneInfo(None)
        return SceneInfo(str(self._path), self.file.version, self.variables_at(self._path))

    def settings(self) -> Mapping[str, str]:
        if self.file is None:
            return {}
        found = {
            f"${name}": value
            for name, value in self.file.variables.items()
            if name not in _SET_BY_SAVING and not name.startswith("_HIP_")
        }
        found |= {
            "hou.session": self.file.session_code,
            "expression functions": self.file.expression_functions,
        }
        found["asset libraries"] = "\n".join(sorted(self.file.libraries))
        with reading():
            for (category, name), section, body in self.file.definitions.embedded_sections():
                binary = b"\0" in body
                text = f"digest {xxhash.xxh3_64_hexdigest(body)}" if binary else body.decode(errors="replace")
                found[f"embedded asset {category}/{name} {section}"] = text
        return {name: text for name, text in found.items() if text}

    def sift(self, is_wanted: Callable[[str, str], object], words: Sequence[Sequence[str]]) -> Iterator[Node]:
        for stored in self._stored.values():
            if (
                stored.type
                and is_wanted(stored.type, stored.name)
                and all(any(_may_have(stored, word) for word in group) for group in words)
                and (node := self.node(stored.path))
            ):
                yield replace(node, category=None, parms=_UntypedParms(self, stored))


class _UntypedParms(StoredParms):
    """Working out a node's type costs several times as much as reading the whole file."""

    def may_contain(self, text: str) -> bool:
        return self._node.may_contain(text, ignore_case=True)

    def load(self) -> tuple[dict[str, Parm], dict[str, ParmTemplate]]:
        with reading():
            return {name: self._converted(parm) for name, parm in self._node.parms.items()}, {}

    def _converted(self, parm: hip.Parm) -> Parm:
        brief = all(isinstance(each, str) and len(each) < 80 for each in parm.values)
        return _plain(parm.values) if brief else self._parm(parm, None)


@lru_cache(maxsize=4096)
def _plain(texts: tuple[str, ...]) -> Parm:
    """Most parms hold one of a few values."""
    return tuple(Value(typed(text, None)) for text in texts)


def _may_have(node: hip.Node, word: str) -> bool:
    return word.casefold() in node.comment.casefold() or node.may_contain(word, ignore_case=True)
