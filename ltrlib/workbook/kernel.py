"""The Jupyter kernel that a run starts: `python -m ltrlib.workbook.kernel -f CONNECTION_FILE`.

After each cell it lists the files that the notebook has read or imported, in read.json beside the connection file.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ipykernel import iostream, kernelapp

from ltrlib.core.processes import end_with
from ltrlib.formats.files import on_each_read


class _OutputThread(iostream.IOPubThread):
    """Drops what forked processes print. To collect it, ipykernel would listen on a TCP port."""

    def __init__(self, socket: Any, pipe: bool, **options: Any) -> None:
        super().__init__(socket, pipe=False, **options)
        self.kernel_pid = os.getpid()

    def send_multipart(self, *arguments: Any, **options: Any) -> None:
        if os.getpid() == self.kernel_pid:
            super().send_multipart(*arguments, **options)


def _watch_files() -> tuple[set[str], set[str]]:
    """The files that Python reads or imports from now on, and those that it writes. Both sets grow as it does."""
    read: set[str] = set()
    written: set[str] = set()

    def note(event: str, arguments: tuple) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            (written if flags & (os.O_WRONLY | os.O_RDWR) else read).add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100
        elif event == "exec":  # An import may open only the compiled file, but its code still names the source.
            read.add(getattr(arguments[0], "co_filename", ""))

    sys.addaudithook(note)
    return read, written


def main() -> None:
    end_with(int(os.environ["LTRLIB_RUNNER_PID"]))
    kernelapp.IOPubThread = _OutputThread  # type: ignore[misc, assignment]
    app = kernelapp.IPKernelApp.instance()
    app.initialize()
    # As in Jupyter, the user's modules come after the standard library and before installed packages.
    at = next((i for i, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[at:at] = str(Path(os.environ["LTRLIB_NOTEBOOK"]).parent), str(Path.cwd())
    read, written = _watch_files()
    loaded: set[Path] = set()

    def report(_: Any) -> None:
        paths = [*filter(os.path.isfile, read - written), *set(map(str, loaded)) - written]
        Path(app.connection_file).with_name("read.json").write_text(json.dumps(paths), encoding="utf-8")

    app.kernel.shell.events.register("post_run_cell", report)
    with on_each_read(loaded.add):  # Only this knows of folders of data, and of files that compiled libraries open.
        app.start()


if __name__ == "__main__":
    main()
