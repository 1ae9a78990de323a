"""Helper processes that do not outlive the process that they work for."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import joblib
import psutil

from ltrlib.core.compute import thread_count

POLL_SECONDS = 0.2


def in_processes(function: Callable, jobs: Iterable, n_processes: int) -> Iterator:
    """Map in order. With one process, it is this one."""
    threads = max(1, thread_count() // n_processes)
    with joblib.parallel_config("loky", inner_max_num_threads=threads, initializer=end_with, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(n_processes, return_as="generator", mmap_mode="c")
    yield from parallel(map(joblib.delayed(function), jobs))


def end_with(pid: int) -> None:
    """End this process when the process `pid` ends. A parent that is killed cannot stop its helpers itself."""
    threading.Thread(target=_exit_after, args=(pid,), daemon=True).start()


def _exit_after(pid: int) -> None:
    try:
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)
