"""Plain-language requests without a model: the parser, the router, recipes and knowledge."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "CommandParser": "parser",
    "Intent": "intents",
    "KnowledgeIndex": "knowledge.index",
    "ResponseCache": "cache",
    "TieredRouter": "router",
}

if TYPE_CHECKING:
    from synapse.routing.cache import ResponseCache as ResponseCache
    from synapse.routing.intents import Intent as Intent
    from synapse.routing.knowledge.index import KnowledgeIndex as KnowledgeIndex
    from synapse.routing.parser import CommandParser as CommandParser
    from synapse.routing.router import TieredRouter as TieredRouter
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'synapse.routing' has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
