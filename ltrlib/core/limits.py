"""The largest input that ltrlib accepts. Raise a limit by assigning to it."""

import psutil

MAX_FEATURE_ID = 10_000
MAX_FILE_BYTES = 32 * 2**30
# Scaling makes a copy, so a larger matrix could be loaded but not used.
MAX_MATRIX_BYTES = psutil.virtual_memory().total // 2


def check_matrix(source: object, n_rows: int, n_features: int, itemsize: int) -> None:
    if (size := n_rows * n_features * itemsize) > MAX_MATRIX_BYTES:
        raise ValueError(
            f"{source}: {n_rows:,} rows of {n_features:,} features need {size / 2**30:.1f} GiB, above the limit "
            f"of {MAX_MATRIX_BYTES / 2**30:.1f} GiB (half of memory). dtype='float32' halves the need"
        )


def check_bytes(source: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{source}: above the limit of {MAX_FILE_BYTES / 2**30:g} GiB of decompressed text")
