import pytest
from houdini_standin import aside

from synapse.core.session import Session

MAKE = "hou.node('/obj/geo1').createNode('null')\n"


@pytest.fixture
def python(session, geo):
    return lambda code, **more: session.call("houdini_execute_python", code=code, **more)


def test_python_answers_with_output_result_and_changes_as_one_step(hou, python, asked, geo):
    steps = len(hou.undos.undoLabels())
    receipt = python(f"{MAKE}hou.parm('/obj/geo1/move/tx').set(3)\nprint('é')\n[1, 2]")

    assert (receipt.outcome, receipt.data["output"], receipt.data["result"]) == ("applied", "é\n", "[1, 2]")
    assert sorted(each["kind"] for each in receipt.data["changes"]) == ["created", "parm"]
    assert asked[0].level == "critical" and MAKE in asked[0].preview
    assert len(hou.undos.undoLabels()) == steps + 1


def test_nothing_runs_without_a_yes(host, geo):
    with Session.over(host) as session:
        for tool in ("houdini_execute_python", "houdini_execute_hscript"):
            assert session.call(tool, code=MAKE).outcome == "needs_approval"
    assert len(geo.children()) == 2


def test_an_error_names_its_line_and_its_changes_are_undone(python, geo):
    receipt = python(f"{MAKE}print('so far')\ndef f():\n    return 1 / 0\nf()")

    assert receipt.outcome == "rolled_back" and len(geo.children()) == 2
    assert "Line 4: ZeroDivisionError" in receipt.text and "so far" in receipt.text


def test_an_error_that_changed_nothing_leaves_the_artists_step(python, geo):
    assert python("1 / 0").outcome == "failed" and geo.node("move").inputConnections()


@pytest.mark.parametrize("mode", [{"ui": False, "undo": False}])
def test_without_undo_what_stays_is_listed(python):
    receipt = python(f"{MAKE}1 / 0")
    assert receipt.outcome == "partial" and "+ /obj/geo1/null1" in receipt.text


@pytest.mark.parametrize("loop", ["while True: pass", "while True:\n try: [0] * 9\n except Exception: pass"])
def test_an_endless_loop_is_stopped(python, geo, loop):
    receipt = python(MAKE + loop, timeout=0.3)
    assert "stopped after 0.3 s" in receipt.text and len(geo.children()) == 2


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("hou.selectedNode()", "selectedNodes"),
        ("hou.pdg.Graph", "no hou.pdg"),
        ("import hou as h\nh.hipFile.saveAs('x')", "Line 3: this Houdini has no hou.hipFile.saveAs"),
        ("from hou import nod", "node"),
        ("def f(:", "Line 2"),
        ("return 1", "Line 2"),
    ],
)
def test_bad_code_is_refused_before_anyone_is_asked(python, asked, geo, code, told):
    receipt = python(MAKE + code)
    assert receipt.outcome == "refused" and told in receipt.text
    assert asked == [] and len(geo.children()) == 2


@pytest.mark.parametrize("mode", [{"ui": False, "undo": True}])
def test_names_that_the_code_asks_about_are_let_through(python):
    assert python("hou.ui.postEventCallback").error.code == "unknown_name"
    assert python("if hou.isUIAvailable(): hou.ui.x\nif hasattr(hou, 'new'): hou.new()").succeeded
    assert python("hou.session.x = 1\nresult = hou.session.x").data["result"] == "1"


def test_exit_ends_the_code_and_not_houdini(python):
    assert python("import sys; sys.exit()").outcome == "applied"
    assert python("import sys; sys.exit(3)").outcome == "failed"


def test_output_is_bounded_and_only_this_codes(hou, python, capsys):
    hou.session.other = lambda: aside(lambda: print("not mine")).result()
    receipt = python("hou.session.other()\nprint('x' * 10**6)")

    assert len(receipt.text) < 7000 and "not mine" not in receipt.data["output"]
    assert capsys.readouterr().out == "not mine\n"


def test_code_that_clears_the_scene_is_told_as_that(python, session):
    assert "replaced" in python("hou.hipFile.clear(suppress_save_prompt=True)").text
    assert session.call("houdini_scene_info").data["node_count"] == 0


def test_hscript_errors_are_failures(session, geo):
    good = session.call("houdini_execute_hscript", code="echo hi\r\nopparm /obj/geo1/move tx 2")
    bad = session.call("houdini_execute_hscript", code="opparm /obj/geo1/move tx 3\nopfrob")

    assert (good.data["output"], len(good.data["changes"])) == ("hi\n", 1)
    assert bad.outcome == "rolled_back" and "Unknown command: opfrob" in bad.text
    assert geo.node("move").parm("tx").eval() == 2


def test_pressing_a_button_is_critical_and_shows_its_script(session, geo, asked):
    odd = geo.createNode("quirks", "odd")
    assert session.call("houdini_press_button", node=odd.path(), parm="steps").error.code == "not_a_button"

    pressed = session.call("houdini_press_button", node=odd.path(), parm="go")

    assert asked[0].level == "critical" and ".set(7)" in asked[0].preview
    assert "steps: 4 -> 7" in pressed.text
