import pytest
from hip_builder import Expr, Keys, SceneBuilder
from hypothesis import given
from hypothesis import strategies as st

from synapse import Session
from synapse.scene.host import CannotEvaluate
from synapse.standalone.expressions import evaluate


def value_of(tmp_path, stored, frame=None):
    scene = SceneBuilder(frame=12, variables={"HIP": "/old/place", "JOB": "/show", "LOOP": "$LOOP"})
    scene.node("/stage/a", "studio_thing", parms={"p": stored, "size": (1, 2, 3), "name": "hero"})
    with Session.open(scene.save(tmp_path / "shot.hip")) as session:
        return session.call("houdini_get_parm", node="/stage/a", parm="p", frame=frame).data


@pytest.mark.parametrize(
    ("stored", "value"),
    [
        ("010", "010"),
        (Expr("1 + 2 * $F - 2^3"), 17),
        (Expr('if($F > 10 && !0, ch("sizey"), 0) * sin(90)'), 2),
        (Expr("fit($FF, 2, 22, 0, 10)"), 5),
        ("$JOB/`chs('name')`_${OS}.$F4.exr \\$F", "/show/hero_a.0012.exr $F"),
        (Keys({2: 0, 22: 8}, "linear()"), 4),
        (Keys({2: 0, 22: 8}, "constant()"), 0),
        (Keys({2: 0, 22: 8}), 4),
        (Keys({20: 3, 22: 8}), 3),
    ],
)
def test_values(tmp_path, stored, value):
    assert value_of(tmp_path, stored)["value"] == value


def test_hip_is_where_the_file_is_now(tmp_path):
    assert value_of(tmp_path, "$HIP/$HIPNAME.usd")["value"] == f"{tmp_path.resolve().as_posix()}/shot.usd"


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (Expr("1 + 1", "python", value=2), "Python"),
        (Expr('ch("../gone/tx")', value=5), "no node"),
        (Expr('ch("p")'), "loop"),
        (Expr("1/0"), "no plain value"),
        ('`system("id")`', "system"),
        ("$PATH", "not one of the scene's variables"),
        ("$LOOP", "LOOP"),
    ],
)
def test_what_cannot_be_known_is_null_with_the_reason_and_never_the_stale_value(tmp_path, stored, reason):
    data = value_of(tmp_path, stored)
    assert data["value"] is None and reason in data["reason"]


class Blank:
    def variable(self, name):
        return 1.0

    def channel(self, path, *, as_text):
        return "x" if as_text else 2.0

    def expand(self, text):
        return text


@given(
    st.lists(
        st.sampled_from(
            [*'1 9e99 $F "a" + - * / % ^ ( ) , ! < && ch( chs( fit( min( padzero( sqrt( é'.split(), "(" * 99]
        )
    )
)
def test_any_expression_has_a_value_or_a_reason(words):
    try:
        assert isinstance(evaluate(" ".join(words), Blank()), float | str)
    except CannotEvaluate as reason:
        assert reason.message
