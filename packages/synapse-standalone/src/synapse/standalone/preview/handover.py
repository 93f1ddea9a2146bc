"""Hands a stage that lives in memory to another process, without flattening it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pxr import Sdf, Usd, UsdUtils


class Handover:
    """Copies the layers that no file holds, so that later cooks cannot change them. The rest stay on disk."""

    def __init__(self, stage: Usd.Stage) -> None:
        self._copies: dict[str, Sdf.Layer] = {}
        for layer in stage.GetUsedLayers():
            if layer.anonymous:
                self._copies[layer.identifier] = Sdf.Layer.CreateAnonymous()
                self._copies[layer.identifier].TransferContent(layer)
        session = stage.GetSessionLayer()
        self._root, self._session = stage.GetRootLayer().identifier, session.identifier if session else None
        self._muted = list(stage.GetMutedLayers())
        self._rules = [(str(path), rule.name) for path, rule in stage.GetLoadRules().GetRules()]

    def write(self, folder: Path) -> dict[str, Any]:
        """The fields of an `Order` that open the stage."""
        files = {name: (folder / f"{number}.usdc").as_posix() for number, name in enumerate(self._copies)}
        for name, layer in self._copies.items():
            UsdUtils.ModifyAssetPaths(layer, lambda path: files.get(path, path))
            if not layer.Export(files[name]):
                raise OSError(f"Cannot write {files[name]}")
        return {
            "stage": files.get(self._root, self._root),
            "session_layer": self._session and files.get(self._session, self._session),
            "muted_layers": self._muted,
            "load_rules": self._rules,
        }
