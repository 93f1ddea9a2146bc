"""Hands the open scene to another hython."""

from __future__ import annotations

from pathlib import Path

import hou

from synapse.hom.host import HoudiniHost
from synapse.hom.live import render_process
from synapse.hom.live.files import LiveFiles
from synapse.hom.live.rendering import saved_copy
from synapse.hom.production.caches import SceneCopy


class LiveCopies:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def hython(self) -> Path:
        return Path(render_process.hython())

    def copy_scene(self, folder: Path) -> SceneCopy:
        def copy() -> SceneCopy:
            file = saved_copy(folder / f"copy{LiveFiles(self._host).extension()}")
            variables = dict(self._host.info().variables)
            libraries = [each for each in hou.hda.loadedFiles() if Path(each).exists()]
            return SceneCopy(file, hou.hipFile.path(), variables, libraries)

        return self._host.on_main(copy)
