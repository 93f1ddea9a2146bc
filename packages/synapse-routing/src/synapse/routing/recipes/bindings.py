"""Reads a recipe's bindings from the scene, and says where it read each. Nothing is guessed."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

from synapse.core.errors import Refusal
from synapse.routing.locating import paths_of
from synapse.routing.recipes.body import Reading
from synapse.scene import usd
from synapse.scene.graph import output_of
from synapse.scene.nodes import Node, child_of, is_within
from synapse.scene.scene import Scene
from synapse.scene.wording import listed

if TYPE_CHECKING:
    from pxr import Usd

    from synapse.routing.recipes.subjects import Subject
    from synapse.scene.usd.drafts import Draft

Found = tuple[Any, str]
"""A value, and where it was read."""
_STATED = "as stated"


class Missing(Refusal):
    """The scene has nothing for a binding. One that is optional is then absent."""

    code = "unknown_binding"


class Reader:
    def __init__(self, scene: Scene, network: str | None) -> None:
        self.scene = scene
        self.network = scene.network(network) if network else None
        self.subject: Subject | None = None
        self.subject_name = ""

    @cached_property
    def draft(self) -> Draft:
        here = self.network
        return usd.drafts.Draft(self.scene, here.path if here and here.holds == "Lop" else None)

    @property
    def has_draft(self) -> bool:
        return "draft" in vars(self)

    def read(self, name: str, reading: Reading, stated: Any) -> Found:
        if reading == "subject":
            self.subject_name = name
            return self._subject(stated)
        if reading == "camera":
            return self._camera(stated)
        if reading == "prim":
            if stated is None:
                raise Missing("no prim was named", hint="Name one.")
            return str(self._prim(stated).GetPath()), _STATED
        if stated is not None:
            return stated, _STATED
        if reading in ("sop", "selected_sop"):
            return self._sop(selected_only=reading == "selected_sop")
        if reading == "lop":
            end = self.draft.end()
            if end.category != "Lop":
                raise Missing(f"{end.path} is empty", hint="Build a stage first.")
            return end.path, f"displayed in {end.parent}"
        first, last = map(round, self.scene.graph.timeline().frame_range)
        return [first, last] if reading == "frame_range" else last - first + 1, "the scene's frame range"

    def node(self, text: str) -> Node:
        here = self.network.path if self.network else None
        found = self.scene.graph.node(text) if text.startswith("/") else None
        return found or self.scene.node(paths_of(self.scene, [text], None, here)[text])

    def sop_of(self, node: Node) -> Node:
        """A SOP, or the one that an object displays."""
        if node.category == "Sop":
            return node
        shown = output_of(self.scene.graph, node.path, "display") if node.holds == "Sop" else None
        if not shown:
            raise Missing(f"{node.path} is not a SOP, and displays none.", hint="Name a SOP.")
        return self.scene.node(child_of(node.path, shown))

    def _sop(self, *, selected_only: bool) -> Found:
        graph = self.scene.graph

        def has_geometry(node: Node) -> bool:
            is_object = node.type == "geo" and output_of(graph, node.path, "display")
            return node.category == "Sop" or bool(is_object)

        selected = filter(None, map(graph.node, self.scene.host.selection()))
        found, where = list(filter(has_geometry, selected)), "the selection"
        if not found and not selected_only:
            here = self.network
            if here and here.holds == "Sop" and output_of(graph, here.path, "display"):
                return self.sop_of(here).path, f"displayed in {here.path}"
            found, where = list(filter(has_geometry, graph.children("/obj"))), "displayed in the only object"
        if len(found) > 1:
            options = listed((each.path for each in found), 5, ", ")
            raise Refusal(f"it could be any of {options}", hint="Name or select one.", code=Missing.code)
        if not found:
            raise Missing("no SOP is selected", hint="Name or select one.")
        return self.sop_of(found[0]).path, where

    def _subject(self, stated: str | None) -> Found:
        from synapse.routing.recipes.subjects import Subject, find_subject

        draft = self.draft
        prim = self._prim(stated) if stated else draft.stage.GetPseudoRoot()
        if not prim.IsPseudoRoot():
            self.subject = Subject(prim.GetPath(), usd.space.subject_bounds(prim, draft.frame))
            return str(prim.GetPath()), _STATED if stated == str(prim.GetPath()) else f"for {stated}"
        self.subject = find_subject(prim, draft.frame)
        if self.subject is None:
            hint = usd.chain.gaps(draft.cooked) or "Bring some into Solaris first."
            raise Missing(f"the stage of {draft.cooked.node} has no visible geometry", hint=hint)
        less = listed(map(str, self.subject.left_out), 3, ", ")
        where = f"the geometry on the stage of {draft.cooked.node}" + (f", less {less}" if less else "")
        return str(self.subject.path), where

    def _camera(self, stated: str | None) -> Found:
        if stated:
            prim = self._prim(stated)
            if prim.GetTypeName() != "Camera":
                raise Refusal(f"{prim.GetPath()} is not a camera", hint="Name one.", code=Missing.code)
            return str(prim.GetPath()), _STATED
        found = usd.cameras.shot_camera(self.draft.stage)
        if found is None:
            raise Missing("the stage has no camera", hint="Add one first.")
        return str(found.GetPath()), f"the shot camera on the stage of {self.draft.cooked.node}"

    def _prim(self, text: str) -> Usd.Prim:
        """A prim by its path or name, or the prim that a node puts on the stage."""
        stage = self.draft.stage
        try:
            return usd.prims.find(stage, text)
        except Refusal as no_prim:
            try:
                node = self.node(text)
            except Refusal:
                raise no_prim from None
        if node.holds == "Lop" and node.category != "Lop":
            return stage.GetPseudoRoot()
        if node.category == "Lop":
            paths = [self._made_by(node)]
        else:
            paths = [
                self._made_by(each)
                for each in self.draft.upstream()
                if is_within(usd.chain.text_of(self.scene, each, "soppath") or "", node.path)
            ] or [f"/{node.name}"]  # Where a Scene Import puts an object.
        path = paths[0] if len(paths) == 1 else None
        if path and re.fullmatch(r"(/[A-Za-z_]\w*)+", path) and (prim := stage.GetPrimAtPath(path)):
            return prim
        hint = "Name a prim." if node.category == "Lop" else f'First "bring {node.path} into Solaris".'
        hint = usd.chain.gaps(self.draft.cooked) or hint
        raise Refusal(f"no one prim on the stage comes from {node.path}", hint=hint, code=Missing.code)

    def _made_by(self, node: Node) -> str | None:
        if usd.chain.kind_of(node) == "sopimport" and not usd.chain.raw_of(node, "asreference"):
            return usd.chain.text_of(self.scene, node, "pathprefix")
        return usd.chain.prim_of(self.scene, node)
