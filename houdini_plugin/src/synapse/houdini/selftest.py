"""Runs the host compliance suite in a real Houdini, through the installed plugin, and writes it down."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from synapse.core.errors import SynapseError
from synapse.core.files import replace_file
from synapse.houdini import hook
from synapse.houdini.machine import Machine, Program, find_houdinis

VERSION = 1
PATIENCE = 600
_SCRIPT = "from synapse.houdini.selftest import here\nhere({!a})\n"
_DEFAULT = "~/synapse-selftest.json"


def here(report: str | os.PathLike[str] = _DEFAULT) -> None:
    """Test the Houdini that this process is, as from its Python Shell."""
    from synapse.hom.selftest import run

    found = {
        "houdini": os.environ.get("HOUDINI_VERSION", ""),
        "python": hook.PYTHON,
        "pieces": {each.name: each.version for each in distributions() if each.name.startswith("synapse-")},
        "results": [asdict(result) for result in run()],
    }
    _summarise(found, print)
    _write(Path(report).expanduser(), [found], print)


def run_selftest(machine: Machine, named: Sequence[str], report: Path, say: Callable[[str], None]) -> bool:
    """Test the newest build of each release under hython, which takes a licence meanwhile."""
    programs = []
    for houdini in find_houdinis(machine, named):
        usable = [
            each for each in houdini.programs if each.python in houdini.pythons and each.hython.is_file()
        ]
        programs += [] if houdini.obstacle else usable[-1:]
    if not programs:
        raise SynapseError(
            "Found no hython of Houdini 20.5 or later.", hint="Give its $HFS folder with --houdini."
        )
    if not report.parent.is_dir() or report.is_dir():
        raise SynapseError(f"Cannot write {report}.", hint="Give --report a file in a folder that exists.")
    runs = []
    for program in programs:
        say(f"Testing Houdini {program.build}...")
        runs.append({**_under_hython(program), "houdini": program.build})
        _summarise(runs[-1], say)
    _write(report, runs, say)
    return not any("error" in run or any(each["status"] == "fail" for each in run["results"]) for run in runs)


def _under_hython(program: Program) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        script, result, log = (Path(folder, name) for name in ("test.py", "result.json", "output.txt"))
        script.write_text(_SCRIPT.format(str(result)), "utf-8")
        with log.open("wb") as output:  # A pipe would stay open in the licence server that hython starts.
            try:
                done = subprocess.run(
                    [program.hython, script],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=PATIENCE,
                    check=False,
                )
                ending = f"exited with {done.returncode}"
            except subprocess.TimeoutExpired:
                ending = f"did not finish in {PATIENCE} s"
        if result.exists():
            return dict(json.loads(result.read_bytes())["runs"][0])
        printed = log.read_text("utf-8", "replace").strip()
    if "No module named 'synapse" in printed:
        ending = "does not load Synapse (run synapse install, then synapse doctor)"
    return {"error": f"hython {ending}", "output": printed[-4000:], "results": []}


def _summarise(run: dict[str, Any], say: Callable[[str], None]) -> None:
    if "error" in run:
        say("\n  ".join([f"{run['error']}:", *run["output"].splitlines()[-5:]]))
        return
    for each in run["results"]:
        if each["status"] != "pass":
            say(f"{each['status']:<5} {each['case']}: {each['detail']}")
    counts = Counter(each["status"] for each in run["results"])
    say(f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped.")


def _write(report: Path, runs: list[dict[str, Any]], say: Callable[[str], None]) -> None:
    text = json.dumps({"version": VERSION, "platform": hook.platform_name(), "runs": runs}, indent=2)
    for home in {str(Path.home()), Path.home().as_posix()} - {"/"}:  # It is made to be sent to strangers.
        text = text.replace(json.dumps(home)[1:-1], "~")
    replace_file(report, text.encode() + b"\n")
    say(f"The report is in {report}. Nothing was sent anywhere.")
