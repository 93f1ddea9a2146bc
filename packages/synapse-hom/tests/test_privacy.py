import pytest

MOVE = "/obj/geo1/move"
SECRET = "made-up-value-for-a-test"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    monkeypatch.setenv("FARM_DB", "postgres://render:hunter22@db/farm")
    monkeypatch.setenv("SHOT", "sequence_010_shot_0020")


@pytest.mark.parametrize(
    "text",
    [
        "$ANTHROPIC_API_KEY",
        "x${ANTHROPIC_API_KEY}y",
        "`substr($ANTHROPIC_API_KEY, 0, 5)`",
        "$FARM_DB",
    ],
)
def test_a_secret_is_neither_written_into_a_parm_nor_read_from_one(session, geo, text):
    assert session.call("houdini_set_parm", node=MOVE, parm="group", value=text).error.code == "secret"

    geo.node("move").parm("group").set(text)
    read = session.call("houdini_get_parm", node=MOVE, parm="group")

    assert (read.data["raw"], read.data["value"]) == (text, None)
    assert "made-" not in str(read.to_dict()) and "hunter22" not in read.text


@pytest.mark.parametrize("expression", ['strlen(chs("group"))', 'strlen(chs(strcat("gro", "up")))'])
def test_a_reference_does_not_carry_a_secret_out(session, geo, expression):
    geo.node("move").parm("group").set("$ANTHROPIC_API_KEY")
    written = session.call("houdini_set_parm", node=MOVE, parm="tx", value={"expression": expression})

    assert "was not evaluated" in written.text
    assert session.call("houdini_get_parm", node=MOVE, parm="tx").data["value"] is None


def test_a_python_expression_that_yields_a_secret_is_withheld(hou, session, geo):
    code = "__import__('os').environ['ANTHROPIC_API_KEY']"
    geo.node("move").parm("group").setExpression(code, hou.exprLanguage.Python)
    assert session.call("houdini_get_parm", node=MOVE, parm="group").data["value"] is None


def test_ordinary_variables_expand(session, geo):
    session.call("houdini_set_parm", node=MOVE, parm="group", value="$SHOT.$F.$OS")
    assert (
        session.call("houdini_get_parm", node=MOVE, parm="group").data["value"]
        == "sequence_010_shot_0020.1.move"
    )


def test_the_artists_own_use_of_a_secret_can_be_put_back(session, geo):
    geo.node("move").parm("group").set("$ANTHROPIC_API_KEY")
    cleared = session.call("houdini_set_parm", node=MOVE, parm="group", value="")
    assert session.call("synapse_revert", receipt=cleared.id).outcome == "applied"


def test_errors_and_output_are_redacted(session, geo):
    geo.node("move")._errors = (f"Unable to read file {SECRET}",)
    for receipt in (
        session.call("synapse_inspect_node", node=MOVE),
        session.call("houdini_execute_hscript", code="echo $ANTHROPIC_API_KEY"),
        session.call(
            "houdini_execute_python", code="import os; raise KeyError(os.environ['ANTHROPIC_API_KEY'])"
        ),
    ):
        assert "<$ANTHROPIC_API_KEY>" in receipt.text and SECRET not in str(receipt.to_dict())
