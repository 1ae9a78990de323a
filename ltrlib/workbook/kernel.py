"""The Jupyter kernel that a run starts: `python -m ltrlib.workbook.kernel -f CONNECTION_FILE`."""

import os
from typing import Any

from ipykernel import iostream, kernelapp

from ltrlib.core.processes import end_with


class _OutputThread(iostream.IOPubThread):
    """Drops what forked processes print. To collect it, ipykernel would listen on a TCP port."""

    def __init__(self, socket: Any, pipe: bool, **options: Any) -> None:
        super().__init__(socket, pipe=False, **options)
        self.kernel_pid = os.getpid()

    def send_multipart(self, *arguments: Any, **options: Any) -> None:
        if os.getpid() == self.kernel_pid:
            super().send_multipart(*arguments, **options)


if __name__ == "__main__":
    end_with(int(os.environ["LTRLIB_RUNNER_PID"]))
    kernelapp.IOPubThread = _OutputThread  # type: ignore[misc, assignment]
    kernelapp.launch_new_instance()
