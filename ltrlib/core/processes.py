"""Helper processes that do not outlive the process that they work for."""

import os
import threading
import time

import psutil

POLL_SECONDS = 0.2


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
