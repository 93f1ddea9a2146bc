"""USD stages, read and edited the same way on every host.

Importing this does not load `pxr`: `usd.lights` and the other modules load when they are first used.
"""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from synapse.core.errors import Refusal

if TYPE_CHECKING:
    from synapse.scene.usd import (
        attribute_edits,
        cameras,
        chain,
        details,
        drafts,
        light_edits,
        lights,
        material_edits,
        materials,
        opinions,
        placing,
        prim_edits,
        prims,
        space,
        survey,
        values,
    )

__all__ = [
    "attribute_edits",
    "cameras",
    "chain",
    "details",
    "drafts",
    "light_edits",
    "lights",
    "material_edits",
    "materials",
    "opinions",
    "placing",
    "prim_edits",
    "prims",
    "space",
    "survey",
    "values",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("pxr") is None:
            raise Refusal(
                "Working with USD outside Houdini needs OpenUSD, which is not installed.",
                hint="Install it with: pip install usd-core",
                code="needs_usd",
            )
        return import_module(f"{__name__}.{name}")
