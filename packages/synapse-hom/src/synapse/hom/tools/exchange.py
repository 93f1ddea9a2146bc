"""Tools that carry things between Houdini and the standalone host: node types out, and edits in."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

import orjson
from pydantic import Field, ValidationError

from synapse.core.determinism import content_digest
from synapse.core.errors import Refusal, did_you_mean
from synapse.core.receipts import Answer
from synapse.core.tools import tool
from synapse.hom.abilities import Catalogue, SceneFiles
from synapse.scene.edits import Delete, Restore, SetFlag, from_json
from synapse.scene.plan import Plan
from synapse.scene.replaying import replay
from synapse.scene.scene import MOST_EDITS, Scene

_PAGE_TYPES = 100
_PAGE_BYTES = 300_000


@tool("read", bulk=True)
def houdini_export_catalog(
    scene: Scene,
    category: Annotated[str | None, Field(description="Omit to list the categories.")] = None,
    skip: Annotated[int, Field(ge=0)] = 0,
) -> Answer:
    """One page of Houdini's catalogue of node types, as data for `synapse catalog export`, which saves them all."""
    catalogue = scene.needs(Catalogue, "Exporting the catalogue")  # type: ignore[type-abstract]
    categories = catalogue.categories()
    advice = (
        "To save the catalogue, run `synapse catalog export DIR`; to look a type up, use synapse_node_types."
    )
    if category is None:
        data = {"categories": categories, "build": scene.host.info().houdini_version}
        return Answer(f"{' '.join(categories)}\n{advice}", data)
    if category not in categories:
        hint = did_you_mean(category, categories)
        raise Refusal(f"There is no category {category[:80]!r}.", hint=hint, code="bad_argument")
    names = list(scene.host.type_names(category))
    types: dict[str, Any] = {}
    aliases: dict[str, str] = {}
    size = 0
    for name in names[skip : skip + _PAGE_TYPES]:
        types[name], others = catalogue.describe(category, name)
        aliases |= dict.fromkeys(others, name)
        if (size := size + len(orjson.dumps(types[name]))) > _PAGE_BYTES:
            break
    following = skip + len(types) if skip + len(types) < len(names) else None
    text = f"{len(types)} of {len(names)} {category} types. {advice}"
    return Answer(text, {"types": types, "aliases": aliases, "next": following})


@tool("edit", destructive=True)
def synapse_replay(
    scene: Scene,
    edits: Annotated[
        list[dict[str, Any]],
        Field(min_length=1, max_length=MOST_EDITS, description="From a journal or a preview."),
    ],
) -> Plan:
    """Replay in Houdini the edits that were made without it, all or nothing. `synapse replay` sends a journal's."""
    scene.needs(SceneFiles, "Replaying edits")  # type: ignore[type-abstract]
    try:
        recorded = from_json(edits)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise Refusal(f"edits.{where} is not an edit: {first['msg'][:200]}.", code="bad_argument") from None
    own = content_digest(edits)
    for number, edit in enumerate(recorded, 1):
        with scene.noting_problems(f"Edit {number}: "):
            if isinstance(edit, Delete | Restore):  # It must not reach the saved copies of other edits.
                edit = replace(edit, saved=f"{own} {edit.saved}")
            if isinstance(edit, SetFlag) and edit.flag == "frozen":
                raise Refusal("Only the artist can freeze or unfreeze a node.", code="no_such_flag")
            replay(scene, edit)
    return Plan(
        scene, f"Replay {len(recorded)} edit{'s' * (len(recorded) != 1)}", {"replayed": len(recorded)}
    )
