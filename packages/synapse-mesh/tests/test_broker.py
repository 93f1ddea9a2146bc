import threading
from dataclasses import replace

import pytest
from mesh_rig import (
    bodies,
    certificate,
    changed,
    dated,
    process,
    publish,
    running,
    seats,
    signed,
    state_of,
    stored,
    until,
)

from synapse.core.errors import Refusal
from synapse.mesh import Broker, Listener
from synapse.mesh.quarantine import Quarantine


def reasons(mesh):
    return [each.reason for each in Quarantine(mesh.inbox).all()]


def test_nothing_is_lost_or_repeated_through_a_killed_listener_and_a_broker_restart(tmp_path, start_broker):
    broker = start_broker(secure=True)
    alice, bob = seats(tmp_path, "alice", "bob", broker=broker.settings)
    numbers = list(map(str, range(600)))

    def send(part):
        for number in part:
            alice.send("bob", number)

    with alice:
        with process(bob, "listen") as listener:
            until(lambda: state_of(alice, "bob") == "online")
            send(numbers[:200])
            until(lambda: stored(bob))
            listener.kill()
            send(numbers[200:300])
        until(lambda: state_of(alice, "bob") == "lost")
        broker.kill()  # It keeps nothing on disk, so its queue goes with it.
        broker.start()
        with running(bob):
            send(numbers[300:500])
            broker.kill()
            broker.start()
            send(numbers[500:])
            assert alice.flush(60) == 0
        assert state_of(alice, "bob") == "offline"
    assert sorted(stored(bob), key=int) == numbers


def test_a_wrong_certificate_name_or_login_is_refused(tmp_path, start_broker, cli):
    good = start_broker(secure=True).settings
    (alice,) = seats(tmp_path, "alice", broker=good)
    (tmp_path / "wrong").write_text("guess")
    for change, cause in (
        ({"ca": certificate(tmp_path, "other")}, "TLS with"),
        ({"host": "127.0.0.1"}, "TLS with"),
        ({"password_file": tmp_path / "wrong"}, "SYN_BROKER_USER"),
        ({"ca": None}, "SYN_BROKER_TLS_CA"),
    ):
        code, text = cli("send", "--to", "bob", "hi", seat=changed(alice, broker=replace(good, **change)))
        assert code == 2 and cause in text
    assert "0 unconfirmed" in cli("outbox", seat=alice)[1]
    code, text = cli("doctor", "--full", seat=alice)
    assert code == 0 and "(TLS)" in text and "came back" in text


@pytest.mark.parametrize("host", ["broker.invalid", "localhost.invalid", "127.0.0.1.invalid"])
def test_plaintext_stays_on_loopback_unless_allowed(host):
    with pytest.raises(Refusal, match="not be encrypted"):
        Broker(host).require_safe()
    Broker(host, allow_plaintext=True).require_safe()
    assert not Broker("::1").exposed


def test_what_a_full_queue_drops_is_noticed_and_sent_again(tmp_path, start_broker, cli):
    broker = start_broker(extra=["max_queued_messages 100"]).settings
    alice, bob = seats(tmp_path, "alice", "bob", broker=broker)
    with alice:
        with running(bob):
            pass
        for number in range(150):
            alice.send("bob", str(number))
        assert "150 unconfirmed" in cli("outbox", seat=alice)[1]
        with running(bob), running(alice):
            until(lambda: "150 delivered" in cli("outbox", seat=alice)[1])
    assert sorted(map(int, stored(bob))) == list(range(150))


def test_a_replay_fails_after_a_restart_even_with_the_inbox_gone(by_broker):
    alice, bob = by_broker
    payload = signed(alice, "bob", "once")
    with running(bob):
        publish(alice, "bob", payload, payload)
        assert alice.confirm(alice.send("bob", "end")) == "delivered"
    assert stored(bob) == ["once", "end"]
    bob.inbox.lines.path.unlink()
    with running(bob):
        publish(alice, "bob", payload)
        alice.confirm(alice.send("bob", "end"))
    assert stored(bob) == ["end"]


def test_raising_the_age_limit_lets_no_forgotten_nonce_back_in(by_broker):
    alice, bob = by_broker
    payload = signed(alice, "bob", "old", _at=dated(-100))
    for max_age in (300, 50, 0):
        with running(changed(bob, max_age=max_age)):
            publish(alice, "bob", payload)
            alice.confirm(alice.send("bob", "end"))
    assert stored(bob).count("old") == 1 and reasons(bob) == ["stale", "stale"]


def test_a_damaged_copy_does_not_block_the_genuine_message(by_broker):
    alice, bob = by_broker
    genuine = signed(alice, "bob", "genuine")
    with running(bob):
        pass
    publish(alice, "bob", *[genuine.replace(b"genuine", b"damaged")] * 60, genuine)
    with running(bob):
        assert until(lambda: stored(bob)) == ["genuine"]
    assert reasons(bob) == ["bad"] * 60


def test_unfit_mail_is_quarantined_and_the_listener_goes_on(by_broker):
    alice, bob = by_broker
    odd = [{"_nonce": [1]}, {"_at": "soon"}, {"_at": dated(3600)}, {"_at": dated(-8 * 86400)}, {"_hops": 99}]
    with running(bob):
        publish(
            alice, "bob", b"\xff", signed(alice, "carol", "x"), *(signed(alice, "bob", "x", **f) for f in odd)
        )
        assert alice.confirm(alice.send("bob", "fine")) == "delivered"
    assert stored(bob) == ["fine"]
    assert sorted(reasons(bob)) == ["future", "hops", *["malformed"] * 3, "misaddressed", "stale"]


def test_the_sender_learns_of_a_refusal(by_broker, cli):
    alice, bob = by_broker
    with running(changed(bob, max_age=1e-9)):
        code, text = cli("send", "--to", "bob", "--wait", "20", "late", seat=alice)
    assert code == 1 and "by mqtt" in text and "refused" in text


def test_mail_for_an_agent_that_never_listened_is_kept(by_broker, cli):
    alice, bob = by_broker
    code, text = cli("send", "--to", "bob", "early", seat=alice)
    assert code == 0 and "No receipt yet" in text
    with running(bob):
        assert "1 delivered" in cli("outbox", "--resend", seat=alice)[1]
    assert stored(bob) == ["early"]


def test_a_stranger_is_held_until_pinned(by_broker, cli):
    alice, bob = by_broker
    bob.keyring.remove("alice")
    with running(bob):
        sent = alice.send("bob", "hello")
        assert until(lambda: reasons(bob))[0] == "no-key" and stored(bob) == []
        bob.keyring.add("alice", alice.identity.public_key)
        assert "Delivered 1" in cli("quarantine", "--retry", seat=bob)[1]
        assert alice.confirm(sent, 30) == "delivered"
    assert stored(bob) == ["hello"]


def test_a_flood_is_limited_for_that_sender_alone(by_broker):
    alice, bob = by_broker
    with running(changed(bob, max_per_minute=3)):
        sent = [alice.send("bob", str(number)) for number in range(5)]
        assert bob.confirm(bob.send("bob", "other")) == "delivered"
        assert alice.confirm(sent[-1], 0) == "unconfirmed"
    assert stored(bob) == ["0", "1", "2", "other"] and set(reasons(bob)) == {"rate"}


def test_an_agent_has_one_listener(pair):
    _, bob = pair
    with running(bob), pytest.raises(Refusal, match="already has a listener"):
        Listener(bob).run()


def test_a_stuck_listener_is_told_from_a_live_one(pair):
    alice, bob = pair
    freed = threading.Event()
    with running(Listener(bob, lambda message: freed.wait(30), beat=0.1)):
        until(lambda: state_of(alice, "bob") == "online")
        alice.send("bob", "hang")
        until(lambda: state_of(alice, "bob") == "stuck")
        freed.set()
        until(lambda: state_of(alice, "bob") == "online")


def test_a_killed_listener_is_lost_without_a_broker_too(by_file):
    alice, bob = by_file
    with process(bob, "listen"):
        until(lambda: state_of(alice, "bob") == "online")
    assert state_of(alice, "bob") == "lost"


def test_only_a_controller_commands_a_listener(pair, cli):
    alice, bob = pair
    with running(bob) as listener:
        assert cli("control", "ping", "--to", "bob", seat=alice)[1].endswith("online\n")
        code, text = cli("control", "stop", "--to", "bob", seat=alice)
        assert code == 1 and "SYN_CONTROLLERS" in text and not listener.stopping.is_set()
    with running(changed(bob, controllers={"alice"})) as listener:
        for command, answer in (("pause", "paused"), ("resume", "online"), ("stop", "stopping")):
            assert cli("control", command, "--to", "bob", seat=alice)[1].endswith(f"{answer}\n")
        assert listener.stopping.is_set()
    assert bodies(bob) == bodies(alice) == []


def test_a_topic_reaches_its_members(pair):
    alice, bob = pair
    bob.topics.join("Lighting")
    with running(bob), running(alice):
        alice.send("topic:lighting", "dailies at five")
        assert until(lambda: bodies(bob)) == ["dailies at five"] and stored(alice) == []


def test_the_encryption_key_is_learned_from_presence(pair):
    alice, bob = pair
    with running(bob):
        assert alice.confirm(alice.send("bob", "the twist", encrypt=True)) == "delivered"
    assert bodies(bob) == ["the twist"] and "twist" not in stored(bob)[0]


def test_a_published_key_list_reaches_listeners(by_broker, tmp_path, cli):
    alice, bob = by_broker
    (carol,) = seats(tmp_path, "carol")
    alice.keyring.add("carol", carol.identity.public_key)
    bob.keyring.set_authority("alice")
    assert cli("keyring", "--publish", seat=alice)[0] == 0
    with running(bob):
        assert until(lambda: bob.keyring.key_of("carol")) == carol.identity.public_key


def test_a_listener_on_another_machine_is_not_pushed_off(by_broker, tmp_path, monkeypatch):
    _, bob = by_broker
    with running(bob):
        monkeypatch.setattr("platform.node", lambda: "laptop")
        with pytest.raises(Refusal, match="is listening on"):
            Listener(changed(bob, comms=tmp_path / "elsewhere")).run()
