"""Does one task. Local processes, Dask workers and Open Job Description farms all come through here."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import orjson

from synapse.core.errors import SynapseError
from synapse.core.files import replace_file
from synapse.core.receipts import Receipt
from synapse.farm import sessions
from synapse.farm.jobs import Job, Task

Ending = Literal["done", "failed", "hopeless", "cancelled"]
"""A task that is `hopeless` would fail in the same way on any machine, so it is not tried again."""

_HOPELESS = ("black_image", "empty_image", "missing_pass_image", "scene_changed")


def perform(folder: str, name: str, on_progress: Callable[[float], object] = bool) -> Ending:
    job = Job.open(folder)
    task = job.task(name)
    if job.is_done(task):
        return "done"

    def watch(fraction: float) -> bool:
        on_progress(fraction)
        return job.cancelled

    if job.cancelled:
        return "cancelled"
    try:
        with tempfile.TemporaryDirectory(prefix="synapse-task-", ignore_cleanup_errors=True) as scratch:
            content, files = _result(job, task, Path(scratch), watch)
        replace_file(job.output_of(task), content)
        job.record(task, files=files)
    except (SynapseError, OSError) as error:
        if job.cancelled:
            return "cancelled"
        job.record(task, error=str(error))
        return "hopeless" if getattr(error, "code", "") in _HOPELESS else "failed"
    return "done"


def _result(job: Job, task: Task, scratch: Path, watch: sessions.Watch) -> tuple[bytes, tuple[Path, ...]]:
    """The content of the task's output, and the other files that it made."""
    others = [each for each in job.description.tasks if not each.gathers] if task.gathers else []
    if lacking := [each.name for each in others if not job.is_done(each)]:
        raise SynapseError(f"It needs {len(lacking)} tasks that are not done, such as {lacking[0]}.")
    if task.kind == "summary":
        return _json(_summary(job, others)), ()
    if task.kind == "sheet":
        pictures = {_label(number, each): str(job.output_of(each)) for number, each in enumerate(others, 1)}
        with sessions.standalone(None, scratch) as session:
            data = _data(sessions.call(session, sessions.TOOLS["sheet"], {"pictures": pictures}, watch))
        return Path(data["sheet"]).read_bytes(), ()
    if task.kind == "preflight":
        return _json({"scene": task.scene, "findings": _findings(job, task, watch)}), ()
    more = {"output": str(scratch / f"frame{Path(task.output).suffix}")} if task.kind == "frames" else {}
    data = _data(_call(job, task, watch, **more))
    if task.kind == "cache":
        return _json(data), tuple(sorted(each for each in Path(data["folder"]).iterdir() if each.is_file()))
    return Path(data["pictures" if task.kind == "frames" else "variants"][0]["path"]).read_bytes(), ()


def _call(job: Job, task: Task, watch: sessions.Watch, **more: str) -> Receipt:
    scene, tool, arguments = Path(task.scene or ""), sessions.TOOLS[task.kind], task.arguments | more
    if hython := job.description.hython:
        _require_version(task, sessions.version_of(scene))
        return sessions.call_in_hython(hython, scene, tool, arguments, watch)
    with sessions.standalone(scene, job.description.project) as session:
        _require_version(task, task.version and sessions.version_of(scene, session))
        return sessions.call(session, tool, arguments, watch)


def _require_version(task: Task, version: str) -> None:
    if task.version and version != task.version:
        raise SynapseError(
            f"{task.scene} has changed since the job was described, and its results would not match.",
            hint="Describe the job again.",
            code="scene_changed",
        )


def _data(receipt: Receipt) -> dict[str, Any]:
    if not receipt.succeeded:
        raise SynapseError(receipt.text, code=receipt.error.code if receipt.error else None)
    return receipt.data


def _findings(job: Job, task: Task, watch: sessions.Watch) -> list[dict[str, Any]]:
    """A scene that cannot be read is a finding, and must not hold up the rest of the show."""
    try:
        return list(_data(_call(job, task, watch))["findings"])
    except SynapseError as error:
        if error.code != "unreadable_scene":
            raise
        return [{"check": "readable", "status": "fail", "node": None, "message": str(error)}]


def _summary(job: Job, tasks: list[Task]) -> dict[str, Any]:
    scenes: list[dict[str, Any]] = []
    for task in tasks:
        findings = orjson.loads(job.output_of(task).read_bytes())["findings"]
        counts = Counter(each["status"] for each in findings)
        wrong = [each for each in findings if each["status"] in ("fail", "warn")]
        scenes.append({"scene": task.scene, "counts": counts, "findings": wrong})
    return {"failing": [each["scene"] for each in scenes if each["counts"]["fail"]], "scenes": scenes}


def _label(number: int, task: Task) -> str:
    values = (f"{'/'.join(name.split('/')[-2:])} = {one[0]}" for name, one in task.arguments["parms"].items())
    return f"{number}   " + "\n     ".join(values)


def _json(content: dict[str, Any]) -> bytes:
    return orjson.dumps({**content, "format": 1}, option=orjson.OPT_INDENT_2)
