"""The findings page, report.html and the executed notebooks, as a reader meets them."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from ltrlib import plots
from ltrlib.cli import main
from ltrlib.workbook import Page, report, study


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)


def save(label, work, rows):
    tests = pd.DataFrame(rows, columns=["data", "baseline", "difference", "low", "high", "p_holm"]).assign(metric="map")
    page = Page(label, {"out": f"o/{label}"})
    page.figure("leads", plots.forest, tests, "Leads.")
    page.claim(work, "It beats {baseline}", tests, "leads")
    page.finish()


def test_conclusions_follow_from_the_verdicts_and_come_first():
    pooled = [
        ("a", "X", 0.02, 0.01, 0.03, 0.01),
        ("b", "X", -0.02, -0.03, -0.01, 0.01),
        ("pooled", "X", 0.0, -0.004, 0.004, 1.0),
    ]
    save("1_mine", "Mine", pooled)
    ahead = (0.02, 0.01, 0.03, 0.01)
    save("2_trees", "CosineMART", [("a", "X", *ahead), ("b", "X", 0.0, -0.1, 0.1, 1.0), ("a", "Y", *ahead)])
    report.write(Path("o"))

    opening = Path("o/README.md").read_text(encoding="utf-8").partition("## How to read this")[0]
    headline, second = re.findall(r"(?m)^\*\*.*?\*\* (.*)", opening)
    assert headline == "It beats Y. Against X, the verdict differs between the data sets. The data: a and b."
    assert second.startswith("The claim: “It beats its rivals”. A gain above 0.005 is ruled out against X.")
    assert "rules out a gain above 0.0040; supported on a; contradicted on b" in opening
    assert re.findall(r"!\[.*?\]\((.*?)\)", opening) == ["2_trees/leads.png", "1_mine/leads.png"]

    html = BeautifulSoup(Path("o/report.html").read_bytes(), "html.parser")
    headings = [heading.text for heading in html("h2")]
    assert (headings[0], headings[-1]) == ("Conclusions", "All verdicts")
    links = [unquote(link["href"]) for link in html("a")]
    assert "1_mine/leads.pdf" in links
    assert [link for link in links if not (html.find(id=link[1:]) or Path("o", link).exists())] == []


@pytest.mark.parametrize("out", ["project/figures/mine", "elsewhere"])
def test_an_executed_notebook_has_working_links_and_no_trace_of_the_machine(out, tmp_path):
    shutil.copytree(study.SHIPPED, "project/notebooks", ignore=shutil.ignore_patterns("figures"))
    Path("project/figures/papers").mkdir(parents=True)
    Path("project/figures/papers/README.md").touch()
    notebooks = [f"project/notebooks/{study.find_notebook(number).name}" for number in ("01", "02")]
    assert main(["run", *notebooks, "--out", str(tmp_path / out)]) == 0

    folder = Path(out, "01_pair_vs_query_level")
    text = (folder / "01_pair_vs_query_level.ipynb").read_text(encoding="utf-8")
    assert [word for word in (tmp_path.as_posix(), "ltrlib-", "duration", "jupyter.widget") if word in text] == []
    prose = "\n".join(cell.source for cell in nbformat.reads(text, 4).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((.*?)\)", prose)
    findings = ["../../papers/README.md"] if out.startswith("project") else []
    assert links == ["../02_loss_properties/02_loss_properties.ipynb", *findings]
    assert all((folder / link).exists() for link in links)
    assert "### Pair level and query level" in Path(out, "README.md").read_text(encoding="utf-8")
