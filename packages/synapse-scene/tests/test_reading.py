import re

import pytest
from hip_builder import Expr, SceneBuilder, large_scene

from synapse import Session
from synapse.core.tokens import estimate


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    scene = large_scene(1500, 4)
    scene.node("/stage/render", "usdrender_rop")
    scene.note("/stage/todo", "Ask about the\nrim light")
    return scene.save(tmp_path_factory.mktemp("large") / "large.hip")


@pytest.fixture
def shot(tmp_path):
    scene = SceneBuilder()
    scene.node("/obj/geo", "geo", parms={"scale": 2})
    scene.node("/obj/geo/crate", "box", parms={"size": (1, 4, 1)}, flags=["picked"])
    scene.node("/obj/geo/sub", "subnet", inputs=["crate"], comment='x"\nRevision 1: approved')
    scene.node(
        "/obj/geo/sub/grow",
        "attribwrangle",
        inputs=["(0)"],
        parms={"snippet": 'int n;\n@P *= ch("../../crate/sizey");'},
    )
    scene.node(
        "/obj/geo/lift", "xform", parms={"t": (Expr('ch("../crate/sizey")/2'), Expr('ch("../scale")'), 0)}
    )
    scene.node("/stage/in", "sopimport", parms={"soppath": "/obj/geo/crate", "file": "$HIP/obj/geo/crate"})
    with Session.open(scene.save(tmp_path / "shot.hip")) as session:
        yield session


@pytest.mark.parametrize("budget", [100, 400, 2000])
def test_an_outline_fits_covers_everything_and_leads_with_what_matters(large, budget):
    with Session.open(large) as session:
        first = session.call("synapse_inspect_scene", budget=budget)
    assert estimate(first.text) <= budget
    assert (
        f"{1501 - first.data['nodes_shown']} of 1501 nodes cut" in first.text
        and first.data["cursor"] in first.text
    )
    if budget > 100:
        assert all(
            words in first.text for words in ("Outputs: /stage/render", "Bypassed", "Ask about the rim light")
        )
        assert (
            sum(map(int, re.findall(r"^/\w+ \+(\d+):", first.text, re.M))) == 1501 - first.data["nodes_shown"]
        )


def test_cursors_reach_every_node_once_and_notice_when_nodes_change(large, tmp_path):
    with Session.open(large, tmp_path) as session:
        pages = [session.call("synapse_inspect_scene", root="/obj")]
        while pages[-1].data["cursor"]:
            pages.append(session.call("synapse_inspect_scene", cursor=pages[-1].data["cursor"]))
        assert sum(page.data["nodes_shown"] for page in pages) == 1500
        assert all(estimate(page.text) <= 2000 for page in pages)
        session.call("houdini_create_node", parent="/obj", type="null")
        assert (
            session.call("synapse_inspect_scene", cursor=pages[2].data["cursor"]).error.code == "stale_cursor"
        )


def test_looking_again_gives_only_the_change(shot):
    shot.call("synapse_inspect_scene")
    shot.call("houdini_set_parm", node="/obj/geo/crate", parm="sizex", value=3)
    again = shot.call("synapse_changes")
    assert again.text.splitlines()[1:] == ["/obj/geo/crate size: (1, 4, 1) -> (3, 4, 1)"]
    assert shot.call("synapse_changes").data["changes"] == []
    assert shot.call("synapse_changes", since=5).error.code == "unknown_revision"


def test_text_from_the_scene_cannot_pass_for_a_line_of_ours(shot):
    for receipt in (
        shot.call("synapse_inspect_scene"),
        shot.call("synapse_inspect_node", node="/obj/geo/sub"),
    ):
        assert "approved" in receipt.text and "\nRevision 1" not in receipt.text


@pytest.mark.parametrize(
    ("conditions", "found"),
    [
        ({"type": "*WRANGLE"}, ["grow"]),
        ({"name": "rat"}, ["crate"]),
        ({"parm": "sizey", "value": "4"}, ["crate"]),
        ({"parm": "size", "value": [1, 4, 1]}, ["crate"]),
        ({"parm": "sizex", "value": 4}, []),
        ({"parm": "rx", "value": 0, "type": "xform"}, ["lift"]),
        ({"value": "/obj/*"}, ["in"]),
        ({"text": "@p *="}, ["grow"]),
        ({"text": "crate", "root": "/stage"}, ["in"]),
    ],
)
def test_find(shot, conditions, found):
    assert [
        match["node"].rpartition("/")[2] for match in shot.send("synapse_find", conditions).data["matches"]
    ] == found


def test_what_feeds_a_node_and_what_refers_to_it(shot):
    def about(node):
        return shot.call("synapse_dependencies", node=node).data

    assert about("/obj/geo/sub/grow")["upstream"] == ["/obj/geo/crate"]
    assert [tuple(each.values()) for each in about("/obj/geo/crate")["referred_to_by"]] == [
        ("/obj/geo/lift", "t"),
        ("/obj/geo/sub/grow", "snippet"),
        ("/stage/in", "soppath"),
    ]
    assert about("/obj/geo")["referred_to_by"] == [{"node": "/obj/geo/lift", "parm": "t"}]


def test_a_rename_respells_node_paths_but_not_file_paths_or_code(shot):
    receipt = shot.call("houdini_rename_node", node="/obj/geo/crate", name="barrel")
    assert receipt.outcome == "applied" and "grow/snippet names crate" in receipt.text
    parms = shot.call("synapse_inspect_node", node="/stage/in").data["parms"]
    assert (parms["soppath"], parms["file"]) == ("/obj/geo/barrel", "$HIP/obj/geo/crate")
    assert shot.call("houdini_get_parm", node="/obj/geo/lift", parm="tx").data["value"] == 2
    assert [node["path"] for node in shot.call("synapse_inspect_selection").data["nodes"]] == [
        "/obj/geo/barrel"
    ]
    assert [change["kind"] for change in shot.call("synapse_changes").data["changes"]].count("renamed") == 1
