import csv
import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from synapse.core.audit import AuditCategory, AuditLevel, AuditLog, audit_log
from synapse.core.cli import main
from synapse.core.log import lines


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shot é" / ".synapse" / "audit"


def write(folder, count=5, prefix="note"):
    with AuditLog(folder) as trail:
        for number in range(1, count + 1):
            trail.log("set_parm", f"{prefix} {number}", actor="claude", data={"value": number})
    return max(folder.iterdir())


def faults(folder):
    return [(fault.kind, fault.entry) for fault in AuditLog(folder).verify().faults]


def forged(line, old, new):
    """The line changed by someone who knows how to mend its checksum."""
    assert old in line
    line = line.rstrip().replace(old, new)
    return lines.frame(line[lines.MARK], lines.PLAIN, line[lines.PAYLOAD])


def test_the_current_projects_trail(folder, monkeypatch, synapse_home):
    folder.parent.mkdir(parents=True)
    monkeypatch.chdir(folder.parent.parent)
    assert (audit_log().get_entries(), audit_log().verify_chain()) == ([], (True, None))
    assert not [*folder.parent.iterdir(), *synapse_home.iterdir()]
    with audit_log() as log:
        log.log_agent_action("create_light", "Made it", agent_id="claude", category=AuditCategory.LIGHTING)
        log.log_human_decision(operation="approve", message="Yes", user_id="joe", category=AuditCategory.GATE)
    (entry,) = AuditLog(folder).get_entries(category=AuditCategory.LIGHTING, limit=20)
    assert (entry.actor, entry.level) == ("claude", AuditLevel.AGENT_ACTION)
    assert audit_log().verify_chain() == (True, None)
    shutil.rmtree(folder)
    assert audit_log().verify_chain() == (False, 1)


TAMPERING = {
    "edit": (lambda a: [*a[:2], a[2].replace(b"note", b"nope"), *a[3:]], [("edited", 3)]),
    "forge": (lambda a: [*a[:4], forged(a[4], b"note", b"nope")], [("edited", 5)]),
    "drop": (lambda a: a[:2] + a[3:], [("dropped", 3)]),
    "drop first": (lambda a: a[1:], [("dropped", 1)]),
    "erase": (lambda a: [a[0], lines.ERASED + b"\n", *a[2:]], [("dropped", 2)]),
    "swap": (lambda a: [a[0], a[2], a[1], *a[3:]], [("reordered", 2)]),
    "repeat": (lambda a: [*a, a[4]], [("repeated", 5)]),
    "truncate": (lambda a: a[:3], [("truncated", 4)]),
    "cut mid-line": (lambda a: [*a[:4], a[4][:50]], [("truncated", 5)]),
    "empty": (lambda a: [], [("emptied", 1)]),
    "add": (lambda a: [*a, b"more"], [("edited", 6)]),
}


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("name", TAMPERING)
def test_each_fault_is_found_and_named(folder, tmp_path, name, moved):
    file = write(folder)
    if moved:
        folder = folder.rename(tmp_path / "elsewhere")
        file = folder / file.name
    change, expected = TAMPERING[name]
    file.write_bytes(b"".join(change(file.read_bytes().splitlines(keepends=True))))
    write(folder)
    assert faults(folder) == expected
    assert AuditLog(folder).verify_chain() == (False, expected[0][1])


def test_every_byte_is_covered_even_with_a_mended_checksum(folder):
    file = write(folder, 1)
    line = file.read_bytes().rstrip()
    for at in [*range(lines.MARK.start, lines.MARK.stop), *range(lines.PAYLOAD.start, len(line) - 1)]:
        changed = line[:at] + bytes([line[at] ^ 1]) + line[at + 1 :]
        file.write_bytes(lines.frame(changed[lines.MARK], lines.PLAIN, changed[lines.PAYLOAD]))
        assert faults(folder) == [("edited", 1)]


def test_a_deleted_or_renamed_file_is_found(folder):
    first, second = write(folder), write(folder)
    first.unlink()
    second.rename(second.with_name(second.name[:24] + ".1.v1.jsonl"))
    assert faults(folder) == [("deleted", 1), ("renamed", 5)]


def test_a_live_writers_file_cannot_be_cut(folder):
    with AuditLog(folder) as trail:
        trail.log("a", "one")
        trail.log("a", "two")
        (file,) = folder.iterdir()
        with file.open("r+b") as opened:
            opened.truncate(len(opened.readline()))
        assert faults(folder) == [("truncated", 2)]


def test_a_copy_taken_while_work_goes_on_is_no_alarm(folder, tmp_path):
    first = write(folder)
    with AuditLog(folder) as trail:
        trail.log("a", "before the copy")
        copy = shutil.copytree(folder, tmp_path / "copy")
        trail.log("a", "after the copy")
    write(folder)
    write(copy)
    assert faults(folder) == faults(copy) == []
    assert len(AuditLog(copy).verify().notes) == 2
    (copy / first.name).unlink()
    assert faults(copy) == [("deleted", 1)]


def test_chains_that_came_with_a_move_cannot_all_vanish(folder, tmp_path):
    first = write(folder)
    moved = folder.rename(tmp_path / "moved")
    write(moved)
    (moved / first.name).unlink()
    assert faults(moved) == [("deleted", 1)]


def test_another_users_chain_is_neither_fine_nor_tampered(folder, tmp_path, monkeypatch):
    write(folder, 2)
    monkeypatch.setenv("SYNAPSE_HOME", str(tmp_path / "colleague"))
    assert AuditLog(folder).verify_chain() == (False, None)
    write(folder, 3)
    report = AuditLog(folder).verify()
    assert (report.status, report.verified, report.unverified[0].entries) == ("unverified", 3, 2)
    assert [main(["audit", "verify", "--project", str(folder), *more]) for more in ([], ["--mine"])] == [1, 0]


@pytest.mark.parametrize("new_id", [False, True])
def test_relabelling_a_chain_as_someone_elses_is_tampering(folder, new_id):
    file = write(folder, 2)
    key = AuditLog(folder).get_entries()[0].key.encode()
    content = [forged(line, key, b"0" * 12) for line in file.read_bytes().splitlines()]
    if new_id:
        content = [forged(line, file.name[:24].encode(), b"a" * 24) for line in content]
        file = file.rename(file.with_name("a" * 24 + file.name[24:]))
    file.write_bytes(b"".join(content))
    assert faults(folder) == ([("deleted", 1)] if new_id else [("edited", 1), ("edited", 2)])


def test_accepting_a_fault_is_recorded_and_hides_no_later_one(folder):
    first, second = write(folder), write(folder)
    first.unlink()
    assert main(["audit", "accept", "disk died", "--project", str(folder)]) == 0
    assert AuditLog(folder).verify().valid
    assert AuditLog(folder).get_entries(limit=1)[0].message == "disk died"
    second.write_bytes(b"")
    assert faults(folder) == [("emptied", 1)]


def test_the_newest_entries_of_interleaved_writers(folder):
    trails = [AuditLog(folder) for _ in range(3)]
    for number in range(400):
        trails[number * number % 7 % 3].log(
            "a", str(number), data={"pad": "x" * (40000 if number == 390 else 0)}
        )
        if number % 150 == 0:
            trails[0].close()
    trails[1].close()
    for limit in (0, 1, 20, 399, 1000, None):
        found = [int(entry.message) for entry in AuditLog(folder).get_entries(limit=limit)]
        assert found == list(range(max(0, 400 - limit) if limit is not None else 0, 400))
    assert AuditLog(folder).get_entries(since=datetime.now(UTC).replace(year=2400)) == []
    for trail in trails:
        trail.close()


def test_the_newest_entries_are_found_without_reading_older_ones(folder, caplog):
    write(folder).write_bytes(b"damaged\n")
    write(folder, prefix="new")
    assert [entry.message for entry in AuditLog(folder).get_entries(limit=2)] == ["new 4", "new 5"]
    assert not caplog.text
    assert len(AuditLog(folder).get_entries()) == 5
    assert "synapse audit verify" in caplog.text


def test_logged_text_stays_text(folder, tmp_path):
    with AuditLog(folder) as trail:
        trail.log("a", "=1+1\nfake line\x1b[2J", data={"x": float("inf")})
    assert str(trail.get_entries()[0]).endswith(r"a: =1+1\nfake line\x1b[2J")
    assert trail.verify().valid
    assert main(["audit", "export", "--project", str(folder), "-o", str(tmp_path / "out.CSV")]) == 0
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["message"].startswith("'=1+1")


def test_the_commands(folder, tmp_path, capsys):
    def run(*words):
        code = main(["audit", *words, "--project", str(folder.parent.parent)])
        return code, "".join(capsys.readouterr())

    file = write(folder)
    assert [entry["message"] for entry in json.loads(run("show", "-n", "1", "--json")[1])] == ["note 5"]
    assert run("show", "--category", "SYSTEM", "--since", "2020/01/01")[1].count("set_parm") == 5
    assert run("verify") == (0, "Intact. Entries verified: 5.\n")
    assert "Did you mean lighting?" in run("show", "--category", "lightning")[1]
    assert run("show", "--since", "soon")[0] == run("show", "-n", "-1")[0] == 2
    assert [run("export", "-o", str(tmp_path / "out.jsonl"))[0] for _ in range(2)] == [0, 2]
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 5
    file.unlink()
    code, output = run("verify", "--json")
    assert (code, json.loads(output)["faults"][0]["kind"]) == (1, "deleted")
    assert run("export")[0] == 1
    assert main(["audit", "verify", "--project", str(tmp_path / "typo")]) == 2


def test_closing_at_exit_does_not_close_twice(tmp_path):
    script = (
        "import atexit, sys; from synapse.core.audit import AuditLog; log = AuditLog(sys.argv[1]); "
        "atexit.register(log.close); log.log('set', 'tx')"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert done.stderr == b"" and not AuditLog(tmp_path).verify().faults
