"""AdaptRank: the sources as a prior, held as firmly as the target's labels allow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ltrlib.core import checks
from ltrlib.losses.listwise import ground_truth
from ltrlib.rankers.base import Ranker
from ltrlib.rankers.lists import CENTRED, Chunk, Lists
from ltrlib.transfer.sources import Source, as_sources

N_GROUPS = 10
SOURCE_RIDGE = 4.0


class AdaptRank(Ranker):
    """Ridge regression within queries, to which the sources count as some more labelled queries.

    Each query gives S = XᵀX/n and b = Xᵀy/n, from centred features and standardised labels. A candidate solves
    (Σ S + m S̄ + λ D) w = Σ b + m b̄, where the bars are the sources' means and D holds the features' variances.
    The result averages the candidates, weighted by how well each ranks labelled queries that it left out.
    A source that the labels contradict gets no share of m. It needs no k and no validation labels.

    Parameters
    ----------
    source
        As in `TransRank`. An empty list learns from the target alone.
    strengths, ridges
        The candidates' m and λ.
    sharpness
        A candidate weighs exp(sharpness × the sum of its correlations with the left-out queries' labels).
    hold_signs
        Where m is above 0, keep each weight to the sign of its feature's correlation in the sources.

    Attributes
    ----------
    coef_, trust_
        The weights, and how many labelled queries each source counted as.
    """

    def __init__(
        self,
        source: Any = None,
        strengths: Sequence[float] = (0, 8, 24, 72),
        ridges: Sequence[float] = (1, 4, 16),
        sharpness: float = 7.0,
        hold_signs: bool = False,
    ) -> None:
        self.source = source
        self.strengths = strengths
        self.ridges = ridges
        self.sharpness = sharpness
        self.hold_signs = hold_signs

    def _fit(self, lists: Lists) -> None:
        strengths = np.array([m and checks.positive("each strength", m) for m in self.strengths])
        ridges = np.array([checks.positive("each ridge", ridge) for ridge in self.ridges])
        sources = as_sources(self.source, lists)
        target = _Moments.of(lists.with_pairs())
        priors = [_prior(source) for source in sources]
        shares = np.array([prior.credit(target) for prior in priors])
        shares /= shares.sum() or 1
        S = sum((share * prior.S for share, prior in zip(shares, priors, strict=True)), np.zeros_like(target.S[0]))
        b = sum((share * prior.b for share, prior in zip(shares, priors, strict=True)), np.zeros_like(target.b[0]))

        variances = (target.S.sum(axis=0) + 8 * S).diagonal() / (target.n.sum() + 8 * shares.sum())
        signs = np.where(b < 0, -1, 1) if self.hold_signs and shares.any() else None
        fits = [target.fit(m * S, m * b, r * variances, signs if m else None) for m in strengths for r in ridges]
        candidates, evidence = map(np.array, zip(*fits, strict=True))
        belief = np.exp(checks.positive("sharpness", self.sharpness) * (evidence - evidence.max()))
        belief /= belief.sum()
        spread = _spread(target.S.mean(axis=0) / target.n.mean(), candidates)
        self.coef_ = belief / spread @ candidates
        strength = belief @ np.repeat(strengths, len(ridges))
        self.trust_ = pd.Series(strength * shares, [source.name for source in sources], name="trust")


def _spread(S: np.ndarray, w: np.ndarray) -> np.ndarray:
    """√(wᵀSw), the size of the scores, or infinity where they are constant."""
    square = ((S @ w[..., None])[..., 0] * w).sum(axis=-1)
    return np.sqrt(np.where(square > 0, square, np.inf))


class _Moments(NamedTuple):
    """The sums of S and b, and the number of queries, in each of up to ten groups of queries."""

    S: np.ndarray
    b: np.ndarray
    n: np.ndarray

    @classmethod
    def of(cls, lists: Lists) -> "_Moments":
        n_groups = min(N_GROUPS, len(lists.ids))
        groups = [lists.take(np.arange(first, len(lists.ids), n_groups)) for first in range(n_groups)]
        sums = np.array([cls._products(group) for group in groups])
        return cls(sums[:, :-1], sums[:, -1], np.array([len(group.ids) for group in groups]))

    @staticmethod
    def _products(lists: Lists) -> np.ndarray:
        g = ground_truth(lists.y, lists.starts, "linear", center=True)

        def products(chunk: Chunk) -> np.ndarray:
            X, sizes = lists.features(chunk, CENTRED), np.diff(chunk.starts)
            X *= np.repeat(sizes**-0.5, sizes)[:, None]
            return np.vstack((X.T @ X, g[chunk.rows] @ X))

        return sum(lists.each_chunk(products), np.zeros(1))

    def correlation(self, w: np.ndarray) -> float:
        """Between scores and labels, pooled within each group and summed over queries. w may differ by group."""
        return float(((self.b * w).sum(axis=-1) / _spread(self.S, w) * np.sqrt(self.n)).sum())

    def fit(
        self, S: np.ndarray | float, b: np.ndarray | float, penalty: np.ndarray, signs: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """The ridge weights with S and b added, and the correlation when each group is left out in turn."""
        # Each sum is made afresh: taking a group from the total could leave only rounding.
        kept = 1 - np.eye(len(self.n) + 1, len(self.n))
        left = np.tensordot(kept, self.S, 1) + S + np.diag(np.where(penalty > 0, penalty, 1))
        right = kept @ self.b + b
        if signs is None:
            w = np.linalg.solve(left, right[..., None])[..., 0]
        else:
            roots = zip(np.linalg.cholesky(left), right, strict=True)
            w = signs * np.array([nnls(root.T * signs, np.linalg.solve(root, r))[0] for root, r in roots])
        return w[-1], self.correlation(w[:-1])


class _Prior(NamedTuple):
    """A source's mean S and b, its own weights, and their mean correlation on its own left-out queries."""

    S: np.ndarray
    b: np.ndarray
    w: np.ndarray
    consistency: float

    def credit(self, target: _Moments) -> float:
        """Agreement with the target, in which the source's own record counts as one query, times that record."""
        agreement = (target.correlation(self.w) + self.consistency) / (target.n.sum() + 1)
        return max(agreement, 0.0) * max(self.consistency, 1e-6)


def _prior(source: Source) -> _Prior:
    if "prior" not in source.known:
        moments = _Moments.of(source.lists)
        n_queries = len(source.lists.ids)
        S = moments.S.sum(axis=0) / n_queries
        b = moments.b.sum(axis=0) / n_queries
        w, correlation = moments.fit(0.0, 0.0, SOURCE_RIDGE * S.diagonal())
        source.known["prior"] = _Prior(S, b, w, correlation / n_queries)
    return source.known["prior"]
