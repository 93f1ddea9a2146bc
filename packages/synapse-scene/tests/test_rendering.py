import pytest
from PIL import Image
from pxr import Gf, Usd, UsdGeom, UsdRender

from synapse.scene.rendering import images
from synapse.scene.rendering.renderers import Shot
from synapse.scene.rendering.viewpoint import viewpoint


def picture(subject, background):
    image, matte = Image.new("RGB", (40, 40), background), Image.new("L", (40, 40))
    image.paste(subject, (15, 15, 25, 25))
    matte.paste(255, (15, 15, 25, 25))
    return image, matte.tobytes()


@pytest.mark.parametrize(
    ("subject", "background", "verdict"),
    [
        ("grey", "black", "ok"),
        ("grey", "white", "ok"),
        ("black", "white", "black"),
        ("white", "black", "blown_out"),
        ("#141414", "black", "dark"),
        ("red", "black", "bright"),
    ],
)
def test_the_subject_is_judged_and_not_the_sky(subject, background, verdict):
    reading = images.read(*picture(subject, background))
    assert (reading.verdict, reading.coverage) == (verdict, 1 / 16)


def test_a_picture_of_nothing_is_empty_with_or_without_a_matte():
    flat = Image.new("RGB", (8, 8), "grey")
    assert images.read(flat, bytes(64)).verdict == images.read(flat).verdict == "empty"


def test_the_changed_share_counts_pixels():
    assert images.changed_share(picture("grey", "black")[0], picture("red", "black")[0]) == 1 / 16


def test_render_settings_choose_the_camera_and_the_shape_unless_the_caller_does():
    stage = Usd.Stage.CreateInMemory()
    for name in ("wide", "close"):
        UsdGeom.Camera.Define(stage, f"/cameras/{name}")
    first = viewpoint(stage, Shot((1,)), 640)
    assert (first.camera, first.width, first.height) == ("/cameras/wide", 640, 360)
    assert "/cameras/close" in first.note

    settings = UsdRender.Settings.Define(stage, "/Render/settings")
    settings.CreateCameraRel().AddTarget("/cameras/close")
    settings.CreateResolutionAttr(Gf.Vec2i(1000, 2000))
    chosen = viewpoint(stage, Shot((1,)), 640)
    assert (chosen.camera, chosen.width, chosen.height) == ("/cameras/close", 320, 640)
    asked = viewpoint(stage, Shot((1,), camera="wide", height=100), 640)
    assert (asked.camera, asked.width, asked.height) == ("/cameras/wide", 50, 100)
