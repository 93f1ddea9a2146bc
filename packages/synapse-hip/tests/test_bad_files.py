"""A file that cannot be read gets a `HipError` that says why, and nothing else."""

import gc
import os
import pickle
import random
import re

import pytest
from hip_builder import CONTAINERS, Expr, Keys, SceneBuilder, pack, parm_template

from synapse import hip


def full_scene():
    builder = SceneBuilder()
    menu = parm_template("mode", "ordinal", default=["a"], menu={"a": "A"}, extra="range { 0! 1 }")
    script = f'inputlabel 1 "In"\nmultiparm {{\nname m\nparmtag {{ multistartoffset 0 }}\n{menu}}}\n'
    builder.asset("Sop", "studio::bend::1.0", script + parm_template("ramp", "ramp_flt", size=1))
    builder.node("/obj/geo1", "geo")
    builder.node("/obj/geo1/a", "box", parms={"t": (Keys({1: 0, 9: 2}), Expr("$F + 1"), 0)}, spare=menu)
    dot = builder.dot("/obj/geo1/dot", "a")
    builder.node("/obj/geo1/b", "merge", inputs=["a", dot, "(0)"], parms={"text": 'say "hi"'}, comment="x y")
    builder.note("/obj/geo1/note", "A note")
    builder.box("/obj/geo1/box", "A box", ["a", "note"])
    return builder


def read_everything(data):
    scene = hip.parse(data, "shot.hip")
    for node in scene.nodes.values():
        _ = node.parms, node.channels, node.spare_parms, node.may_contain("x")
    for definition in scene.definitions.values():
        _ = [template.component_names for template in definition.parms]


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(hip.MissingFile, match=r"gone\.hip does not exist\. Check the path"):
        hip.read(tmp_path / "gone.hip")
    with pytest.raises(hip.MissingFile):
        hip.read("a\0b")
    with pytest.raises(hip.NotAFile, match="is a folder"):
        hip.read(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe.hip")
    with pytest.raises(hip.NotAFile):
        hip.read(tmp_path / "pipe.hip")


@pytest.mark.parametrize(
    ("data", "error", "says"),
    [
        (b"", hip.EmptyFile, "is empty"),
        (b"#usda 1.0\n", hip.ForeignFile, "not a Houdini scene"),
        (b"version https://git-lfs.github.com/spec/v1\n", hip.ForeignFile, "git lfs pull"),
        (b"INDX\0\0\0\0", hip.ForeignFile, "asset library"),
        (pack({"readme.txt": "hello"}, "cpio"), hip.ForeignFile, "not a Houdini scene"),
        (b"MIME-Version: 1.0\nSubject: dailies\n\nHello", hip.ForeignFile, "not a Houdini scene"),
        (SceneBuilder().to_bytes().replace(b"\n", b"\r\n"), hip.DamagedFile, "transfer as text"),
    ],
    ids=["empty", "usd", "lfs", "hda", "archive", "mail", "crlf"],
)
def test_other_files_are_named_for_what_they_are(tmp_path, data, error, says):
    (tmp_path / "shot.hip").write_bytes(data)

    with pytest.raises(error, match=says) as raised:
        hip.read(tmp_path / "shot.hip")

    assert gc.isenabled()
    assert "shot.hip" in raised.value.message
    assert pickle.loads(pickle.dumps(raised.value)).hint == raised.value.hint != ""


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_file_cut_anywhere_is_called_cut(container):
    builder = full_scene()
    builder.records = {name: body for name, body in builder.records.items() if name.startswith((".", "obj"))}
    data = builder.to_bytes(container).removesuffix(b"\n")

    for size in range(1, len(data)):
        with pytest.raises(hip.CutFile, match="cut short"):
            hip.parse(data[:size])


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("record", "old", "new", "says"),
    [
        (".start", "fps 24", "fps nan", "'.start'"),
        ("obj/geo1/a.init", "type", "tyxe", "a.init"),
        ("obj/geo1/a.def", "position 0", "position x", "a.def"),
        ("obj/geo1/a.def", "\nend\n", "\n", "has no end"),
        ("obj/geo1/b.def", "\ta 0 1", "\tgone 0 1", "missing node 'gone'"),
        ("obj/geo1/b.def", "(dot) 0", "(gone) 0", "missing dot"),
        ("obj/geo1/dot.networkdotinit", "a 0 1", "(dot) 0 1", "loops"),
        ("obj/geo1/dot.networkdotinit", "{", "[" * 100_000, "JSON"),
        ("obj/geo1/b.parm", '"\t)', "\t)", "b.parm"),
        ("obj/geo1/a.chn", "segment {", "segment", "channel 'tx'"),
        ("obj/geo1/a.spareparmdef", "menu {", "group {\n" * 5000, "nest more than"),
        ("obj/geo1/note.postitdef", "size", "", "note.postitdef"),
        ("obj/geo1/box.netboxinit", "width :=", "width", "box.netboxinit"),
        (".OPdummydefs", b"menu {", b"menu  ", "studio::bend::1.0"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_damage_is_reported_with_its_place(container, record, old, new, says):
    builder = full_scene()
    builder.records[record] = builder.records[record].replace(old, new)

    with pytest.raises(hip.DamagedFile, match=rf"shot\.hip is damaged.*{re.escape(says)}.*earlier save"):
        read_everything(builder.to_bytes(container))


@pytest.mark.parametrize("record", ["obj/geo1.init", "obj/geo1/a.init", "obj/geo1/b.def", ".start"])
def test_a_lost_record_is_damage(record):
    builder = full_scene()
    del builder.records[record]

    with pytest.raises(hip.DamagedFile):
        hip.parse(builder.to_bytes("HouLC"))


def test_damaged_parms_leave_the_rest_readable():
    builder = full_scene()
    builder.records["obj/geo1/a.parm"] = "{\nrubbish"

    scene = hip.parse(builder.to_bytes())

    with pytest.raises(hip.DamagedFile):
        _ = scene.nodes["/obj/geo1/a"].parms
    assert scene.nodes["/obj/geo1/b"].parms["text"].values == ('say "hi"',)


def test_limits(tmp_path, monkeypatch):
    builder = SceneBuilder()
    builder.node("/obj" + "/a" * 127, "subnet")
    assert hip.parse(builder.to_bytes()).node_count == 1
    path = builder.save(tmp_path / "shot.hip")

    builder.node("/obj" + "/a" * 5000, "subnet")
    with pytest.raises(hip.PastLimit, match="128 deep"):
        hip.parse(builder.to_bytes())
    monkeypatch.setattr("synapse.hip.graph.MAX_NODES", 100)
    with pytest.raises(hip.PastLimit, match="more than 100 nodes"):
        hip.read(path)
    monkeypatch.setattr("synapse.hip.file.MAX_BYTES", 100)
    with pytest.raises(hip.PastLimit, match="is larger than"):
        hip.read(path)


FRAGMENTS = [b'"', b"\\", b"{", b"}", b"[", b"]", b"(", b"\n", b"\t", b" ", b"\0", b"\xff", b"/", b".", b"-"]
FRAGMENTS += [b"9" * 5000, b"1e999", b"nan", b"\xc2\xb2", b"INDX", b"\xff\xff\xff\xff", b"HouLC\x1a", b""]


def mutate(data, rng):
    at = rng.randrange(len(data) + 1)
    source = rng.randrange(len(data) + 1)
    patch = rng.choice([rng.choice(FRAGMENTS), rng.randbytes(1), data[source : source + rng.randrange(80)]])
    return data[:at] + patch + data[at + rng.choice([0, 1, len(patch), rng.randrange(40)]) :]


@pytest.mark.parametrize("container", CONTAINERS)
def test_mutated_files_are_read_or_refused(container):
    """Half the mutations go inside a record, where the container's own checks cannot stop them."""
    rng, records = random.Random(container), full_scene().records
    records = {name: body for name, body in records.items() if name.startswith((".", "obj"))}
    refused = 0
    for _ in range(1000):
        name = rng.choice(list(records))
        body = records[name].encode() if isinstance(records[name], str) else records[name]
        inside = pack({**records, name: mutate(body, rng)}, container)
        for data in (inside, mutate(pack(records, container), rng)):
            try:
                read_everything(data)
            except hip.HipError:
                refused += 1
    assert 200 < refused < 1900
