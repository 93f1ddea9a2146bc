"""Real preview renders, real processes, a real Dask cluster and the real `openjd` command."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import pytest
from PIL import Image

from synapse.core.cli import main
from synapse.core.errors import SynapseError
from synapse.core.session import Session
from synapse.farm import describing, running, workers
from synapse.farm.describing import Options
from synapse.farm.jobs import Job

pytest.importorskip("mitsuba")
SMALL = {"width": 64, "quality": "draft"}
WHOLE = pytest.param(
    24,
    marks=pytest.mark.skipif(not os.environ.get("SYNAPSE_SOAK"), reason="Set SYNAPSE_SOAK=1 for 24 frames."),
)
TURNTABLE = """#usda 1.0
def Camera "camera" {
    double3 xformOp:translate = (0.4, 0.5, 14)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
def Xform "table" {
    float xformOp:rotateY.timeSamples = { 1: 0, 25: 360 }
    uniform token[] xformOpOrder = ["xformOp:rotateY"]
    def Cube "cube" {
        color3f[] primvars:displayColor = [(0.6, 0.2, 0.1)]
    }
    def Sphere "ball" {
        double3 xformOp:translate = (1.6, 0.5, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""


@pytest.fixture
def scene(tmp_path):
    file = tmp_path / "türn table.usda"
    file.write_text(TURNTABLE)
    return file


def assert_turns(job, count):
    files = sorted(job.folder.glob("*.png"))
    with Session.open(project=job.folder) as session:
        checked = session.call(
            "synapse_check_images", files=job.folder / "türn_table.####.png", frames=f"1-{count}"
        )
    assert checked.data["ok"] and job.status().complete
    assert len({Image.open(each).tobytes() for each in files}) == count


def until(holds):
    deadline = time.monotonic() + 120
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize("count", [4, WHOLE])
def test_a_turntable_completes_on_dask_though_a_worker_is_killed(scene, tmp_path, count):
    job = describing.frames(scene, f"1-{count}", tmp_path / "out", **SMALL)
    with closing(workers.DaskCluster(count=2)) as cluster:
        pids = sorted(cluster.client.run(os.getpid).values())
        ours = [psutil.Process(pid) for pid in (os.getpid(), *pids)]
        listening = [
            each for process in ours for each in process.net_connections() if each.status == "LISTEN"
        ]
        done_when_killed = []

        def kill_one_in_mid_render():
            until(lambda: len(job.status().done) >= count // 2 - 1)
            until(lambda: next((each for each in ours[1:] if each.children()), None)).kill()
            done_when_killed.append(len(job.status().done))

        (killer := threading.Thread(target=kill_one_in_mid_render)).start()
        running.run([job], cluster, retries=0)
        killer.join()

    assert len(pids) == 2 and 0 < done_when_killed[0] < count
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert_turns(job, count)


@pytest.mark.parametrize("count", [2, WHOLE])
def test_the_same_job_runs_under_openjd(scene, tmp_path, count):
    job = describing.frames(scene, f"1-{count}", tmp_path / "o {{x}}", **SMALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "openjd", "run", str(job.folder / "template.json")]
    ran = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-2000:]
    assert_turns(job, count)


def test_the_template_of_every_kind_of_job_is_valid(scene, tmp_path):
    from openjd.model import decode_job_template

    houdini = Options(hython="hython")
    jobs = [
        describing.frames(scene, "1-2500", tmp_path / "a", houdini),
        describing.wedge(scene, {"/obj/{{a}}/tx": [1, 2]}, tmp_path / "b", houdini),
        describing.cache(scene, ["/obj/a/out", "/obj/b/out"], "1-9", tmp_path / "c", houdini),
        describing.preflight([scene], tmp_path / "d"),
    ]
    stored = [json.loads((job.folder / "template.json").read_bytes()) for job in jobs]
    assert [len(decode_job_template(template=each).steps) for each in stored] == [3, 2, 1, 2]


def test_the_earliest_deadline_goes_first_and_only_what_is_missing_is_redone(scene, tmp_path):
    now, order = datetime.now(), []
    later = describing.frames(scene, "1", tmp_path / "later", Options(now + timedelta(days=2)), **SMALL)
    sooner = describing.frames(scene, "2-3", tmp_path / "sooner", Options(now + timedelta(days=1)), **SMALL)
    with closing(workers.LocalProcesses(1)) as one:
        running.run([later, sooner], one, on_progress=lambda *told: order.append(told))
        assert order == [(1, 3, "frame_2"), (2, 3, "frame_3"), (3, 3, "frame_1")]
        (sooner.folder / "türn_table.0003.png").write_bytes(b"damaged")
        statuses = running.run([later, sooner], one, on_progress=lambda *told: order.append(told))
    assert order[3:] == [(1, 1, "frame_3")] and all(each.complete for each in statuses)
    with pytest.raises(SynapseError, match="would be replaced"):
        describing.frames(scene, "2-3", sooner.folder, width=32)


def test_a_task_whose_process_dies_is_tried_again(scene, tmp_path):
    job = describing.frames(scene, "1", tmp_path / "out", **SMALL)

    def kill():
        until(lambda: next((each for each in psutil.Process().children() if each.children()), None)).kill()

    (killer := threading.Thread(target=kill)).start()
    assert running.run([job], retries=1)[0].complete
    killer.join()


def test_a_cancel_stops_a_running_job(scene, tmp_path, capsys):
    job = describing.frames(scene, "1-50", tmp_path / "out", width=2000, quality="best")

    def cancel():
        until(lambda: any(each.children() for each in psutil.Process().children()))
        main(["farm", "cancel", str(job.folder)])

    threading.Thread(target=cancel).start()
    assert main(["farm", "run", str(job.folder), "--workers", "1"]) == 1
    assert "0 of 50 tasks done, cancelled" in capsys.readouterr().out
    assert not any(each.children() for each in psutil.Process().children())


def test_a_scene_that_was_edited_meanwhile_is_not_mixed_in(scene, tmp_path):
    job = describing.frames(scene, "1", tmp_path / "out", **SMALL)
    with Session.open(scene) as session:
        session.call("houdini_create_light", name="key")
    assert main(["farm", "task", str(job.folder), "frame_1"]) == 1
    assert "has changed" in job.status().failed["frame_1"]


def test_a_wedge_ends_in_a_contact_sheet(scene, tmp_path):
    with Session.open(scene) as session:
        session.call("houdini_create_light", name="key", target="/table")
    out = tmp_path / "out"
    assert main(["farm", "wedge", str(scene), "/stage/key/tx=-6,6", "--width=64", f"--out={out}"]) == 0
    assert main(["farm", "run", str(out)]) == 0
    assert (out / "wedge_001.png").read_bytes() != (out / "wedge_002.png").read_bytes()
    assert Image.open(out / "sheet.png").width > 2 * 64


def test_a_preflight_of_a_show_reports_a_broken_scene_and_goes_on(tmp_path, capsys):
    from hip_builder import SceneBuilder

    (tmp_path / "show/backup").mkdir(parents=True)
    SceneBuilder().save(tmp_path / "show/good.hip")
    for name in ("Broken.HIP", "backup/old.hip"):
        (tmp_path / "show" / name).write_text("not a scene")
    job = describing.preflight([tmp_path / "show"], tmp_path / "out")

    assert main(["farm", "run", str(job.folder)]) == 1

    summary = json.loads((job.folder / "preflight.json").read_bytes())
    assert len(summary["scenes"]) == 2 and summary["scenes"][0]["findings"][0]["check"] == "readable"
    assert "3 of 3 tasks done" in capsys.readouterr().out


def test_a_frame_and_a_cache_are_made_by_hython(tmp_path, monkeypatch):
    import houdini_standin
    from houdini_standin.rendering import install_hython

    for name, value in install_hython(tmp_path / "hfs").items():
        monkeypatch.setenv(name, value)
    with houdini_standin.running() as hou:
        hou.node("/obj").createNode("cam")
        hou.node("/out").createNode("ifd")
        hou.node("/obj").createNode("geo").createNode("box")
        hou.hipFile.save(str(tmp_path / "a.hip"))
    options = Options(hython=str(tmp_path / "hfs/bin/hython"))
    job = describing.frames(tmp_path / "a.hip", "7", tmp_path / "out", options, passes=["depth"])
    assert main(["farm", "task", str(job.folder), "frame_7"]) == 0
    assert (job.folder / "a.0007.exr").read_bytes().startswith(b"\x76\x2f\x31\x01")

    job = describing.cache(tmp_path / "a.hip", ["/obj/geo1/box1"], "1-2", tmp_path / "caches", options)
    assert main(["farm", "task", str(job.folder), job.status().waiting[0]]) == 0 and job.status().complete
    next(tmp_path.rglob("box1.0002.bgeo.sc")).unlink()
    assert not job.status().complete


def test_dask_over_tls_needs_the_certificates(scene, tmp_path):
    from distributed import LocalCluster, Security

    security = Security.temporary()
    files = [tmp_path / name for name in ("ca.pem", "cert.pem", "key.pem")]
    for file, text in zip(
        files, (security.tls_ca_file, security.tls_client_cert, security.tls_client_key), strict=True
    ):
        file.write_text(text)
    job = describing.frames(scene, "1", tmp_path / "out", **SMALL)
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=1, security=security, **here) as cluster:
        words = ["farm", "run", str(job.folder), "--dask", cluster.scheduler_address]
        assert main(words) == 2
        assert main([*words, *(f"--tls-{file.stem}={file}" for file in files)]) == 0


@pytest.mark.parametrize(
    "address", ["farm.invalid:8786", "tcp://farm.invalid:8786", "ws://127.0.0.1:1", "x", "x:y"]
)
def test_an_address_beyond_loopback_is_refused_without_tls(address):
    with pytest.raises(SynapseError):
        workers.checked_address(address, None)  # It only reads the text, and connects to nothing.


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--frames", "one"], "not a range"),
        (["--frames", "1", "--camera", "nope"], "no camera"),
        (["--frames", "1", "--width", "2"], "width"),
    ],
)
def test_a_job_that_cannot_work_is_refused_and_nothing_is_written(scene, tmp_path, capsys, words, said):
    assert main(["farm", "frames", str(scene), "--out", str(tmp_path / "out"), *words]) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "said"), [('{"version": 2}', "newer"), ("[", "damaged"), ("{}", "damaged")]
)
def test_a_job_file_that_cannot_be_read_says_why(tmp_path, content, said):
    (tmp_path / "job.json").write_text(content)
    with pytest.raises(SynapseError, match=said):
        Job.open(tmp_path)
