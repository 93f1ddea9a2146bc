"""The body of a recipe file: what it reads from the scene, and its steps. docs/recipes.md describes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from synapse.core.errors import Refusal
from synapse.routing.recipes.headers import Header
from synapse.scene.nodes import Value
from synapse.scene.types import ParmTemplate
from synapse.scene.wording import listed

Reading = Literal["subject", "prim", "camera", "sop", "selected_sop", "lop", "frame_range", "frame_count"]
Positive = Annotated[float, Field(gt=0)]
Triple = tuple[float, float, float]
_HEADER_KEYS = ("format", "name", "summary", "builds", "phrases", "includes", "arguments")


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


T = TypeVar("T", bound=Table)


class Body(Table):
    reads: dict[str, Reading] = {}
    optional: list[str] = []
    fixed: dict[str, Any] = {}
    steps: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=200)]
    note: str = ""


class NodeEntry(Table):
    name: str
    type: str
    stands_for: str | None = None
    parms: dict[str, Any] = {}
    inputs: list[str] = []
    named_inputs: dict[str, str] = {}
    display: bool = False
    bypass: bool = False
    comment: str = ""
    spare: list[ParmTemplate] = []
    stored: dict[str, tuple[Value, ...]] = {}
    """Parms exactly as a scene holds them, such as keys with their slopes."""


class Nodes(Table):
    category: str | None = None
    after: str | None = None
    branch: bool = False
    own_render: bool = False
    """Where the chain already ends in render nodes, branch off ahead of them, so that they stay as they are."""
    shows: list[str] = []
    nodes: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=5000)]


class Light(Table):
    name: str
    kind: Literal["rect", "sphere", "spot", "disk", "cylinder", "distant", "dome"] = "rect"
    azimuth: float = 45.0
    elevation: float = 35.0
    distance: Positive = 3.0
    size: Positive | None = None
    intensity: float | None = None
    exposure: float = 0.0
    color: Triple | None = None
    kelvin: float | None = None
    texture: str | None = None


class Camera(Table):
    name: str
    azimuth: float = 0.0
    elevation: float = 15.0
    margin: Annotated[float, Field(ge=0)] = 0.1
    focal_length: Positive | None = None
    around: Positive | None = None
    rig: str | None = None
    turn: Annotated[int, Field(ge=2)] | None = None
    stands_for: str | None = None


class Material(Table):
    name: str
    look: dict[str, float | Triple] = {}
    assign: str | None = None


class Ball(Table):
    path: str
    radius: Positive
    at: Triple


class Backdrop(Table):
    path: str
    size: Positive = 8.0


def body_of(header: Header) -> Body:
    return read(Body, {key: each for key, each in header.document.items() if key not in _HEADER_KEYS})


def read(kind: type[T], table: Mapping[str, Any]) -> T:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg'].lower()}" for each in error.errors())
        raise faulty(listed(problems, 4, "; ")) from None


def faulty(problem: str, hint: str = "") -> Refusal:
    """A mistake in the file, not in the request. Whoever runs the recipe adds the file's name."""
    return Refusal(problem, hint=hint, code="bad_recipe")
