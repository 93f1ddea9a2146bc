"""The scene tools, and the argument types that they share."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

NodePath = Annotated[str, Field(max_length=4096)]
Tokens = Annotated[int, Field(ge=50, description="Most tokens to answer with.")]
Color = tuple[
    Annotated[float, Field(ge=0, le=1)],
    Annotated[float, Field(ge=0, le=1)],
    Annotated[float, Field(ge=0, le=1)],
]

_SCALARS = [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]
ParmValue = Annotated[
    Any,
    WithJsonSchema(
        {
            "anyOf": [
                *_SCALARS,
                {"type": "array", "items": {"anyOf": [*_SCALARS, {"type": "object"}]}},
                {"type": "object"},
            ]
        }
    ),
]
"""Left as it came, for the parm's own type to convert."""
