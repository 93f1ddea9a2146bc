import http.client
import socket
import subprocess
import sys

import orjson
import pytest
from bridge_rig import dialled, eventually, served, stuck
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus

from synapse import Session
from synapse.core.errors import SynapseError
from synapse.server import conversation, wire
from synapse.server.access import user_token
from synapse.server.resilience import RateLimiter
from synapse.server.websocket import SynapseServer


@pytest.fixture
def rig(tmp_path):
    with served(tmp_path) as (shelf, server), dialled(server.url) as client:
        yield shelf, server, client


def code(answer):
    return answer["receipt"]["error"]["code"]


def test_without_a_session_it_serves_an_empty_scene_and_says_so(capsys):
    with SynapseServer(port=0) as server, dialled(f"{server.url}/synapse") as client:
        assert f"port {server.port}" in (said := capsys.readouterr().out) and "empty standalone" in said
        for name in "ab":
            made = client.ask("create_node", {"parent_path": "/stage", "node_type": "xform", "name": name})
            assert made["data"]["path"] == f"/stage/{name}"
        for command, payload in [
            ("connect_nodes", {"from": "/stage/a", "to": "/stage/b"}),
            ("set_parm", {"path": "/stage/a", "param": "tx", "value": 2}),
            ("modify_node", {"node_path": "/stage/a", "bypass": True}),
            ("set_selection", {"nodes": ["/stage/b"]}),
            ("get_selection", None),
            ("inspect_scene", None),
        ]:
            assert client.ask(command, payload)["error"] is None
        assert client.ask("get_parm", {"node": "/stage/a", "parameter": "tx"})["data"]["value"] == 2
        assert client.ask("get_scene_info")["data"]["wire_count"] == 1
        deleting = client.ask("delete_node", {"node": "/stage/b"})
        assert not deleting["success"] and deleting["receipt"]["outcome"] == "needs_approval"


def test_responses_have_the_documented_shape(rig):
    client = rig[2]
    pong = client.ask("ping", id="7", sequence=3, timestamp=1.0, protocol_version="4.0.0")
    assert set(pong) == {"id", "success", "data", "error", "sequence", "timestamp", "protocol_version"}
    assert (pong["id"], pong["sequence"], pong["success"], pong["error"]) == ("7", 3, True, None)
    assert set(pong["data"]) == {"pong", "protocol_version", "timestamp"}
    health = client.ask("get_health")["data"]
    assert (health["healthy"], health["houdini_available"], health["protocol_version"]) == (
        True,
        False,
        "4.0.0",
    )
    assert client.ask("backpressure")["data"]["level"] == "normal"
    assert {"set_parm", "heartbeat"} <= set(client.ask("get_help")["data"]["commands"])
    assert "get_help" in client.ask("make_coffee")["error"]
    client.socket.send(b'{"type": "heartbeat"}')
    assert client.read()["success"]


def test_pipelined_commands_run_and_are_answered_in_order(rig):
    shelf, _, client = rig
    for number in range(200):
        client.send("add_one", {"name": "cup"}, id=number)
    answers = [client.read() for _ in range(200)]
    assert [each["id"] for each in answers] == list(range(200))
    assert all(each["receipt"]["text"].endswith(f"is {each['id'] + 1}") for each in answers)
    assert shelf.things["cup"] == 200


def test_only_a_call_id_marks_a_retry(rig):
    shelf, server, _ = rig
    for _ in range(2):
        with dialled(server.url) as client:
            client.ask("add_one", {"name": "cup"}, id="1")
            client.ask("add_one", {"name": "jug"}, id="2", call_id="jug")
    assert (shelf.things["cup"], shelf.things["jug"]) == (2, 1)


@pytest.mark.parametrize(
    "frame",
    [
        "",
        "hello",
        "[1]",
        "{}",
        b"\xff\xfe",
        '{"type": 4}',
        '{"type": "add_one", "call_id": []}',
        '{"type": "add_one", "payload": {"name": "x"}, "caller": {"denied": ["new_kind"]}}',
        '{"type": "add_one", "payload": {"name": "x"}, "caller": {"readonly": true}}',
        pytest.param("[" * 5000, id="deep"),
    ],
)
def test_a_malformed_frame_is_refused_and_the_connection_lives(rig, frame):
    shelf, _, client = rig
    client.socket.send(frame)
    assert code(client.read()) == "malformed"
    assert client.ask("ping")["success"] and not shelf.changes


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "denied"]), inner),
    max_leaves=4,
)
FIELDS = ("id", "payload", "sequence", "caller", "call_id", "scene", "protocol_version")


@given(st.fixed_dictionaries({"type": st.just("ping") | JSON}, optional=dict.fromkeys(FIELDS, JSON)))
def test_any_frame_is_a_command_or_a_refusal(fields):
    try:
        command = wire.parse(orjson.dumps(fields))
    except wire.Malformed as refusal:
        assert refusal.hint
    else:
        assert orjson.loads(wire.response(command, {}))["id"] == fields.get("id")


def test_an_oversized_frame_closes_that_connection_with_the_limit(rig):
    _, server, other = rig
    with dialled(server.url) as client, pytest.raises(ConnectionClosed) as closed:
        client.ask("echo", {"node": "x" * wire.MOST_FRAME_BYTES})
    assert closed.value.rcvd.code == 1009 and str(wire.MOST_FRAME_BYTES) in closed.value.rcvd.reason
    assert other.ask("echo", {"node": "x" * 500_000})["success"]
    with Session.connect() as session:
        assert "over 16 MB" in session.call("echo", node="x" * wire.MOST_FRAME_BYTES).text


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ({"type": "add_one", "payload": {"name": "cup"}}, "unauthenticated"),
        ({"type": "ping"}, "unauthenticated"),
        ({"type": "authenticate", "payload": {"key": "wrong é"}}, "unauthenticated"),
        ({"type": "authenticate", "payload": {"key": ""}}, "unauthenticated"),
        ({"type": "authenticate", "protocol_version": "5.0.0"}, "wrong_version"),
        (None, "unauthenticated"),
    ],
)
def test_nothing_runs_without_a_token(rig, monkeypatch, first, expected):
    shelf, server, _ = rig
    monkeypatch.setattr(conversation, "AUTHENTICATE_SECONDS", 5 if first else 0.05)
    with dialled(server.url, authenticate=False) as client:
        answer = client.ask(**first) if first else client.read()
        assert (answer["type"], answer["success"], answer["code"]) == ("auth_failed", False, expected)
        with pytest.raises(ConnectionClosed):
            client.read()
    assert not shelf.changes


def test_a_key_in_the_environment_is_accepted(rig, monkeypatch):
    monkeypatch.setenv("SYNAPSE_API_KEY", "studio key")
    with dialled(rig[1].url, "studio key") as client:
        assert client.ask("add_one", {"name": "cup"})["success"]


@pytest.mark.parametrize("origin", ["https://example.com", "http://localhost:3000", "null"])
def test_web_pages_are_refused(rig, origin):
    with pytest.raises(InvalidStatus, match="403"), dialled(rig[1].url, origin=origin):
        pass


def test_beyond_loopback_needs_tls():
    with pytest.raises(SynapseError, match="needs TLS"):
        SynapseServer(0, "0.0.0.0").start()


def test_a_taken_port_gives_way_or_is_reported(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with served(tmp_path, port=port) as (_, server), Session.connect() as session:
            assert server.port != port and session.call("synapse_ping").data["pong"]
        strict = SynapseServer(port, failover=False, announce=len)
        strict.start(wait=False)
        assert not strict.wait_until_ready() and f"port {port}" in str(strict.error)
        strict.stop()


def test_health_and_cancel_answer_while_the_host_is_stuck(rig):
    shelf, server, client = rig
    job = client.ask("count_to", {"steps": 5000})["data"]["job"]
    with stuck(shelf), dialled(server.url) as other:
        client.send("add_one", {"name": "cup"}, id="edit")
        eventually(lambda: client.ask("get_health")["data"]["calls_running"])
        shelf.stuck_for = 30
        health = client.ask("synapse_read", {"tool": "synapse_health"})
        assert not health["data"]["healthy"] and "30 s" in health["receipt"]["text"]
        assert client.ask("synapse_cancel")["data"]["jobs"] == {job: "cancelled"}
        assert code(other.ask("add_one", {"name": "jug"})) == "busy"
        shelf.stuck_for = 0
    assert client.read()["id"] == "edit" and shelf.things == {"vase": 1, "cup": 1}


def test_a_stuck_backlog_is_bounded_and_a_dead_clients_is_dropped(rig, monkeypatch):
    shelf, server, watcher = rig
    monkeypatch.setattr(conversation, "_STALLED_SECONDS", 0.2)
    with stuck(shelf), dialled(server.url) as client:
        for number in range(conversation.MOST_WAITING + 1):
            client.send("add_one", {"name": "cup"}, id=number)
        assert (answer := client.read())["id"] == conversation.MOST_WAITING and code(answer) == "busy"
        client.socket.socket.shutdown(socket.SHUT_RDWR)
        eventually(lambda: watcher.ask("get_health")["data"]["connections"] == 1)
    eventually(lambda: not watcher.ask("get_health")["data"]["calls_running"])
    assert shelf.things["cup"] == 1


def test_the_rate_limit_spares_health_and_retries(tmp_path):
    with (
        served(tmp_path, rate_limiter=RateLimiter(0.001, 1)) as (shelf, server),
        dialled(server.url) as client,
    ):
        first = client.ask("add_one", {"name": "cup"}, call_id="a")
        assert code(client.ask("add_one", {"name": "cup"})) == "rate_limited"
        assert client.ask("add_one", {"name": "cup"}, call_id="a")["receipt"] == first["receipt"]
        assert client.ask("get_health")["success"] and shelf.things["cup"] == 1


def test_a_failing_tool_is_rested_but_not_for_user_errors(rig):
    client = rig[2]
    assert {code(client.ask("stumble", {"typo": 1})) for _ in range(8)} == {"unknown_argument"}
    codes = [code(client.ask("stumble", {"bug": True})) for _ in range(6)]
    assert codes == [*["internal"] * 5, "circuit_open"]
    assert "stumble" in client.ask("get_health")["receipt"]["text"]
    assert client.ask("add_one", {"name": "cup"})["success"]


def test_metrics_and_working_periods(rig):
    _, server, client = rig
    for name in ("cup", "jug"):
        client.ask("add_one", {"name": name}, caller={"name": "lighter"})
    client.ask('no "such" tool')
    assert client.ask("synapse_metrics")["data"]["tools"]["add_one"]["outcomes"] == {"applied": 2}
    (period,) = (
        each for each in client.ask("synapse_clients")["data"]["periods"] if each["client"] == "lighter"
    )
    assert "2 applied" in period["summary"] and "jug is 1" in period["summary"]
    answers = []
    for headers in ({}, {"Authorization": f"Bearer {user_token()}"}):
        web = http.client.HTTPConnection("127.0.0.1", server.port)
        web.request("GET", "/metrics", headers=headers)
        response = web.getresponse()
        answers.append((response.status, response.read().decode()))
        web.close()
    assert [status for status, _ in answers] == [401, 200]
    assert 'synapse_calls_total{tool="unknown",outcome="refused"} 1\n' in answers[1][1]
    assert 'synapse_call_seconds_bucket{tool="add_one",le="+Inf"} 2\n' in answers[1][1]


def test_importing_the_server_loads_nothing_heavy():
    check = (
        "import sys, synapse.server.websocket; sys.exit(bool({'pydantic', 'websockets'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
