"""The installed tools. Each is imported only when it is first needed."""

from __future__ import annotations

from collections.abc import Iterable

from synapse.core import plugins
from synapse.core.errors import Refusal, did_you_mean
from synapse.core.tools import Tool

EVERYDAY = (
    "synapse_inspect_scene",
    "synapse_inspect_node",
    "synapse_find",
    "synapse_changes",
    "houdini_scene_info",
    "synapse_build",
    "houdini_set_parm",
    "houdini_delete_node",
    "synapse_batch",
    "synapse_revert",
    "houdini_render",
    "houdini_execute_python",
    "synapse_search",
    "synapse_find_tools",
    "synapse_read",
    "synapse_act",
)
"""What a model is offered at first, where installed. It finds the rest with `synapse_find_tools`."""


class Registry:
    def __init__(self, extra: Iterable[Tool] = ()) -> None:
        self._declared = plugins.declared("synapse.tools")
        self._loaded = {each.name: each for each in extra}
        self.broken: dict[str, str] = {}

    def names(self) -> list[str]:
        return sorted({*self._declared, *self._loaded})

    def get(self, name: str) -> Tool:
        if name in self._loaded:
            return self._loaded[name]
        if name not in self._declared:
            hint = did_you_mean(name, self.names(), otherwise="Search with synapse_find_tools.")
            raise Refusal(f"There is no tool {name[:80]!r}.", hint=hint, code="unknown_tool")
        try:
            found = self._declared[name].load()
            if not isinstance(found, Tool) or found.name != name:
                raise TypeError(f"it must be a @tool function named {name}")
        except Exception as error:
            self.broken[name] = f"The tool {name} ({self._declared[name].value}) did not load: {error!r}."
            raise Refusal(
                self.broken[name], hint="Mend or remove its package.", code="broken_tool"
            ) from error
        self._loaded[name] = found
        return found

    def all(self) -> list[Tool]:
        return self._working(self.names())

    def everyday(self) -> list[Tool]:
        return self._working(name for name in EVERYDAY if name in self._declared)

    def _working(self, names: Iterable[str]) -> list[Tool]:
        tools = []
        for name in names:
            try:
                tools.append(self.get(name))
            except Refusal as broken:
                plugins.log.warning(broken.message)
        return tools
