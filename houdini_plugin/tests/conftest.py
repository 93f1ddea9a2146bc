import pytest
from workstation import PYTHON, Workstation


@pytest.fixture
def station(tmp_path, monkeypatch):
    """One Houdini, on the Python that runs the tests, and the smallest Synapse."""
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    station = Workstation(tmp_path)
    station.houdini(python=PYTHON)
    station.piece("synapse-core")
    return station
