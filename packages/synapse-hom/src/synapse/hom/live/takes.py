"""Lists, makes and switches takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import hou

from synapse.core.errors import RolledBack, SynapseError
from synapse.hom.host import HoudiniHost
from synapse.hom.live.cooks import found
from synapse.hom.production.takes import Take
from synapse.hom.steps import reason
from synapse.scene.edits import Edit


class LiveTakes:
    def __init__(self, host: HoudiniHost) -> None:
        self._host = host

    def all(self) -> Sequence[Take]:
        return self._host.on_main(lambda: list(_below(hou.takes.rootTake(), None)))

    def switch(
        self, name: str, parent: str | None, include: Sequence[tuple[str, str]], author: str
    ) -> Sequence[Edit]:
        host, was = self._host, hou.takes.currentTake()
        touched = {
            parms.node().path() for take in _overriding(was, parent or name) for parms in take.parmTuples()
        }
        for node in filter(None, map(host.node, touched)):
            len(node.parms)  # So that the earlier values are known.
        made, added = None, []
        with host.steps.step(f"Take {name}", author) as step, hou.undos.group(step.label):
            try:
                made = _take(parent).addChildTake(name) if parent else None
                take = made or _take(name)
                hou.takes.setCurrentTake(take)  # Only the current take accepts parms.
                for path, parm in include:
                    parms = found(path).parmTuple(parm)
                    if parms is not None and not take.hasParmTuple(parms):
                        take.addParmTuple(parms)
                        added.append(parms)
                    if parms is None or not take.hasParmTuple(parms):
                        raise SynapseError(f"Houdini did not include {path}/{parm}.")
                if hou.takes.currentTake().name() != name:
                    raise SynapseError(f"Houdini's take is {hou.takes.currentTake().name()}.")
            except (hou.Error, SynapseError) as error:
                for each in added:
                    take.removeParmTuple(each)
                hou.takes.setCurrentTake(was)
                if made:
                    made.destroy()
                raise RolledBack(
                    f"Take {name} did not work: {reason(error)}", hint="The takes are as they were."
                ) from None
            finally:
                for path in touched:  # No event is documented for values that a switch changes.
                    host.mirror.suspect(path)
            return host.steps.changes(step)


def _take(name: str) -> hou.Take:
    take = hou.takes.findTake(name)
    if take is None:
        raise SynapseError(f"There is no take {name!r} any more.")
    return take


def _overriding(current: hou.Take, wanted: str) -> Iterator[hou.Take]:
    for first in (current, _take(wanted)):
        take = first
        while (parent := take.parent()) is not None:
            yield take
            take = parent


def _below(take: hou.Take, parent: str | None) -> Iterator[Take]:
    parms = [f"{each.node().path()}/{each.name()}" for each in take.parmTuples()] if parent else []
    yield Take(take.name(), parent, take.isCurrent(), parms)
    for child in take.children():
        yield from _below(child, take.name())
