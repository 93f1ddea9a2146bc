"""A task, and the checks that grade it. They read the scene, never the reply."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from synapse.core.errors import SynapseError
from synapse.core.session import Session


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Call(_Table):
    tool: str
    args: dict[str, Any] = {}


class Check(Call):
    """A read whose data must hold `expect`, or which must find no such node."""

    expect: dict[str, Any] = {}
    absent: bool = False
    at_frame: float | None = None

    def fault(self, session: Session) -> str:
        if self.at_frame is not None:
            session.call("houdini_set_frame", frame=self.at_frame)
        read, what = session.send(self.tool, self.args), " ".join(map(str, self.args.values())) or self.tool
        if self.absent:
            return "" if read.error and read.error.code == "unknown_node" else f"{what} still exists"
        if read.error:
            return read.error.message
        wrong = (key for key, wanted in self.expect.items() if not _holds(read.data.get(key), wanted))
        return "; ".join(
            f"{what}: {key} is {str(read.data.get(key))[:80]}, not {self.expect[key]}" for key in wrong
        )


class Task(_Table):
    name: str
    scene: str
    request: str
    setup: list[Call] = []
    checks: list[Check]
    may_change: list[str]
    """Nodes, and all inside them. `PATH+` allows only new nodes there, and `PATH WORD` only that parm, flag or kind."""
    approves: bool = False
    """Whether the artist says yes to a delete or a cut wire. Code is always declined."""
    solution: list[Call]
    """One way to do it, which shows that it can be done."""

    def faults(self, session: Session, since: int) -> list[str]:
        changes = session.call("synapse_changes", since=since)
        if not changes.succeeded:
            raise SynapseError(f"Task {self.name} cannot be graded. {changes.text}")
        rows = changes.data["changes"]
        new = {row["node"] for row in rows if row["kind"] == "created"}
        strays = sorted({row["node"] for row in rows if not self._allows(row, row["node"] in new)})
        faults = [fault for check in self.checks if (fault := check.fault(session))]
        return faults + [f"{node} was changed in a way that nobody asked for" for node in strays]

    def _allows(self, change: Mapping[str, Any], is_new: bool) -> bool:
        if change["kind"] == "selection" or change.get("detail") == "position":
            return True
        for allowed in self.may_change:
            path, _, parm = allowed.removesuffix("+").partition(" ")
            inside = f"{change['node']}/".startswith(f"{path.rstrip('/')}/")
            if (
                inside
                and (is_new or not allowed.endswith("+"))
                and parm in ("", change.get("parm"), change.get("flag"), change["kind"])
            ):
                return True
        return False


def _holds(found: Any, wanted: Any) -> bool:
    """Tables may hold more than is wanted. `{has = X}` asks for an item, and `{lacks = X}` for none."""
    if isinstance(wanted, dict):
        if wanted.keys() & {"has", "lacks"}:
            items = found.values() if isinstance(found, dict) else found or ()
            return any(_holds(each, wanted.get("has", wanted.get("lacks"))) for each in items) == (
                "has" in wanted
            )
        return isinstance(found, dict) and all(_holds(found.get(key), each) for key, each in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_holds, found, wanted))
    if isinstance(wanted, int | float) and isinstance(found, int | float):
        return math.isclose(found, wanted, abs_tol=1e-3)
    return bool(found == wanted)
