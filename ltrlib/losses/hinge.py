"""The pairwise hinge, by sorting and running sums.

A pair falls short of its margin by z = 1 - o. It pulls its rows apart with a force of z / width while
0 < z < width, which is the band, and of 1 beyond. That is the slope of a hinge with a rounded corner.
An infinite width stands for the squared hinge, whose force is 2z. Once both sides of a block are sorted
by score, the band of each better row is a window on the worse rows.
"""

import numpy as np

from ltrlib.core.compute import kernel, vector_kernel
from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import offsets, sort_together, spans


def stiffness(width: float) -> float:
    return 2.0 if width == np.inf else 1 / width


class Hinge:
    """Keeps each block's rows sorted from one sweep to the next, when they have barely moved."""

    def __init__(self, pairs: Pairs) -> None:
        firsts = pairs.bounds[:, ::2].ravel()
        sizes = pairs.bounds[:, 1::2].ravel() - firsts
        edges = offsets(sizes)
        self.weights, self.rows = pairs.weights, spans(firsts, sizes)
        self.sides = np.column_stack((edges[:-1:2], edges[1::2], edges[2::2]))
        self.windows = np.zeros((len(self.rows), 2), dtype=np.uint32)

    def sweep(self, blocks: slice, scores: np.ndarray, width: float, pull: np.ndarray) -> tuple[float, float]:
        """Add each row's net force to `pull`. Return Σ max(0, z) and the sum of the forces."""
        sides = self.sides[blocks]
        longest = (sides[:, 2] - sides[:, 0]).max(initial=0) + 1
        scratch = np.empty((6, longest)), np.empty(longest, dtype=np.int64)
        state = sides, self.weights[blocks], self.rows, self.windows
        return _sweep(*state, scores, width, stiffness(width), pull, *scratch)

    def curvature(self, blocks: slice, X: np.ndarray, first_row: int) -> np.ndarray:
        """Σ (x_i - x_j)(x_i - x_j)ᵀ over the last sweep's band. X holds the blocks' rows, from `first_row`."""
        Z, degree = np.zeros(X.shape), np.zeros(len(X))
        state = self.sides[blocks], self.weights[blocks], self.rows, self.windows
        _band_products(*state, X, first_row, Z, degree, np.empty(X.shape[1]), np.empty(len(X) + 1))
        half = X.T @ Z
        return half + half.T


@kernel
def _sweep(
    sides: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    windows: np.ndarray,
    scores: np.ndarray,
    width: float,
    slope: float,
    pull: np.ndarray,
    scratch: np.ndarray,
    spare_rows: np.ndarray,
) -> tuple[float, float]:
    keys, spare, sums, opened, opened_at, passed = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
    hinge = forces = 0.0
    for b in range(len(sides)):
        members, n, weight = rows[sides[b, 0] : sides[b, 2]], sides[b, 1] - sides[b, 0], weights[b]
        origin = scores[members[0]]
        for i in range(len(members)):
            keys[i] = scores[np.uint64(members[i])] - origin
        sort_together(keys[:n], members[:n], spare, spare_rows)
        sort_together(keys[n : len(members)], members[n:], spare, spare_rows)
        sums[0] = opened[n] = opened_at[n] = passed[n] = 0.0
        for j in range(n):
            sums[j + 1] = sums[j] + keys[j]
            opened[j] = opened_at[j] = passed[j] = 0.0
        low = high = 0
        for i in range(n, len(members)):
            edge = keys[i] - 1
            while low < n and keys[low] <= edge:
                low += 1
            high = max(low, high)
            while high < n and keys[high] < edge + width:
                high += 1
            force = weight * (slope * (sums[high] - sums[low] - (high - low) * edge) + (n - high))
            hinge += weight * (sums[n] - sums[low] - (n - low) * edge)
            forces += force
            pull[members[i]] += force
            windows[sides[b, 0] + i, 0], windows[sides[b, 0] + i, 1] = low, high
            opened[low] += 1
            opened[high] -= 1
            opened_at[low] += edge
            opened_at[high] -= edge
            passed[high] += 1
        in_band = edges = beyond = 0.0
        for j in range(n):
            in_band, edges, beyond = in_band + opened[j], edges + opened_at[j], beyond + passed[j]
            pull[np.uint64(members[j])] -= weight * (slope * (in_band * keys[j] - edges) + beyond)
    return hinge, forces


@vector_kernel
def _band_products(
    sides: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    windows: np.ndarray,
    X: np.ndarray,
    first_row: int,
    Z: np.ndarray,
    degree: np.ndarray,
    window_sum: np.ndarray,
    opened: np.ndarray,
) -> None:
    """Z such that XᵀZ plus its transpose is the curvature."""
    n_features = X.shape[1]
    for b in range(len(sides)):
        first, n, weight = sides[b, 0], sides[b, 1] - sides[b, 0], weights[b]
        for j in range(n + 1):
            opened[j] = 0.0
        tail = head = 0
        for i in range(sides[b, 1], sides[b, 2]):
            low, high, row = int(windows[i, 0]), int(windows[i, 1]), rows[i] - first_row
            if low == high:
                continue
            if low >= head:
                tail = head = low
                for f in range(n_features):
                    window_sum[f] = 0.0
            for j in range(head, high):
                entering = rows[first + j] - first_row
                for f in range(n_features):
                    window_sum[f] += X[entering, f]
            for j in range(tail, low):
                leaving = rows[first + j] - first_row
                for f in range(n_features):
                    window_sum[f] -= X[leaving, f]
            for f in range(n_features):
                Z[row, f] -= weight * window_sum[f]
            tail, head = low, high
            degree[row] += weight * (high - low)
            opened[low] += weight
            opened[high] -= weight
        in_band = 0.0
        for j in range(n):
            in_band += opened[j]
            degree[rows[first + j] - first_row] += in_band
    for row in range(len(X)):
        half_degree = degree[row] / 2
        for f in range(n_features):
            Z[row, f] += half_degree * X[row, f]
