"""Runs a study: checks first, then the notebooks that need it, each published as soon as it ends."""

import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from fnmatch import fnmatch
from pathlib import Path

from tqdm import tqdm

from ltrlib.core.compute import thread_count
from ltrlib.workbook import executed, report, results
from ltrlib.workbook.execution import Executor, NotebookFailed
from ltrlib.workbook.inputs import Inputs, code_of
from ltrlib.workbook.study import Run

# A page saves these under names of its own, and everything else under a name that the notebook gives.
FIXED_NAMES = (results.RECORD, "verdicts.csv")
SCORE_NAMES = ("scores.csv", "run.txt")
SUFFIXES = ("", ".csv", ".tex", ".png", ".pdf")


class RunFailed(RuntimeError):
    """Some notebooks failed. The results of the others are saved."""


def execute(runs: Sequence[Run], out: Path, jobs: int | None = None, force: bool = False) -> None:
    """Bring the results and the report in `out` up to date.

    Parameters
    ----------
    jobs
        How many notebooks run at a time. By default, one a core.
    force
        Also run the notebooks whose inputs are the same as when their results were made.
    """
    report.check_destination(out)
    for run in runs:
        results.recover(out / run.label)
    inputs = {run.label: Inputs(run, skip=[out / page for page in report.PAGES]) for run in runs}
    due = [run for run in runs if force or not _is_current(out / run.label, inputs[run.label])]
    input_files = {file for one in inputs.values() for file in one.files}
    for run in due:
        _check_folder(run, out / run.label, input_files)

    for run in runs:
        if run in due:
            report.set_problem(out, run.label, "The last run did not finish")
        else:
            report.set_problem(out, run.label, None)
            print(f"{run.label}: up to date")
    report.write(out)
    if due and (failed := _execute_all(due, runs, inputs, out, jobs)):
        raise RunFailed(
            f"{len(failed)} of {len(runs)} notebooks failed: {', '.join(sorted(failed))}. "
            f"{out / 'report.html'} has all other results, and the next run will not repeat them"
        )


def _is_current(folder: Path, inputs: Inputs) -> bool:
    record = results.read_record(folder)
    if record is None or record.get("inputs") != inputs.hashes:
        return False
    return all((folder / name).is_file() for name in record["files"])


def _check_folder(run: Run, folder: Path, input_files: set[Path]) -> None:
    """Refuse now what could otherwise be refused only once the work is done."""
    results.check_writable(folder)
    if not folder.exists():
        return
    for name in results.own_files(folder):
        if (folder / name).resolve() in input_files:
            raise FileExistsError(
                f"{folder / name} is an input of this run, and the results would replace it. "
                "Move it, or choose another folder for the results"
            )
    patterns = _result_patterns(run)
    likely = [file.name for file in folder.iterdir() if any(fnmatch(file.name, pattern) for pattern in patterns)]
    results.check_replaceable(folder, [*likely, run.notebook.name])


def _result_patterns(run: Run) -> list[str]:
    """The names that a notebook's code gives its results. A part that is computed becomes a wildcard."""
    code = code_of(run.notebook)
    names = re.findall(r"""\bpage\.(?!load|claim|fact|goal)\w+\(\s*f?["']([^"']+)["']""", code)
    patterns = [re.sub(r"\{.*?\}", "*", name) + suffix for name in names for suffix in SUFFIXES]
    return [*patterns, *FIXED_NAMES, *(SCORE_NAMES if "page.scores(" in code else ())]


def _execute_all(
    runs: Sequence[Run], study: Sequence[Run], inputs: dict[str, Inputs], out: Path, jobs: int | None
) -> list[str]:
    """Returns the labels of the runs that failed."""
    jobs = min(jobs or thread_count(), len(runs))
    executor = Executor(threads=max(1, thread_count() // jobs))
    failed = []
    with ThreadPoolExecutor(jobs) as pool:
        try:
            labels = {pool.submit(_execute_one, executor, run, study, out): run.label for run in runs}
            for done in tqdm(as_completed(labels), "Notebooks", len(runs), leave=False, disable=None):
                label = labels[done]
                try:
                    stage, title, seconds = done.result()
                    _publish(stage, out / label, {"title": title, "inputs": inputs[label].hashes})
                except Exception as error:  # Whatever stops one notebook must not stop the others.
                    failed.append(label)
                    tqdm.write(f"{label} failed: {error}", file=sys.stderr)
                    report.set_problem(out, label, "The last run failed: " + str(error).partition("\n")[0])
                else:
                    tqdm.write(f"{label}: {seconds:.0f} s")
                    report.set_problem(out, label, None)
                report.write(out)
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            executor.stop()
            raise
    return failed


def _execute_one(executor: Executor, run: Run, study: Sequence[Run], out: Path) -> tuple[Path, str, float]:
    """Returns the temporary folder that holds the results, the notebook's title, and the seconds that they took."""
    start = time.perf_counter()
    stage = Path(tempfile.mkdtemp(prefix="ltrlib-")).resolve()  # After a failure it stays, for the user to look into.
    notebook = executor.execute(run, stage)
    (stage / run.notebook.name).write_bytes(executed.as_kept(notebook, run, stage, out / run.label, study))
    return stage, executed.title_of(notebook), time.perf_counter() - start


def _publish(stage: Path, folder: Path, additions: dict) -> None:
    record = results.read_record(stage)
    if record is None:
        raise NotebookFailed("it saved no results. End it with page.finish()")
    files = {file.relative_to(stage).as_posix(): file.read_bytes() for file in stage.rglob("*") if file.is_file()}
    del files[results.RECORD]
    try:
        results.publish(folder, files, record | additions)
    except OSError as error:
        raise NotebookFailed(f"{error}\nThe new results are in {stage}") from None
    shutil.rmtree(stage)
