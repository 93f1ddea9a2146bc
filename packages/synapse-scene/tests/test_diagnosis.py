"""Each cause is planted in a healthy shot. It must be named by node and parm, and its fix must cure it."""

import pytest
from hip_builder import SceneBuilder
from usd_shots import Shot, write_shot

pytest.importorskip("pxr")

S = "/stage/"
CHAIN = [
    ("sphere", "ball", {"primpath": "/geo/ball"}),
    ("xform", "move", {"primpattern": "/geo/ball"}),
    ("distantlight", "sun", {"primpath": "/lights/sun"}),
    ("camera", "cam", {"primpath": "/cameras/cam", "t": [0, 0, 10]}),
    ("rendersettings", "settings", {"camera": "/cameras/cam"}),
    ("null", "end", {}),
]


@pytest.fixture
def shot(tmp_path):
    with Shot(project=tmp_path, approver=lambda proposal: True) as opened:
        names = [None, *(name for _, name, _ in CHAIN)]
        nodes = [
            {"type": kind, "name": name, "parms": parms, "inputs": [source] if source else []}
            for (kind, name, parms), source in zip(CHAIN, names, strict=False)
        ]
        opened.do("synapse_build", parent="/stage", nodes=nodes)
        yield opened


def parm(node, name, value):
    return lambda shot: shot.do("set_parm", node=S + node, parm=name, value=value)


def call(tool, **arguments):
    return lambda shot: shot.do(tool, **arguments)


def added(kind, **parms):
    nodes = [{"type": kind, "name": "culprit", "parms": parms}]
    return call("synapse_build", parent="/stage", nodes=nodes, after="cam")


def both(*plants):
    return lambda shot: [plant(shot) for plant in plants]


def flagged(node, **flags):
    return call("modify_node", node=S + node, **flags)


NO_SUN = call("delete_node", node=S + "sun")
CLAY = call("create_material", name="clay", assign=["/geo/ball"])
PLANTED = {
    "no light": (NO_SUN, "no_light", "end", None),
    "intensity": (parm("sun", "intensity", 0), "light_off", "sun", "inputs:intensity"),
    "exposure": (parm("sun", "exposure", -30), "light_off", "sun", "inputs:exposure"),
    "black light": (parm("sun", "color", [0, 0, 0]), "light_off", "sun", "inputs:color"),
    "hidden light": (added("prune", primpattern1="/lights/sun"), "light_hidden", "culprit", "primpattern1"),
    "unlinked": (call("link_light", light="sun", exclude=["/geo"]), "light_unlinked", ..., ...),
    "light facing away": (
        both(
            NO_SUN, call("create_light", name="key", type="rect", position=[0, 0, 5], target="/cameras/cam")
        ),
        "light_facing_away",
        "key",
        "r",
    ),
    "camera facing away": (parm("cam", "ry", 180), "camera_facing_away", "cam", "r"),
    "far clip": (parm("cam", "clippingRange", [1, 3]), "camera_clipping", "cam", "clippingRange"),
    "near clip": (parm("cam", "clippingRange", [50, 900]), "camera_clipping", "cam", "clippingRange"),
    "wrong camera": (parm("settings", "camera", "/cameras/old"), "no_camera", "settings", "camera"),
    "invisible": (added("prune", primpattern1="/geo"), "invisible", "culprit", "primpattern1"),
    "inactive": (
        added("prune", primpattern1="/geo", method="deactivate"),
        "inactive",
        "culprit",
        "primpattern1",
    ),
    "purpose": (
        added("configureprimitive", primpattern="/geo/ball", setpurpose=True, purpose="guide"),
        "purpose",
        "culprit",
        "purpose",
    ),
    "scale": (parm("move", "scale", 0), "zero_scale", "move", "scale"),
    "bypassed shape": (flagged("ball", bypass=True), "bypass", "ball", None),
    "bypassed light": (flagged("sun", bypass=True), "bypass", "sun", None),
    "bypassed camera": (flagged("cam", bypass=True), "bypass", "cam", None),
    "display flag": (flagged("move", display=True), "wrong_display", "move", None),
    "unbound": (call("create_material", name="clay"), "unbound_material", ..., ...),
    "black material": (
        both(CLAY, call("modify_material", material="clay", base_color=[0, 0, 0])),
        "black_material",
        ...,
        "base_color",
    ),
    "clear material": (
        both(CLAY, call("modify_material", material="clay", opacity=0)),
        "transparent",
        ...,
        "opacity",
    ),
}


def test_a_healthy_shot_has_no_cause(shot):
    CLAY(shot)
    data = shot.do("synapse_diagnose").data
    assert (data["causes"], data["unchecked"]) == ([], [])


@pytest.mark.parametrize(("plant", "kind", "node", "at"), PLANTED.values(), ids=PLANTED)
def test_the_cause_is_found_and_its_fix_cures_it(shot, plant, kind, node, at):
    plant(shot)
    receipt = shot.do("synapse_diagnose")
    cause = receipt.data["cause"]
    assert cause["kind"] == kind, receipt.text
    assert node is ... or cause["node"] == S + node, receipt.text
    assert at is ... or cause["parm"] == at, receipt.text
    shot.do(cause["fix"]["tool"].removeprefix("houdini_"), **cause["fix"]["arguments"])
    after = shot.do("synapse_diagnose")
    assert after.data["cause"] is None, after.text


def test_an_empty_view_outranks_a_dark_light(shot):
    both(parm("sun", "intensity", 0), parm("cam", "ry", 180))(shot)
    assert [each["kind"] for each in shot.do("synapse_diagnose").data["causes"]] == [
        "camera_facing_away",
        "light_off",
    ]


def test_one_dark_light_among_others_is_no_cause_but_one_hidden_prim_is_when_asked(shot):
    shot.do("create_light", name="spare", intensity=0)
    shot.do("create_usd_prim", prim="/geo/box", type="Cube")
    shot.do("modify_usd_prim", prim="/geo/box", visible=False)
    assert shot.do("synapse_diagnose").data["cause"] is None
    assert shot.do("synapse_diagnose", prim="box").data["cause"]["kind"] == "invisible"


def test_a_missing_file_is_blamed_and_not_all_that_follows_from_it(shot, tmp_path):
    added("sublayer", filepath1=(tmp_path / "gone.usd").as_posix())(shot)
    NO_SUN(shot)
    (cause,) = shot.do("synapse_diagnose").data["causes"]
    assert (cause["kind"], cause["node"], cause["parm"]) == ("missing_file", S + "culprit", "filepath1")


def test_what_only_houdini_can_cook_is_not_called_a_fault(shot):
    both(NO_SUN, added("pythonscript"))(shot)
    data = shot.do("synapse_diagnose").data
    assert data["cause"] is None
    assert any("no light" in each for each in data["unchecked"])


def test_karmas_camera_and_dark_lights_are_found_where_the_geometry_needs_houdini(tmp_path):
    built = SceneBuilder()
    built.node(S + "geo", "sopimport")
    built.node(
        S + "karma", "karmarendersettings", inputs=["geo"], parms={"camera": "/cam"}, flags=["display"]
    )
    with Shot(built.save(tmp_path / "shot.hip")) as shot:
        causes = shot.do("synapse_diagnose").data["causes"]
        assert [(each["kind"], each["parm"]) for each in causes] == [
            ("no_camera", "camera"),
            ("no_light", None),
        ]
        assert shot.do("synapse_preflight", checks=["camera"]).data["verdict"] == "fail"


def test_a_texture_and_a_reference_that_a_file_lacks(tmp_path):
    file = write_shot(tmp_path)
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "Gone.PNG").write_text("pixels")
    with Shot(file) as shot:
        cause = shot.do("synapse_diagnose").data["cause"]
        assert (cause["kind"], cause["prim"]) == ("missing_texture", "/looks/clay/map")
        shot.do("set_usd_attribute", **cause["fix"]["arguments"])
        assert shot.do("synapse_diagnose").data["cause"] is None
    file.write_text(file.read_text().replace("payload = @chair", "payload = @sofa"))
    with Shot(file) as shot:
        cause = shot.do("synapse_diagnose").data["cause"]
        assert cause["symptom"] == "error"
        assert "sofa.usda" in cause["evidence"]


def test_sops_that_are_surely_empty(tmp_path):
    with Shot(project=tmp_path) as shot:
        shot.do("create_node", parent="/obj", type="geo", name="geo1")
        nodes = [{"type": "box", "name": "box"}, {"type": "xform", "name": "move", "inputs": ["box"]}]
        shot.do("synapse_build", parent="/obj/geo1", nodes=nodes)
        assert shot.do("synapse_diagnose").data["cause"] is None
        shot.do("modify_node", node="/obj/geo1/box", bypass=True)
        assert shot.do("synapse_diagnose").data["fix"]["arguments"] == {
            "node": "/obj/geo1/box",
            "bypass": False,
        }
        shot.do(
            "synapse_build", parent="/obj/geo1", nodes=[{"type": "null", "name": "stray", "display": True}]
        )
        assert shot.do("synapse_diagnose").data["fix"]["arguments"]["node"] == "/obj/geo1/move"


def test_next_steps_put_fixes_before_saved_choices_before_recipes(shot):
    pytest.importorskip("synapse.memory")
    pytest.importorskip("synapse.routing")
    parm("sun", "exposure", 2)(shot)
    shot.do("synapse_decide", decision="The sun is two stops up", parms=[S + "sun/exposure"])
    both(parm("sun", "exposure", 0), parm("sun", "intensity", 0))(shot)
    steps = shot.do("synapse_next_steps", nodes=[S + "sun"]).data["steps"]
    assert [each["kind"] for each in steps[:3]] == ["fix", "saved choice", "recipe"]
    assert steps[2]["arguments"]["recipe"] == "material"
    for step in steps[:3]:
        assert shot.session.call(step["tool"], **step["arguments"]).outcome == "applied"
    assert shot.do("get_parm", node=S + "sun", parm="exposure").data["value"] == 2
    assert {each["kind"] for each in shot.do("synapse_next_steps", nodes=[S + "sun"]).data["steps"]} <= {
        "recipe"
    }
