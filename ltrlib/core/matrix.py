"""Passes over a feature matrix. They read float32 or float64 in place and add up in float64."""

import numpy as np
from numpy.typing import ArrayLike

from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.queries import Queries


def as_matrix(X: ArrayLike) -> np.ndarray:
    """A C-ordered float32 or float64 matrix, copied only if it is not one already."""
    matrix = np.asarray(X.toarray() if hasattr(X, "toarray") else X)  # SciPy's sparse matrices have it.
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"X must have a row a document and a column a feature, not the shape {matrix.shape}")
    return np.ascontiguousarray(matrix, dtype=np.float32 if matrix.dtype == np.float32 else np.float64)


def frozen(X: np.ndarray) -> np.ndarray:
    """A read-only view, so that one compiled loop serves writable and memory-mapped matrices."""
    view = X.view()
    view.flags.writeable = False
    return view


def row_blocks(n_rows: int, size: int = 8192) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def even_sample(weights: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced positions, as if each stood in line as many times as its weight. It serves to find quantiles.

    >>> even_sample(np.array([1, 2, 1]), most=10), even_sample(np.ones(6), most=3)
    (array([0, 1, 1, 2]), array([0, 2, 4]))
    """
    ends = np.cumsum(weights / min(1, weights.min()))
    stride = np.ceil(ends[-1] / min(most, 10 * len(weights)))  # Large weights must not make small data large.
    return ends.searchsorted(np.arange(0.5, ends[-1], stride))


def varies_within(X: np.ndarray, groups: Queries) -> np.ndarray:
    """For each feature, whether some group of rows has two values of it."""
    first_rows = groups.first_rows[groups.codes]
    varies = np.zeros(X.shape[1], dtype=bool)
    for block in row_blocks(len(X)):
        undecided = np.flatnonzero(~varies)
        rows, firsts = X[block, undecided], X[np.ix_(first_rows[block], undecided)]
        varies[undecided] = ((rows != firsts) & ~(np.isnan(rows) & np.isnan(firsts))).any(axis=0)
    return varies


def is_missing_mark(values: ArrayLike) -> np.ndarray:
    """Whether a value is the largest float64 or float32, of either sign, which some tools write for a gap."""
    size = np.abs(values)
    return ((size > 1.797e308) & (size < np.inf)) | ((size > 3.402e38) & (size < 3.403e38))


def require_finite(X: np.ndarray, allow_missing: bool = False) -> None:
    for block in row_blocks(len(X), 1024):
        is_wrong = np.isinf(X[block]) if allow_missing else ~np.isfinite(X[block])
        if is_wrong.any():
            row, column = np.argwhere(is_wrong)[0]
            value = X[block][row, column]
            advice = ". data.normalized() and data.filled() fill missing values" if np.isnan(value) else ""
            raise ValueError(f"X must be finite: row {block.start + row}, column {column} holds {value}{advice}")


@vector_kernel
def products_by_query(some: np.ndarray, X: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """At [i, q, j], the inner product of column i of `some` and column j of X, over the rows of query q."""
    products = np.empty((len(starts) - 1, some.shape[1], X.shape[1]))
    for q in range(len(products)):
        rows = slice(starts[q], starts[q + 1])
        np.dot(some[rows].T, X[rows], products[q])
    return products.transpose(1, 0, 2)


@vector_kernel
def _dot_rows(X: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i, row in enumerate(rows):
        total = 0.0
        for f in range(len(weights)):
            total += X[row, f] * weights[f]
        out[i] = total


def dot_rows(X: np.ndarray, weights: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """`X[rows] @ weights`. Unlike with BLAS, equal rows get equal scores wherever they stand."""
    if np.shape(weights) != X.shape[1:]:
        raise ValueError(f"{X.shape[1]} features need as many weights, not the shape {np.shape(weights)}")
    chosen = np.arange(len(X)) if rows is None else rows
    X = frozen(X)
    weights = np.array(weights, dtype=np.float64)
    out = np.empty(len(chosen))
    cells = len(chosen) * X.shape[1]
    in_threads(lambda block: _dot_rows(X, chosen[block], weights, out[block]), row_blocks(len(chosen)), cells)
    return out


@vector_kernel
def _hash_rows(words: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(words)):
        total = np.uint64(0)
        for j in range(len(factors)):
            total += np.uint64(words[i, j]) * np.uint64(factors[j])
        out[i] = ((total ^ (total >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(11)


def fingerprints(X: np.ndarray) -> np.ndarray:
    """A hash of each row, as a float."""
    words = frozen(X.view(np.uint32))
    out = np.empty(len(X))
    factors = np.random.default_rng(0).integers(2**32, size=(words.shape[1],), dtype=np.uint32) | 1
    in_threads(lambda block: _hash_rows(words[block], factors, out[block]), row_blocks(len(X)), X.size)
    return out
