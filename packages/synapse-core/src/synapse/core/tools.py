"""A tool is one typed function. Its name, schema and documentation come from its signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import Field, create_model

from synapse.core.arguments import Arguments, flat_schema, parse
from synapse.core.calls import Call

Kind = Literal["read", "edit", "job", "code", "stop", "relay"]
"""`read` and `stop` tools return an `Answer`; `edit`, `job` and `code` tools a `Plan`. A `stop` tool always
passes, even in read-only mode. A `relay` forwards to other tools, and returns a `Receipt`."""

PLANNING_KINDS = ("edit", "job", "code")
_Preview = Annotated[bool, Field(description="Only show what would change.")]


@dataclass(frozen=True)
class Tool:
    """Parameters whose type has a `from_call(call)` class method are supplied; the rest are arguments."""

    function: Callable[..., Any]
    kind: Kind
    bulk: bool = False
    """It may read the whole scene, so the host should not hold its main thread for it."""
    destructive: bool = False
    changes: bool = False
    """For a relay: it may reach tools that change things."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.function) or "").split("\n\n")
        return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    @property
    def read_only(self) -> bool:
        return self.kind == "read" or (self.kind == "relay" and not self.changes)

    @cached_property
    def supplied(self) -> dict[str, Any]:
        return {name: hint for name, hint in self._hints.items() if hasattr(hint, "from_call")}

    @cached_property
    def visits_host(self) -> bool:
        return any(getattr(hint, "visits_host", False) for hint in self.supplied.values())

    @cached_property
    def schema(self) -> dict[str, Any]:
        return flat_schema(self._model)

    def validate(self, given: object) -> tuple[dict[str, Any], bool]:
        """The function's arguments, and whether only a preview is wanted."""
        arguments = dict(vars(parse(self._model, given)))
        return arguments, self.kind in PLANNING_KINDS and arguments.pop("preview")

    def invoke(self, call: Call, arguments: Mapping[str, Any], *reuse: object) -> Any:
        """Call the function. Objects in `reuse` are supplied in place of fresh ones of their type."""
        ready = {type(each): each for each in reuse}
        supplied = {
            name: ready[hint] if hint in ready else hint.from_call(call)
            for name, hint in self.supplied.items()
        }
        return self.function(**supplied, **arguments)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        hints = get_type_hints(self.function, include_extras=True)
        hints.pop("return", None)
        return hints

    @cached_property
    def _model(self) -> type[Arguments]:
        fields: dict[str, Any] = {
            name: (self._hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function).parameters.items()
            if name not in self.supplied
        }
        if self.kind in PLANNING_KINDS:
            fields["preview"] = (_Preview, False)
        return create_model(self.name, __base__=Arguments, **fields)


def tool(
    kind: Kind, *, bulk: bool = False, destructive: bool = False, changes: bool = False
) -> Callable[[Callable[..., Any]], Tool]:
    """Make a function a tool. Publish it as a `synapse.tools` entry point under the function's name."""
    return lambda function: Tool(function, kind, bulk, destructive, changes)
