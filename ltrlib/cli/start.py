"""A quicker start for a small job, whose time goes almost wholly on imports."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def quick_start() -> Iterator[None]:
    """What is made inside lasts as long as the process, so the garbage collector need never look through it."""
    gc.disable()
    try:
        _start_numba_without_scipy()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _start_numba_without_scipy() -> None:
    """Numba imports scipy.linalg only to see if it is there. That is slow, and scoring does not use it."""
    blas = "scipy.linalg.cython_blas"
    if blas in sys.modules:
        return
    sys.modules[blas] = None  # type: ignore[assignment]  # This makes its import fail at once.
    try:
        with suppress(ImportError):  # A later Numba may keep this elsewhere.
            importlib.import_module("numba.np.arraymath")
    finally:
        del sys.modules[blas]
