"""Journals that people edit, exports, and imports."""

import codecs
import json
import shutil

import pytest
from cryptography.fernet import Fernet
from hypothesis import given
from hypothesis import strategies as st

from synapse import SynapseMemory
from synapse.core.cli import main
from synapse.core.errors import SynapseError
from synapse.core.keys import VARIABLE, new_key
from synapse.core.tokens import estimate
from synapse.memory import exporting, markdown
from synapse.memory.importing import import_into
from synapse.memory.models import Memory, moment

AWKWARD = 'a "b" \\ \\< @c@ \'\'\'\n<!-- end -->\n# x <!-- synapse -->\n}\tdef Cube "é" {}'


@pytest.fixture
def memory(tmp_path):
    with SynapseMemory(tmp_path / "shot") as opened:
        opened.add("Fog density is 0.2 près du phare", id="mem_fog", hip_file="light_v001.hip")
        opened.add(AWKWARD, id="mem_awkward", tags=[AWKWARD], author=AWKWARD, supersedes="mem_fog")
        opened.save()
        yield opened


@pytest.fixture
def page(memory):
    return memory.project.root / ".synapse" / "journal" / "project.md"


def contents(memory):
    return sorted(each.content for each in memory)


def test_an_edit_and_a_new_paragraph_are_merged_once(memory, page):
    text = page.read_text("utf-8").replace("is 0.2", "is 0.3") + "\nAsk comp\nabout grain"
    page.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    expected = ["Ask comp\nabout grain", "Fog density is 0.3 près du phare", AWKWARD]
    assert contents(SynapseMemory(memory.project)) == contents(memory) == expected
    assert len(memory.history("mem_fog")) == 2
    memory.journals.write()
    assert "is 0.3" in page.with_name("scene-light.md").read_text("utf-8")
    assert contents(SynapseMemory(memory.project)) == expected


def test_a_stale_page_overwrites_nothing_and_brings_nothing_back(memory, page):
    stale = page.read_text("utf-8")
    memory.update("mem_fog", "Fog is off")
    memory.forget("mem_awkward")
    page.write_text(stale, "utf-8")
    assert contents(memory) == ["Fog is off"]
    page.write_text(stale.replace("is 0.2", "is 0.25").replace("def Cube", "changed"), "utf-8")
    assert contents(memory) == ["Fog density is 0.25 près du phare", "Fog is off"]


def test_a_page_cut_anywhere_changes_nothing(memory, page):
    whole, before = page.read_bytes(), list(memory)
    for size in range(len(whole)):
        page.write_bytes(whole[:size])
        assert list(memory) == before, whole[:size]


def test_a_page_in_another_encoding_is_left_alone_and_stops_nothing(memory, page, caplog):
    saved = page.read_text("utf-8").encode("utf-16")
    page.write_bytes(saved)
    memory.add("more fog")
    memory.save()
    assert len(memory.search("fog")) == 3
    assert page.read_bytes() == saved
    assert "not UTF-8" in caplog.text


@given(st.lists(st.sampled_from(["\\", "<", "\n", "\r\n", " ", "a", "<!-- end -->", markdown.OURS, "# "])))
def test_any_text_reads_back_from_a_page_unedited(pieces):
    text, when = "x" + "".join(pieces), moment("2026-01-01")
    entries, typed = markdown.read(markdown.page("P", [Memory("m", text, when, when, tags=(text,))], {}))
    assert ([(each.text, each.edited) for each in entries], typed) == ([(text.strip(), False)], [])


@pytest.mark.parametrize("budget", [100, 400, 2000])
def test_a_briefing_keeps_to_its_budget(memory, budget):
    memory.add("Never retime", pinned=True, created_at="2020-01-01")
    for n in range(60):
        memory.decision(f"Wedge {n} is the one to show the client")
    text = memory.get_context_summary(budget)
    assert estimate(text) <= budget
    assert "Never retime" in text and "Fog density" not in text


def test_a_usd_layer_holds_text_as_text(memory):
    sdf = pytest.importorskip("pxr.Sdf")
    layer = sdf.Layer.CreateAnonymous(".usda")
    assert layer.ImportFromString(exporting.to_usda(memory))
    prim = layer.GetPrimAtPath("/SynapseMemory/mem_awkward")
    assert prim.attributes["synapse:content"].default == AWKWARD
    assert list(prim.relationships["synapse:supersedes"].targetPathList.explicitItems) == [
        "/SynapseMemory/mem_fog"
    ]


def test_an_export_imports_whole(memory, tmp_path):
    memory.update("mem_fog", "Fog is off", values={"/stage/fog": {"density": 0}}, pinned=True)
    assert main(["memory", "export", str(tmp_path / "all.jsonl"), "--project", str(memory.project.root)]) == 0
    copy = SynapseMemory(tmp_path / "copy")
    assert import_into(copy, tmp_path / "all.jsonl") == (2, 0, [])
    assert copy.history("mem_awkward") == memory.history("mem_awkward")


@pytest.mark.parametrize("sealing", ["none", "lines", "files"])
def test_a_5x_folder_is_imported_and_left_untouched(tmp_path, monkeypatch, sealing):
    key, old = new_key(), tmp_path / "old"

    def sealed(text, how):
        return "SYNAPSE_ENC_V1:" + Fernet(key).encrypt(text.encode()).decode() if sealing == how else text

    rows = [
        {"id": "mem_1", "content": text, "created_at": "2026-01-01T10:00:00Z"} for text in ("first", "last")
    ]
    files = {
        ".synapse/memory.jsonl": "\n".join(sealed(json.dumps(row), "lines") for row in rows) + '\n{"id": "me',
        ".synapse/context.md": "# Shot Context\n\n## Goals\n- A readable beam\n\n## Assets\n<!-- none -->\n",
    }
    for name, text in files.items():
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (old / name).write_text(sealed(text, "files"))
    before = {path: path.read_bytes() for path in old.rglob("*.*") if path.is_file()}
    memory = SynapseMemory(tmp_path / "new")
    if sealing != "none":
        with pytest.raises(SynapseError, match="encrypted"):
            import_into(memory, old)
        monkeypatch.setenv(VARIABLE, key.decode())

    added, _, problems = import_into(memory, old)
    assert (added, contents(memory)) == (2, ["Goals\n- A readable beam", "last"])
    assert len(problems) == 1 and "Line 3" in problems[0]
    assert import_into(memory, old)[:2] == (0, 2)
    assert {path: path.read_bytes() for path in old.rglob("*.*") if path.is_file()} == before


def test_a_real_5x_folder_is_imported_in_place(shared_data, tmp_path):
    shutil.copytree(shared_data / "memory" / "synapse-5.3-project", tmp_path / "shot")
    for folder in (tmp_path / "shot", tmp_path / "shot" / ".synapse"):
        folder.chmod(0o755)
    memory = SynapseMemory(tmp_path / "shot")
    assert import_into(memory, tmp_path / "shot").problems == []
    assert sum(each.source != "import" for each in memory) == 12
    assert sum("ACES" in each.content for each in memory) == 1
    assert memory.superseded_by("mem_c2df672f306a").id == "mem_e938b586ce60"
    for words in ("Under 10 minutes", "Fireflies in the fog", "24.0fps"):
        assert words in memory.search(words)[0].memory.content


def test_the_command(tmp_path, capsys):
    def run(*words, code=0):
        assert main(["memory", *words, "--project", str(tmp_path)]) == code
        printed = capsys.readouterr()
        return printed.out + printed.err

    id = run("add", "Key", "is", "warm", "--type", "decision", "--tag", "light").strip()
    assert json.loads(run("search", "warm key", "--json"))["results"][0]["id"] == id
    assert id in run("list", "--tag", "LIGHT") and "Key is warm" in run("show", id)
    assert json.loads(run("status", "--json"))["count"] == 1
    assert "Key is warm" in run("export") and "Key is warm" in run("context")
    assert "no memory" in run("forget", id, "mem_typo", code=2)
    assert "year first" in run("list", "--since", "3/4/26", code=2)
    assert id in run("forget", id) and "erased: 1" in run("compact")
    assert "No memory matches" in run("search", "warm")
