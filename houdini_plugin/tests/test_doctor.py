import json
import sys
from pathlib import Path

import pytest
from workstation import PYTHON, write_files

from synapse.houdini import doctor, installer


def problems(station, **options):
    findings = doctor.examine(station.machine, station.environment, **options)
    return "\n".join(str(finding) for finding in findings if finding.status == "fail")


def damage_bom(station):
    file = station.package_files[0]
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (damage_bom, "byte-order mark"),
        (lambda station: station.package_files[0].write_text("{"), "not valid JSON"),
        (lambda station: station.package_files[0].unlink(), "is missing"),
        (lambda station: station.houdini("21.0.700", "3.16"), "nothing for Python 3.16"),
        (lambda station: (station.build / "python3.13libs/uiready.py").unlink(), "uiready.py"),
        (lambda station: (station.build / "build.json").write_text("[]"), "damaged"),
        (lambda station: station.piece("synapse-farm"), "another version"),
        (lambda station: (station.home / ".claude.json").write_text("{}"), "Synapse is not in"),
    ],
)
def test_doctor_names_each_broken_link_and_install_mends_it(station, damage, cause):
    station.install()
    assert not problems(station)
    damage(station)
    assert cause in problems(station) and "synapse install" in problems(station)
    assert station.install()
    (station.home / ".claude.json").unlink(
        missing_ok=True
    )  # Starting its server is tested with the real thing.
    installer.Ledger.file().unlink()
    assert not problems(station)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "python"}, "may not be on the client's PATH"),
        ({"command": str(Path(sys.executable).with_name("gone"))}, "is gone"),
        ({"command": sys.executable, "args": ["-S", "-E", "-m", "synapse.mcp_server"]}, "No module named"),
    ],
)
def test_doctor_tries_the_clients_own_command(station, entry, cause):
    station.install()
    servers = {"synapse": {"args": ["-m", "synapse.mcp_server"], **entry}}
    (station.home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    assert cause in problems(station, running=False)


def started(station, **how):
    output = station.launch(**how).communicate(timeout=60)[0]
    assert "Houdini is up" in output
    return output


def test_a_failed_start_spares_houdini_and_reaches_doctor(station):
    station.piece("synapse-houdini", {"synapse/houdini/startup.py": "from models import New"}, requires=[])
    station.piece("synapse-scene", requires=["models"])
    station.library("models")
    station.install()
    write_files(station.folder / "studio", {"models.py": ""})
    output = started(station, before=f"sys.path.append({str(station.folder / 'studio')!r}); import models")
    assert "synapse doctor" in output and "Traceback" not in output
    assert "cannot import name 'New'" in problems(station) and "loaded its own models" in problems(station)


def test_a_python_with_no_libraries_says_so(tmp_path, station):
    station.install(platforms=["linux-arm64" if "arm64" not in station.machine.platform else "linux-x86_64"])
    assert f"nothing is installed for Python {PYTHON}" in started(station)
    assert f"synapse install --python {PYTHON}" in problems(station)


def test_a_damaged_hook_or_an_unwritable_home_spares_houdini(station):
    station.install()
    started(station, SYNAPSE_HOME=str(station.package_files[0]))
    (station.build / f"python{PYTHON}libs/synapse_hook.py").write_text("def")
    assert "Synapse did not start" in started(station)


def test_a_render_node_starts_and_writes_nothing_yet_can_import_synapse(station):
    station.install()
    check = (
        "print('synapse' in sys.modules, threading.active_count()); import synapse.core as c; print(c.OURS)"
    )
    assert started(station, scripts=("pythonrc",), then=check).endswith("False 1\nTrue\n")
    assert not doctor.start_reports()
    assert started(station, then=check, SYNAPSE_AUTOSTART="0") == "Houdini is up\nFalse 1\nTrue\n"
