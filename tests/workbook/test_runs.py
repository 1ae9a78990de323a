"""`ltrlib run` on small notebooks: what it checks, keeps, repeats and reports."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest

import ltrlib
from ltrlib.cli import main
from ltrlib.workbook import Page, inputs, report, runner, study
from ltrlib.workbook.record import blank_record, read_record, replace_all

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or sockets")
COMMAND = [sys.executable, "-m", "ltrlib", "run"]
ROWS = "1 qid:1 1:1\n0 qid:1 1:0\n"
PARAMETERS = 'data: str = "simulated"\nseed: int = 0\nworkers: str = "auto"\nout: str = ""'
BODY = """
import pandas as pd
from ltrlib.workbook import Page

page = Page("{name}", globals())
with open("executed.log", "a") as log:
    print("{name}", file=log)
{code}
page.table("data", pd.DataFrame({{"seed": [seed]}}), "A table.")
page.fact("Work", "Claim of {name}", True, f"seed {{seed}}", "data", data)
page.finish()
"""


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
    assert main(["run", *arguments, "--out", out, "--jobs", "1"]) == status
    return sorted(text(log).split())


def text(path):
    return Path(path).read_text(encoding="utf-8")


def snapshot(folder):
    paths = [path for path in Path(folder).rglob("*") if path.name != runner.LOCK]
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in paths}


def record(**fields):
    return blank_record() | {"notebook": "a", "versions": inputs.versions()} | fields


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
    assert run(*notebooks, status=1) == ["a", "b"]
    assert "1 of 2 notebooks failed: a" in capsys.readouterr().err
    assert "- a: Missing. The last run failed: division by zero" in text("o/README.md")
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
    ("source", "file"), [("rows.txt", "rows.txt"), ("folder", "folder/S1.txt"), ("groups.txt", "groups.txt.query")]
)
def test_data_is_compared_by_its_contents(write, source, file):
    write("rows.txt", ROWS)
    write("groups.txt", "1 1:1\n0 1:0\n1 1:2\n")
    write("groups.txt.query", "3\n")
    for part in "123":
        write(f"folder/S{part}.txt", ROWS.replace("qid:1", f"qid:{part}"))
    arguments = [notebook("a", "page.load(data)"), "-p", "data", source]
    assert run(*arguments) == ["a"]
    os.utime(file, (0, 0))
    assert run(*arguments) == []
    os.utime(write(file, text(file).replace("1:0", "1:2").replace("3\n", "2\n1\n")), (0, 0))
    assert run(*arguments) == ["a"]


def test_a_new_file_in_a_folder_of_data_counts_and_results_there_do_not(write):
    for part in "123":
        write(f"mine/S{part}.txt", ROWS.replace("qid:1", f"qid:{part}"))
    arguments = [notebook("a", "page.load(data)"), "-p", "data", "mine"]
    assert run(*arguments, out="mine") == ["a"]
    assert run(*arguments, out="mine") == []
    write("mine/S4.txt", ROWS.replace("qid:1", "qid:4"))
    assert run(*arguments, out="mine") == ["a"]


def test_data_that_is_saved_again_during_a_run_is_not_taken_for_what_the_run_read(write):
    write("rows.txt", ROWS)
    code = "page.load('rows.txt')\nimport os, time\nos.utime('rows.txt', (time.time(), time.time()))"
    assert run(notebook("a", code)) == ["a"]
    assert run("a.ipynb") == ["a"]


def test_a_named_collection_leaves_no_path_in_the_record(real):
    assert run(notebook("a", "page.load('cisi')")) == ["a"]
    assert read_record(Path("o/a"))["inputs"]["files"] == {}


@posix_only
def test_a_kernel_reports_what_it_imported_and_read_even_with_a_long_tmpdir(
    real_kernel, write, monkeypatch, tmp_path, capsys
):
    long = tmp_path / ("t" * 96)
    long.mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    monkeypatch.setattr("tempfile.tempdir", None)
    write("jupyter/kernels/python3/kernel.json", '{"argv": ["false"], "display_name": "other", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write("{mine}/beside.py", "x = 1")  # papermill would take the braces for a parameter.
    write("here.py", "x = 1")
    write("{mine}/rows.txt", ROWS)
    write("table.csv", "x\n1\n")
    code = "import beside, here\npd.read_csv('table.csv')\npage.load('{mine}/rows.txt')"
    Path(notebook("a", code)).rename("{mine}/a.ipynb")
    assert run("{mine}/a.ipynb") == ["a"]
    files = read_record(Path("o/a"))["inputs"]["files"]
    assert set(files) == {"here.py", "{mine}/beside.py", "{mine}/rows.txt", "table.csv"}
    assert run("{mine}/a.ipynb") == []

    write("{mine}/beside.py", "raise ValueError('it has changed')")
    assert run("{mine}/a.ipynb", status=1) == ["a"]
    assert "a failed: ValueError: it has changed\nThat was in cell [3]" in capsys.readouterr().err
    assert "The last run failed: ValueError: it has changed" in text("o/README.md")


def test_compiled_code_is_no_input_and_the_data_beside_it_is(write, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    paths = [str(write(name, "1")) for name in ("data.csv", "kernel.py311.nbi", "kernel.py311.1.nbc")]
    files = inputs.files_among(paths, tmp_path / "stage", time.time())
    assert [Path(name).name for name in files] == ["data.csv"]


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
    monkeypatch.setattr(inputs, "versions", lambda: {"numpy": "99"})
    assert len({before, changed, library_hash()}) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["07", "-p", "sources", "simulated,ohsumd"], "parameter sources: 'ohsumd' is not a file"),
        (["11", "-p", "new_data", "nwe.csv"], "parameter new_data: 'nwe.csv' is not a file"),
        (["08", "-p", "collections", "x"], "parameter collections: 'x' is not a file"),
        (["--out", "a.ipynb/results"], "a.ipynb is not a folder"),
        (["--study", "deep.yaml"], "deep.yaml: its brackets are nested too deeply"),
    ],
)
def test_refusals_come_before_any_work(write, capsys, arguments, cause):
    write("deep.yaml", "[" * 100_000 + "]" * 100_000)
    notebook("a")
    before = snapshot(".")
    assert main(["run", "a.ipynb", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert snapshot(".") == before


def test_a_folder_that_cannot_be_written_to_is_found_first(monkeypatch, capsys):
    monkeypatch.setattr("os.access", lambda *_: False)  # No permission stops a test that runs as root.
    assert run(notebook("a"), status=1) == []
    assert "is not a folder that you may write to" in capsys.readouterr().err


def test_a_result_that_the_user_changed_or_reads_is_not_replaced(write, capsys):
    replace_all(Path("o/a"), record(), {"rows.txt": ROWS.encode(), "old.csv": b"old"})
    assert run(notebook("a", "page.load(data)"), "-p", "data", "o/a/rows.txt", status=1) == ["a"]
    assert "rows.txt is also an input" in capsys.readouterr().err
    assert text("o/a/rows.txt") == ROWS

    write("o/a/old.csv", "edited")
    assert run("a.ipynb", status=1) == []
    replace_all(Path("o/a"), record(), {"new.csv": b"new"})
    assert text("o/a/old.csv") == "edited"


def test_a_file_of_the_users_with_a_results_name_stays_and_the_results_are_not_lost(write, capsys):
    write("o/a/data.csv", "my judgments")
    assert run(notebook("a"), status=1) == ["a"]
    complaint, stage = capsys.readouterr().err.splitlines()[:2]
    assert "data.csv was not written by ltrlib" in complaint
    assert snapshot("o/a") == {Path("data.csv"): b"my judgments"}
    assert text(Path(stage.removeprefix("The new results are in "), "data.csv")) == "seed\n0\n"


def test_a_live_notebook_replaces_no_file_of_the_users(write):
    write("mine/scores.csv", "mine")
    page = Page("p", {"out": "mine"})
    with pytest.raises(FileExistsError, match="scores.csv was not written by ltrlib"):
        page.attach("scores.csv", lambda path: path.write_bytes(b"ours"))
    assert snapshot("mine") == {Path("scores.csv"): b"mine"}


def test_only_a_whole_run_makes_a_complete_record():
    assert run(notebook("a")) == ["a"]
    before = set(snapshot("o/a"))
    Page("a", {"out": "o/a"}).attach("live.txt", lambda path: path.write_bytes(b"live"))
    assert set(snapshot("o/a")) == before | {Path("live.txt")}
    report.write(Path("o"))
    assert "- a: Perhaps incomplete" in text("o/README.md")
    assert run("a.ipynb") == ["a"]
    assert set(snapshot("o/a")) == before
    assert "incomplete" not in text("o/README.md")


def test_a_record_cannot_claim_files_outside_its_folder(write):
    mine = write("mine.txt", "mine")
    write("o/a/record.json", json.dumps(record(files=["../../mine.txt", str(mine)])))
    replace_all(Path("o/a"), record(), {"t.csv": b"1"})
    assert mine.exists()


def test_strays_a_lost_figure_and_braces_do_not_stop_a_run(write):
    strays = {"list": "[1]", "other": '{"name": "x"}', "cut": '{"notebook": ', "deep": "[" * 100_000}
    for name, contents in strays.items():
        write(f"{{x}}/{name}/record.json", contents)
    write("{x}/a/notes.txt", "mine")
    replace_all(Path("{x}/b"), record(items={"f": {"caption": "A figure.", "plot": "lines"}}), {"f.png": b"png"})
    Path("{x}/b/f.png").unlink()
    Path(notebook("a")).rename("{x}/a.ipynb")
    assert run("{x}/a.ipynb", out="{x}") == ["a"]
    assert "- b: Incomplete. These files are gone: f.png" in text("{x}/README.md")
    assert text("{x}/a/notes.txt") == "mine"


@pytest.mark.parametrize("version", [1, 2])
def test_results_of_earlier_versions_are_reported_and_replaced(version):
    shutil.copytree(Path(__file__).with_name(f"results_v{version}"), "o")
    Path("o/a/a.ipynb.json").rename("o/a/a.ipynb")  # Under its own name, nbval would run it.
    report.write(Path("o"))
    assert "| An old claim |" in text("o/README.md")
    assert f"A table from version 0.{version}." in text("o/report.html")
    assert text("o/report.html").count("data:image/png") == version - 1
    assert run(notebook("a")) == ["a"]
    assert sorted(map(str, snapshot("o/a"))) == ["a.ipynb", "data.csv", "data.tex", "record.json", "verdicts.csv"]


def test_two_sets_on_the_same_data_are_told_apart_and_carry_no_other_caveats(write):
    write("s.yaml", f"{notebook('a')}: [{{seed: 1}}, {{seed: 2}}]")
    assert run("--study", "s.yaml") == ["a", "a"]
    for seed in (1, 2):
        verdicts = text("o/README.md").split(f"### Verdicts: A ({seed})")[1].split("###")[0]
        assert f"| Claim of a | simulated | **supported** | seed {seed} |" in verdicts
    for page in report.PAGES:
        assert [word for word in ("RankCosine", "TransRank", "AdaptRank", "MQ2008") if word in text(f"o/{page}")] == []


def test_the_papers_results_carry_their_caveats():
    shutil.copytree(Path(ltrlib.__file__).parents[1] / "figures/papers", "o")
    report.write(Path("o"))
    for caveat in ("our reconstructions", "MQ2008 stands in", "stand in for its WSJ", "optimistic", "seeded generator"):
        assert caveat in text("o/README.md")


@pytest.mark.parametrize("ending", ["full disk", pytest.param("kill", marks=posix_only)])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_saving_that_stops_at_any_step_loses_nothing_and_says_so(write, ending):
    def save(folder, version):
        files = {"both.csv": version.encode(), f"{version}.csv": b""}
        replace_all(folder, record(inputs={"source": version}), files)

    def start(name):
        write(f"{name}/a/notes/mine.txt", "mine")
        save(Path(name, "a"), "old")
        return Path(name, "a")

    def save_until(step, folder, stop):
        calls = itertools.count()

        def failing(function):
            return lambda *arguments, **options: stop() if next(calls) == step else function(*arguments, **options)

        with pytest.MonkeyPatch.context() as patch, suppress(OSError):
            for name in ("fsync", "rename", "replace", "unlink", "mkdir"):
                patch.setattr(os, name, failing(getattr(os, name)))
            save(folder, "new")

    def no_space():
        raise OSError(errno.ENOSPC, "No space left on device")

    def visible(folder):
        return {path: contents for path, contents in snapshot(folder).items() if not path.name.startswith(".")}

    whole = start("whole")
    states = {"old": snapshot(whole)}
    save(whole, "new")
    states["new"] = snapshot(whole)
    seen = set()
    for step in range(22):
        folder = start(str(step))
        if ending == "full disk":
            save_until(step, folder, no_space)
        elif child := os.fork():
            os.waitpid(child, 0)
        else:
            try:
                save_until(step, folder, lambda: os._exit(1))
            finally:
                os._exit(0)
        version = read_record(folder)["inputs"].get("source")
        assert version is None or visible(folder) == states[version]
        assert text(folder / "notes/mine.txt") == "mine"
        seen.add(version)
        save(folder, "new")
        assert snapshot(folder) == states["new"]
    assert seen == {"old", None, "new"}


def test_a_second_run_into_one_folder_waits_and_no_file_of_the_users_moves(write, capsys):
    mine = [write(f"o/a/mine {number}.txt", "mine") for number in range(30)]
    places = [(path.stat().st_ino, path.stat().st_ctime_ns, path.parent.stat().st_ino) for path in mine]
    notebook("a", "import os, time\nwhile seed == 1 and not os.path.exists('go'): time.sleep(0.01)")
    statuses = []

    def start(seed):
        runs = [study.Run("a", Path("a.ipynb").resolve(), {"seed": seed})]
        thread = threading.Thread(target=lambda: statuses.append(runner.execute(runs, Path("o"))))
        thread.start()
        return thread

    first = start(1)
    try:
        wait_for(Path("executed.log").exists)
        second = start(2)
        wait_for(lambda: "Waiting for another run" in capsys.readouterr().err)
        assert text("executed.log").split() == ["a"]
    finally:
        write("go", "")
    first.join()
    second.join()
    assert (len(statuses), text("o/a/data.csv")) == (2, "seed\n2\n")
    assert [(path.stat().st_ino, path.stat().st_ctime_ns, path.parent.stat().st_ino) for path in mine] == places


@posix_only
@pytest.mark.parametrize(("ending", "n_workers"), [("kill", 2), ("terminate", 1)])
def test_kernels_and_workers_open_no_port_and_end_with_the_run(ending, n_workers):
    """One worker is the kernel itself."""
    code = (
        "import multiprocessing, time\n"
        "from ltrlib.experiments.parallel import run_jobs\n"
        "multiprocessing.get_context('fork').Pool(1).apply(eval, ['print(1, flush=True)'])\n"
        "run_jobs(lambda _, job: (open(f'started {job}', 'w'), time.sleep(600)), None, [0, 1], workers, 0)"
    )
    process = subprocess.Popen([*COMMAND, notebook("a", f"workers = {n_workers}\n{code}"), "--out", "o"])
    try:
        wait_for(lambda: len(list(Path().glob("started *"))) == n_workers)
        helpers = psutil.Process(process.pid).children(recursive=True)
        assert len(helpers) >= 2 * n_workers - 1
        assert [connection for helper in helpers for connection in helper.net_connections("inet")] == []
    finally:
        getattr(process, ending)()
    wait_for(lambda: not any(map(is_alive, helpers)))
    assert process.wait() == {"kill": -9, "terminate": 130}[ending]
    assert "- a: Missing. The last run did not finish" in text("o/README.md")

    assert run(notebook("a")) == ["a"]  # The lock ended with its run.
    assert "Missing" not in text("o/README.md")
