"""Finds, resets and reads simulations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import hou

from synapse.core.errors import Refusal, SynapseError
from synapse.hom import staleness
from synapse.hom.host import HoudiniHost
from synapse.hom.live.cooks import found, messages
from synapse.hom.production.simulations import Simulated, Simulation
from synapse.hom.steps import reason
from synapse.scene.wording import listed

_MOST_OBJECTS = 200


class LiveSimulations:
    def __init__(self, host: HoudiniHost) -> None:
        self._on_main = host.on_main
        self._stale = host.staleness.stale

    def all(self) -> Sequence[Simulation]:
        return self._on_main(lambda: [self._described(each) for each in staleness.simulations()])

    def holding(self, node: str) -> Simulation:
        return self._on_main(lambda: self._described(_simulation(node)))

    def state(self, node: str) -> Simulation:
        def read() -> Simulation:
            live = _simulation(node)
            engines = [each for each in (live, *live.allSubChildren()) if each.type().name() == "dopnet"]
            states = [each.simulation() for each in engines if isinstance(each, hou.OpNode)]
            objects = [each for state in states for each in state.objects()][:_MOST_OBJECTS]
            memory = sum(each.memoryUsage() for each in states) if states else None
            simulated = [_object(each) for each in objects if isinstance(each, hou.DopObject)]
            return replace(self._described(live), memory=memory, objects=simulated)

        return self._on_main(read)

    def reset(self, node: str) -> None:
        def reset() -> None:
            live = _simulation(node)
            button = live.parm(staleness.RESET)
            if button is None or button.path() in [each.path() for each in live.spareParms()]:
                hint = "It may run any code, so press it with houdini_press_button."
                raise Refusal(
                    f"The reset button of {live.path()} is a spare parm.", hint=hint, code="spare_button"
                )
            try:
                button.pressButton()
            except hou.Error as error:
                raise SynapseError(f"{live.path()} was not reset: {reason(error)}") from None
            self._stale.pop(live.sessionId(), None)

        self._on_main(reset)

    def go_to(self, frame: int) -> None:
        self._on_main(lambda: hou.setFrame(frame))

    def _described(self, live: hou.OpNode) -> Simulation:
        start = live.parm("startframe")
        first = None if start is None else start.evalAsFloat()
        stale = self._stale.get(live.sessionId())
        return Simulation(live.path(), live.type().name(), first, stale, messages(live).errors)


def _simulation(path: str) -> hou.OpNode:
    live = staleness.simulation_of(found(path))
    if live is None:
        known = listed((each.path() for each in staleness.simulations()), 5, ", ")
        hint = f"The scene has {known}." if known else "The scene has none."
        raise Refusal(f"{path} is not a simulation, nor inside one.", hint=hint, code="not_a_simulation")
    return live


def _object(simulated: hou.DopObject) -> Simulated:
    geometry = simulated.geometry()
    return Simulated(
        simulated.name(), None if geometry is None else geometry.pointCount(), list(simulated.subData())
    )
