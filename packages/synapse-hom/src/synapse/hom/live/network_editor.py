"""What Houdini's network editor shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import hou

from synapse.hom.host import HoudiniHost
from synapse.scene.network_editor import EditorView, Rect


def of_host(_: HoudiniHost) -> LiveNetworkEditor | None:
    return LiveNetworkEditor() if hou.isUIAvailable() else None


class LiveNetworkEditor:
    def view(self) -> EditorView | None:
        if (editor := _shown()) is None:
            return None
        pane = cast(Any, editor).qtScreenGeometry()  # Recorded in Houdini 21 and 22, but not in the stubs.
        area, bounds = _rect(editor.screenBounds()), _rect(editor.visibleBounds())
        if min(*area[2:], *bounds[2:]) <= 0:
            return None
        return EditorView(
            editor.pwd().path(), (pane.x(), pane.y(), pane.width(), pane.height()), area[2:], bounds
        )

    def node_rects(self, paths: Sequence[str]) -> dict[str, Rect]:
        if (editor := _shown()) is None:
            return {}
        network = editor.pwd().path()
        nodes = {path: hou.node(path) for path in paths if (path.rpartition("/")[0] or "/") == network}
        return {path: _rect(editor.itemRect(node)) for path, node in nodes.items() if node is not None}


def _shown() -> hou.NetworkEditor | None:
    editors = (tab for tab in hou.ui.currentPaneTabs() if tab.type() == hou.paneTabType.NetworkEditor)
    return cast("hou.NetworkEditor | None", next(editors, None))


def _rect(box: hou.BoundingRect) -> Rect:
    least, size = box.min(), box.size()
    return least[0], least[1], size[0], size[1]
