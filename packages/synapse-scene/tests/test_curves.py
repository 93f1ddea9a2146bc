import pytest

from synapse.scene.curves import keeps_shape, rescaled
from synapse.scene.nodes import Key, Value
from synapse.standalone.curves import between

CURVE = Value(
    keys=(
        Key(1.0, "bezier()", 2.0, slope=9.0, accel=2.0),
        Key(25.0, "linear()", 6.0, in_slope=-3.0, in_accel=0.5),
        Key(49.0, "bezier()", 1.0),
    )
)


@pytest.mark.parametrize(("factor", "shift"), [(3.0, 0.0), (0.25, 0.0), (1.0, -1.5)])
def test_a_rescaled_curve_is_so_between_its_keys_too(factor, shift):
    new = rescaled(CURVE, factor, shift)
    for index, frame in ((0, 4), (0, 19), (1, 30)):
        wanted = between(CURVE.keys, index, frame, 24) * factor + shift
        assert between(new.keys, index, frame, 24) == pytest.approx(wanted)
    assert keeps_shape(CURVE, new)


@pytest.mark.parametrize(
    "new",
    [
        rescaled(CURVE, 0.0),
        rescaled(CURVE, -1.0),
        Value(keys=CURVE.keys[:2]),
        Value(keys=(*CURVE.keys[:2], Key(49.0, "bezier()", 1.5))),
        Value(keys=(*CURVE.keys[:2], Key(50.0, "bezier()", 1.0))),
        Value(keys=(*CURVE.keys[:2], Key(49.0, "$F", 1.0))),
        Value(2.0),
    ],
)
def test_any_other_change_loses_the_shape(new):
    assert not keeps_shape(CURVE, new)
