import subprocess
import sys

import orjson
import pytest
from mesh_rig import bodies, changed, dated, plant, seats, signed, stored, variables

from synapse.core.errors import Refusal
from synapse.mesh import Mesh
from synapse.mesh.envelope import Envelope
from synapse.mesh.outbox import Outbox


def test_two_agents_of_one_home_need_no_setting_up(cli):
    code, text = cli("send", "--agent-id", "alice", "--to", "bob", "hello\nbob: \x1b[2Jforged")
    assert code == 0 and "signed, by file" in text
    code, text = cli("read", "--agent-id", "bob")
    assert code == 0 and text.count("\n") == 1 and "alice:" in text and r"'hello\nbob: \x1b[2Jforged'" in text
    assert cli("read", "--agent-id", "bob", text.split()[3].rstrip(":"))[1].startswith("hello\n")
    assert cli("doctor", "--agent-id", "alice")[0] == 0
    assert cli("doctor", "--agent-id", "bob", "--strict")[0] == 1


def test_a_torn_line_does_not_swallow_the_next_message(by_file):
    alice, bob = by_file
    alice.send("bob", "first")
    with bob.inbox.lines.path.open("ab") as file:
        file.write(b'{"topic": "agent/bo')
    alice.send("bob", "second")
    assert bodies(bob) == ["first", "second"]


def test_reading_trusts_no_stored_verdict_and_shows_no_repeat(by_file):
    alice, bob = by_file
    genuine = signed(alice, "bob", "pay 10")
    plant(bob, genuine.replace(b"pay 10", b"pay 99"), genuine, genuine, genuine.replace(b"pay 10", b"pay 98"))
    assert bodies(bob) == ["pay 10"] and bob.read().withheld == {"bad": 1}


def test_mail_for_another_or_with_a_wrong_date_or_too_many_hops_is_withheld(by_file):
    alice, bob = by_file
    odd = [{"_at": dated(3600)}, {"_at": "soon"}, {"_at": "2020-01-01T00:00:00"}, {"_hops": 26}]
    plant(bob, signed(alice, "carol", "hers"), *(signed(alice, "bob", "odd", **each) for each in odd))
    assert bob.read().withheld == {"misaddressed": 1, "future": 1, "malformed": 2, "hops": 1}
    assert bodies(bob, unverified=True) == []


def test_lines_of_the_wrong_type_do_not_stop_a_read(by_file):
    alice, bob = by_file
    alice.send("bob", "kept")
    plant(bob, signed(alice, "bob", "x", _nonce=[1]), b"[]")
    with bob.inbox.lines.path.open("ab") as file:
        file.write(b'[]\n7\n\xff\n\n{"payload": 3, "received_at": []}\n{"_marker": 1}\n')
    path = bob.inbox.lines.path
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert bodies(bob) == ["kept"]


@pytest.mark.parametrize("to", ["../x", "a/b", "a\\b", "", "+", "#", "NUL", "c:x", "x" * 65, "topic:../x"])
def test_an_id_cannot_leave_the_inbox_folder(by_file, tmp_path, to):
    with pytest.raises(Refusal, match="not a usable"):
        by_file[0].send(to, "out")
    assert not list(tmp_path.rglob("*.jsonl"))


def test_unsigned_records_do_not_hide_a_valid_one(by_file, cli):
    alice, bob = by_file
    alice.send("bob", "valid")
    plant(bob, *(signed(alice, "bob", "noise", _from="eve").replace(b'"_sig"', b'"x"') for _ in range(10)))
    text = cli("read", seat=bob)[1]
    assert "valid" in text and "noise" not in text and "10 unsigned" in text
    assert cli("read", "--unverified", seat=bob)[1].count("[!UNSIGNED]") == 10


def test_read_filters_by_time_urgency_and_sender(by_file, cli):
    alice, bob = by_file
    plant(bob, signed(alice, "bob", "old", _at=dated(-3 * 3600)), arrived=-3 * 3600)
    plant(bob, signed(alice, "bob", "queued", _at=dated(-3 * 3600)))
    alice.send("BOB", "aside", urgency="fyi")
    bob.send("bob", "own")
    alice.send("bob", "new")

    def read(*words):
        return [each["body"] for each in orjson.loads(cli("read", "--json", *words, seat=bob)[1])]

    assert read() == ["queued", "new"]
    assert read("--since", "1D", "--include-fyi", "--not-from", "") == [
        "old",
        "queued",
        "aside",
        "own",
        "new",
    ]
    assert read("--since", "all", "--include-fyi", "--limit", "2") == ["aside", "new"]


def test_concurrent_writers_lose_nothing(by_file, monkeypatch):
    alice, bob = by_file
    for name, value in variables(alice).items():
        monkeypatch.setenv(name, value)
    code = "from synapse.mesh import Mesh\nm = Mesh()\nfor n in range(40): m.send('bob', 'x' * 50_000)"
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [each.wait() for each in writers] == [0, 0, 0]
    assert len(bodies(bob)) == len(stored(bob)) == 120


def test_only_the_recipient_reads_an_encrypted_message(tmp_path):
    alice, bob, carol = seats(tmp_path, "alice", "bob", "carol")
    with pytest.raises(Refusal, match="nothing was sent"):
        alice.send("bob", "the twist", encrypt=True)
    alice.keyring.add_seal_key("bob", carol.identity.seal_key)
    assert alice.keyring.seal_key_of("bob") is None
    alice.keyring.merge(bob.keyring.export().splitlines())
    alice.send("bob", "the twist", encrypt=True)
    assert bodies(bob) == ["the twist"] and b"twist" not in bob.inbox.lines.path.read_bytes()

    fields = Envelope.parse(next(iter(bob.inbox.lines))["payload"]).fields
    with pytest.raises(Refusal, match="another key"):
        bob.keyring.ensure_identity(replace=True)
        bob.inbox.open(Envelope(fields))


def test_pinning_checks_fingerprints_and_imports_all_or_nothing(tmp_path, cli):
    (alice,), (bob,), (other,) = (
        seats(tmp_path, "alice"),
        seats(tmp_path, "bob"),
        seats(tmp_path / "2", "bob"),
    )
    add = ("keyring", "--add", "bob", "--pubkey")
    right, wrong = (cli("fingerprint", seat=each)[1].strip() for each in (bob, other))
    assert cli(*add, bob.identity.public_key, "--expect-fingerprint", wrong, seat=alice)[0] == 2
    assert cli(*add, bob.identity.public_key, "--expect-fingerprint", right.upper(), seat=alice)[0] == 0
    file = tmp_path / "keys.txt"
    file.write_bytes(f"\ufeffzoe ed25519 {bob.identity.public_key}\r\n\r\n{other.keyring.export()}".encode())
    code, text = cli("keyring", "--import", file, seat=alice)
    assert code == 2 and "Line 3" in text and "--rotate" in text and not alice.keyring.key_of("zoe")
    assert cli("keyring", "--import", file, "--rotate", seat=alice)[0] == 0
    bob.send("alice", "old key")
    changed(other, comms=alice.settings.comms).send("alice", "new key")
    assert bodies(alice) == ["new key"]
    with pytest.raises(Refusal, match="does not hold"):
        changed(alice, agent="bob").send("alice", "as bob")


@pytest.mark.parametrize("text", ["{", '{"agents": []}', '{"version": 2, "agents": {}}'])
def test_a_keyring_that_is_not_understood_is_left_alone(by_file, cli, text):
    alice, _ = by_file
    alice.keyring.file.write_text(text)
    assert cli("keygen", seat=alice)[0] == 2 and alice.keyring.file.read_text() == text


def test_a_key_list_needs_an_authority_and_cannot_be_rolled_back(tmp_path, cli):
    studio, carol, dave = seats(tmp_path, "studio", "carol", "dave")
    (bob,), (own_dave,) = seats(tmp_path, "bob"), seats(tmp_path / "2", "dave")
    bob.keyring.add("studio", studio.identity.public_key)
    bob.keyring.add("dave", own_dave.identity.public_key)
    first, second, forged = (tmp_path / name for name in "abc")
    cli("keyring", "--publish", first, seat=studio)
    assert "not an authority" in cli("keyring", "--apply", first, seat=bob)[1]
    cli("keyring", "--authority", "studio", seat=bob)
    forged.write_text(first.read_text().replace(carol.identity.public_key, dave.identity.public_key))
    assert "signature" in cli("keyring", "--apply", forged, seat=bob)[1]
    assert "added carol" in cli("keyring", "--apply", first, seat=bob)[1]
    assert bob.keyring.key_of("dave") == own_dave.identity.public_key
    cli("keyring", "--remove", "carol", seat=studio)
    cli("keyring", "--publish", second, seat=studio)
    assert "removed carol" in cli("keyring", "--apply", second, seat=bob)[1]
    assert "newer list" in cli("keyring", "--apply", first, seat=bob)[1] and not bob.keyring.key_of("carol")


def test_the_id_comes_from_the_nearest_marker(tmp_path, monkeypatch):
    (tmp_path / ".agent-id").write_bytes(b"\xef\xbb\xbflighting\r\n")
    (tmp_path / "shot").mkdir()
    monkeypatch.chdir(tmp_path / "shot")
    assert Mesh().agent == "lighting"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SYN_BROKER", "", "No broker is set"),
        ("SYN_BROKER", "localhost:port", "host:port"),
        ("SYN_BROKER", "me:hunter2@localhost", "SYN_BROKER_PASSFILE"),
        ("SYN_MAX_HOPS", "0", "1 to 999"),
        ("SYN_MAX_AGE_SEC", "nan", "Give a number"),
        ("SYN_ENFORCE_SIGNING", "maybe", "1 or 0"),
    ],
)
def test_a_bad_setting_is_named(cli, monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    code, text = cli("send", "--agent-id", "a", "--to", "b", "--via", "mqtt", "hi")
    assert code == 2 and cause in text and "hunter2" not in text


def test_an_oversized_message_is_refused(by_file):
    with pytest.raises(Refusal, match="the limit is"):
        by_file[0].send("bob", "x" * (5 << 20))


def test_tidying_the_outbox_keeps_what_has_no_receipt(by_file):
    alice, _ = by_file
    outbox, other_process = Outbox(alice.settings), Outbox(alice.settings)
    for nonce in range(4002):
        outbox.add(Envelope.signed(alice.identity, "bob", "x", nonce=str(nonce)))
    assert len(other_process.unconfirmed()) == 4002
    outbox.settle("carol", {"0": "delivered"})
    outbox.settle("bob", {str(nonce): "delivered" for nonce in range(1, 4002)})
    outbox.tidy()
    assert len(outbox.all()) == 2001
    assert [[each.nonce for each in box.unconfirmed()] for box in (outbox, other_process)] == [["0"], ["0"]]
