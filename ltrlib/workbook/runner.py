"""Executes notebooks through papermill, and publishes their results only if all succeed."""

import logging
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from os import environ
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from ltrlib.core.compute import thread_count
from ltrlib.workbook import report
from ltrlib.workbook.results import RECORD, publish
from ltrlib.workbook.study import Run


class RunFailed(RuntimeError):
    """A notebook stopped. The message names the cell and the cause."""


class _OwnKernel(AsyncKernelManager):
    """A kernel of this environment, whatever kernels the user has installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=CRITICAL"]
        return KernelSpec(argv=argv, language="python")


class _Executor:
    def __init__(self, stage: Path, threads: int) -> None:
        self.stage, self.stopping = stage, threading.Event()
        self.environment = environ | {"OMP_NUM_THREADS": str(threads), "TQDM_DISABLE": "1"}
        self.kernels: list[_OwnKernel] = []

    def execute(self, run: Run) -> float:
        start, folder = time.perf_counter(), self.stage / run.label
        folder.mkdir()
        executor = self

        class Kernel(_OwnKernel):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                executor.kernels.append(self)
                await super().start_kernel(**options | {"env": executor.environment})
                if executor.stopping.is_set():
                    executor.stop()

        try:
            papermill.execute_notebook(
                run.notebook,
                folder / run.notebook.name,
                run.parameters | {"out": str(folder)},
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                autosave_cell_every=0,
                kernel_manager_class=Kernel,
            )
        except PapermillExecutionError as error:
            cell = "\n".join(f"    {line}" for line in error.source.splitlines()[:8])
            raise RunFailed(
                f"{run.label} failed in cell [{error.exec_count}]:\n{cell}\n{error.ename}: {error.evalue}\n"
                f"Earlier results are intact. The executed notebook is {folder / run.notebook.name}"
            ) from None
        except RuntimeError as error:
            raise RunFailed(f"{run.label} failed: {error}. Earlier results are intact") from None
        if not (folder / RECORD).exists():
            raise RunFailed(f"{run.label} saved no results. End it with page.finish()")
        return time.perf_counter() - start

    def stop(self) -> None:
        self.stopping.set()
        for kernel in self.kernels:
            if process := getattr(kernel.provisioner, "process", None):
                process.terminate()


def execute(runs: Sequence[Run], out: Path, jobs: int | None = None) -> None:
    """Run `jobs` notebooks at a time, by default one a core, and write their results and the report to `out`."""
    report.check_destination(out)
    jobs = min(jobs or thread_count(), len(runs))
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # Parameters are checked, and errors reported, here.
    executor = _Executor(Path(tempfile.mkdtemp(prefix="ltrlib-")), max(1, thread_count() // jobs))
    with ThreadPoolExecutor(jobs) as pool:
        running = {pool.submit(executor.execute, run): run for run in runs}
        try:
            for done in tqdm(as_completed(running), "Notebooks", len(runs), leave=False, disable=None):
                tqdm.write(f"{running[done].label}: {done.result():.0f} s")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            executor.stop()
            raise
    for folder in executor.stage.iterdir():
        publish(out / folder.name, {file.name: file.read_bytes() for file in folder.iterdir()})
    report.write(out)
    shutil.rmtree(executor.stage)
