"""What each LOP puts on the stage."""

import pytest
from lop_shot import ASSET, Shot, keyed, paths, world
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from synapse.standalone import builtin


@pytest.fixture
def shot():
    shot = Shot()
    yield shot
    shot.session.close()


@pytest.fixture
def asset(tmp_path):
    file = tmp_path / "chaise à 1.usda"
    file.write_text(ASSET, encoding="utf-8")
    return file.as_posix()


BUILT_ONLY = """pythonscript componentgeometry componentmaterial componentoutput karmarendersettings sopimport
    scatterinstances usd_rop usdrender_rop""".split()


@pytest.mark.parametrize("kind", sorted({*builtin.names("Lop")} - {*builtin.tables("Any"), *BUILT_ONLY}))
def test_every_defined_lop_cooks_at_its_defaults(shot, kind):
    shot.add(kind, "node", shot.add("cube", "box"))
    assert "/box" in paths(shot.stage())


def test_shapes_have_their_size_colour_and_extent(shot):
    shot.add("sphere", "ball", primpath="/geo/ball", radius=3, primvars__displayColor=[1, 0, 0], t=[1, 2, 3])
    stage = shot.stage()
    ball = UsdGeom.Sphere(stage.GetPrimAtPath("/geo/ball"))
    assert stage.GetPrimAtPath("/geo").GetTypeName() == "Xform"
    assert list(ball.GetExtentAttr().Get()) == [(-3, -3, -3), (3, 3, 3)]
    assert list(ball.GetDisplayColorAttr().Get()) == [(1, 0, 0)]
    assert not ball.GetDisplayOpacityAttr().IsAuthored()
    assert world(stage, "/geo/ball") == (1, 2, 3)


@pytest.mark.parametrize(
    ("parms", "moved"),
    [
        ({"r": [0, 0, 90], "t": [5, 0, 0], "s": [2, 1, 1]}, (5, 2, 0)),
        ({"r": [0, 0, 90], "t": [5, 0, 0], "xOrd": "trs"}, (0, 6, 0)),
        ({"r": [90, 0, 90]}, (0, 1, 0)),
        ({"r": [90, 0, 90], "rOrd": "zyx"}, (0, 0, 1)),
        ({"r": [0, 0, 90], "p": [2, 0, 0]}, (2, -1, 0)),
        ({"scale": 3}, (3, 0, 0)),
    ],
)
@pytest.mark.parametrize("mode", ["xformcommonapi", "append"])
def test_transform_parms(shot, parms, moved, mode):
    shot.add("cube", "box", xformOp__transform=mode, **parms)
    assert world(shot.stage(), "/box", point=(1, 0, 0)) == moved


def test_xform_moves_its_inputs_prims_in_world_or_local_space(shot):
    shot.add("xform", "move", shot.add("cube", "box", r=[0, 0, 90], t=[0, 0, 1]), t=[2, 0, 0])
    assert world(shot.stage(), "/box") == (2, 0, 1)
    shot.set("move", xforminworldspace=False)
    assert world(shot.stage(), "/box") == (0, 2, 1)
    shot.set("move", setabsolutexform=True)
    assert world(shot.stage(), "/box") == (2, 0, 0)


def test_a_light_has_only_what_its_type_and_switches_call_for(shot):
    shot.add("light", "key", lighttype="UsdLuxRectLight", inputs__exposure=2, inputs__width=4)
    prim = shot.stage().GetPrimAtPath("/lights/key")
    assert (prim.GetTypeName(), UsdLux.RectLight(prim).GetWidthAttr().Get()) == ("RectLight", 4)
    assert not prim.HasAttribute("inputs:radius") and not prim.HasAPI(UsdLux.ShapingAPI)
    shot.set("key", lighttype="point", spotlightenable=True)
    assert shot.value("/lights/key.treatAsPoint") is True
    assert shot.value("/lights/key.inputs:shaping:cone:angle") == 90
    shot.add("distantlight", "sun", "key")
    assert shot.value("/lights/sun.inputs:intensity") == 1


def test_controls_combine_with_the_value_upstream(shot):
    shot.add("light", "key", inputs__intensity=3)
    shot.add("light", "dim", "key", createprims="off", primpattern="%type:Light", inputs__intensity=0.5)
    shot.set("dim", **{"inputs:intensity_control": "multiply"})
    assert shot.value("/lights/key.inputs:intensity") == 1.5


def test_a_camera_is_in_tenths_of_a_unit_and_looks_at_a_prim(shot):
    shot.add("cube", "box", t=[4, 0, 0])
    shot.add(
        "camera", "cam", "box", focalLength=35, aperture="setratio", lookatenable=True, lookatprim="/box"
    )
    shot.add("rendersettings", "settings", "cam", camera="/cameras/cam", resolution=[1600, 1])
    assert shot.value("/cameras/cam.focalLength") == pytest.approx(0.35)
    assert world(shot.stage(), "/cameras/cam", point=(0, 0, -1)) == (1, 0, 0)
    assert shot.value("/Render/rendersettings.resolution") == (1600, 900)


def test_later_inputs_of_a_merge_are_stronger_and_a_shared_file_hides_no_edit(shot, asset):
    shot.add("sublayer", "file", filepath1=asset)
    shot.add("cube", "left", "file", primpath="/Chair/seat", size=7)
    shot.add("sphere", "right", "file")
    shot.add("merge", "both", "left", "right")
    assert shot.value("/Chair/seat.size") == 7
    assert UsdGeom.GetStageUpAxis(shot.stage()) == "Z"
    shot.add("merge", "all", "both", shot.add("cube", "last", primpath="/Chair/seat", size=9))
    assert shot.value("/Chair/seat.size") == 9


def test_references_variants_and_payloads(shot, asset):
    shot.add("reference", "ref", filepath1=asset, primpath1="/set/chair", reftype1="payload")
    assert shot.stage().GetPrimAtPath("/set/chair").IsModel()
    shot.add("setvariant", "large", "ref", variantset1="size", variantname1="large")
    assert shot.value("/set/chair/seat.size") == 3
    shot.add("configurestage", "unload", "large", editload="addremove", unloadpaths="/set/chair")
    assert not shot.stage().GetPrimAtPath("/set/chair/seat")
    assert shot.value("/set/chair/seat.size", "ref") == 1


def test_an_asset_reference_stands_upright(shot, asset):
    shot.add("assetreference", "chair", filepath=asset, t=[1, 0, 0])
    assert world(shot.stage(), "/chair/seat", point=(0, 0, 2)) == (1, 2, 0)


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("/a/*", "/a /b /b/x"),
        ("/**/x", "/a /a/y /b"),
        ("/a/** ^/a/y", "/a /a/y /b /b/x"),
        ("%type:Sphere & /b/**", "/a /a/x /a/y /b"),
        ("%picked", "/a /a/x /b /b/x"),
    ],
)
def test_patterns_choose_what_is_pruned(shot, pattern, left):
    shot.add("cube", "boxes", shot.add("sphere", "balls", primpath="/a/x /b/x"), primpath="/a/y")
    shot.add("collection", "set", "boxes", collectionname1="picked")
    shot.add("prune", "cut", "set", primpattern1=pattern, method="deactivate")
    assert paths(shot.stage()) == [*left.split(), "/collections"]


def test_pruning_the_unselected_keeps_ancestors(shot):
    shot.add("sphere", "balls", primpath="/a/x /a/y /b/x")
    shot.add("prune", "cut", "balls", primpattern1="/a/x", pruneunselected=True, method="deactivate")
    assert paths(shot.stage()) == ["/a", "/a/x"]


def test_light_links(shot):
    shot.add("light", "key", shot.add("cube", "boxes", primpath="/a /b"))
    shot.add("lightlinker", "links", "key", num_links=1, link_prim_1="/lights/key", link_includes_1="/a")
    query = Usd.CollectionAPI(shot.stage().GetPrimAtPath("/lights/key"), "lightLink").ComputeMembershipQuery()
    assert (query.IsPathIncluded("/a"), query.IsPathIncluded("/b")) == (True, False)


def test_a_materialx_material_has_its_texture_a_preview_and_a_binding(shot, tmp_path):
    shot.add("materiallibrary", "mats", shot.add("cube", "box"))
    texture = f"{tmp_path.as_posix()}/wood.<UDIM>.png"
    shot.add("mtlximage", "map", parent="/stage/mats", file=texture, filecolorspace="srgb_texture")
    shot.add("mtlxstandard_surface", "wood", parent="/stage/mats", wires={"base_color": "map"}, metalness=1)
    shot.add("assignmaterial", "assign", "mats", primpattern1="/box", matspecpath1="/materials/wood")
    stage = shot.stage()
    material = UsdShade.MaterialBindingAPI(stage.GetPrimAtPath("/box")).ComputeBoundMaterial()[0]
    assert [child.GetName() for child in stage.GetPrimAtPath("/materials").GetChildren()] == ["wood"]
    for context, colour, metal in (("mtlx", "base_color", "metalness"), ("", "diffuseColor", "metallic")):
        surface = material.ComputeSurfaceSource(context)[0]
        assert surface.GetInput(metal).Get() == 1
        assert (
            surface.GetInput(colour).GetConnectedSources()[0][0].source.GetInput("file").Get().path == texture
        )
    shot.set("mats/wood", metalness=0.25)
    assert shot.value("/materials/wood/wood.inputs:metalness") == 0.25


def test_switch_bypass_and_subnet(shot):
    shot.add(
        "switch",
        "choice",
        shot.add("cube", "box"),
        shot.add("sphere", "ball"),
        input={"expression": "$F > 5"},
    )
    assert (paths(shot.stage(frame=1)), paths(shot.stage(frame=6))) == (["/box"], ["/ball"])
    shot.add("subnet", "net", "box")
    shot.add("cone", "cone", "(0)", parent="/stage/net")
    assert paths(shot.stage()) == ["/box", "/cone"]
    shot.do("houdini_modify_node", node="/stage/net/cone", bypass=True)
    assert paths(shot.stage()) == ["/box"]


def test_keys_frames_and_channel_references(shot):
    shot.add("cube", "box", ty=keyed((1, 0), (11, 5)))
    shot.add("sphere", "ball", radius={"expression": 'ch("../box/ty") + $F'})
    assert shot.value("/ball.radius", frame=3) == 4
    shot.set("box", ty=10)
    assert shot.value("/ball.radius", frame=3) == 13
