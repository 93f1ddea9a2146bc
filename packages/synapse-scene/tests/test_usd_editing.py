import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from usd_shots import Shot, write_shot

from synapse.scene.usd import space


@pytest.fixture
def shot(tmp_path):
    with Shot(write_shot(tmp_path)) as opened:
        yield opened


def chain_of(shot):
    host, node = shot.host, shot.do("stage_info").data["node"]
    names = [node.rpartition("/")[2]]
    while inputs := host.node(f"/stage/{names[0]}").inputs:
        names.insert(0, inputs[0].source)
    return names


def test_edits_of_one_prim_share_a_node_that_can_be_edited_and_reverted(shot):
    before = shot.node_count()
    first = shot.do("set_usd_attribute", prim="/world/ball", attribute="radius", value=3)
    shot.do("set_usd_attribute", prim="mover", attribute="size", value=7)
    shot.do("set_usd_attribute", prim="ball", attribute="displayColor", value=[0, 1, 0])
    last = shot.do("set_usd_attribute", prim="ball", attribute="radius", value="4")
    assert shot.node_count() == before + 2
    assert (shot.get("ball", "radius"), shot.get("ball", "displayColor")) == (4, [[0, 1, 0]])
    shot.do("synapse_revert", receipt=last.id)
    assert shot.get("ball", "radius") == 3
    shot.do("set_parm", node=first.data["node"], parm="radius", value=9)
    assert shot.prim("ball")["bounds"]["max"] == [19, 9, 9]


def test_the_node_that_authors_a_value_is_changed_unless_it_is_overridden():
    with Shot() as shot:
        shot.do("synapse_build", parent="/stage", nodes=[{"name": "ball", "type": "sphere"}])
        assert (
            shot.do("set_usd_attribute", prim="/ball", attribute="radius", value=3).data["node"]
            == "/stage/ball"
        )
        over = {"type": "inlineusd", "parms": {"usdsource": 'over "ball" {\n double radius = 5\n}'}}
        shot.do("synapse_build", parent="/stage", nodes=[over], after="ball")
        assert (
            shot.do("set_usd_attribute", prim="/ball", attribute="radius", value=6).data["node"]
            != "/stage/ball"
        )
        assert shot.get("/ball", "radius") == 6


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bool", True),
        ("int", -3),
        ("half", 0.5),
        ("token", "a b"),
        ("double3", [1, 2, 3]),
        ("quatf", [1, 0, 0, 0]),
        ("matrix2d", [[1, 2], [3, 4]]),
        ("int[]", [1, 2, 3]),
        ("point3f[]", [[0, 0, 1], [0, 1, 0]]),
        ("string[]", ["a", "$HIP"]),
        ("string", '`system("x")` $HIP \\$F "\n} def "evil" {'),
        ("string", "[1, 2]"),
    ],
)
def test_values_of_every_type_reach_the_stage_as_given(shot, kind, value):
    for _ in range(2):
        shot.do("set_usd_attribute", prim="ball", attribute="mine:note", value=value, type=kind)
    assert shot.get("ball", "mine:note") == value
    assert len(chain_of(shot)) == 2


def test_any_text_stays_text(shot):
    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(st.text("a $`\\\"'@\n\t{}é#", max_size=12))
    def check(text):
        shot.do("set_usd_attribute", prim="ball", attribute="note", value=text, type="string")
        assert shot.get("ball", "note") == text

    check()
    assert len(chain_of(shot)) <= 3


@pytest.mark.parametrize(
    ("code", "prim", "attribute", "value"),
    [
        ("bad_value", "ball", "radius", "big"),
        ("bad_value", "ball", "radius", [1, 2]),
        ("bad_value", "ball", "purpose", "rendre"),
        ("bad_value", "Key_Light1", "intensity", 1e300),
        ("unknown_attribute", "ball", "raduis", 1),
        ("inside_instance", "/world/stool/seat", "size", 1),
        ("connected", "/looks/clay/surface", "diffuseColor", [1, 0, 0]),
        ("parm_driven", "mover", "xformOp:translate", [0, 0, 0]),
        ("bad_prim_path", "/world/`ls`", "size", 1),
        ("bad_path", "/looks/clay/map", "file", "`ls`.png"),
    ],
)
def test_a_write_that_is_wrong_or_would_do_nothing_is_refused(shot, code, prim, attribute, value):
    shot.refused(code, "set_usd_attribute", prim=prim, attribute=attribute, value=value)


def test_hiding_animation_or_moving_an_output_needs_approval(shot):
    assert (
        shot.call("modify_usd_prim", prim="mover", translate=[0, 0, 0], replace=True).outcome
        == "needs_approval"
    )
    shot.do(
        "create_usd_prim", prim="/Render/beauty", type="RenderProduct", attributes={"productName": "a.exr"}
    )
    moved = shot.call("set_usd_attribute", prim="/Render/beauty", attribute="productName", value="b.exr")
    assert moved.outcome == "needs_approval"


def test_edits_go_ahead_of_render_nodes_and_after_a_named_node(shot):
    (source,) = chain_of(shot)
    nodes = [
        {"name": "settings", "type": "rendersettings"},
        {"name": "OUT", "type": "null", "inputs": ["settings"]},
    ]
    shot.do("synapse_build", parent="/stage", nodes=nodes, after=source)
    shot.do("create_usd_prim", prim="/box", type="cube")
    for radius in (3, 4):
        shot.do("set_usd_attribute", prim="ball", attribute="radius", value=radius, node=f"/stage/{source}")
    shot.do("frame_prim", prim="/box")
    shot.do("set_usd_attribute", prim="rendersettings", attribute="camera", value="/cameras/camera1")
    assert chain_of(shot) == [source, "box", "edit_ball", "camera1", "settings", "OUT"]


def test_an_edit_that_the_stage_does_not_show_is_rolled_back(shot):
    shot.do("create_material", name="red")
    shot.do("create_material", name="blue")
    strong = {"primpattern1": "/world", "matspecpath1": "/materials/red", "bindstrength1": "strong"}
    shot.do(
        "synapse_build",
        parent="/stage",
        nodes=[{"type": "assignmaterial", "parms": strong}],
        after="materials",
    )
    before = shot.node_count()
    receipt = shot.call("assign_material", prim="ball", material="blue")
    assert (receipt.outcome, shot.node_count()) == ("rolled_back", before)
    assert "/world.material:binding" in receipt.text


def test_prims_are_created_and_modified(shot):
    shot.do(
        "create_usd_prim",
        prim_path="/set/post",
        prim_type="cylinder",
        translate=[0, 1, 0],
        attributes={"radius": 3},
    )
    assert (shot.prim("post")["type"], shot.prim("post")["bounds"]["max"]) == ("Cylinder", [3, 4, 1])
    shot.do("create_usd_prim", prim="/props", type="Scope", kind="group")
    shot.refused("name_taken", "create_usd_prim", prim="/props")
    assert "Sphere" in shot.refused("unknown_type", "create_usd_prim", prim="/a", type="Spere")
    shot.do("modify_usd_prim", prim="bench", variants={"size": "LARGE"}, kind="component", rotate=[0, 90, 0])
    count = shot.node_count()
    shot.do("modify_usd_prim", prim="bench", variants={"size": "large"}, kind="group", translate=[0, 0, 5])
    assert shot.node_count() == count
    assert shot.prim("bench")["bounds"] == {"min": [8, -2, 3], "max": [12, 2, 7]}
    assert shot.prim("bench")["world_transform"]["rotate"] == [0, 90, 0]
    assert "small" in shot.refused(
        "unknown_variant", "modify_usd_prim", prim="bench", variants={"size": "smal"}
    )


@pytest.mark.parametrize("switch", ["loaded", "active", "visible"])
def test_what_is_switched_off_comes_back(shot, switch):
    shot.do("modify_usd_prim", prim="/world/bench", **{switch: False})
    assert "bounds" not in shot.prim("/world/bench")
    shot.do("modify_usd_prim", prim="/world/bench", **{switch: True})
    assert "bounds" in shot.prim("/world/bench") and len(chain_of(shot)) == 2


def test_files_are_brought_in(shot, tmp_path):
    odd = tmp_path / "mes chaises é $F.usda"
    odd.write_text((tmp_path / "chair.usda").read_text())
    assert shot.do("reference_usd", file="chair.usda").data["prim"] == "/chair"
    assert shot.do("reference_usd", file="$HIP/chair.usda", mode="payload").data["prim"] == "/chair2"
    shot.do("reference_usd", file=str(odd), prim="/set/seat", source_prim="/chair/seat")
    assert (shot.get("/chair2/seat", "size"), shot.prim("/set/seat")["type"]) == (1, "Cube")
    assert "chair.usda" in shot.refused("missing_file", "reference_usd", file="chiar.usda")
    shot.refused("no_default_prim", "reference_usd", file="shot.usda")
    (tmp_path / "broken.usda").write_text("not USD")
    shot.refused("bad_file", "reference_usd", file="broken.usda")
    with Shot() as empty:
        empty.do("reference_usd", file=str(odd), mode="sublayer")
        assert empty.get("/chair/seat", "size") == 1


def test_a_collection_is_made_and_replaced(shot):
    shot.do("set_collection", name="heroes", include="/world/b*")
    shot.do("set_collection", name="heroes", include=["/world"], exclude=["ball"])
    assert shot.prim("/collections")["collections"] == {
        "heroes": {"includes": ["/world"], "excludes": ["/world/ball"]}
    }


def test_a_collection_replaced_further_down_loses_its_exclusions(shot):
    shot.do("set_collection", name="heroes", include="/world", exclude="ball")
    shot.do("create_usd_prim", prim="/extra")
    shot.do("set_collection", name="heroes", include="ball")
    assert shot.prim("/collections")["collections"]["heroes"] == {"includes": ["/world/ball"], "excludes": []}


def test_a_batch_builds_on_its_own_steps(tmp_path):
    write_shot(tmp_path)
    with Shot() as shot:
        receipt = shot.batch(
            ("reference_usd", {"file": str(tmp_path / "chair.usda"), "prim": "/set/chair"}),
            ("modify_usd_prim", {"prim": "chair", "variants": {"size": "large"}, "translate": [50, 0, 0]}),
            ("create_material", {"name": "wood", "roughness": 0.5}),
            ("modify_material", {"material": "wood", "roughness": 0.7}),
            ("assign_material", {"prim": "seat", "material": "wood"}),
            ("create_light", {"name": "key", "target": "seat", "exposure": 1}),
            ("adjust_light", {"light": "key", "stops": 1}),
            ("adjust_light", {"light": "key", "stops": 0.5, "kelvin_by": -500}),
            ("frame_prim", {"prim": "seat"}),
            ("frame_prim", {"prim": "seat", "azimuth": 90}),
        )
        assert receipt.outcome == "applied", receipt.text
        assert (shot.light("/lights/key")["exposure"], shot.light("/lights/key")["kelvin"]) == (2.5, 6000)
        assert shot.material_of("seat") == "/materials/wood"
        assert shot.prim("camera1")["world_transform"]["translate"][0] > 52
        shot.do("synapse_revert", receipt=receipt.id)
        assert shot.node_count() == 0


def test_a_batch_mixes_with_plain_node_edits():
    with Shot() as shot:
        nodes = [
            {"name": "ball", "type": "sphere", "parms": {"ty": 3}},
            {"name": "key", "type": "light", "inputs": ["ball"], "parms": {"exposure": 2, "tx": 9}},
        ]
        receipt = shot.batch(
            ("synapse_build", {"parent": "/stage", "nodes": nodes}),
            ("create_material", {"name": "red", "assign": "/ball"}),
            ("adjust_light", {"light": "key", "stops": 1, "target": "/ball"}),
            ("create_light", {"name": "fill", "intensity": 1}),
            ("set_parm", {"node": "/stage/fill", "parm": "intensity", "value": 8}),
        )
        assert receipt.outcome == "applied", receipt.text
        assert (shot.light("/lights/key")["exposure"], shot.light("/lights/fill")["intensity"]) == (3, 8)
        before = shot.node_count()
        mistyped = shot.batch(
            ("create_node", {"parent": "/stage", "type": "null"}),
            ("assign_material", {"prim": "/bal", "material": "red"}),
        )
        assert not mistyped.succeeded and shot.node_count() == before


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.tuples(*[st.sampled_from([0, 90, -90, 180]) | st.floats(-180, 180)] * 3), st.sampled_from([1, -2]))
def test_a_transform_survives_being_taken_apart(rotate, scale):
    matrix = space.composed((1, 2, 3), rotate, (scale, 2, 0.5))
    assert space.alike(space.composed(*space.decomposed(matrix)), matrix)
