"""`ltrlib run` on small notebooks: what it checks, keeps, repeats and reports."""

import errno
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest

import ltrlib
from ltrlib.cli import main
from ltrlib.workbook import Page, inputs, report, results, study

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or sockets")
COMMAND = [sys.executable, "-m", "ltrlib", "run"]
ROWS = "1 qid:1 1:1\n0 qid:1 1:0\n"
PARAMETERS = 'data: str = "simulated"\nextra: str = ""\nseed: int = 0\nworkers: str = "auto"\nout: str = ""'
BODY = """
import pandas as pd
from ltrlib.workbook import Page

page = Page("{name}", globals())
print("{name}", file=open("executed.log", "a"), flush=True)
{code}
page.subject = data
page.table("data", pd.DataFrame({{"seed": [seed]}}), "A table.")
page.fact("Work", "Claim of {name}", True, f"seed {{seed}}", "data")
page.finish()
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)


def notebook(name, code=""):
    cells = [nbformat.v4.new_code_cell(source) for source in (PARAMETERS, BODY.format(name=name, code=code))]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), f"{name}.ipynb")
    return f"{name}.ipynb"


def run(*arguments, status=0, out="o"):
    """The notebooks that the command executed."""
    log = Path("executed.log")
    log.write_bytes(b"")
    assert main(["run", *arguments, "--out", out]) == status
    return sorted(text(log).split())


def text(path):
    return Path(path).read_text(encoding="utf-8")


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def record(**fields):
    return {"notebook": "a", "parameters": {}, "versions": inputs.versions(), "items": {}, "claims": []} | fields


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_failure_keeps_the_others_and_the_next_run_does_only_what_is_left(capsys):
    notebooks = [notebook("a", "1 / 0"), notebook("b")]
    assert run(*notebooks, "--jobs", "1", status=1) == ["a", "b"]
    assert "1 of 2 notebooks failed: a" in capsys.readouterr().err
    assert "- a: Missing. The last run failed: ZeroDivisionError" in text("o/README.md")
    assert "Claim of b" in text("o/README.md")

    notebook("a")
    assert run(*notebooks) == ["a"]
    assert "missing or old" not in text("o/report.html")
    assert run(*notebooks, "-p", "workers", "2", "-p", "seed", "0") == []

    notebook("a", "1 / 0")
    assert run(*notebooks, status=1) == ["a"]
    assert run("b.ipynb", "--force") == ["b"]
    assert "Old, from an earlier run. The last run failed" in text("o/report.html")
    assert "| Claim of a | simulated (old) |" in text("o/README.md")

    Path("o/b/data.tex").unlink()
    assert run("b.ipynb") == ["b"]


@pytest.mark.parametrize(
    ("parameters", "code", "file"),
    [
        ({"data": "rows.txt"}, "", "rows.txt"),
        ({"data": "rows.txt"}, "", "rows.txt.query"),
        ({"data": "folder"}, "", "folder/Fold1/train.txt"),
        ({"extra": "rows.txt"}, "", "rows.txt"),
        ({}, "pd.read_csv('rows.txt')", "rows.txt"),
    ],
)
def test_data_is_compared_by_its_contents(write, parameters, code, file):
    write("rows.txt", ROWS)
    planned = study.Run("a", Path(notebook("a", code)), parameters)
    path = write(file, ROWS)
    before = inputs.Inputs(planned).hashes
    os.utime(path, (0, 0))
    assert inputs.Inputs(planned).hashes == before
    os.utime(write(file, ROWS.replace("1:0", "1:2")), (0, 0))
    assert [name for name, digest in inputs.Inputs(planned).hashes.items() if digest != before[name]] == ["data"]


def test_a_named_collection_is_among_the_inputs(real):
    planned = study.Run("a", study.find_notebook("07"), {"sources": ["cisi"]})
    assert "CISI.REL" in {file.name for file in inputs.Inputs(planned).files}


def test_results_and_a_decimal_point_are_not_data(write):
    write("mine/train.txt", ROWS)
    planned = study.Run("a", Path(notebook("a")), {"data": "mine", "extra": "."})
    before = inputs.Inputs(planned).hashes
    results.publish(Path("mine/a"), {"t.csv": b"1"}, record())
    assert inputs.Inputs(planned, skip=[write("mine/report.html", "")]).hashes == before


def test_the_library_is_compared_by_its_contents(write, monkeypatch, tmp_path):
    monkeypatch.setattr(inputs, "PACKAGE", tmp_path)
    library_hash = inputs.library_hash.__wrapped__
    write("rankers/one.py", "x = 1")
    before = library_hash()
    write("rankers/one.py", "x = 1")
    write("rankers/__pycache__/one.pyc", "compiled")
    assert library_hash() == before
    write("rankers/one.py", "x = 2")
    changed = library_hash()
    monkeypatch.setattr(inputs, "version", lambda package: "99")
    assert len({before, changed, library_hash()}) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["07", "-p", "sources", "simulated,ohsumd"], "parameter sources: 'ohsumd' is not a file"),
        (["11", "-p", "new_data", "nwe.csv"], "parameter new_data: 'nwe.csv' is not a file"),
        (["05", "-p", "collections", "x"], "parameter collections: 'x' is not a file"),
        (["--out", "a.ipynb/results"], "a.ipynb is not a folder"),
        (["11", "-p", "data", "mine/11_your_data/data.csv", "--out", "mine"], "data.csv was not written by ltrlib"),
        (["11", "--out", "mine"], "data.csv was not written by ltrlib"),
        (["--study", "deep.yaml"], "deep.yaml: its brackets are nested too deeply"),
    ],
)
def test_refusals_come_before_any_work(write, capsys, arguments, cause):
    write("mine/11_your_data/data.csv", "qid,label,f\n1,1,1\n1,0,0\n")
    write("deep.yaml", "[" * 100_000 + "]" * 100_000)
    notebook("a")
    before = snapshot(".")
    assert main(["run", "a.ipynb", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert snapshot(".") == before


def test_a_folder_that_cannot_be_written_to_is_found_first(monkeypatch, capsys):
    def refuse(dir):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # No permission stops a test that runs as root.
    assert run(notebook("a"), status=1) == []
    assert "cannot be written to (Permission denied)" in capsys.readouterr().err


def test_a_result_that_the_user_changed_or_reads_is_not_replaced(write, capsys):
    results.publish(Path("o/a"), {"data.csv": b"seed\n0\n", "old.csv": b"old"}, record())
    assert run(notebook("a"), "-p", "data", "o/a/data.csv", status=1) == []
    assert "is an input of this run" in capsys.readouterr().err
    write("o/a/data.csv", "my judgments")
    assert run("a.ipynb", "--force", status=1) == []
    assert text("o/a/data.csv") == "my judgments"

    write("o/a/old.csv", "edited")
    results.publish(Path("o/a"), {"new.csv": b"new"}, record())
    assert (text("o/a/data.csv"), text("o/a/old.csv")) == ("my judgments", "edited")


def test_a_live_notebook_replaces_no_file_of_the_users(write):
    write("mine/scores.csv", "mine")
    page = Page("p", {"out": "mine"})
    page.attach("scores.csv", lambda path: path.write_bytes(b"ours"))
    with pytest.raises(FileExistsError, match="scores.csv was not written by ltrlib"):
        page.finish()
    assert snapshot("mine") == {Path("scores.csv"): b"mine"}


def test_a_live_notebook_removes_its_old_results_but_no_notebook():
    results.publish(Path("o/a"), {"a.ipynb": b"{}", "old.csv": b"old"}, record())
    Page("a", {"out": "o/a"}).finish()
    assert sorted(map(str, snapshot("o/a"))) == ["a.ipynb", "record.json"]


def test_a_record_cannot_claim_files_outside_its_folder(write):
    mine = write("mine.txt", "mine")
    write("o/a/record.json", json.dumps(record(files=["../../mine.txt", str(mine)])))
    results.save(Path("o/a"), {"t.csv": b"1"}, record())
    assert mine.exists()


def test_strays_a_lost_figure_and_braces_do_not_stop_a_run(write):
    strays = {"list": "[1]", "other": '{"name": "x"}', "cut": '{"notebook": ', "deep": "[" * 100_000}
    for name, contents in strays.items():
        write(f"{{x}}/{name}/record.json", contents)
    write("{x}/a/notes.txt", "mine")
    results.publish(Path("{x}/b"), {"f.png": b"png"}, record(items={"f": {"caption": "A figure.", "plot": "lines"}}))
    Path("{x}/b/f.png").unlink()
    Path(notebook("a")).rename("{x}/a.ipynb")
    assert run("{x}/a.ipynb", out="{x}") == ["a"]
    assert "- b: Incomplete. These files are gone: f.png" in text("{x}/README.md")
    assert text("{x}/a/notes.txt") == "mine"


def test_results_of_version_0_1_are_reported_and_replaced():
    shutil.copytree(Path(__file__).with_name("results_v1"), "o")
    Path("o/a/a.ipynb.json").rename("o/a/a.ipynb")  # Under its own name, nbval would run it.
    report.write(Path("o"))
    assert "An old claim" in text("o/README.md")
    assert "A table from version 0.1." in text("o/report.html")
    assert run(notebook("a")) == ["a"]
    assert sorted(map(str, snapshot("o/a"))) == ["a.ipynb", "data.csv", "data.tex", "record.json", "verdicts.csv"]


def test_two_sets_on_the_same_data_are_told_apart_and_carry_no_other_caveats(write):
    write("s.yaml", f"{notebook('a')}: [{{seed: 1}}, {{seed: 2}}]")
    assert run("--study", "s.yaml") == ["a", "a"]
    for seed in (1, 2):
        assert f"| Claim of a | simulated (seed = {seed}) | **supported** | seed {seed} |" in text("o/README.md")
    for page in report.PAGES:
        assert [word for word in ("RankCosine", "TransRank", "AdaptRank", "MQ2008") if word in text(f"o/{page}")] == []


def test_the_papers_results_carry_their_caveats():
    shutil.copytree(Path(ltrlib.__file__).parents[1] / "figures/papers", "o")
    report.write(Path("o"))
    for caveat in ("our reconstructions", "MQ2008 stands in", "stand in for its WSJ", "optimistic", "seeded generator"):
        assert caveat in text("o/README.md")


@pytest.mark.parametrize("ending", ["full disk", pytest.param("kill", marks=posix_only)])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_publishing_that_stops_at_any_step_leaves_old_or_new(write, ending):
    def publish(folder, version):
        results.publish(folder, {"both.csv": version.encode(), f"{version}.csv": b""}, record())

    def start(name):
        write(f"{name}/a/notes/mine.txt", "mine")
        publish(Path(name, "a"), "old")
        return Path(name, "a")

    def publish_until(step, folder, stop):
        calls = itertools.count()

        def failing(function):
            return lambda *arguments, **options: stop() if next(calls) == step else function(*arguments, **options)

        with pytest.MonkeyPatch.context() as patch, suppress(OSError):
            for name in ("fsync", "rename", "replace", "unlink", "mkdir"):
                patch.setattr(os, name, failing(getattr(os, name)))
            publish(folder, "new")

    def no_space():
        raise OSError(errno.ENOSPC, "No space left on device")

    whole = start("whole")
    old = snapshot(whole)
    publish(whole, "new")
    new = snapshot(whole)
    seen = []
    for step in range(40):
        folder = start(str(step))
        if ending == "full disk":
            publish_until(step, folder, no_space)
        elif child := os.fork():
            os.waitpid(child, 0)
        else:
            try:
                publish_until(step, folder, lambda: os._exit(1))
            finally:
                os._exit(0)
        assert snapshot(folder) in (old, new) or not folder.exists()
        results.recover(folder)
        seen.append([old, new].index(snapshot(folder)))
        assert list(folder.parent.iterdir()) == [folder]
    assert set(seen) == {0, 1}


@posix_only
def test_a_study_killed_at_ten_moments_ends_with_the_same_files(write):
    write("s.yaml", f"{notebook('a')}: [{{seed: 1}}, {{seed: 2}}]")
    command = [*COMMAND, "--study", "s.yaml", "--out", "o", "--jobs", "1"]

    def start():
        """Until the first report, a run has only read."""
        shutil.rmtree("o", ignore_errors=True)
        process = subprocess.Popen(command)
        wait_for(Path("o").exists)
        return process

    process = start()
    began = time.monotonic()
    wait_for(lambda: Path("o/a-2").exists())
    seconds = time.monotonic() - began
    assert process.wait() == 0
    expected = snapshot("o")

    moments = random.Random(0)
    for tenth in range(10):
        process = start()
        time.sleep(seconds * (tenth + moments.random()) / 10)
        process.kill()
        process.wait()
        assert main(command[3:]) == 0
        assert snapshot("o") == expected


@posix_only
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_kernels_and_workers_open_no_port_and_end_with_the_run(ending):
    code = (
        "import multiprocessing, time\n"
        "from ltrlib.experiments.parallel import run_jobs\n"
        "multiprocessing.get_context('fork').Pool(1).apply(eval, ['print(1, flush=True)'])\n"
        "run_jobs(lambda _, job: (open(f'started {job}', 'w'), time.sleep(600)), None, [0, 1], 2, 0)"
    )
    process = subprocess.Popen([*COMMAND, notebook("a", code), "--out", "o"])
    try:
        wait_for(lambda: len(list(Path().glob("started *"))) == 2)
        helpers = psutil.Process(process.pid).children(recursive=True)
        assert len(helpers) >= 3
        assert [connection for helper in helpers for connection in helper.net_connections("inet")] == []
    finally:
        getattr(process, ending)()
    wait_for(lambda: not any(map(is_alive, helpers)))
    assert process.wait() == {"kill": -9, "terminate": 130}[ending]
    assert "- a: Missing. The last run did not finish" in text("o/README.md")
