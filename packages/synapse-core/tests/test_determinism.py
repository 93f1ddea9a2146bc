import decimal
import hashlib
import math
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synapse.core.determinism import (
    DeterministicRandom,
    canonical_json,
    content_digest,
    deterministic,
    deterministic_uuid,
    kahan_sum,
    round_float,
    secure_digest,
)


@dataclass
class Delete:
    node: str


@dataclass
class Bypass:
    node: str


@pytest.mark.parametrize(
    ("value", "places", "rounded"),
    [
        (0.1 + 0.2, 6, 0.3),
        (2.675, 2, 2.68),
        (-2.5, 0, -3),
        (1e300, 6, 1e300),
        (1250, -2, 1300),
        (5e-324, 6, 0),
    ],
)
def test_halves_round_away_from_zero_whatever_the_decimal_context(value, places, rounded):
    with decimal.localcontext(prec=2):
        assert round_float(value, places) == rounded


def test_rounding_gives_no_negative_zero_and_keeps_infinities():
    assert repr(round_float(-1e-9)) == "0.0"
    assert round_float(math.inf) == math.inf
    assert math.isnan(round_float(math.nan))


@given(st.lists(st.floats(-1e100, 1e100)))
def test_a_sum_does_not_depend_on_order(values):
    assert kahan_sum(values) == kahan_sum(reversed(values))


def test_a_sum_keeps_small_terms():
    assert kahan_sum([1e100, 1.0, -1e100]) == 1
    assert math.isnan(kahan_sum([math.inf, -math.inf]))


def test_canonical_json_has_one_spelling():
    value = {"b": (1e16, 1e-7, None), "a": {"é", "d"}, "c": Delete("/obj")}
    assert canonical_json(value) == b'{"a":["\\u00e9","d"],"b":[1e+16,1e-07,null],"c":{"node":"/obj"}}'
    assert secure_digest({"b": 1, "a": 2}) == hashlib.sha256(b'{"a":2,"b":1}').hexdigest()


@pytest.mark.parametrize("digest", [content_digest, secure_digest])
def test_lookalike_values_have_different_digests(digest):
    values = [None, math.nan, math.inf, -math.inf, "NaN", "null", 1, True, "1", 2**70, 2**70 + 1, "\udc80"]
    assert len({digest([value]) for value in values}) == len(values)


def test_an_approval_tells_two_kinds_of_edit_apart():
    assert secure_digest([Delete("/obj/a")]) != secure_digest([Bypass("/obj/a")])


def test_a_value_without_a_json_form_is_refused():
    with pytest.raises(TypeError, match="object has no JSON form"):
        content_digest([object()])


def test_other_processes_agree():
    code = (
        "from synapse.core.determinism import *; r = DeterministicRandom(seed=42);"
        "print(r.uniform(0, 1), r.shuffle(range(9)), deterministic_uuid('a'), content_digest(set('abcdef')))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_ids_follow_their_content():
    assert uuid.UUID(deterministic_uuid("a")).version == 5
    assert deterministic_uuid("b:c", "a") != deterministic_uuid("c", "a:b")


def test_the_generator_covers_its_range_and_replays():
    rng = DeterministicRandom(seed=42)
    drawn = [rng.randint(1, 4) for _ in range(100)]
    rng.reset()
    assert [rng.choice([1, 2, 3, 4]) for _ in range(100)] == drawn
    assert set(drawn) == {1, 2, 3, 4}
    shuffled = rng.shuffle(range(20))
    assert shuffled != sorted(shuffled) == list(range(20))


def test_the_decorator_rounds_nested_arguments():
    @deterministic
    def place(x, into, *, colour):
        into.append((x, colour))

    placed = []
    place(0.1 + 0.2, placed, colour={"rgb": (0.1 + 0.7, 1)})
    assert placed == [(0.3, {"rgb": (0.8, 1)})]


def test_stored_ids_and_sequences_never_change():
    rng = DeterministicRandom(42)
    assert (rng.uniform(), rng.shuffle(range(5))) == (0.9355934424485339, [3, 1, 0, 2, 4])
    assert deterministic_uuid("a") == "578f7134-403c-5b1d-a2b1-191697d6c7e0"
    assert content_digest({"a": [1e16, 0.1]}) == "ac91b2c7686d2558b2d79d10734a5d82"
