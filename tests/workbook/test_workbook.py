import json
import re
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest

import ltrlib
from ltrlib import plots
from ltrlib.cli import main
from ltrlib.formats.spreadsheet import read_csv
from ltrlib.workbook import Page, report, study
from ltrlib.workbook.parameters import checked, declared

NOTEBOOKS = sorted(study.SHIPPED.glob("*.ipynb"))
TABLE_2 = study.find_notebook("01")


def snapshot(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_executed_and_list_their_parameters(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code), "nbval skips cells that were never run"
    assert code[0].metadata.tags == ["parameters"] and f'Page("{path.stem}", globals())' in code[1].source
    parameters = study.parameters_of(path)
    assert list(parameters) == re.findall(r"(?m)^\w+", code[0].source) == list(papermill.inspect_notebook(str(path)))
    assert all(parameter.help for parameter in parameters.values())


@pytest.mark.parametrize(
    ("kind", "given", "meant"),
    [
        ("bool", "false", False),
        ("float", "1e-3", 0.001),
        ("list[float]", "[0.05, 0.4]", [0.05, 0.4]),
        ("list[float]", 0.4, [0.4]),
        ("list[str]", "007,no", ["007", "no"]),
        ("int | str | None", "2", 2),
        ("int | str | None", "tcp://127.0.0.1:8786", "tcp://127.0.0.1:8786"),
        ("str | None", "None", None),
        ("int", "1.5", ValueError),
        ("int", True, ValueError),
        ("float", "nan", ValueError),
        ("list[int]", "[1, x]", ValueError),
    ],
)
def test_values_given_as_text(kind, given, meant):
    parameters = declared(f'p: {kind} = "a=b"  # why')
    assert parameters["p"][1:] == ("'a=b'", "why")
    if meant is ValueError:
        with pytest.raises(ValueError, match="the parameter p must be"):
            checked("p", given, parameters)
    else:
        assert repr(checked("p", given, parameters)) == repr(meant)


def test_a_study_with_two_sets_runs_in_two_kernels(real_kernel, write):
    write("mine.txt", "1 qid:1 1:1\n0 qid:1 1:0\n")
    write("s.yaml", "01_pair_vs_query_level:\n  - {data: mine.txt}\n  - {data: simulated, sizes: [40, 40]}")
    assert main(["run", "--study", "s.yaml"]) == 0
    first, second = (Path(f"figures/s/01_pair_vs_query_level-{name}") for name in ("mine-txt", "simulated"))
    assert [read_csv(f / "table_2.csv")["query level (%)"][1] for f in (first, second)] == [50, 99.359]
    assert {"accuracy.png", "accuracy.pdf", "accuracy.csv", "table_2.tex", TABLE_2.name} <= {
        f.name for f in first.iterdir()
    }
    assert "mine.txt" in json.loads((first / "record.json").read_text(encoding="utf-8"))["data sha256"]
    executed = (first / TABLE_2.name).read_text(encoding="utf-8")
    assert [word for word in (Path.cwd().as_posix(), "ltrlib-", "duration", "jupyter.widget") if word in executed] == []
    assert "### Pair level and query level (mine-txt)" in Path("figures/s/README.md").read_text(encoding="utf-8")
    assert Path("figures/s/report.html").read_text(encoding="utf-8").count("data:image/png") == 4


def test_failures_change_no_result(write, capsys):
    write("mine.txt", "1 qid:1 1:1\n0 qid:1 1:0\n")
    command = ["run", "01", "--out", "o", "-p", "data", "mine.txt"]
    assert main(command) == 0
    before = snapshot(f"o/{TABLE_2.stem}")
    write("mine.txt", "1 qid:1 1:1\n0 qid:1 1:x\n")
    for options, cause in {
        (): r"failed: .*mine.txt, line 2",
        ("-p", "data", "ohsumd"): "'ohsumd' is not a file, a folder or a collection",
        ("-p", "size", "3"): "unknown parameter 'size'",
        ("-p", "sizes", "big"): r"sizes must be list\[int\]",
    }.items():
        assert main([*command, *options]) == 1
        assert re.search(cause, capsys.readouterr().err)
        assert snapshot(f"o/{TABLE_2.stem}") == before


def test_your_data_in_one_command(small, write):
    table = pd.DataFrame(small.X, columns=["=a", "$b$", "c_1", "<d>", "e"]).assign(Query="q " + small.qid)
    table.assign(stars=small.y).to_csv("judged.csv", sep=";", decimal=",")
    table.iloc[:20, ::-1].to_csv("new.csv")
    # nbval runs this notebook with all its rankers. Here two learners will do.
    source = study.find_notebook("11").read_text(encoding="utf-8")
    write("11.ipynb", re.sub(r"(?m)^.*: ltrlib\.(RankCosine|RankBoost|\w+Net|\w+MART)\(.*\n", "", source))
    write("s.yaml", "11.ipynb: {data: judged.csv, new_data: new.csv, label: stars, workers: 1}")
    assert main(["run", "--study", "s.yaml", "--out", "o"]) == 0
    scores = ltrlib.load_model("o/11/model.json").predict("new.csv")
    assert read_csv("o/11/scores.csv")["score"].to_numpy() == pytest.approx(scores)


def test_nothing_of_the_users_is_overwritten(write, capsys):
    write("README.md", "mine")
    assert main(["run", "01", "--out", "."]) == 1 and Path("README.md").read_text(encoding="utf-8") == "mine"
    assert main(["init", "copy"]) == 0 and len(list(Path("copy").glob("*.ipynb"))) == len(NOTEBOOKS)
    assert main(["init", "copy"]) == 1 and "exists already" in capsys.readouterr().err


def test_listing_and_study_errors(write, capsys):
    assert main(["list", "07"]) == 0 and "k: int = 10" in capsys.readouterr().out
    with pytest.raises(ltrlib.FormatError, match="s.yaml, line 2: unknown parameter 'kk'"):
        study.read_study(write("s.yaml", "01:\n07: {kk: 3}"))
    assert len(study.plan(study.find_study("papers"), ["03"], {"data": "x.csv"})) == 1


def test_users_text_stays_text(small):
    names = ["a_b & <i>$5%", "=1+1", "_$x^$"]
    result = ltrlib.compare({name: ltrlib.SingleFeature(i) for i, name in enumerate(names)}, small)
    page = Page("p", {"out": "o/p"})
    page.comparison("t", result)
    page.figure("f", plots.intervals, result.intervals(), names[0], x="mean", y="metric", by="system")
    page.fact("w", names[0], True, "a|b", "t")
    page.conclude("w", names[0], "t")
    report.write(Path("o"))
    assert r"a\_b \& \textless{}i\textgreater{}\$5\%" in Path("o/p/t.tex").read_text(encoding="utf-8")
    assert (
        "\n'=1+1," in Path("o/p/t.csv").read_text(encoding="utf-8")
        and read_csv("o/p/t.csv")["system"].to_list() == names
    )
    assert "<i>" not in Path("o/report.html").read_text(encoding="utf-8") and r"a\_b \& \<i\>\$5%" in Path(
        "o/README.md"
    ).read_text(encoding="utf-8")
    legend = plots.intervals("o/p/f.csv", x="mean", y="metric", by="system").legends[0]
    assert [text.get_text().replace("\\$", "$") for text in legend.get_texts()] == names


def test_nbval_fails_on_a_changed_digit(capsys):
    notebook = nbformat.read(TABLE_2, 4)
    [last] = [place for place, cell in enumerate(notebook.cells) if 'page.table("table_2"' in cell.source]
    del notebook.cells[last + 1 :]
    changed = re.sub(r"(Case 2 +780 +0 +)98\.73", r"\g<1>98.74", nbformat.writes(notebook))
    Path("changed.ipynb").write_text(changed, encoding="utf-8")
    assert pytest.main(["--nbval", "--nbval-current-env", "changed.ipynb"]) == pytest.ExitCode.TESTS_FAILED
    shown = capsys.readouterr().out
    assert "1 failed" in shown and "98.74" in shown
