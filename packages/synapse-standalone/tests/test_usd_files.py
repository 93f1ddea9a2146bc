"""Opening USD files, and exporting layers."""

import json
import shutil
import subprocess
import sysconfig

import pytest
from lop_shot import ASSET, Shot, keyed, paths, world
from pxr import Sdf, Usd, UsdGeom, UsdValidation

from synapse import Session
from synapse.core.errors import SynapseError
from synapse.scene.host import walk


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "mes modèles" / "chair.usda"
    file.parent.mkdir()
    file.write_text(ASSET)
    return file


@pytest.fixture
def shot(file):
    shot = Shot(file)
    yield shot
    shot.session.close()


def complaints(path):
    stage = Usd.Stage.Open(str(path))
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    return {(error.GetName(), error.GetMessage()) for error in context.Validate(stage)}


def dress(shot, last):
    shot.add(
        "light", "key", last, lighttype="UsdLuxDiskLight", spotlightenable=True, ty=keyed((10, 0), (20, 5))
    )
    shot.add("domelight", "sky", "key")
    shot.add("camera", "camera1", "sky", lookatenable=True, tz=9)
    shot.add("sphere", "ball", "camera1", radius={"expression": "$F"})
    shot.add("materiallibrary", "mats", "ball", geopath1="/ball")
    shot.add(
        "usdpreviewsurface", "red", parent="/stage/mats", diffuseColor=[1, 0, 0], useSpecularWorkflow=True
    )
    shot.add("rendervar", "beauty", "mats")
    shot.add("renderproduct", "product", "beauty", orderedVars="/Render/Products/Vars/*")
    shot.add("rendersettings", "settings", "product", products="/Render/Products/product")


def test_a_usd_file_opens_with_its_own_units_and_frames(shot):
    stage = shot.stage()
    assert paths(stage) == ["/Chair", "/Chair/seat"]
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 0.01)
    assert (shot.host.timeline().fps, shot.host.timeline().frame_range) == (30, (10, 20))


def test_edits_come_back_with_the_same_file_and_are_set_aside_with_another(shot, file):
    shot.add("sphere", "ball", "chair")
    assert "/ball" in paths(Shot(file).stage())
    file.write_text(ASSET + "\n")
    changed = Shot(file)
    assert "/ball" not in paths(changed.stage()) and "set aside" in changed.host.info().notices[0]


@pytest.mark.parametrize("content", [None, "", "#usda 1.0\n( upAxis = "])
def test_a_missing_or_damaged_file_is_refused_by_name(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.usda").write_text(content)
    with pytest.raises(SynapseError, match=r"bad\.usda"):
        Session.open(tmp_path / "bad.usda")


@pytest.mark.parametrize("name", ["lit.usda", "lit.usdc", "lit.usd"])
def test_an_export_is_valid_animated_and_leaves_the_source_alone(shot, file, name):
    dress(shot, "chair")
    out = file.parent / "out" / name
    assert shot.do("synapse_export", path=str(out)).data["files"] == [str(out)]
    layer = Sdf.Layer.FindOrOpen(str(out))
    assert list(layer.subLayerPaths) == ["../chair.usda"] and not layer.GetPrimAtPath("/Chair")
    stage = Usd.Stage.Open(layer)
    assert paths(stage) == paths(shot.stage())
    assert stage.GetAttributeAtPath("/ball.radius").GetTimeSamples() == list(range(10, 21))
    assert stage.GetAttributeAtPath("/ball.extent").Get(12)[1] == (12, 12, 12)
    assert world(stage, "/lights/key", 14) == (0, 2, 0)
    assert not complaints(out)
    assert file.read_text() == ASSET


def test_layers_below_a_file_or_referred_to_go_beside_the_export(file, tmp_path):
    shot = Shot()
    shot.add("cube", "under", primpath="/Chair/seat", size=9)
    shot.add("sublayer", "file", "under", filepath1=str(file), timeoffset1=5)
    shot.add("reference", "ref", "file", shot.add("sphere", "ball", radius=4))
    out = tmp_path / "out.usda"
    assert len(shot.do("synapse_export", path=str(out)).data["files"]) == 3
    assert "anon:" not in out.read_text() and "offset = 5" in out.read_text()
    shot.do("synapse_export", path=str(tmp_path / "flat.usda"), flatten=True)
    for each in (out, tmp_path / "flat.usda"):
        stage = Usd.Stage.Open(str(each))
        assert [stage.GetAttributeAtPath(path).Get() for path in ("/ball.radius", "/Chair/seat.size")] == [
            4,
            9,
        ]
        assert not complaints(each)


def test_an_export_replaces_only_an_earlier_export(shot, file):
    def refusal(path, **more):
        return shot.session.call("synapse_export", path=str(path), **more).text

    other = file.with_name("other.usda")
    other.write_text(ASSET)
    assert "never written" in refusal(file, overwrite=True)
    assert "not an earlier export" in refusal(other)
    assert file.read_text() == other.read_text() == ASSET
    shot.do("synapse_export", path=str(other), overwrite=True)
    shot.add("sphere", "ball", "chair")
    assert shot.do("synapse_export", path=str(other)).data["prim_count"] == 3


def test_a_file_behind_an_unchosen_variant_is_a_source_too(file):
    top = file.with_name("top.usda")
    top.write_text('#usda 1.0\ndef "a" {\nvariantSet "v" = {\n"x" (references = @chair.usda@) {\n}\n}\n}\n')
    assert "never written" in Shot(top).session.call("synapse_export", path="chair.usda", overwrite=True).text


def test_what_one_layer_cannot_hold_is_not_exported_unasked(shot, file):
    shot.add("switch", "choice", "chair", shot.add("cube", "box"), input={"expression": "$F > 15"})
    out = file.with_name("out.usda")
    assert "changes over time" in shot.session.call("synapse_export", path=str(out)).text
    assert not out.exists()
    assert shot.do("synapse_export", path=str(out), partial=True).data["partial"]


def test_the_command_writes_only_with_a_yes(file):
    out = file.with_name("out.usda")
    command = [
        shutil.which("synapse", path=sysconfig.get_path("scripts")),
        "export",
        str(file),
        str(out),
        "--json",
    ]
    for yes, outcome in (([], "needs_approval"), (["--yes"], "applied")):
        result = subprocess.run([*command, *yes], capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert (json.loads(result.stdout)["outcome"], out.exists()) == (outcome, bool(yes))


def test_real_assets_open_whole_and_export_with_no_new_complaint(shared_data, tmp_path):
    for index, (name, facts) in enumerate(
        json.loads((shared_data / "scenes/expected.json").read_text())["usd"].items()
    ):
        source = shared_data / "scenes/usd" / name
        shot = Shot(source, tmp_path)
        assert len(paths(shot.stage())) == facts["prim_count"], name
        shot.add("light", "key", shot.host.children("/stage")[0].name)
        out = tmp_path / f"{index}.usda"
        assert shot.do("synapse_export", path=str(out)).data["prim_count"] == facts["prim_count"] + 2
        assert {kind for kind, _ in complaints(out)} <= {kind for kind, _ in complaints(source)}, name
        shot.session.close()


def test_real_scenes_cook_without_a_parm_being_misread(shared_data, tmp_path):
    whole = 0
    for name in ("composition.hipnc", "shaderball_setup.hip", "hda.hipnc"):
        shot = Shot(shared_data / "scenes/hip" / name, tmp_path)
        for node in [node for node in walk(shot.host, "/stage") if node.category == "Lop"]:
            errors = shot.cook(node.path.removeprefix("/stage/")).errors
            assert "does not fit" not in errors.get(node.path, "")
            whole += not errors
        shot.session.close()
    assert whole > 100
