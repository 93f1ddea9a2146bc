import contextlib
import json
import os
import subprocess

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mesh_rig import bodies, process, running, state_of, stored, until, variables

from synapse.mesh import Mesh, Settings
from synapse.mesh.envelope import Envelope, Malformed
from synapse.mesh.keys import Identity, canonical, fingerprint
from synapse.mesh.lines import START, Lines
from synapse.mesh.presence import read_presence

ALICE = Identity("alice", bytes(32))
PEER = os.environ.get("MESH_PEER")
needs_peer = pytest.mark.skipif(not PEER, reason="set MESH_PEER to the command of synnoesis 0.9")
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def test_the_recorded_vectors(shared_data, tmp_path, monkeypatch):
    vectors = orjson.loads((shared_data / "mesh" / "vectors.json").read_bytes())
    (tmp_path / "mesh-keyring.json").write_bytes(orjson.dumps(vectors["keyring_file"]))
    bob = Mesh(Settings("bob", tmp_path, tmp_path))
    assert bob.keyring.export() == vectors["keyring_export"]
    assert all(fingerprint(key["pubkey"]) == key["fingerprint"] for key in vectors["keys"].values())
    for case in vectors["envelopes"]:
        envelope = Envelope(case["envelope"])
        assert envelope.signature(bob.keyring.key_of(envelope.sender)) == case["expect"], case["name"]
        if case["name"] == "legacy_six_fields":
            counted = Envelope(case["envelope"] | {"_hops": 9})
            assert (counted.signature(bob.keyring.key_of("alice")), counted.hops) == ("ok", 0)
    records = [orjson.dumps(each["record"]) for each in vectors["presence"]]
    assert [read_presence("bob", each, bob.keyring).state for each in records] == ["online", "lost"]
    assert read_presence("alice", records[0], bob.keyring).state == "unverified"
    bob.inbox.lines.path.write_bytes("\n".join(vectors["inbox_lines"]).encode())
    monkeypatch.setattr("time.time", lambda: Envelope(vectors["envelopes"][0]["envelope"]).sent_at)
    assert bodies(bob) == [case["envelope"]["body"] for case in vectors["envelopes"][:2]]


@given(st.text())
def test_the_signed_bytes_are_those_of_the_standard_library(text):
    fields = {"body": text, "_to": None, "_hops": 0}
    assert (
        canonical(fields)
        == json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    )


@given(
    st.sampled_from(["_from", "_to", "_at", "_nonce", "_urgency", "body", "_hops", "_kind", "_sig"]), anything
)
def test_no_changed_field_verifies_or_crashes(name, value):
    fields = Envelope.signed(ALICE, "bob", "hello").fields
    with contextlib.suppress(Malformed):
        verdict = Envelope.parse(orjson.dumps(fields | {name: value})).signature(ALICE.public_key)
        assert verdict != "ok" or value == fields.get(name)


def test_text_cannot_pass_for_a_command_nor_a_command_for_text():
    text = Envelope.signed(ALICE, "bob", "stop").fields
    command = Envelope.signed(ALICE, "bob", "stop", kind="control").fields
    assert Envelope(text | {"_kind": "control", "_sealed": False}).signature(ALICE.public_key) == "bad"
    del command["_kind"], command["_sealed"]
    assert Envelope(command).signature(ALICE.public_key) == "bad"


@given(st.lists(st.sampled_from([0, 1, 500, 65_520, 200_000]), min_size=1, max_size=5))
def test_lines_read_the_same_from_either_end_and_from_any_cursor(tmp_path_factory, sizes):
    lines = Lines(tmp_path_factory.mktemp("lines") / "file")
    records = [{"n": number, "text": "x" * size} for number, size in enumerate(sizes)]
    lines.append(records)
    assert list(lines.newest_first()) == records[::-1]
    cursors = [cursor for _, cursor in lines.after(START)]
    assert [record for record, _ in lines.after(cursors[0])] == records[1:]
    lines.path.unlink()
    lines.append(others := [{"other": "y" * 300_000}, {"other": 2}])
    assert [record for record, _ in lines.after(cursors[0])] == others


def peer(seat, *words):
    environment = os.environ | variables(seat) | {"SYN_ENFORCE_SIGNING": "1", "HOME": str(seat.settings.home)}
    return subprocess.run([PEER, *words], env=environment, check=True, capture_output=True, text=True).stdout


@needs_peer
def test_files_and_keys_interoperate_with_the_real_package(by_file, tmp_path):
    alice, bob = by_file
    alice.send("bob", "héllo 世界")
    assert "héllo 世界" in peer(bob, "read") and "[!" not in peer(bob, "read")
    peer(bob, "keygen", "--agent-id", "carol")
    carol = Mesh(Settings("carol", bob.settings.home, bob.settings.comms))
    peer(bob, "keyring", "--add", "carol", "--pubkey", carol.keyring.own_identity().public_key)
    alice.keyring.merge(peer(bob, "keyring", "--export").splitlines())
    peer(carol, "send", "--to", "alice", 'back "at" you\u2028é')
    assert bodies(alice) == ['back "at" you\u2028é']
    dora = Mesh(Settings("dora", tmp_path / "dora", tmp_path))
    (tmp_path / "keys").write_text(alice.keyring.export())
    peer(dora, "keyring", "--import", str(tmp_path / "keys"))
    assert dora.keyring.key_of("alice") == alice.identity.public_key


@needs_peer
def test_the_broker_interoperates_with_the_real_package(by_broker, monkeypatch):
    alice, bob = by_broker
    monkeypatch.setenv("HOME", str(bob.settings.home))
    with running(alice), process(bob, "listen", command=[PEER]):
        until(lambda: state_of(alice, "bob") == "online")
        alice.send("bob", "there")
        peer(bob, "send", "--to", "alice", "and back")
        until(lambda: bodies(alice) == ["and back"] and stored(bob))
        assert [record["_verify"]["status"] for record in bob.inbox.lines] == ["ok"]
        (line,) = [each for each in peer(bob, "who").splitlines() if "alice" in each]
        assert "online" in line.lower() and "[!" not in line
