"""RankBoost's search for the best threshold test, over features that are binned once."""

import math
from typing import NamedTuple

import numpy as np

from ltrlib.core.compute import in_threads, kernel, vector_kernel
from ltrlib.rankers.lists import Chunk, Lists

N_BINS = 256
# Eight features' bins fill one 64-bit word, and their histograms fit in the processor's first cache.
GROUP = 8
SAMPLE_ROWS = 30_000


class Stump(NamedTuple):
    """The test x[feature] > threshold, and which rows pass it. `edge` is minus the sum of their gradient."""

    feature: int
    threshold: float
    passes: np.ndarray
    edge: float


class Stumps:
    """Every test on up to `n_thresholds` quantiles of each feature that varies within some query."""

    def __init__(self, lists: Lists, n_thresholds: int) -> None:
        self.features = np.flatnonzero(lists.combine(np.sqrt(lists.hashes)))  # Any irregular coefficients will do.
        self._thresholds = _quantiles(lists, n_thresholds)[self.features]
        self._bins = np.zeros((math.ceil(len(self.features) / GROUP), len(lists.rows), GROUP), dtype=np.uint8)

        def fill(chunk: Chunk) -> None:
            _bin(lists.features(chunk), self.features, self._thresholds, chunk.rows.start, self._bins)

        lists.each_chunk(fill)

    def best(self, gradient: np.ndarray, rounding: float) -> Stump:
        """The test with the largest edge, of either sign. Among those within `rounding` of it, the first."""
        words = list(self._bins.view(np.uint64).squeeze(2))
        edges = np.concatenate(in_threads(lambda group: _edges(group, gradient), words, self._bins.size))
        sizes = np.abs(edges)
        column, level = divmod(np.argmax(sizes >= sizes.max() - rounding), N_BINS)
        passes = self._bins[column // GROUP, :, column % GROUP] > np.uint8(level)
        return Stump(self.features[column], self._thresholds[column, level], passes, edges[column, level])


def _quantiles(lists: Lists, n_thresholds: int) -> np.ndarray:
    """Each feature's distinct thresholds, padded with infinity."""
    sample = np.ascontiguousarray(lists.sample(SAMPLE_ROWS).T)
    sample.sort()
    at = np.arange(n_thresholds) * sample.shape[1] // n_thresholds
    thresholds = np.full((lists.n_features, N_BINS), np.inf)
    for feature, values in enumerate(sample):
        distinct = values[np.append(True, values[1:] > values[:-1])]
        cuts = distinct if len(distinct) <= n_thresholds else np.unique(values[at])
        thresholds[feature, : len(cuts)] = cuts
    return thresholds


@kernel
def _bin(X: np.ndarray, features: np.ndarray, thresholds: np.ndarray, first_row: int, bins: np.ndarray) -> None:
    """A value's bin is the number of thresholds that it exceeds."""
    for column in range(len(features)):
        cuts = thresholds[column]
        feature = features[column]
        out = bins[column // GROUP, first_row:]
        for i in range(len(X)):
            value = X[i, feature]
            n_below = np.uint64(0)
            for shift in range(7, -1, -1):  # A binary search without branches.
                half = np.uint64(1 << shift)
                n_below += half * np.uint64(cuts[n_below + half - np.uint64(1)] < value)
            out[i, column % GROUP] = n_below


@vector_kernel
def _edges(words: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """For each of a group's features, the gradient's sum up to each bin. The whole sum is 0, so that is the edge."""
    sums = np.zeros((GROUP, N_BINS))
    for i in range(len(words)):
        word, value = words[i], gradient[i]
        for slot in range(GROUP):
            sums[slot, np.uint8(word >> np.uint64(8 * slot))] += value
    for slot in range(GROUP):
        for level in range(1, N_BINS):
            sums[slot, level] += sums[slot, level - 1]
    return sums
