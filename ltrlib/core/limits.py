"""The largest input that ltrlib accepts. Raise a limit by assigning to it."""

from contextlib import suppress
from pathlib import Path

import psutil

_INSTALLED = psutil.virtual_memory().total
with suppress(OSError, ValueError):  # A container may have less.
    _INSTALLED = min(_INSTALLED, int(Path("/sys/fs/cgroup/memory.max").read_bytes()))


def _memory() -> int:
    """The machine's memory, or the address space that `ulimit -v` still leaves this process."""
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        return min(_INSTALLED, cap - psutil.Process().memory_info().vms)
    return _INSTALLED


MAX_FEATURE_ID = 10_000
MAX_FILE_BYTES = 32 * 2**30
# Reading a table takes several times the memory of its text.
MAX_TEXT_BYTES = _memory() // 6
MAX_LINE_BYTES = 2**24
# Scaling makes a copy, so a larger matrix could be loaded but not used.
MAX_MATRIX_BYTES = _HALF_OF_MEMORY = _memory() // 2

# What a row's label and ids take while it is read. With few features, they outweigh the matrix.
ROW_BYTES = 200


def check_matrix(source: object, n_rows: int, n_features: int, itemsize: int) -> None:
    if (size := n_rows * max(n_features * itemsize, ROW_BYTES)) > MAX_MATRIX_BYTES:
        raise ValueError(
            f"{source}: {n_rows:,} rows of {n_features:,} features need {size / 2**30:.1f} GiB, above the limit "
            f"of {MAX_MATRIX_BYTES / 2**30:.1f} GiB (half of memory). dtype='float32' halves the features' need"
        )
    if MAX_MATRIX_BYTES <= _HALF_OF_MEMORY:  # Under `ulimit -v`, what is left has shrunk since the limit was set.
        check_copies(source, size, n_copies=2)


def check_copies(source: object, size: int, n_copies: int) -> None:
    """For work that holds several copies of a matrix of `size` bytes at once."""
    if n_copies * size > (room := _memory()):
        raise ValueError(
            f"{source}: this takes {n_copies} copies of the features, of {size / 2**30:.2f} GiB each, and there is "
            f"memory for {room / 2**30:.2f} GiB. Use fewer rows or features, or dtype='float32'"
        )


def check_bytes(source: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{source}: above the limit of {MAX_FILE_BYTES / 2**30:g} GiB of decompressed text")


def check_text(source: object, size: int) -> None:
    """For text that has to be in memory all at once."""
    if size > MAX_TEXT_BYTES:
        raise ValueError(
            f"{source}: its text is above the limit of {MAX_TEXT_BYTES / 2**30:.1f} GiB (a sixth of memory). "
            "Split the file, or save a table as Parquet or LETOR"
        )
