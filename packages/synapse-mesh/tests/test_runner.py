import threading

from mesh_rig import bodies, changed, plant, running, seats, signed, state_of, stored, until

from synapse.core.errors import SynapseError
from synapse.mesh import Listener, Runner
from synapse.mesh.runner import WARNING


def shout(message):
    return message.body.upper()


def replies(mesh):
    return [body.removeprefix(f"{WARNING}\n") for body in bodies(mesh)]


def test_every_message_is_answered_once_across_a_restart(pair):
    alice, bob = pair
    with running(alice):
        with running(Runner(bob, shout, ["alice"])):
            for word in "abcde":
                alice.send("bob", word)
            until(lambda: len(stored(alice)) == 5)
        alice.send("bob", "f")
        with running(Runner(bob, shout, ["alice"])):
            until(lambda: len(stored(alice)) >= 6)
    assert stored(alice) == [f"{WARNING}\n{word}" for word in "ABCDEF"]


def test_only_verified_text_from_the_chosen_reaches_the_model(tmp_path):
    alice, bob, carol = seats(tmp_path, "alice", "bob", "carol", enforce=False)
    asked = []
    with running(Runner(bob, lambda message: asked.append(message.body) or "ok", ["alice"])):
        genuine = signed(alice, "bob", "once")
        plant(bob, signed(carol, "bob", "forged", _from="alice"), genuine, genuine)
        carol.send("bob", "not chosen")
        alice.send("bob", "aside", urgency="fyi")
        alice.send_data("bob", "handoff", {})
        alice.send("bob", "last")
        until(lambda: "last" in asked)
    assert asked == ["once", "last"]


def test_two_runners_stop_at_the_hop_limit(by_file):
    alice, bob = (changed(each, max_hops=3) for each in by_file)
    with running(Runner(alice, shout, ["bob"])), running(Runner(bob, shout, ["alice"])):
        alice.send("bob", "go")
        until(lambda: len(stored(alice)) == 2)
        bob.send("alice", "end", reply_to=alice.read().messages[0])
        until(lambda: any("END" in body for body in stored(bob)))
    assert [each.hops for each in bob.read().messages] == [0, 2, 3]


def test_mail_over_the_rate_waits_and_is_not_dropped(by_file):
    alice, bob = by_file
    with running(Runner(bob, shout, ["alice"], most_replies=2, window=0.5)):
        for word in "abc":
            alice.send("bob", word)
        until(lambda: replies(alice) == ["A", "B", "C"])
    first, _, third = alice.read().messages
    assert third.sent_at - first.sent_at > 0.25


def test_a_hung_model_shows_as_stuck_and_a_failure_is_reported(by_file):
    alice, bob = by_file
    freed = threading.Event()

    def hang(message):
        freed.wait(30)
        raise SynapseError("No.", code="bad_key")

    with running(Runner(bob, hang, ["alice"], patience=0.1, listener=Listener(bob, beat=0.1))):
        alice.send("bob", "think")
        until(lambda: "one message" in alice.confirm(alice.send("bob", "ping", kind="control")))
        until(lambda: state_of(alice, "bob") == "stuck")
        freed.set()
        assert "could not answer" in until(lambda: bodies(alice))[0]


def test_an_encrypted_question_gets_an_encrypted_answer(by_file):
    alice, bob = by_file
    with running(alice), running(Runner(bob, shout, ["alice"])):
        alice.send("bob", "the twist", encrypt=True)
        assert until(lambda: replies(alice)) == ["THE TWIST"] and "TWIST" not in stored(alice)[0]
