"""What a scene reads as, in every container."""

import codecs
import gzip
import json

import pytest
from hip_builder import CONTAINERS, Expr, Keys, SceneBuilder, large_scene, parm_template
from hypothesis import given, settings
from hypothesis import strategies as st

from synapse import hip


@pytest.fixture(params=CONTAINERS)
def load(request):
    return lambda builder: hip.parse(builder.to_bytes(request.param))


@pytest.fixture
def builder():
    scene = SceneBuilder()
    scene.node("/obj/geo1", "geo")
    return scene


def test_timeline_variables_and_code(load):
    variables = {"JOB": "C:\\shows\\l'été", "NOTE": "one\nset -g X = 'two'"}
    builder = SceneBuilder(
        fps=25, frame_range=(1001, 1100), playback_range=(1010, 1020), frame=1012, variables=variables
    )
    builder.records[".hou.session"] = "raise SystemExit\n"
    builder.records[".OPlibraries"] = "/studio/otls/a b.hda\n"

    scene = load(builder)

    assert (scene.fps, scene.frame_range, scene.playback_range) == (25, (1001, 1100), (1010, 1020))
    assert (scene.frame, scene.version) == (1012, "21.0.512")
    assert scene.variables == {**variables, "_HIP_SAVEVERSION": "21.0.512"}
    assert scene.session_code == "raise SystemExit\n"
    assert scene.libraries == ("/studio/otls/a b.hda",)
    assert (scene.node_count, scene.nodes["/stage"].role) == (0, "manager")


def test_a_node_with_a_dotted_name_and_a_comment_that_looks_like_keys(load, builder):
    comment = 'see "this"\nposition 9 9\nflags = bypass on\ninputs\n{\n0 \tx 0 1\n}\nend\n'
    options = {"position": (1.5, -2), "color": (1, 0, 0), "frozen": True, "expr_language": "python"}
    builder.node("/obj/geo1/1.def", "labs::a::2.0", comment=comment, flags=["display"], **options)

    node = load(builder).nodes["/obj/geo1/1.def"]

    assert (node.name, node.parent, node.type) == ("1.def", "/obj/geo1", "labs::a::2.0")
    assert {name: getattr(node, name) for name in options} == options
    assert (node.comment, node.inputs) == (comment, ())
    assert node.flags & {"display", "bypass"} == {"display"}


def test_wires_pass_through_dots_gaps_and_subnet_inputs(load, builder):
    net = builder.node("/obj/geo1/sub", "subnet")
    far = builder.dot(f"{net}/far", "split:1")
    near, loose, stub = (
        builder.dot(f"{net}/{name}", source)
        for name, source in [("near", far), ("loose", None), ("stub", "(2)")]
    )
    builder.node(f"{net}/merge", "merge", inputs=[near, None, loose, stub, "split"])
    builder.node(f"{net}/split", "split", outputs=["kept", "rest"])

    scene = load(builder)

    assert scene.nodes[f"{net}/merge"].inputs == (
        hip.Input(0, f"{net}/split", None, 1, "input1", "rest", (f"{net}/near", f"{net}/far")),
        hip.Input(3, None, 2, 0, "input4", None, (f"{net}/stub",)),
        hip.Input(4, f"{net}/split", None, 0, "input5", "kept", ()),
    )
    assert scene.wire_count == 3


def test_nodes_inside_a_locked_asset_get_parents_and_categories(load):
    builder = SceneBuilder()
    builder.node("/stage/made", "sopcreate", locked_asset=True)
    builder.node("/stage/made/sopnet/create", None, inputs=["unsaved"])
    builder.node("/stage/made/sopnet/create/xform", "xform")
    builder.node("/stage/xform", "xform")

    scene = load(builder)

    assert [(n.path, n.role, n.category) for n in scene.nodes.values() if n.path.startswith("/stage/")] == [
        ("/stage/made", "node", "Lop"),
        ("/stage/made/sopnet", "synthesised", "Lop"),
        ("/stage/made/sopnet/create", "editable", "Sop"),
        ("/stage/made/sopnet/create/xform", "node", "Sop"),
        ("/stage/xform", "node", "Lop"),
        ("/stage/made/sopnet/unsaved", "synthesised", "Sop"),
    ]
    assert scene.nodes["/stage/made"].locked_asset
    assert scene.nodes["/stage/made/sopnet"].parms == {}
    assert scene.nodes["/stage/xform"].child_category is None
    assert (scene.node_count, scene.wire_count) == (3, 0)


def test_an_unlocked_assets_contents_take_their_category_from_the_assets_inside(load, builder):
    builder.asset("Dop", "studio::wind::1.0")
    builder.node("/obj/geo1/sim", "studio::sim")
    builder.node("/obj/geo1/sim/wind", "studio::wind::1.0")
    builder.node("/obj/geo1/sim/merge", "merge")

    assert load(builder).nodes["/obj/geo1/sim/merge"].category == "Dop"


def test_children_follow_the_saved_order(load, builder):
    for name in "abc":
        builder.node(f"/obj/geo1/{name}", "null")
    builder.records["obj/geo1.order"] = "2\nc\na\n"

    assert [child.name for child in load(builder).nodes["/obj/geo1"].children] == ["c", "a", "b"]


def test_parms_locks_and_channels(load, builder):
    python = Expr("x = 1\nreturn x", "python", value=1)
    parms = {"t": (Keys({13: 2, 25: 5}), 0, python), "on": True, "button": (), "odd": (")", "[a]", "")}
    builder.node("/obj/geo1/a", "xform", parms=parms, locks={"t": 0b010})

    scene = load(builder)
    node = scene.nodes["/obj/geo1/a"]

    assert node.parms == {
        "t": hip.Parm((hip.ChannelRef("tx", "2"), "0", hip.ChannelRef("tz", "1")), 2),
        "on": hip.Parm(("on",), 0),
        "button": hip.Parm((), 0),
        "odd": hip.Parm((")", "[a]", ""), 0),
    }
    assert [node.parms["t"].is_locked(index) for index in range(3)] == [False, True, False]
    assert [(scene.frame_at(key.time), key.value) for key in node.channels["tx"].keys] == [(13, 2), (25, 5)]
    assert [(key.expr, key.language) for key in node.channels["tz"].keys] == [(python.code, "python")]


def test_a_key_takes_its_incoming_side_from_the_segment_before(load, builder):
    builder.records["obj/geo1.chn"] = (
        "{\n channel tx {\n righttype = cycle\n"
        " segment { length = 1 value = 1 2 slope = 3 -4 accel = 5 6e-01 expr = bezier() }\n"
        " segment { length = 0 value = 7 7 expr = } }\n }\n}\n"
    )

    channel = load(builder).nodes["/obj/geo1"].channels["tx"]

    assert channel.keys[1] == hip.Key(1, 0, 7, 2, 0, -4, 0, 0.6, "}", "hscript")
    assert (channel.before, channel.after) == ("extend", "cycle")


@settings(max_examples=150)
@given(
    text=st.text(st.sampled_from(list('"\\\t\n\r ()[]{}=;#éß日aZ1')), max_size=12),
    container=st.sampled_from(CONTAINERS),
    data=st.data(),
)
def test_any_text_comes_back_as_written_and_can_be_searched_for(text, container, data):
    builder = SceneBuilder()
    builder.node("/obj/a", "null", parms={"p": (text, text)}, comment=text)
    builder.node("/obj/b", "null", parms={"p": Expr(text, value=text)})
    builder.note("/obj/note", text)
    builder.box("/obj/box", text)

    scene = hip.parse(builder.to_bytes(container))
    plain, animated = scene.nodes["/obj/a"], scene.nodes["/obj/b"]

    assert plain.parms["p"].values == (text, text)
    assert animated.parms["p"].values == (hip.ChannelRef("p", text),)
    assert animated.channels["p"].keys[0].expr == plain.comment == text
    assert scene.notes["/obj/note"].text == scene.boxes["/obj/box"].title == text
    part = text[data.draw(st.integers(0, len(text))) :]
    assert plain.may_contain(part)
    assert animated.may_contain(part.upper(), ignore_case=True)


def test_searching_and_comparing_tell_nodes_apart(builder):
    builder.node("/obj/geo1/a", "xform", parms={"tx": Expr("$FF")})
    builder.node("/obj/geo1/same", "xform", parms={"tx": Expr("$FF")}, position=(3, 3))
    builder.node("/obj/geo1/other", "xform", parms={"tx": Expr("$T")})
    one, two = (hip.parse(builder.to_bytes(container)).nodes for container in ("cpio", "mime"))

    assert [path for path, node in one.items() if node.may_contain("$FF")] == [
        "/obj/geo1/a",
        "/obj/geo1/same",
    ]
    assert not one["/obj/geo1/a"].may_contain("$ff")
    assert one["/obj/geo1/a"].same_parms(two["/obj/geo1/same"])
    assert not one["/obj/geo1/a"].same_parms(two["/obj/geo1/other"])


def test_notes_and_nested_boxes(load, builder):
    builder.note("/obj/todo", "Fix me", position=(1, 2), size=(3, 4), color=(0, 1, 0))
    builder.box("/obj/outer", "All", ["geo1"])
    builder.box("/obj/inner", "Some", ["todo"], owner="outer", position=(5, 6), size=(7, 8))

    scene = load(builder)

    assert scene.notes == {"/obj/todo": hip.Note("/obj/todo", "/obj", "Fix me", (1, 2), (3, 4), (0, 1, 0))}
    assert scene.boxes["/obj/outer"].members == ("/obj/geo1", "/obj/inner")
    assert scene.boxes["/obj/inner"] == hip.Box(
        "/obj/inner", "/obj", "Some", (5, 6), (7, 8), (0.52, 0.52, 0.52), False, ("/obj/todo",)
    )


SCRIPT = r"""
    /* parm { name hidden_by_comment } */
    inputlabel 1 "Mesh"
    inputlabel 2 "Guide"
    inputlabel 3 "Unused"
    group {
        name "folder0"
        label "Main"
        parm {
            name "offset"
            type vector
            default { "1" [ "$F" hscript-expr ] [ "a = 1\nreturn a" python ] }
            range { 0! 1e+06 }
            bindhandle diry bend "deform" size ""
        }
        parm { name code type string parmtag { editorlang VEX } menureplace {
            [ "import menus" ]
            [ "return menus.all()" ]
            language python
        } }
    }
    multiparm
    {
        name "layers"
        default 2
        parmtag { "multistartoffset" "0" }
        parm {
            name "tint#"
            type ramp_rgb
            parmtag { "script_callback" "print(\"}\")" }
            parmtag { "script_callback_language" "python" }
        }
    }
"""


def test_asset_definitions(load, builder):
    builder.asset("Sop", "studio::bend::2.0", SCRIPT, label="Bend", inputs=(1, 2), outputs=3)
    builder.asset("Vop", "mix", '#include <other.ds>\ninput float a "First"\noutput vector out "Result"')

    scene = load(builder)
    bend, mix = scene.definitions["Sop", "studio::bend::2.0"], scene.definitions["Vop", "mix"]
    parms = {template.name: template for template in bend.parms}

    assert scene.fallbacks["Sop", "studio::bend::2.0"] == ("otls/studio.hda",)
    assert (bend.label, bend.min_inputs, bend.max_inputs, bend.max_outputs) == ("Bend", 1, 2, 3)
    assert (bend.input_labels, bend.complete, mix.complete) == (("Mesh", "Guide"), True, False)
    assert (mix.input_names, mix.output_labels) == (("a",), ("Result",))
    assert [(template.name, template.type, template.multiparm) for template in bend.parms] == [
        ("folder0", "Folder", None),
        ("offset", "Float", None),
        ("code", "String", None),
        ("layers", "Multiparm", None),
        ("tint#", "Ramp", "layers"),
        ("tint#_#pos", "Float", "tint#"),
        ("tint#_#c", "Float", "tint#"),
        ("tint#_#interp", "Menu", "tint#"),
    ]
    offset = parms["offset"]
    assert (offset.component_names, offset.folders) == (("offsetx", "offsety", "offsetz"), ("Main",))
    assert offset.default == ("1", "", "")
    assert offset.default_exprs == (None, ("$F", "hscript"), ("a = 1\nreturn a", "python"))
    assert (offset.min, offset.min_strict, offset.max, offset.max_strict) == (0, True, 1e6, False)
    assert parms["code"].tags == {"editorlang": "VEX"}
    assert parms["code"].menu_script == ("import menus\nreturn menus.all()", "python")
    assert (parms["layers"].default, parms["layers"].start_offset) == (("2",), 0)
    assert parms["tint#"].callback == ('print("}")', "python")


def test_spare_parms(load, builder):
    spare = parm_template("mode", "ordinal", default=["b"], menu={"a": "Add", "b": "Blend é"})
    builder.node("/obj/geo1/a", "null", spare=spare + "parm {\n name copyinput\n baseparm\n}\n")

    mode, base = load(builder).nodes["/obj/geo1/a"].spare_parms

    assert (mode.type, mode.default, mode.is_base) == ("Menu", ("b",), False)
    assert (mode.menu, mode.menu_labels) == (("a", "b"), ("Add", "Blend é"))
    assert (base.name, base.is_base) == ("copyinput", True)


def test_the_first_bytes_decide_the_container_not_the_extension(builder, tmp_path):
    path = builder.save(tmp_path / "plan é 1.HIP", "HouNC")

    assert hip.read(path).container == "HouNC"
    assert hip.read(str(path)).data == path.read_bytes()


def test_a_text_scene_survives_a_windows_checkout(builder):
    builder.node("/obj/geo1/a", "null", parms={"code": "one\ntwo"})

    scene = hip.parse(codecs.BOM_UTF8 + builder.to_bytes("mime").replace(b"\n", b"\r\n"))

    assert scene.nodes["/obj/geo1/a"].parms["code"].values == ("one\ntwo",)


@pytest.mark.parametrize("count", [1, 2, 1500])
def test_a_large_scene_has_the_size_asked_for(count):
    scene = hip.parse(large_scene(count, 20).to_bytes())

    assert scene.node_count == count
    assert {len(node.parms) for node in scene.nodes.values() if node.type} == {20}


def test_a_large_scene_uses_houdinis_names(shared_data):
    scene = hip.parse(large_scene(500).to_bytes())
    sops = json.loads(gzip.decompress((shared_data / "houdini/catalog/Sop.json.gz").read_bytes()))["types"]

    used = {(n.type, name) for n in scene.nodes.values() if n.category == "Sop" for name in n.parms}
    real = {(type, parm["name"]) for type, _ in used for parm in sops[type].get("parms", [])}
    assert {name.rstrip("0123456789") for _, name in used - real} == {"extra"}
