"""The USD tools, and the argument types that they share."""

from typing import Annotated

from pydantic import BeforeValidator, Field

PrimPath = Annotated[
    str, Field(max_length=4096, description="A prim path, or a name that only one prim has.")
]
Lop = Annotated[str | None, Field(max_length=4096, description="Default: the displayed LOP.")]
Frame = Annotated[float | None, Field(description="Default: the current frame.")]
Replace = Annotated[bool, Field(description="Override animation. Needs approval.")]
_Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]
Vector = tuple[_Coordinate, _Coordinate, _Coordinate]
Share = Annotated[float, Field(ge=0, le=1)]
_Channel = Annotated[float, Field(ge=0, le=1e6)]
Rgb = Annotated[tuple[_Channel, _Channel, _Channel], Field(description="Linear RGB.")]
Prims = Annotated[
    list[Annotated[str, Field(max_length=4096)]],
    Field(max_length=5000, description="Prim paths; * and ** are wildcards."),
    BeforeValidator(
        lambda given: (
            given[0].split()
            if isinstance(given, list) and len(given) == 1 and isinstance(given[0], str)
            else given
        )
    ),
]
Azimuth = Annotated[float, Field(description="Degrees around the subject: 0 in front, 90 at +X.")]
Elevation = Annotated[float, Field(ge=-90, le=90, description="Degrees above the subject.")]
