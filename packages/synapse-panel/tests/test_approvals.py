from panel_driver import Qt

from synapse.core.calls import Action, Caller
from synapse.core.effects import Effect, EffectKind
from synapse.core.gates import GateDecision, HumanGate
from synapse.core.receipts import Answer
from synapse.core.session import Session
from synapse.core.tools import tool

MOVE, SHAPE = "/obj/geo1/move", "/obj/geo1/shape"


def asking_to_delete(drive):
    app = drive()
    app.send(f"delete {MOVE}")
    app.until(app.panel.approval.isVisible)
    return app, app.panel.approval


def test_a_delete_waits_for_allow_once_and_the_next_asks_again(drive, geo):
    app, card = asking_to_delete(drive)
    assert MOVE in card.plan.toPlainText() and app.exists(MOVE)
    app.click(card.allow)
    app.settle()
    assert not app.exists(MOVE) and card.isHidden()

    app.send(f"delete {SHAPE}")
    app.click(card.reject)
    app.settle()
    assert app.exists(SHAPE) and "said no" in app.text()


def test_allowing_a_kind_covers_this_client_only(drive, geo, session):
    app, card = asking_to_delete(drive)
    app.click(card.always)
    app.settle()
    other = session.acting_as(Caller("mcp:claude")).call("houdini_delete_node", node=SHAPE)
    app.ask(f"delete {SHAPE}")
    assert other.outcome == "needs_approval" and not app.exists(SHAPE)


def test_stop_says_no_to_what_is_waiting(drive, geo):
    app, card = asking_to_delete(drive)
    app.click(app.panel.controls.stop)
    app.settle()
    app.until(card.isHidden)
    assert app.exists(MOVE) and HumanGate.get_instance().get_pending() == []


def test_closing_says_no_to_what_is_waiting(drive, geo):
    app, _ = asking_to_delete(drive)
    app.panel.close()
    app.panel.desk.workers.join(10)
    assert app.exists(MOVE) and HumanGate.get_instance().get_pending() == []


def test_an_answer_given_elsewhere_counts(drive, geo):
    app, card = asking_to_delete(drive)
    HumanGate().decide(card.proposal.proposal_id, GateDecision.APPROVED, "artist")
    app.settle()
    assert not app.exists(MOVE)


def test_the_card_takes_other_clients_requests_for_this_scene_only(drive, geo, session, tmp_path):
    app, client = drive(), session.acting_as(Caller("mcp:claude"))
    card = app.panel.approval
    with Session.open(project=tmp_path / "other") as other:
        other.call("houdini_create_node", parent="/obj", type="geo", name="far")
        assert other.call("houdini_delete_node", node="/obj/far").outcome == "needs_approval"
    assert client.call("houdini_delete_node", node=MOVE).outcome == "needs_approval"
    app.until(card.isVisible)
    assert "mcp:claude" in card.about.text() and card.next.isHidden()
    app.click(card.allow)
    app.until(lambda: "send that request again" in app.panel.notice.text())
    assert client.call("houdini_delete_node", node=MOVE).outcome == "applied"


def test_code_is_shown_whole_and_confirmed_twice_and_a_double_click_is_once(drive, tmp_path, qtbot):
    code, ran = "x = 1\n" * 50 + "y = '<b>\u202e'", []

    @tool("code")
    def run_code() -> Action:
        """Runs code."""
        effects = [Effect(EffectKind.PYTHON, "it")]
        return Action("Run Python", effects, {}, lambda _: ran.append(1) or Answer("Ran."), lambda _: code)

    with Session.open(project=tmp_path, tools=[run_code]) as session:
        app = drive(lambda request: request.call("run_code", {}), over=session)
        card = app.panel.approval
        app.send("would you kindly tidy everything")
        app.click(card.allow)
        qtbot.mouseClick(card.allow, Qt.MouseButton.LeftButton)
        app.until(card.allow.isEnabled)
        assert card.plan.toPlainText() == code.replace("\u202e", "\\u202e")
        assert not ran and card.always.isHidden() and card.allow.text() == "Run this code"
        app.click(card.allow)
        app.settle()
        assert ran == [1]


def test_review_reverts_the_chosen_edit_and_accepts_the_rest(drive, geo, session):
    app = drive()
    review = app.panel.review
    for parm in ("tx", "sx", "rx"):
        session.call("houdini_set_parm", node=MOVE, parm=parm, value=4)
    app.send("/review")
    app.until(lambda: review.list.count() == 3)
    review.list.setCurrentRow(1)
    app.click(review.reject)
    app.until(lambda: review.list.count() == 2 and "Rejected 1" in app.panel.notice.text())
    app.click(review.accept_all)
    app.until(lambda: review.list.count() == 0)
    assert [app.value(MOVE, parm) for parm in ("tx", "sx", "rx")] == [4, 1, 4]
