import threading
import time

from panel_driver import Qt, QtCore, QtGui, QtWidgets, Scripted

from synapse.core.calls import Action
from synapse.core.effects import Effect, EffectKind
from synapse.core.receipts import Answer
from synapse.core.session import Session
from synapse.core.tools import tool
from synapse.panel import SynapsePanel
from synapse.panel.parts import Picture
from synapse.panel.transcript import PAGE, Entry

VAGUE = "could you perhaps improve things somewhat"


def test_a_request_changes_the_scene_and_its_card_reverts_it(drive, geo):
    app = drive()
    app.ask("set tx on /obj/geo1/move to 2")
    (card,) = app.cards()
    assert app.value("/obj/geo1/move", "tx") == 2
    assert app.text().count("(0, 0, 0) → (2, 0, 0)") == 1

    app.click(card.revert)
    app.until(lambda: card.revert.text() == "Reverted")
    assert app.value("/obj/geo1/move", "tx") == 0


def test_a_revert_that_would_undo_later_work_says_why_and_changes_nothing(drive, geo, session):
    app = drive()
    app.ask("set tx on /obj/geo1/move to 2")
    session.call("houdini_set_parm", node="/obj/geo1/move", parm="tx", value=5)
    (card,) = app.cards()
    app.click(card.revert)
    app.until(lambda: "Refused" in app.text())
    assert app.value("/obj/geo1/move", "tx") == 5 and card.revert.isEnabled()


def test_a_card_learns_of_a_revert_made_elsewhere(drive, geo):
    app = drive()
    app.ask("set tx on /obj/geo1/move to 2", "undo")
    app.until(lambda: app.cards()[0].revert.text() == "Reverted")
    assert not app.cards()[0].revert.isEnabled()


def test_reverting_a_note_forgets_it(drive, session):
    app = drive()
    app.ask("remember that the plates are 3840x1608")
    assert session.call("synapse_search").data["count"] == 1
    app.click(app.cards()[0].revert)
    app.until(lambda: app.cards()[0].revert.text() == "Reverted")
    assert session.call("synapse_search").data["count"] == 0


def test_clicking_a_node_path_selects_the_node(drive, geo, session, qtbot):
    app = drive()
    app.ask("set tx on /obj/geo1/move to 2")
    qtbot.mouseClick(app.cards()[0].body.viewport(), Qt.MouseButton.LeftButton, pos=QtCore.QPoint(12, 6))
    app.until(lambda: "Selected" in app.panel.notice.text())
    assert session.backend.host.selection() == ("/obj/geo1/move",)


def test_markdown_shows_while_it_streams_and_never_on_the_ui_thread(drive):
    seen, threads = threading.Event(), []

    def script(request):
        threads.append(threading.current_thread())
        request.on_text("The **key** is ")
        seen.wait(30)
        request.on_text("too dim.")

    app = drive(script)
    app.send(VAGUE)
    app.until(lambda: "The key is" in app.text())
    assert app.panel.chat.busy and threads != [threading.main_thread()]
    app.send("go to frame 3")
    assert app.panel.chat.prompt.toPlainText() == "go to frame 3"
    seen.set()
    app.settle()
    assert "The key is too dim." in app.text()


def test_a_long_reply_loses_nothing(drive):
    words = [f"w{number}" for number in range(4000)]
    app = drive(lambda request: request.on_text(" ".join(words[:2000]) + "\n\n" + "\n\n".join(words[2000:])))
    app.ask(VAGUE)
    assert app.text().split()[-len(words) :] == words


def test_markup_from_a_model_or_a_person_stays_text(drive):
    written = '<img src="file:///a.png"> <b>x</b> ![a](https://a.invalid/a.png) [b](https://a.invalid)'
    app = drive(lambda request: request.on_text(written))
    app.ask(f"{VAGUE} {written}")
    assert app.text().count(written) == 2


def test_a_model_that_breaks_off_says_so(drive):
    def script(request):
        request.on_text("Let me see.")
        raise RuntimeError("the line dropped")

    app = drive(script)
    app.ask(VAGUE)
    assert "Let me see." in app.text() and "the line dropped" in app.text()


def test_stop_ends_the_turn_and_says_what_it_reached(drive):
    app = drive(lambda request: (request.on_text("Thinking"), request.stop.wait(30)))
    app.click(app.panel.controls.stop)
    assert "reached nothing" in app.panel.notice.text()
    app.send(VAGUE)
    app.until(lambda: "Thinking" in app.text())
    app.press("Escape")
    app.settle()
    assert "Stop reached this request" in app.text()


def test_closing_mid_turn_stops_the_model_and_leaves_the_session_open(drive, session, qtbot):
    def script(request):
        while not request.stop.wait(0.002):
            request.on_text("more ")

    app = drive(script)
    app.send(VAGUE)
    app.until(lambda: "more" in app.text())
    app.panel.close()
    assert app.model.ended.wait(10)
    qtbot.wait(80)
    assert session.call("houdini_scene_info").succeeded


def test_destroying_the_widget_mid_turn_stops_the_model_too(session, qtbot):
    began = threading.Event()
    model = Scripted(lambda request: (request.on_text("Well"), began.set(), request.stop.wait(30)))
    pane = QtWidgets.QWidget()
    qtbot.addWidget(pane)
    panel = SynapsePanel(session, tiers=[model], model_setup=lambda: None)
    panel.setParent(pane)
    panel.chat.ask(VAGUE)
    qtbot.waitUntil(began.is_set, timeout=20_000)
    panel.deleteLater()
    qtbot.waitUntil(model.ended.is_set, timeout=20_000)
    panel.desk.workers.join(10)


def test_the_prompt_recalls_requests_and_keeps_the_draft(drive):
    app, seen = drive(), []
    app.ask("go to frame 2", "go to frame 3")
    app.type("half a thou")
    for key in ("Up", "Up", "Up", "Down", "Down"):
        app.press(key)
        seen.append(app.panel.chat.prompt.toPlainText()[-4:])
    assert seen == ["me 3", "me 2", "me 2", "me 3", "thou"]


def test_the_palette_completes_commands_but_not_node_paths(drive):
    app = drive()
    choices = app.panel.chat.prompt.choices
    app.type("/o")
    assert choices.isHidden()
    app.press("Backspace")
    app.type("d")
    assert choices.isVisible() and choices.count() == 2
    app.press("Down")
    app.press("Return")
    app.until(app.panel.doctor.isVisible)


def test_a_long_history_is_shown_a_page_at_a_time(drive):
    app = drive()
    transcript = app.panel.chat.transcript
    transcript.replace(Entry("plain", f"m{number}") for number in range(5000))
    app.until(lambda: len(app.shown()) == PAGE)
    app.click(transcript.earlier)
    app.until(lambda: app.text().split() == [f"m{each}" for each in range(5000 - 2 * PAGE, 5000 - PAGE)])
    app.ask("go to frame 9")
    app.until(lambda: len(app.shown()) >= PAGE)
    assert "m4999" in app.text() and "go to frame 9" in app.text()


def test_an_image_is_shown_inline_and_fits(drive, tmp_path):
    image = QtGui.QImage(640, 360, QtGui.QImage.Format.Format_RGB32)
    image.fill(QtGui.QColor("red"))
    image.save(str(tmp_path / "a.png"))

    @tool("read")
    def look() -> Answer:
        """A picture."""
        return Answer("A look", images=(str(tmp_path / "a.png"),))

    with Session.open(project=tmp_path, tools=[look]) as session:
        app = drive(lambda request: request.call("look", {}), over=session)
        app.panel.resize(320, 600)
        app.ask(VAGUE)
        picture = app.cards()[0].findChild(Picture)
        app.until(lambda: 200 < picture.width() < 320 and picture.height() == picture.width() * 9 // 16)
        assert picture.grab().toImage().pixelColor(50, 50) == QtGui.QColor("red")


@tool("job")
def toil() -> Action:
    """Runs until it is cancelled."""

    def run(call):
        while True:
            call.job.report(0.25, "toiling")
            time.sleep(0.01)

    return Action("Toil", [Effect(EffectKind.PREVIEW, "it")], {}, run)


def test_jobs_show_progress_and_end_by_cancel_or_halt(drive, tmp_path):
    with Session.open(project=tmp_path, tools=[toil]) as session:
        app = drive(over=session)
        app.panel.resize(320, 600)
        controls = app.panel.controls
        first, second = (session.call("toil").data["job"] for _ in range(2))
        app.until(lambda: len(controls.jobs) == 2 and controls.jobs[first].bar.value() == 25)
        cancel = controls.jobs[first].cancel
        app.until(lambda: cancel.width() >= cancel.sizeHint().width())
        assert app.panel.width() == 320
        app.click(controls.jobs[first].cancel)
        app.until(lambda: list(controls.jobs) == [second])
        app.click(controls.halt)
        app.until(lambda: not controls.jobs and "Emergency halt" in app.text())
        assert second in app.text() and first not in app.text()


def test_cancel_cook_says_that_it_needs_houdini(drive):
    app = drive()
    app.click(app.panel.controls.cancel_cook)
    app.until(app.cards)
    assert "Cancel cook" in app.text() and "needs Houdini" in app.text()


def test_every_view_fits_in_320_pixels_and_every_button_takes_the_keyboard(drive, geo, qtbot):
    app = drive()
    panel = app.panel
    panel.resize(320, 640)
    app.ask("set tx on /obj/geo1/move to 2")
    app.send("delete /obj/geo1/move")
    app.until(panel.approval.isVisible)
    for name in "chat review activity network search decisions context models connection doctor".split():
        panel.go_to(getattr(panel, name))
        qtbot.wait(20)
        assert panel.width() == 320 and getattr(panel, name).isVisible()
        for button in filter(QtWidgets.QWidget.isVisible, panel.findChildren(QtWidgets.QPushButton)):
            assert button.mapTo(panel, button.rect().topRight()).x() < 320, (name, button.text())
            assert button.focusPolicy() == Qt.FocusPolicy.TabFocus
