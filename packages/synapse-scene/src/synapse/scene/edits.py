"""The plan format. Preview, approval, audit, the journal, revert, replay and diffs all use these edits.

Every edit names its node by the path that the node has at that point of the plan. An edit that sets something
holds the `old` value too, which is both its precondition and the way back.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, TypeAdapter

from synapse.scene.nodes import Inputs, Item, Parm, Timeline
from synapse.scene.types import ParmTemplate

Detail = str | tuple[float, ...] | None


@dataclass(frozen=True, slots=True)
class Create:
    node: str
    type: str
    kind: Literal["created"] = "created"


@dataclass(frozen=True, slots=True)
class Copy:
    """A copy of a node and its contents, with no inputs, and without the network's display or render flag."""

    node: str
    source: str
    kind: Literal["copied"] = "copied"


@dataclass(frozen=True, slots=True)
class Delete:
    """Nothing is wired to the node any more. The host first saves it whole, under the token `saved`."""

    node: str
    saved: str
    kind: Literal["deleted"] = "deleted"


@dataclass(frozen=True, slots=True)
class Restore:
    """Brings a deleted node back as it was saved, with its own inputs."""

    node: str
    saved: str
    kind: Literal["restored"] = "restored"


@dataclass(frozen=True, slots=True)
class Rename:
    node: str
    name: str
    kind: Literal["renamed"] = "renamed"


@dataclass(frozen=True, slots=True)
class SetParm:
    """Values, expressions and keys alike. None is a parm that a multiparm or spare parm adds or takes away."""

    node: str
    parm: str
    old: Parm | None
    new: Parm | None
    kind: Literal["parm"] = "parm"


@dataclass(frozen=True, slots=True)
class SetSpare:
    node: str
    parm: str
    old: ParmTemplate | None
    new: ParmTemplate | None
    kind: Literal["spare_parm"] = "spare_parm"


@dataclass(frozen=True, slots=True)
class SetInputs:
    node: str
    old: Inputs
    new: Inputs
    kind: Literal["inputs"] = "inputs"


@dataclass(frozen=True, slots=True)
class SetFlag:
    node: str
    flag: str
    old: bool
    new: bool
    kind: Literal["flag"] = "flag"


@dataclass(frozen=True, slots=True)
class SetOutput:
    """Which child of the network `node` has the display or render flag, where only one can."""

    node: str
    flag: str
    old: str | None
    new: str | None
    kind: Literal["output"] = "output"


@dataclass(frozen=True, slots=True)
class SetDetail:
    node: str
    detail: Literal["comment", "position", "color", "box"]
    old: Detail
    new: Detail
    kind: Literal["detail"] = "detail"


@dataclass(frozen=True, slots=True)
class SetItem:
    """A box or note in the network `node`."""

    node: str
    name: str
    old: Item | None
    new: Item | None
    kind: Literal["item"] = "item"


@dataclass(frozen=True, slots=True)
class SetTimeline:
    old: Timeline
    new: Timeline
    node: str = "/"
    kind: Literal["timeline"] = "timeline"


@dataclass(frozen=True, slots=True)
class Select:
    old: tuple[str, ...]
    new: tuple[str, ...]
    node: str = "/"
    kind: Literal["selection"] = "selection"


Setting = SetParm | SetSpare | SetInputs | SetFlag | SetOutput | SetDetail | SetItem | SetTimeline | Select
Edit = Create | Copy | Delete | Restore | Rename | Setting


def to_json(edits: Sequence[Edit]) -> list[dict[str, Any]]:
    plain: list[dict[str, Any]] = orjson.loads(orjson.dumps(edits))
    return plain


def from_json(plain: object) -> tuple[Edit, ...]:
    """Raises `pydantic.ValidationError` for anything that is not a list of edits."""
    return _adapter().validate_python(plain)


@cache
def _adapter() -> TypeAdapter[tuple[Edit, ...]]:
    return TypeAdapter(tuple[Annotated[Edit, Field(discriminator="kind")], ...])
