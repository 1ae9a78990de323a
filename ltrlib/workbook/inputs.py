"""What a notebook's results depend on, as hashes of contents: its source, parameters, files and the library."""

import ast
import hashlib
import json
import os
import platform
import re
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ltrlib.loading import check_source
from ltrlib.loading.collections import COLLECTIONS, MIRRORS, fetch
from ltrlib.workbook.record import read_record
from ltrlib.workbook.study import Run, cells_of, parameters_of

PACKAGE = Path(__file__).parents[1]
# The packages whose versions can change a result.
PACKAGES = (
    "ltrlib", "numpy", "scipy", "pandas", "numba", "scikit-learn", "lightgbm", "matplotlib", "seaborn", "pyarrow",
    "pystemmer",
)  # fmt: skip
# These say where and how fast a notebook runs, and change none of its results.
NEUTRAL_PARAMETERS = ("out", "workers")
# These name data, and so does any parameter whose default is a collection.
DATA_PARAMETERS = ("data", "new_data", "others", "sealed", "collections")
# Software, its caches and the system's own files are read by every notebook, and are no input of one.
SOFTWARE = (PACKAGE, sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")
CACHES = {"site-packages", "__pycache__", ".cache", ".config", "Caches", ".ipython", ".matplotlib"}
# Numba keeps these wherever NUMBA_CACHE_DIR says, which may be a folder that holds data too.
COMPILED = (".nbi", ".nbc")
# The pages that sum up a folder of results.
PAGES = ("report.html", "README.md")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {package: version(package) for package in PACKAGES}


@cache
def library_hash() -> str:
    files = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.*")}
    skipped = re.compile(r"(^|/)(\.|__pycache__|notebooks/)")
    return _hash([versions(), {name: fingerprint(file) for name, file in files.items() if not skipped.search(name)}])


def settings_of(run: Run) -> dict[str, str]:
    """The hashes of the inputs that are known before a notebook runs."""
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in cells_of(run.notebook)]
    values = _defaults(run) | run.parameters | dict.fromkeys(NEUTRAL_PARAMETERS)
    return {"source": _hash(cells), "parameters": _hash(values), "library": library_hash()}


def check_data(run: Run) -> None:
    """Fail if a parameter names data that is not there. A collection is downloaded if need be."""
    defaults = _defaults(run)
    for name, value in (defaults | run.parameters).items():
        if name in DATA_PARAMETERS or set(COLLECTIONS).intersection(_texts(defaults.get(name))):
            for source in _texts(value):
                try:
                    check_source(source)
                except FileNotFoundError as error:
                    raise FileNotFoundError(f"{run.label}, parameter {name}: {error}") from None
                if source in COLLECTIONS:
                    fetch(source)


def files_among(paths: Iterable[str], stage: Path, started: float) -> dict[str, str]:
    """The hash of each of the user's files and folders among those that a notebook read, by its relative path.

    A named collection's files are left out: the library holds their hashes, and refuses any others.
    """
    skipped = [Path(folder).resolve() for folder in (*SOFTWARE, stage)]
    published = MIRRORS.read_text(encoding="utf-8").split()
    files = {}
    for path in sorted(Path(path) for path in paths if not path.endswith(COMPILED)):
        if path.exists() and not CACHES & set(path.parts) and not any(map(path.resolve().is_relative_to, skipped)):
            # Nobody knows which contents the notebook saw of a file that was saved meanwhile.
            is_unsettled = path.is_file() and started < path.stat().st_mtime < time.time()
            name = os.path.relpath(path) if path.drive == Path.cwd().drive else path
            files[Path(name).as_posix()] = "changed during the run" if is_unsettled else fingerprint(path)
    return {name: digest for name, digest in files.items() if digest not in published}


def fingerprint(path: Path) -> str:
    """The hash of a file's contents, or of the names of the files in a folder, results apart."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = [name for name in subfolders if name[0] != "." and not read_record(Path(folder, name))]
        found += [Path(folder, name).relative_to(path) for name in names if name[0] != "." and name not in PAGES]
    return _hash(sorted(found))


def _defaults(run: Run) -> dict[str, Any]:
    """A default that has to be computed is left out, and counts only as a part of the source."""
    defaults = {}
    for name, parameter in parameters_of(run.notebook).items():
        with suppress(ValueError):
            defaults[name] = ast.literal_eval(parameter.default)
    return defaults


def _texts(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
