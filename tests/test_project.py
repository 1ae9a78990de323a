"""The docs' examples, the declared dependencies, and the direction of imports."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLOW = ["core", "data", "metrics", "losses", "models", "rankers", "transfer", "experiments", "plots", "workbook", "cli"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text())), namespace := {})
    assert "ltrlib" in namespace


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("notebooks/*.ipynb"), ROOT / "figures/papers/README.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+\.\w+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_dependencies_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert conda[:-2] == ["python" + project["requires-python"], *project["dependencies"]]
    pinned = project["optional-dependencies"]["pinned"]
    assert [line.split("==")[0] for line in pinned] == [line.split(">=")[0] for line in project["dependencies"]]


@pytest.mark.parametrize("part", FLOW)
def test_imports_point_back_up_the_flow(part):
    text = "".join(file.read_text() for file in (*ROOT.glob(f"ltrlib/{part}/*.py"), *ROOT.glob(f"ltrlib/{part}.py")))
    assert text and set(re.findall(r"(?m)^ *from ltrlib(?:\.| import )(\w+)", text)) <= set(
        FLOW[: FLOW.index(part) + 1]
    )
