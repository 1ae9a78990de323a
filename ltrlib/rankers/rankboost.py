"""RankBoost: a sum of threshold tests, each fitted to the pairs that are still wrong."""

import math

import numpy as np

from ltrlib.core import checks
from ltrlib.core.matrix import require_finite
from ltrlib.losses.pairwise import exponential
from ltrlib.models.trees import Trees
from ltrlib.rankers._stumps import N_BINS, Stumps
from ltrlib.rankers.iterative import IterativeRanker
from ltrlib.rankers.lists import Lists

# A test that orders every pair rightly would otherwise get an infinite step.
MAX_R = 1 - 1e-6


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

    def __init__(self, n_rounds: int | None = None, query_level: bool = False, n_thresholds: int = 255) -> None:
        self.n_rounds = n_rounds
        self.query_level = query_level
        self.n_thresholds = n_thresholds

    def _fit(self, lists: Lists) -> None:
        if checks.whole_number("n_thresholds", self.n_thresholds) >= N_BINS:
            raise ValueError(f"n_thresholds must be at most {N_BINS - 1}, not {self.n_thresholds}")
        lists = lists.with_pairs()
        pairs = lists.pairs(self.query_level)
        stumps = Stumps(lists, self.n_thresholds)

        # A pair's weight is exp(s_j) / exp(s_i), so one number a row stands for the weights of all pairs.
        exp_scores = np.ones(len(lists.y))
        loss, gradient = exponential(exp_scores, pairs.bounds, pairs.weights)
        first_loss = loss
        rounds = []
        for _ in range(self._rounds() if len(stumps.features) else 0):
            stump = stumps.best(gradient, rounding=1e-11 * loss)
            r = stump.edge / loss
            if abs(r) < 1e-9 or loss < 1e-12 * first_loss:
                break
            step = math.atanh(max(-MAX_R, min(r, MAX_R)))  # atanh(r) is ½ ln((1 + r)/(1 - r)).
            exp_scores *= np.exp([0, step]).take(stump.passes)
            loss, gradient = exponential(exp_scores, pairs.bounds, pairs.weights)
            rounds.append((stump.feature, stump.threshold, step, loss / first_loss))
        features, self.thresholds_, self.steps_, self.loss_curve_ = np.array(rounds).reshape(-1, 4).T
        self.features_ = features.astype(np.int64)

    def _keep(self, n_rounds: int) -> None:
        self.features_ = self.features_[:n_rounds]
        self.thresholds_ = self.thresholds_[:n_rounds]
        self.steps_ = self.steps_[:n_rounds]

    def to_scorer(self) -> Trees:
        return Trees.of_stumps(self.features_, self.thresholds_, self.steps_)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        require_finite(X)  # The trees would take a gap, but no gap was seen in training.
        return super()._predict(X)
