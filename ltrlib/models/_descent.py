"""The compiled descent of rows through trees. `starts` and `nodes` are those of a `Trees`.

Following one row down a tree stalls at every node. So we take the nodes in order instead, and at each one move
all the rows that are there. That loop has no branch, and runs on vector instructions.
"""

import numpy as np

from ltrlib.core.compute import kernel, vector_kernel

LEAF = -1
ROWS_AT_ONCE = 128


@kernel
def _split(values: np.ndarray, node: np.record, cut: float, here: int, place: np.ndarray) -> None:
    """Move each row whose `place` is here to one of this node's children."""
    left, right, missing_left = np.int32(node.left), np.int32(node.right), node.missing_left
    for row in range(ROWS_AT_ONCE):
        # Any comparison with NaN is false.
        goes_right = values[row] > cut if missing_left else not values[row] <= cut
        child = right if goes_right else left
        place[row] = child if place[row] == np.int32(here) else place[row]


@vector_kernel
def add_scores(X: np.ndarray, starts: np.ndarray, nodes: np.ndarray, cuts: np.ndarray, scores: np.ndarray) -> None:
    """`cuts` are the nodes' thresholds, in the type of X."""
    columns = np.zeros((X.shape[1], ROWS_AT_ONCE), X.dtype)
    place = np.empty(ROWS_AT_ONCE, np.int32)
    for first in range(0, len(X), ROWS_AT_ONCE):
        rows = X[first : first + ROWS_AT_ONCE]
        for f in range(len(columns)):  # In the other order, the writes are 1 KiB apart and evict each other.
            for row in range(len(rows)):
                columns[f, row] = rows[row, f]
        for tree in range(len(starts) - 1):
            root = starts[tree]
            place[:] = 0
            for at in range(root, starts[tree + 1]):
                if nodes[at].feature != LEAF:
                    _split(columns[nodes[at].feature], nodes[at], cuts[at], at - root, place)
            for row in range(len(rows)):
                scores[np.uint64(first + row)] += nodes[np.uint64(root + place[row])].value


@kernel
def add_shares(X: np.ndarray, roots: np.ndarray, nodes: np.ndarray, shares: np.ndarray) -> None:
    """An explanation needs the whole path, so here each row does go down each tree on its own."""
    for row in range(len(X)):
        for root in roots:
            node = nodes[root]
            while node.feature != LEAF:
                x = X[row, node.feature]
                goes_left = node.missing_left if np.isnan(x) else x <= node.threshold
                child = nodes[root + (node.left if goes_left else node.right)]
                shares[row, node.feature] += child.value - node.value
                node = child
