import socket
import subprocess
import sys
import threading

import httpx2
import pytest
import uvicorn
from gymnasium.utils.env_checker import check_env
from model_server import ModelServer, Says

from synapse.arena.agents import RULES
from synapse.arena.api import create_app
from synapse.arena.grader import score
from synapse.arena.gym import ArenaEnv
from synapse.arena.scoring import play
from synapse.core.cli import main
from synapse.core.model_setup import find_model_setup


@pytest.fixture
def serve():
    running = []

    def start(**options):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(create_app(**options), log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        running.append((server, thread))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


def client(url):
    return httpx2.Client(base_url=url, trust_env=False, timeout=60)


def test_episodes_over_http_match_the_library_and_leave_each_other_alone(serve):
    url, played = serve(), play(RULES["value"], "hard", 7)
    moves = [{"action": kind, "task_id": task} for kind, task in played.trace]
    with client(url) as ours, client(url) as theirs:
        assert [preset["name"] for preset in ours.get("/tasks").json()["presets"]] == [
            "easy",
            "medium",
            "hard",
        ]
        state = ours.post("/reset", json={"preset": "hard", "seed": 7}).json()
        untouched = theirs.get("/reset", params={"preset": "hard"}).json()
        for move in moves:
            assert "seed" not in str(state)
            state = ours.post("/step", json=move).json()
        assert state["score"] == score(played.observation)
        assert theirs.post("/grade", json={"preset": "hard", "seed": 7, "actions": moves}).json() == {
            "score": state["score"]
        }
        assert ours.get("/state", params={"episode_id": untouched["episode_id"]}).json() == untouched
        assert ours.post("/step", json=moves[0]).status_code == 409
        assert ours.post("/step", content=b" " * 70_000).status_code == 413
        as_json = {"content-type": "application/json"}
        assert ours.post("/reset", content=b'{"seed": NaN, "\\ud800": 1}', headers=as_json).status_code == 422


def test_a_full_server_turns_newcomers_away_until_episodes_are_abandoned(serve):
    now = [0.0]
    with client(serve(most_episodes=2, clock=lambda: now[0])) as http:
        first = http.post("/reset").json()["episode_id"]
        assert [http.post("/reset").status_code for _ in range(2)] == [200, 429]
        now[0] = 4000
        assert http.get("/state", params={"episode_id": first}).status_code == 200
        assert [http.post("/reset").status_code for _ in range(2)] == [200, 429]


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    command = [
        sys.executable,
        "-c",
        "from schemathesis.cli import schemathesis; schemathesis()",
        "run",
        f"{serve()}/openapi.json",
    ]
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "15",
        "--seed",
        "1",
        "--phases",
        "coverage,fuzzing",
    ]
    done = subprocess.run(
        [*command, *options], cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace"
    )
    assert done.returncode == 0 and "generated" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("preset", ["easy", "hard"])
def test_gymnasium_accepts_the_environment(preset):
    check_env(ArenaEnv(preset), skip_render_check=True)


def test_verify_and_report(tmp_path, capsys):
    assert main(["arena", "verify"]) == 0
    assert (
        main(
            ["arena", "report", str(tmp_path / "é"), "--agent", "random", "--agent", "value", "--seeds", "5"]
        )
        == 0
    )
    assert (tmp_path / "é" / "report.png").read_bytes().startswith(b"\x89PNG")
    assert "| hard | value | 0." in (tmp_path / "é" / "report.md").read_text("utf-8")
    assert (
        main(["arena", "bench", "--agent", "planer"]) == 2
        and "Did you mean planner" in capsys.readouterr().err
    )


def test_a_model_plays_without_being_told_the_seed(capsys):
    played = play(RULES["value"], "easy", 987654)
    answers = [
        Says("Hmm."),
        *(Says(f"Not delay 1. I choose **{kind.title()} task {task}**") for kind, task in played.trace),
    ]
    with ModelServer(*answers) as server:
        find_model_setup().set_address("custom", f"{server.url}/v1")
        words = "arena bench --preset easy --agent value --model custom/small --seeds 1 --first-seed 987654"
        assert main(words.split()) == 0
    assert f"| easy | custom/small | {score(played.observation):.3f} |" in capsys.readouterr().out
    assert "987654" not in str(server.requests)
