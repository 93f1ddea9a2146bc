"""Task (TOP) networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

ROOTS = ("/tasks", "/obj", "/stage", "/out")
State = Literal["waiting", "cooking", "cooked", "failed", "cancelled"]


@dataclass(frozen=True, slots=True)
class Cook:
    network: str
    stopping: bool
    """It has been cancelled, and has not ended yet."""


class TaskCooks(Protocol):
    """The TOP cooks of this Houdini, whoever started them. Both methods work from any thread."""

    def running(self) -> Sequence[Cook]:
        """One for each TOP network that is cooking, anywhere under `ROOTS`."""

    def cancel(self, node: str) -> None:
        """Ask the cook of this TOP network, or of this TOP node's, to stop. `running` tells when it has."""


@dataclass(frozen=True, slots=True)
class WorkItem:
    node: str
    name: str
    state: State
    frame: float
    seconds: float
    outputs: tuple[str, ...]
    log: str


@dataclass(frozen=True, slots=True)
class Progress:
    cooking: bool
    counts: dict[str, dict[State, int]]
    """For each TOP node that has work items."""
    errors: dict[str, str]


class Tasks(TaskCooks, Protocol):
    """`node` is a TOP node, which stands for itself and what feeds it, or a network, for its output."""

    def target(self, node: str) -> str:
        """The TOP node to cook. Refuses where there is no work to do."""

    def start(self, node: str, *, generate_only: bool) -> None: ...

    def pause(self, node: str) -> None: ...

    def dirty(self, node: str, *, everything: bool, delete_files: bool) -> None: ...

    def progress(self, node: str) -> Progress: ...

    def items(self, node: str, state: State | None, skip: int, most: int) -> Sequence[WorkItem]: ...
