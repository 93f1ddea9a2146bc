"""The manual's examples run, its links lead somewhere, and its tool reference is current."""

import re
import shutil
from pathlib import Path

import pytest
from hip_builder import SceneBuilder

from synapse.core.reference import markdown_page
from synapse.core.registry import Registry

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "packages/*/*.md", "houdini_plugin/*.md")
    for page in ROOT.glob(pattern)
)
# An example after `<!-- needs: ... -->` needs what a test lacks, so it is only compiled.
EXAMPLE = re.compile(r"(<!-- needs: .* -->\n)?```python\n((?s:.*?))```")
EXAMPLES = [
    pytest.param(found[2], bool(found[1]), id=f"{page.relative_to(ROOT).as_posix()}-{number}")
    for page in PAGES
    for number, found in enumerate(EXAMPLE.finditer(page.read_text("utf-8")), 1)
]


@pytest.mark.parametrize(("source", "only_compiled"), EXAMPLES)
def test_an_example_runs(source, only_compiled, tmp_path, monkeypatch):
    code = compile(source, "example", "exec")
    if only_compiled:
        return
    if "houdini_render" in source:
        pytest.importorskip("mitsuba")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".synapse"))
    scene = SceneBuilder()
    scene.node("/obj/boat", "geo", parms={"t": (0, 0, 0)})
    scene.save(tmp_path / "shot.hip")
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})


def test_no_page_is_empty_and_links_lead_somewhere():
    assert all(page.stat().st_size for page in PAGES)
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", EXAMPLE.sub("", page.read_text("utf-8")))
    ]
    assert not [f"{page.name}: {target}" for page, target in links if not (page.parent / target).exists()]


def test_the_tool_reference_is_current():
    current = (ROOT / "docs" / "tools.md").read_text("utf-8") == markdown_page(Registry())
    assert current, "Run: synapse tools --markdown > docs/tools.md"
