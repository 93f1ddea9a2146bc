"""The reader against scenes saved by Houdini 12 to 22, and against node types recorded from live builds."""

import gzip
import json
from collections import Counter

import pytest

from synapse import hip


@pytest.fixture(scope="module")
def scenes(shared_data):
    expected = json.loads((shared_data / "scenes/expected.json").read_text("utf-8"))["hip"]
    assert len(expected) == 24
    return [(hip.read(shared_data / "scenes/hip" / name), facts) for name, facts in expected.items()]


@pytest.fixture(scope="module")
def catalog(shared_data):
    files = (shared_data / "houdini/catalog").glob("*.json.gz")
    return {
        file.name.split(".")[0]: json.loads(gzip.decompress(file.read_bytes()))["types"] for file in files
    }


def counted(scene):
    return [node for node in scene.nodes.values() if node.role == "node"]


def test_counts_and_timeline_match(scenes):
    for scene, expected in scenes:
        wires = [wire for node in counted(scene) for wire in node.inputs]
        found = {
            "container": scene.container,
            "houdini_version": scene.version,
            "fps": scene.fps,
            "frame_range": list(scene.frame_range),
            "playback_range": list(scene.playback_range),
            "node_count": scene.node_count,
            "def_only_count": sum(node.role == "editable" for node in scene.nodes.values()),
            "wire_count": scene.wire_count,
            "node_wire_count": sum(wire.source is not None for wire in wires),
            "subnet_input_wire_count": sum(wire.subnet_input is not None for wire in wires),
            "sticky_note_count": len(scene.notes),
            "network_box_count": len(scene.boxes),
            "dot_count": len(scene.dots),
            "stored_parm_count": sum(len(node.parms) for node in counted(scene)),
        }
        assert found == {key: expected[key] for key in found}, scene.name
        assert Counter(node.type for node in counted(scene)) == expected["types"], scene.name


def test_sample_wires_match(scenes):
    for scene, expected in scenes:
        for sample in expected["sample_wires"]:
            (wire,) = [wire for wire in scene.nodes[sample["to"]].inputs if wire.input == sample["input"]]
            assert (wire.source, wire.subnet_input) == (sample.get("from"), sample.get("subnet_input"))
            assert (wire.output, len(wire.dots)) == (sample["output"], sample["dots"])


def test_sample_parms_and_channels_match(scenes):
    for scene, expected in scenes:
        for sample in expected["sample_parms"]:
            node = scene.nodes[sample["node"]]
            values = node.parms[sample["parm"]].values
            assert [value if isinstance(value, str) else value._asdict() for value in values] == sample[
                "value"
            ]
            for name, channel in sample.get("channels", {}).items():
                keys = node.channels[name].keys
                assert keys[0].time == channel["start"]
                assert [(key.length, key.value, key.expr, key.language) for key in keys] == [
                    (part["length"], part.get("value") or 0, part["expr"], part.get("language", "hscript"))
                    for part in channel["segments"]
                ]


def test_every_record_parses_and_every_reference_resolves(scenes):
    for scene, _ in scenes:
        seen = {"/"}
        for node in scene.nodes.values():
            assert node.parent in seen
            seen.add(node.path)
            assert all(wire.source in scene.nodes for wire in node.inputs if wire.source)
            assert all(template.type or template.is_base for template in node.spare_parms), node
            for parm in node.parms.values():
                for value in parm.values:
                    assert isinstance(value, str) or value.channel in node.channels
        items = seen | set(scene.dots) | set(scene.notes) | set(scene.boxes)
        assert all(set(box.members) <= items for box in scene.boxes.values())
        for definition in scene.definitions.values():
            assert definition.label
            assert definition.max_inputs is not None
            assert all(template.type or template.is_base for template in definition.parms)


def test_inferred_categories_agree_with_the_catalogue(scenes, catalog):
    checked = 0
    for scene, _ in scenes:
        for node in counted(scene):
            homes = {category for category, types in catalog.items() if node.type in types}
            homes |= {category for category, name in scene.fallbacks if name == node.type}
            assert node.category is not None
            if homes and node.category in catalog:
                assert node.category in homes, (scene.name, node)
                checked += 1
    assert checked > 4000


def test_asset_definitions_agree_with_the_catalogue(scenes, catalog):
    """The scenes and the catalogue come from different builds, so a few real changes are expected."""
    agree, total = Counter(), Counter()

    def compare(what, ours, recorded):
        if what in recorded:
            total[what] += 1
            agree[what] += ours == recorded[what]

    for scene, _ in scenes:
        for (category, name), definition in scene.definitions.items():
            recorded = catalog.get(category, {}).get(name)
            if category not in ("Lop", "Top", "Cop", "Sop") or not recorded or "parms" not in recorded:
                continue
            for count in ("min_inputs", "max_inputs", "max_outputs"):
                compare(count, getattr(definition, count), recorded)
            parms = {parm["name"]: parm for parm in recorded["parms"]} if category != "Sop" else {}
            for template in definition.parms:
                for field in ("type", "size", "naming", "min", "max", "multiparm"):
                    compare(field, getattr(template, field), parms.get(template.name, {}))
                if template.menu and (tokens := parms.get(template.name, {}).get("menu")):
                    # Later builds add entries to menus.
                    still_there = [token for token in tokens if token in template.menu]
                    compare("menu", list(template.menu), {"menu": still_there})
    assert len(total) == 10
    assert {what: (agree[what], count) for what, count in total.items() if agree[what] < 0.95 * count} == {}


def test_component_names_are_those_of_the_saved_channels(scenes):
    checked = 0
    for scene, _ in scenes:
        for node in counted(scene):
            definition = scene.definitions.get((node.category, node.type))
            for template in (*(definition.parms if definition else ()), *node.spare_parms):
                if template.size > 1 and template.name in node.parms and not template.is_base:
                    for name, value in zip(
                        template.component_names, node.parms[template.name].values, strict=False
                    ):
                        if isinstance(value, hip.ChannelRef):
                            assert value.channel == name, (scene.name, node, template)
                            checked += 1
    assert checked > 100
