"""Promises about USD stages: the same plan builds the same stage on every host that can cook one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from synapse.scene.compliance.trial import Trial, Unsupported
from synapse.scene.usd.stages import Stages

_Do = Callable[..., dict[str, Any]]


@contextmanager
def _stage(trial: Trial) -> Iterator[_Do]:
    """Runs USD tools in a LOP network of the trial's own, which starts with the sphere /world/ball."""
    if find_spec("pxr") is None or trial.host.capability(Stages) is None:  # type: ignore[type-abstract]
        raise Unsupported("The host cooks no USD stages.")
    trial.build({"name": "lops", "type": "lopnet"})

    def do(tool: str, /, **arguments: Any) -> dict[str, Any]:
        return trial.do(f"houdini_{tool}", node=trial.path("lops"), **arguments).data

    do("create_usd_prim", prim="/world/ball", type="Sphere", translate=[0, 3, 0], attributes={"radius": 2})
    yield do
    trial.expect(not do("stage_info")["partial"], "every node to cook")
    trial.expect(not trial.asked, "no edit to need approval")


def case_a_prim_is_where_it_was_put(trial: Trial) -> None:
    with _stage(trial) as do:
        trial.equal(do("inspect_prim", prim="/world/ball")["bounds"], {"min": [-2, 1, -2], "max": [2, 5, 2]})
        do("modify_usd_prim", prim="/world", translate=[1, 0, 0], kind="group")
        trial.equal(do("inspect_prim", prim="/world/ball")["world_transform"]["translate"], [1, 3, 0])


def case_usd_values_and_text_reach_the_stage(trial: Trial) -> None:
    given = {
        "bool": True,
        "double": 0.5,
        "color3f": [1, 0.5, 0],
        "int[]": [1, 2],
        "string": '`system("x")` $HIP \\$F "',
    }
    with _stage(trial) as do:
        for index, (kind, value) in enumerate(given.items()):
            do("set_usd_attribute", prim="/world/ball", attribute=f"test:a{index}", value=value, type=kind)
            trial.equal(
                do("get_usd_attribute", prim="/world/ball", attribute=f"test:a{index}")["value"], value
            )


def case_materials_are_made_and_bound(trial: Trial) -> None:
    with _stage(trial) as do:
        for shader in ("materialx", "preview"):
            do("create_material", name=shader, shader=shader, roughness=0.25, assign="/world")
            do("modify_material", material=shader, base_color=[1, 0, 0])
            trial.equal(do("read_material", prim="/world/ball")["material"], f"/materials/{shader}")


def case_a_keyed_light_keeps_its_curve(trial: Trial) -> None:
    with _stage(trial) as do:
        node = do("create_light", name="key", target="/world/ball")["node"]
        trial.do("houdini_set_parm", node=node, parm="exposure", value={"keys": [[1, 0], [11, 4]]})
        do("adjust_light", light="key", stops=1, kelvin=4000)
        trial.equal([do("list_lights", frame=frame)["lights"][0]["exposure"] for frame in (1, 11)], [1, 5])


def case_lights_are_linked_and_prims_collected(trial: Trial) -> None:
    with _stage(trial) as do:
        do("create_light", name="sun", type="distant")
        do("link_light", light="sun", exclude="/world/ball")
        trial.equal(do("list_lights")["lights"][0]["lights"]["excludes"], ["/world/ball"])
        do("set_collection", name="heroes", include="/world/ball")
        trial.equal(
            do("inspect_prim", prim="/collections")["collections"]["heroes"]["includes"], ["/world/ball"]
        )


def case_a_camera_frames_a_prim(trial: Trial) -> None:
    with _stage(trial) as do:
        camera = do("frame_prim", prim="/world/ball", azimuth=90, elevation=0)["camera"]
        x, y, z = do("inspect_prim", prim=camera)["world_transform"]["translate"]
        trial.expect(x > 2 and abs(y - 3) + abs(z) < 1e-3, f"the camera beside the ball, not at {x, y, z}")
