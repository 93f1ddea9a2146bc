import struct

from panel_driver import QtWidgets

from synapse.core.session import Session

SHOT = """#usda 1.0
(
    startTimeCode = 1
    endTimeCode = 10
)
def Camera "shot" {
    double3 xformOp:translate.timeSamples = {1: (0, 1, 5), 10: (3, 1, 5)}
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
"""


def named(app, text):
    return next(each for each in app.panel.chat.findChildren(QtWidgets.QPushButton) if each.text() == text)


def test_spatial_is_one_click_and_can_be_reverted(drive, tmp_path):
    (tmp_path / "shot.usda").write_text(SHOT)
    with Session.open(tmp_path / "shot.usda") as session:
        app, host = drive(over=session), session.backend.host
        app.click(named(app, "Spatial"))
        app.until(app.cards)
        assert "Draw the path of /shot" in app.text() and len(host.children("/stage")) > 1
        app.click(app.cards()[0].revert)
        app.until(lambda: app.cards()[0].revert.text() == "Reverted")
        assert len(host.children("/stage")) == 1


def test_a_chosen_splat_is_imported(drive, session, tmp_path):
    names = "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split()
    header = ["ply", "format binary_little_endian 1.0", "element vertex 2"]
    header += [*(f"property float {name}" for name in names), "end_header\n"]
    rows = b"".join(struct.pack("<14f", at, at, at, *[0] * 7, 1, 0, 0, 0) for at in (0, 1))
    (tmp_path / "yard.ply").write_bytes("\n".join(header).encode() + rows)
    app = drive()
    app.click(named(app, "Splat…"))
    app.panel.findChild(QtWidgets.QFileDialog).fileSelected.emit(str(tmp_path / "yard.ply"))
    app.until(app.cards)
    assert app.cards()[0].revert.isVisible() and session.backend.host.children("/stage"), app.text()
