"""Starting a kernel takes seconds, so a run executes its cells in this process unless a test asks for `real_kernel`."""

import nbformat
import pytest

from ltrlib.formats.files import on_each_read
from ltrlib.workbook.execution import Executor

EXECUTE = Executor.execute


def execute_here(self, run, stage):
    executed = nbformat.read(run.notebook, 4)
    parameters, *cells = (cell.source for cell in executed.cells if cell.cell_type == "code")
    namespace = {}
    exec(parameters, namespace)
    paths = set()
    with on_each_read(paths.add):
        exec("\n".join(cells), namespace | run.parameters | {"out": str(stage)})
    # Meanwhile the runner reads files of its own.
    return executed, [str(path) for path in paths if path.suffix in (".txt", ".query", "") or "cisi" in path.parts]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("stages")))
    monkeypatch.setattr(Executor, "execute", execute_here)


@pytest.fixture
def real_kernel(elsewhere, monkeypatch):
    monkeypatch.setattr(Executor, "execute", EXECUTE)
