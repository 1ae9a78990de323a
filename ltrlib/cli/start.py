"""A quicker start for a small job, whose time goes almost wholly on imports."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Python's own threshold is at most 2,000. The imports alone make several hundred thousand objects.
OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Most of a command's objects last until it exits, so the garbage collector would look through them in vain."""
    thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, 1, 1)
    try:
        yield
    finally:
        gc.freeze()  # This spares the last collections, on exit.
        gc.set_threshold(*thresholds)


def start_numba_without_scipy() -> None:
    """Numba imports scipy.linalg only to see if it is there. That is slow, and only fitting uses it."""
    blas = "scipy.linalg.cython_blas"
    if blas in sys.modules:
        return
    sys.modules[blas] = None  # type: ignore[assignment]  # This makes its import fail at once.
    try:
        with suppress(ImportError):  # A later Numba may keep this elsewhere.
            importlib.import_module("numba.np.arraymath")
    finally:
        del sys.modules[blas]
