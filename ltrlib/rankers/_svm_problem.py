"""What RankSVM's solvers are given, and what they return."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ltrlib.core.pairs import Pairs
from ltrlib.losses import hinge
from ltrlib.rankers.lists import CENTRED, LESS_FIRST_ROW, Chunk, Lists

FEW_FEATURES = 16


class Domain:
    """Queries and their pairs. With `copies` of (1, 0, 1), a row x stands for (x, 0, x), as TransRank needs."""

    def __init__(self, lists: Lists, pairs: Pairs, copies: ArrayLike = (1,)) -> None:
        # Every step passes over the rows. Short ones are cheap to copy into order, and slow to fetch out of it.
        self.lists = lists.with_matrix(lists.X.take(lists.rows, axis=0)) if lists.n_features <= FEW_FEATURES else lists
        self.pairs = pairs
        self.copies = np.asarray(copies, dtype=np.float64)
        self.n_weights = len(self.copies) * lists.n_features
        self._hinges = {
            chunk.rows.start: hinge.Hinge.of(pairs, pairs.between(chunk.queries), chunk.rows.start)
            for chunk in lists.chunks
        }

    def matrix(self) -> np.ndarray:
        """What the rows stand for, written out and centred within queries."""
        X = self.lists.matrix(CENTRED)
        return X if len(self.copies) == 1 else np.kron(self.copies, X)

    def scores(self, w: np.ndarray) -> np.ndarray:
        return self.lists.scores(self.copies @ w.reshape(len(self.copies), -1))

    def evaluate(self, scores: np.ndarray, width: float) -> tuple[np.ndarray, float, float]:
        """The rounded loss's gradient in the scores, the plain hinge loss, and the sum of the pairs' slopes."""
        gradient = np.zeros(len(scores))

        def evaluate_chunk(chunk: Chunk) -> tuple[float, float]:
            return hinge.evaluate(self._hinges[chunk.rows.start], scores[chunk.rows], width, gradient[chunk.rows])

        hinges, slope_sums = zip(*self.lists.each_chunk(evaluate_chunk), strict=True)
        return gradient, sum(hinges), sum(slope_sums)

    def weight_gradient(self, score_gradient: np.ndarray) -> np.ndarray:
        return np.outer(self.copies, self.lists.combine(score_gradient)).ravel()

    def first_curvature(self, width: float) -> np.ndarray:
        """The curvature at w = 0. It is most of a wide fit's work, and the same for every C that tuning tries."""
        problem = (self.lists.rows, self.pairs.bounds, self.pairs.weights, self.copies, np.array(width))
        known = self.lists.known.get("first curvature")
        if known is None or not all(map(np.array_equal, known[0], problem)):
            known = self.lists.known["first curvature"] = problem, self.curvature()
        return known[1]

    def curvature(self) -> np.ndarray:
        """At the scores that were evaluated last."""

        def curvature_of_chunk(chunk: Chunk) -> np.ndarray:
            X = self.lists.features(chunk, LESS_FIRST_ROW)
            return hinge.curvature(self._hinges[chunk.rows.start], X)

        first, *others = self.lists.each_chunk(curvature_of_chunk)
        total = sum(others, first)
        return total if len(self.copies) == 1 else np.kron(np.outer(self.copies, self.copies), total)


class Solution(NamedTuple):
    """The weights, the objective there, and a bound on its relative distance from the optimum."""

    weights: np.ndarray
    objective: float
    gap: float
