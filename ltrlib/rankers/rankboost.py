"""RankBoost: a sum of threshold tests, each fitted to the pairs that are still wrong."""

import math

import numpy as np

from ltrlib.core import checks
from ltrlib.core.compute import in_threads, kernel
from ltrlib.core.matrix import frozen, require_finite, row_blocks
from ltrlib.losses.pairwise import exponential
from ltrlib.rankers.base import IterativeRanker
from ltrlib.rankers.lists import Chunk, Lists

N_BINS = 256
# Eight features' bins fill one 64-bit word, and their histograms fit in the processor's first cache.
GROUP = 8


class RankBoost(IterativeRanker):
    """Minimise Σ exp(-o) over pairs, with scores that are sums of α·[x_f > θ] (Freund et al., 2003).

    Each round takes the test with the largest |r|, where r is the weighted share of pairs that it orders
    rightly less the share it orders wrongly, and sets α = ½ ln((1 + r)/(1 - r)).

    Parameters
    ----------
    n_rounds
        300 if unset; `compare` and `train` then tune it.
    query_level
        Divide each query's loss by its number of pairs.
    n_thresholds
        How many quantiles of each feature to try as θ, at most 255.

    Attributes
    ----------
    features_, thresholds_, steps_, loss_curve_
        Each round's f, θ and α, and the mean loss of a pair after it.
    """

    saved = ("features_", "thresholds_", "steps_")

    def __init__(self, n_rounds: int | None = None, query_level: bool = False, n_thresholds: int = 255) -> None:
        self.n_rounds = n_rounds
        self.query_level = query_level
        self.n_thresholds = n_thresholds

    def _fit(self, lists: Lists) -> None:
        if checks.whole_number("n_thresholds", self.n_thresholds) >= N_BINS:
            raise ValueError(f"n_thresholds must be at most {N_BINS - 1}, not {self.n_thresholds}")
        lists = lists.ordered()
        pairs = lists.pairs(self.query_level)
        features, thresholds, bins = _binned(lists, self.n_thresholds)
        words = bins.view(np.uint64).reshape(bins.shape[:2])
        up, down, pull = np.ones(len(lists.y)), np.ones(len(lists.y)), np.zeros(len(lists.y))
        histograms = np.empty((len(bins), GROUP * N_BINS))
        start = loss = exponential(up, down, pairs.bounds, pairs.weights, pull)

        def best_in_group(group: int) -> tuple[float, int, int]:
            return _best_test(words[group], pull, histograms[group], 1e-11 * loss)

        rounds = []
        for _ in range(self._rounds() if len(features) else 0):
            found = in_threads(best_in_group, range(len(bins)), bins.size)
            most = max(abs(edge) for edge, _, _ in found)
            group = next(g for g, test in enumerate(found) if abs(test[0]) >= most - 1e-11 * loss)
            edge, slot, level = found[group]
            if most < 1e-9 * loss or loss < 1e-12 * start:
                break
            step = math.atanh(max(-1 + 1e-6, min(edge / loss, 1 - 1e-6)))
            _apply(words[group], slot, level, math.exp(step), up, down, pull)
            loss = exponential(up, down, pairs.bounds, pairs.weights, pull)
            column = group * GROUP + slot
            rounds.append((features[column], thresholds[column, level], step, loss / start))
        chosen, self.thresholds_, self.steps_, self.loss_curve_ = np.array(rounds).reshape(-1, 4).T
        self.features_ = chosen.astype(np.int64)

    def _keep(self, n_rounds: int) -> None:
        for name in self.saved:
            setattr(self, name, getattr(self, name)[:n_rounds])

    def _predict(self, X: np.ndarray) -> np.ndarray:
        require_finite(X)
        # Compiled code would not check these against each other, or against X.
        checks.same_length(features=self.features_, thresholds=self.thresholds_, steps=self.steps_)
        features = np.arange(X.shape[1], dtype=np.uint64)[self.features_.astype(np.int64)]
        tests = features, np.array(self.thresholds_), np.array(self.steps_)
        X, scores = frozen(X), np.empty(len(X))
        in_threads(lambda block: _score(X[block], *tests, scores[block]), row_blocks(len(X)), X.size)
        return scores


def _binned(lists: Lists, n_thresholds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features that vary, their thresholds, and how many of those each row exceeds."""
    stride = -(-len(lists.rows) // 30_000)
    sample = np.ascontiguousarray(lists.X[lists.rows[::stride]].T)
    sample.sort()
    at = np.arange(n_thresholds) * sample.shape[1] // n_thresholds
    thresholds = np.full((lists.n_features, N_BINS), np.inf)
    for f, values in enumerate(sample):
        distinct = values[np.append(True, values[1:] > values[:-1])]
        cuts = distinct if len(distinct) <= n_thresholds else np.unique(values[at])
        thresholds[f, : len(cuts)] = cuts
    features = np.flatnonzero(lists.combine(np.sqrt(lists.hashes)))
    thresholds = thresholds[features]
    bins = np.zeros((-(-len(features) // GROUP), len(lists.rows), GROUP), dtype=np.uint8)

    def fill(chunk: Chunk) -> None:
        _bin(lists.features(chunk), features, thresholds, chunk.rows.start, bins)

    lists.each_chunk(fill)
    return features, thresholds, bins


@kernel
def _bin(X: np.ndarray, features: np.ndarray, thresholds: np.ndarray, first_row: int, bins: np.ndarray) -> None:
    for column in range(len(features)):
        cuts, f, out = thresholds[column], features[column], bins[column // GROUP, first_row:]
        for i in range(len(X)):
            value, below = X[i, f], np.uint64(0)
            for shift in range(7, -1, -1):  # A binary search without branches.
                half = np.uint64(1 << shift)
                below += half * np.uint64(cuts[below + half - np.uint64(1)] < value)
            out[i, column % GROUP] = below


@kernel
def _best_test(words: np.ndarray, pull: np.ndarray, sums: np.ndarray, noise: float) -> tuple[float, int, int]:
    """The test in a group of features whose passing rows have the largest total pull, of either sign."""
    for at in range(len(sums)):
        sums[at] = 0.0
    for i in range(len(words)):
        word, value = words[i], pull[i]
        for slot in range(GROUP):
            sums[np.uint64(slot * N_BINS) + ((word >> np.uint64(8 * slot)) & np.uint64(255))] += value
    best, to_beat, best_slot, best_level = 0.0, noise, 0, 0
    for slot in range(GROUP):
        edge = 0.0  # All pulls sum to 0, so those above a threshold are minus those up to it.
        for level in range(N_BINS - 1):
            edge -= sums[slot * N_BINS + level]
            if abs(edge) > to_beat:
                best, to_beat, best_slot, best_level = edge, abs(edge) + noise, slot, level
    return best, best_slot, best_level


@kernel
def _apply(
    words: np.ndarray, slot: int, level: int, factor: float, up: np.ndarray, down: np.ndarray, pull: np.ndarray
) -> None:
    shift, inverse = np.uint64(8 * slot), 1 / factor
    for i in range(len(words)):
        passes = ((words[i] >> shift) & np.uint64(255)) > np.uint64(level)
        up[i] *= factor if passes else 1.0
        down[i] *= inverse if passes else 1.0
        pull[i] = 0.0


@kernel
def _score(X: np.ndarray, features: np.ndarray, thresholds: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(X)):
        total = 0.0
        for t in range(len(steps)):
            total += steps[t] * (X[i, features[t]] > thresholds[t])
        out[i] = total
