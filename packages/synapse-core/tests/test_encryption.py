import json
import os
import shutil

import pytest
from cryptography.fernet import Fernet

from synapse.core.audit import AuditLog
from synapse.core.cli import main
from synapse.core.keys import VARIABLE, KeyProblem, user_secret
from synapse.core.log import DurableLog


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def add(folder, text):
    with DurableLog(folder) as log:
        log.append({"text": text})


def texts(folder):
    return [record["text"] for record in DurableLog(folder).read()]


def test_records_are_standard_fernet_tokens(tmp_path, monkeypatch):
    key = Fernet.generate_key()
    monkeypatch.setenv(VARIABLE, f" {key.decode()}\r\n")
    add(tmp_path, "the ending")
    assert Fernet(key).decrypt(json.loads(on_disk(tmp_path))["sealed"]) == b'{"text":"the ending"}'
    assert b"the ending" not in on_disk(tmp_path)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("", "there is no key"),
        (Fernet.generate_key().decode(), "another key"),
        ("hunter2", "not hold a Fernet"),
    ],
    ids=["missing", "wrong", "malformed"],
)
def test_a_bad_key_is_an_error_and_changes_nothing(tmp_path, monkeypatch, key, cause):
    monkeypatch.setenv(VARIABLE, Fernet.generate_key().decode())
    add(tmp_path / "log", "a")
    with AuditLog(tmp_path / "audit") as trail:
        trail.log("a", "b")
    before, log = on_disk(tmp_path), DurableLog(tmp_path / "log")
    monkeypatch.setenv(VARIABLE, key)
    for read in (log.read, log.poll, log.poll, log.compact, trail.get_entries, trail.verify):
        with pytest.raises(KeyProblem, match=cause):
            read()
    assert on_disk(tmp_path) == before


def test_a_running_writer_follows_a_new_key_and_compaction_seals_the_rest(tmp_path):
    with DurableLog(tmp_path) as log:
        log.append({"text": "said before"})
        assert [main(["key", "create"]), main(["key", "create"])] == [0, 2]
        log.append({"text": "said after"})
    assert b"said before" in on_disk(tmp_path)
    assert b"said after" not in on_disk(tmp_path)
    log.compact()
    assert b"said " not in on_disk(tmp_path)
    assert texts(tmp_path) == ["said before", "said after"]


def test_after_rotation_the_new_key_alone_opens_closed_files(tmp_path, synapse_home, monkeypatch, capsys):
    state, rotate = tmp_path / ".synapse", ["key", "rotate", "--project", str(tmp_path)]
    assert [main(rotate), main(["key", "create"])] == [2, 0]
    old = (synapse_home / "encryption.key").read_text()
    add(state / "memory", "bundled")
    DurableLog(state / "memory").compact()
    add(state / "memory", "single")
    with AuditLog(state / "audit") as trail:
        trail.log("a", "b")
    with DurableLog(state / "journal") as live:
        live.append({"text": "early"})
        assert main(rotate) == 0
        live.append({"text": "late"})
    assert "has not closed it" in capsys.readouterr().out
    assert texts(state / "journal") == ["early", "late"]
    assert main(["key", "reencrypt", "--project", str(tmp_path)]) == 0
    shutil.rmtree(synapse_home / "retired-keys")
    assert texts(state / "memory") + texts(state / "journal") == ["bundled", "single", "early", "late"]
    assert (trail.verify().valid, trail.verify().verified) == (True, 1)
    (synapse_home / "encryption.key").write_text(old)
    with pytest.raises(KeyProblem):
        texts(state / "memory")


def test_rotating_a_key_given_in_the_environment(tmp_path, monkeypatch):
    old, new = (Fernet.generate_key().decode() for _ in range(2))
    monkeypatch.setenv(VARIABLE, old)
    add(tmp_path / ".synapse" / "memory", "a")
    monkeypatch.setenv(VARIABLE, f"{new},{old}")
    assert [main(["key", action, "--project", str(tmp_path)]) for action in ("rotate", "reencrypt")] == [2, 0]
    monkeypatch.setenv(VARIABLE, new)
    assert texts(tmp_path / ".synapse" / "memory") == ["a"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_keys_are_private_and_an_exposed_one_is_refused(tmp_path, synapse_home):
    main(["key", "create"])
    assert user_secret("a") == user_secret("a") != user_secret("b")
    assert {file.stat().st_mode & 0o777 for file in synapse_home.rglob("*") if file.is_file()} == {0o600}
    (synapse_home / "encryption.key").chmod(0o644)
    with pytest.raises(KeyProblem, match="chmod 600"):
        add(tmp_path, "a")
    assert on_disk(tmp_path) == b""


def test_a_damaged_secret_is_never_replaced(synapse_home):
    user_secret("a")
    next(synapse_home.rglob("a.*")).write_bytes(b"short")
    with pytest.raises(KeyProblem, match="damaged"):
        user_secret("a")


def test_a_colleagues_encrypted_chain_does_not_stop_verification(tmp_path, monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setenv("SYNAPSE_HOME", str(tmp_path / "colleague"))
        colleague.setenv(VARIABLE, Fernet.generate_key().decode())
        with AuditLog(tmp_path / "audit") as trail:
            trail.log("a", "theirs")
    with AuditLog(tmp_path / "audit") as trail:
        trail.log("a", "mine")
    report = trail.verify()
    assert (report.status, report.verified, len(report.unverified)) == ("unverified", 1, 1)
