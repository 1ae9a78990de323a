"""Rows grouped by query, and sorting within a group."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core.compute import kernel


class Queries:
    """The queries of some rows, in order of first appearance.

    Query q has the id `ids[q]` and the rows `order[starts[q]:starts[q + 1]]`. `codes` gives each row's q.
    """

    def __init__(self, qid: ArrayLike) -> None:
        qid = np.asarray(qid)
        if qid.ndim != 1 or not len(qid):
            raise ValueError(f"qid must hold one query id for each row, not the shape {qid.shape}")
        heads = np.flatnonzero(np.concatenate(([True], qid[1:] != qid[:-1])))
        codes, self.ids = pd.factorize(qid[heads])
        if codes.min() < 0:
            raise ValueError(f"row {heads[codes.argmin()]} has no query id")
        self.codes = np.repeat(codes, np.diff(heads, append=len(qid)))
        contiguous = len(heads) == len(self.ids)
        self.order = np.arange(len(qid)) if contiguous else np.argsort(self.codes, kind="stable")
        self.sizes = np.bincount(self.codes)
        self.starts = offsets(self.sizes)

    def __len__(self) -> int:
        return len(self.ids)

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One value a query, such as `reduce(np.maximum, y)`."""
        return operation.reduceat(values[self.order], self.starts[:-1])


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where groups of these sizes start when laid end to end, and where the last one stops."""
    return np.concatenate(([0], np.cumsum(sizes)))


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges start..start + size, laid end to end."""
    return np.repeat(starts - offsets(sizes)[:-1], sizes) + np.arange(sizes.sum())


@kernel
def sort_together(keys: np.ndarray, items: np.ndarray, spare_keys: np.ndarray, spare_items: np.ndarray) -> None:
    """Stable merge sort of both arrays by `keys`. Unlike argsort, it allocates nothing for each query."""
    n, run, one = len(keys), 16, np.uint64(1)  # Unsigned indices skip Numba's check for negative ones.
    for start in range(0, n, run):
        for i in range(start + 1, min(start + run, n)):
            at = np.uint64(i)
            key, item = keys[at], items[at]
            while at > np.uint64(start) and keys[at - one] > key:
                keys[at], items[at] = keys[at - one], items[at - one]
                at -= one
            keys[at], items[at] = key, item
    while run < n:
        for start in range(0, n - run, 2 * run):
            if keys[start + run - 1] <= keys[start + run]:
                continue
            at, right, stop = np.uint64(start), np.uint64(start + run), np.uint64(min(start + 2 * run, n))
            left, size = np.uint64(0), np.uint64(run)
            for i in range(run):
                spare_keys[i], spare_items[i] = keys[at + np.uint64(i)], items[at + np.uint64(i)]
            while left < size and right < stop:
                a, b, item_a, item_b = spare_keys[left], keys[right], spare_items[left], items[right]
                keys[at], items[at] = (b if b < a else a), (item_b if b < a else item_a)
                right += np.uint64(b < a)
                left += np.uint64(b >= a)
                at += one
            while left < size:
                keys[at], items[at] = spare_keys[left], spare_items[left]
                left += one
                at += one
        run *= 2


@kernel
def _sort_groups(keys: np.ndarray, rows: np.ndarray, starts: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for q in range(len(starts) - 1):
        sort_together(keys[starts[q] : starts[q + 1]], rows[starts[q] : starts[q + 1]], a, b)


def sort_within(values: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`rows`, with each group put in ascending order of its values. Ties keep their order."""
    keys, rows = values[rows], rows.copy()
    _sort_groups(keys, rows, starts, np.empty_like(keys), np.empty_like(rows))
    return rows
