import pytest
from mesh_rig import MOSQUITTO, Mosquitto, seats, variables

from synapse.core.cli import main


@pytest.fixture
def start_broker(tmp_path):
    if not MOSQUITTO:
        pytest.skip("Mosquitto is not installed")
    started = []

    def start(**options):
        started.append(Mosquitto(tmp_path / f"broker{len(started)}", **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()


@pytest.fixture
def by_file(tmp_path):
    return seats(tmp_path / "my séats", "alice", "bob")


@pytest.fixture
def by_broker(tmp_path, start_broker):
    alice, bob = seats(tmp_path, "alice", "bob", broker=start_broker().settings)
    with alice, bob:
        yield alice, bob


@pytest.fixture(params=["by_file", "by_broker"])
def pair(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*words, seat=None):
        with monkeypatch.context() as patch:
            for name, value in (variables(seat) if seat else {}).items():
                patch.setenv(name, value)
            code = main(["mesh", *map(str, words)])
        return code, "".join(capsys.readouterr())

    return run
