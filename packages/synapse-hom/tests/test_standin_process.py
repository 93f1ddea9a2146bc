import json
import os
import subprocess
import sys
from pathlib import Path

import houdini_standin
import pytest

LIBS = f"python{sys.version_info[0]}.{sys.version_info[1]}libs"


@pytest.fixture
def houdini(tmp_path):
    (tmp_path / "packages").mkdir()
    for name, start in (("plain", ""), ("marked", "\ufeff")):
        (tmp_path / name / LIBS).mkdir(parents=True)
        for hook in ("pythonrc", "ready", "uiready"):
            (tmp_path / name / LIBS / f"{hook}.py").write_text(f"print('{name} {hook}')")
        package = {"env": [{"HERE": f"$HOUDINI_PACKAGE_PATH/../{name}"}], "hpath": "$HERE"}
        (tmp_path / "packages" / f"{name}.json").write_text(start + json.dumps(package), "utf-8")
    support = str(Path(houdini_standin.__file__).parent.parent)
    environment = {**os.environ, "PYTHONPATH": support, "HOUDINI_USER_PREF_DIR": str(tmp_path)}

    def run(*options, typed=""):
        words = [sys.executable, "-m", "houdini_standin", *options]
        return subprocess.check_output(
            words, input=typed, env=environment, text=True, cwd=tmp_path
        ).splitlines()

    return run


def test_the_process_runs_the_hooks_and_shares_a_session_with_the_artist(houdini):
    typed = "from synapse import Session\n"
    typed += "Session.embedded().call('houdini_create_node', parent='/obj', type='geo').outcome\n"
    lines = houdini(typed=f"{typed}hou.node('/obj/geo1').path()\n")
    assert lines == [
        "plain pythonrc",
        "plain ready",
        "plain uiready",
        "ready",
        "null",
        '"applied"',
        '"/obj/geo1"',
    ]


def test_hython_runs_no_ui_hook(houdini):
    assert houdini("--hython") == ["plain pythonrc", "plain ready"]
