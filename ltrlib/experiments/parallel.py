"""Independent jobs on one core, on several, or on a Dask cluster, with the same results."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from ltrlib.core import checks
from ltrlib.core.compute import progress, thread_count
from ltrlib.core.processes import in_processes

T = TypeVar("T")
Workers = int | str | None

# Worker processes take a few seconds to start, so shorter work stays in this one.
WORTH_PROCESSES_SECONDS = 8
# Each process needs its own working memory. On large data one fit uses all the cores anyway.
PROCESS_CELLS = 50_000_000
N_BATCHES = 24


def run_jobs(function: Callable[[Any, Any], T], shared: Any, jobs: Sequence, workers: Workers, cells: int) -> list[T]:
    """`[function(shared, job) for job in jobs]`, where `shared` holds a matrix with this many cells."""
    if isinstance(workers, str):  # A notebook's parameter is text.
        workers = None if workers == "auto" else int(workers) if workers.isdigit() else workers
    n = min(N_BATCHES, len(jobs))
    batches = [jobs[first::n] for first in range(n)]
    run = partial(_run, function, shared)
    if isinstance(workers, str):
        finished = _on_cluster(function, shared, batches, workers)
    elif workers is None and cells < PROCESS_CELLS:
        finished = _as_needed(run, batches)
    else:
        finished = in_processes(run, batches, 1 if workers is None else checks.whole_number("workers", workers))
    results: list = [None] * len(jobs)
    for first, batch in enumerate(progress(finished, "Fitting", n)):
        results[first::n] = batch
    return results


def _run(function: Callable, shared: Any, batch: Sequence) -> list:
    return [function(shared, job) for job in batch]


def _as_needed(run: Callable, batches: list) -> Iterator[list]:
    for done, batch in enumerate(batches, 1):
        start = time.perf_counter()
        yield run(batch)
        # The first batch also loads or compiles the loops, so it says little about the rest.
        if done > 1 and (time.perf_counter() - start) * (len(batches) - done) > WORTH_PROCESSES_SECONDS:
            yield from in_processes(run, batches[done:], min(thread_count(), len(batches) - done))
            return


def _on_cluster(function: Callable, shared: Any, batches: list, address: str) -> Iterator[list]:
    if ":" not in address:
        raise ValueError(f"workers must be a number, or a Dask scheduler's address with its port, not {address!r}")
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('a Dask cluster needs the cluster extra: pip install ".[cluster]"') from None
    with Client(address, set_as_default=False, timeout=10) as client:
        # Unlike scattered data, a task's result can be made again if the workers that hold it are lost.
        remote = client.submit(_unpack, _Parcel(shared), pure=False)
        futures = [client.submit(_run, function, remote, batch, pure=False) for batch in batches]
        for future in futures:
            yield future.result()


class _Parcel:
    """Keeps Dask from searching the data for tasks."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _unpack(parcel: _Parcel) -> Any:
    return parcel.contents
