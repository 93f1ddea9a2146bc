"""Kinds of question, on words alone and with the model."""

import json
import os
import sys
from pathlib import Path

import pytest

from synapse import SynapseMemory
from synapse.core.errors import SynapseError
from synapse.memory.model import fetch_model

NOTES = {
    "near": ("SH_110 /stage/sunLight exposure 3", "ana", "2026-03-02"),
    "far": ("sh120 /stage/sunLight exposure 4", "ana", "2026-03-03"),
    "solver": ("/obj/dunes/vellumsolver2 needs 6 substeps", "ben", "2026-03-04"),
    "short": ("mblur off for the tumbleweed", "ben", "2026-04-01"),
    "long": ("subsurface scattering on the cactus", "cy", "2026-04-02"),
    "canyon": ("the canyon walls are sandstone", "cy", "2026-04-09"),
    "horse": ("the stallion limps on its left foreleg", "cy", "2026-04-10"),
    "cafe": ("Café sign: 灯台の光", "ana", "2026-04-11"),
}


@pytest.fixture
def memory(tmp_path):
    with SynapseMemory(tmp_path) as opened:
        for id, (text, author, day) in NOTES.items():
            opened.add(text, id=id, author=author, created_at=day, tags=["Fx"] if author == "ben" else [])
        yield opened


def ids(found):
    return [each.memory.id for each in found]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("sun light in shot 110?", "near"),
        ("sh0120_sunLight", "far"),
        ("the vellum solver", "solver"),
        ("/obj/dunes/vellumsolver2", "solver"),
        ("Is motion blur on?", "short"),
        ("sss", "long"),
        ("sandstoen", "canyon"),
        ("canyn", "canyon"),
        ("CAFE", "cafe"),
        ("灯台", "cafe"),
        ("What happened on 9 April?", "canyon"),
        ("exposure on March 2nd, 2026", "near"),
        ("current sun exposure", "far"),
    ],
)
def test_words_find(memory, question, answer):
    assert ids(memory.search(question))[0] == answer


@pytest.mark.parametrize(
    "question",
    ["xylophone", "the", '"(*:~ AND', "\ud800", "31 February", pytest.param("x " * 100_000, id="long")],
)
def test_nothing_matches_nonsense(memory, question):
    assert memory.search(question) == []


@pytest.mark.parametrize("query", ["", "exposure substeps tumbleweed"])
@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({"author": "BEN"}, {"solver", "short"}),
        ({"tags": "fx", "since": "2026-04-01"}, {"short"}),
        ({"node": "/stage"}, {"near", "far"}),
        ({"node": "/stage/sun"}, set()),
        ({"until": "2026/03/03"}, {"near", "far"}),
        ({"memory_type": ["decision", "task"]}, set()),
    ],
)
def test_filters(memory, query, filters, found):
    assert set(ids(memory.search(query, **filters))) == found


def test_hidden_rows_do_not_crowd_out_a_match(tmp_path):
    memory = SynapseMemory(tmp_path)
    busy, quiet = memory.add("fog"), memory.add("a long note that names the fog only once, in passing")
    for n in range(100):
        memory.update(busy.id, f"fog fog {n}")
    assert ids(memory.search("fog")) == [busy.id, quiet.id]


def test_a_reply_is_found_by_the_question_before_it(tmp_path):
    memory = SynapseMemory(tmp_path)
    for author, text in [("a", "Morning."), ("b", "Which lens for the chase?"), ("a", "The 24."), ("b", "")]:
        memory.add(text, author=author, session="talk")
    memory.add("Unrelated", session="other")
    assert [each.memory.content for each in memory.search("chase lens")][1:] == ["The 24.", "Morning."]


def test_without_a_model_the_status_says_so(memory, tmp_path, monkeypatch):
    assert "words only" in str(memory.status()) and "fetch-model" in str(memory.status())
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("not a model")
    monkeypatch.setenv("SYNAPSE_MEMORY_MODEL", str(tmp_path))
    memory.wait_until_indexed()
    assert ids(memory.search("cactus")) == ["long"]
    assert memory.status().model is None


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYNAPSE_HOME", str(tmp_path_factory.mktemp("model")))
        try:
            return fetch_model().onnx.parent
        except SynapseError as error:
            if "did not run" in error.message:
                raise
            pytest.skip(f"the embedding model is not available: {error.message}")


@pytest.fixture
def model(model_folder):
    fetch_model(os.fspath(model_folder))


def test_meaning_finds_what_words_cannot(memory, model, synapse_home):
    assert memory.wait_until_indexed()
    assert ids(memory.search("injured horse"))[0] == "horse"
    assert memory.search("injured horse", author="ana") == []
    assert memory.search("quarterly tax invoice") == []
    assert "onnxruntime" not in sys.modules
    memory.close()
    assert SynapseMemory(memory.project).status().not_embedded == 0

    memory.forget("horse")
    assert "horse" not in ids(memory.search("injured horse"))
    memory.compact()
    kept = [pytest.importorskip("numpy").load(path) for path in Path(synapse_home).rglob("*.npy")]
    assert sum(map(len, kept)) == len(NOTES) - 1
    assert ids(memory.search("rocky gorge"))[0] == "canyon"


@pytest.mark.parametrize(("meaning", "least"), [(False, 0.72), (True, 0.87)])
def test_recall_on_an_invented_show(shared_data, tmp_path, request, meaning, least):
    if meaning:
        request.getfixturevalue("model")
    data = json.loads((shared_data / "memory" / "harbour.json").read_text("utf-8"))
    with SynapseMemory(tmp_path) as memory:
        for each in data["memories"]:
            details = {name: each[name] for name in ("id", "author", "session")}
            memory.add(each["text"], created_at=each["time"], **details)
        memory.wait_until_indexed()
        shares = [
            len(set(ids(memory.search(each["question"], 5))) & set(each["evidence"])) / len(each["evidence"])
            for each in data["questions"]
        ]
    assert sum(shares) / len(shares) >= least
