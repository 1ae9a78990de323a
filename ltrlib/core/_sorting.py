"""A compiled stable merge sort. Unlike argsort, it allocates nothing, which matters for many short lists."""

import numpy as np

from ltrlib.core.compute import kernel

SHORT_RUN = 16
ONE = np.uint64(1)  # Unsigned indices skip Numba's check for negative ones.


@kernel
def _insertion_sort(keys: np.ndarray, items: np.ndarray, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        at = np.uint64(i)
        key, item = keys[at], items[at]
        while at > np.uint64(start) and keys[at - ONE] > key:
            keys[at], items[at] = keys[at - ONE], items[at - ONE]
            at -= ONE
        keys[at], items[at] = key, item


@kernel
def _merge(
    keys: np.ndarray, items: np.ndarray, start: int, run: int, spare_keys: np.ndarray, spare_items: np.ndarray
) -> None:
    """Merge the sorted run at `start` with the one after it."""
    at = np.uint64(start)
    for i in range(run):
        spare_keys[i], spare_items[i] = keys[at + np.uint64(i)], items[at + np.uint64(i)]
    left, left_stop = np.uint64(0), np.uint64(run)
    right, right_stop = np.uint64(start + run), np.uint64(min(start + 2 * run, len(keys)))
    while left < left_stop and right < right_stop:
        left_key, left_item = spare_keys[left], spare_items[left]
        right_key, right_item = keys[right], items[right]
        takes_right = right_key < left_key  # Used as a number, since a branch would often be mispredicted.
        keys[at] = right_key if takes_right else left_key
        items[at] = right_item if takes_right else left_item
        right += np.uint64(takes_right)
        left += np.uint64(not takes_right)
        at += ONE
    while left < left_stop:
        keys[at], items[at] = spare_keys[left], spare_items[left]
        left += ONE
        at += ONE


@kernel
def sort_together(keys: np.ndarray, items: np.ndarray, spare_keys: np.ndarray, spare_items: np.ndarray) -> None:
    """Sort both arrays by `keys`, in place."""
    for start in range(0, len(keys), SHORT_RUN):
        _insertion_sort(keys, items, start, min(start + SHORT_RUN, len(keys)))
    run = SHORT_RUN
    while run < len(keys):
        for start in range(0, len(keys) - run, 2 * run):
            if keys[start + run - 1] > keys[start + run]:
                _merge(keys, items, start, run, spare_keys, spare_items)
        run *= 2


@kernel
def sort_groups(
    keys: np.ndarray, items: np.ndarray, starts: np.ndarray, spare_keys: np.ndarray, spare_items: np.ndarray
) -> None:
    for q in range(len(starts) - 1):
        sort_together(keys[starts[q] : starts[q + 1]], items[starts[q] : starts[q + 1]], spare_keys, spare_items)
