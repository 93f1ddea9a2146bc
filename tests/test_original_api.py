"""Programs written against the published Python examples of `synapse-houdini` 5.2 run here as they are."""

import re

import pytest

PLACEHOLDERS = {"some_houdini_function": lambda first, second: first + second, "arg1": 1, "arg2": 2}
SECTIONS = (
    "Memory",
    "Agent Execution",
    "Human-in-the-Loop Gates",
    "Determinism",
    "Resilience",
    "Audit Trail",
)


@pytest.mark.parametrize("section", SECTIONS)
def test_a_usage_example(section, shared_data, tmp_path, monkeypatch):
    (published,) = (shared_data.parent / "seeds").glob("000_*.txt")
    source = re.search(rf"### {section}\n.*?```python\n(.*?)```", published.read_text("utf-8"), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(source, dict(PLACEHOLDERS))
