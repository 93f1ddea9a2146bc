"""The import contract sees every piece, wherever it is installed, and can fail."""

import os
import subprocess
import sysconfig
from pathlib import Path

CONFIG = """
[tool.importlinter]
root_package = "synapse"
contract_types = ["arrows: tools.arrows.Arrows"]

[[tool.importlinter.contracts]]
name = "Arrows"
type = "arrows"
arrows = ["one: core", "two:"]
only_importers = ["hou: hom"]
standard_library_only = ["two"]
"""
PIECES = {"one": "import synapse.core, synapse.hip, hou, orjson", "two": "import json, orjson", "three": ""}


def test_each_kind_of_forbidden_import_is_named(tmp_path):
    (tmp_path / "rules.toml").write_text(CONFIG)
    for name, code in PIECES.items():
        (tmp_path / "synapse" / name).mkdir(parents=True)
        (tmp_path / "synapse" / name / "__init__.py").write_text(code)

    run = subprocess.run(
        [
            Path(sysconfig.get_path("scripts"), "lint-imports"),
            "--no-cache",
            "--config",
            tmp_path / "rules.toml",
        ],
        cwd=Path(__file__).parent.parent,
        env={**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )

    assert run.returncode == 1
    assert [line for line in run.stdout.splitlines() if "may not import" in line] == [
        "synapse.one may not import hou",
        "synapse.one may not import synapse.hip",
        "synapse.two may not import orjson",
    ]
    assert "synapse.three has no line" in run.stdout
