"""A quicker start for a small job, whose time goes almost wholly on imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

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
