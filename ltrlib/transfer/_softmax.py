"""AdaptRank's loss and its solver: softmax cross entropy under a Gaussian prior, by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ltrlib.core.linear_algebra import row_space
from ltrlib.core.matrix import products_by_query
from ltrlib.losses.listwise import log_softmax, per_query
from ltrlib.rankers.lists import CENTRED, Chunk, Lists

MAX_STEPS = 50
TOLERANCE = 1e-9


class Quadratic(NamedTuple):
    """A loss at some weights, with its gradient and Hessian there."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray

    @classmethod
    def total(cls, parts: Sequence["Quadratic"]) -> "Quadratic":
        losses, gradients, hessians = zip(*parts, strict=True)
        return cls(sum(losses), np.sum(gradients, axis=0), np.sum(hessians, axis=0))


class Prior(NamedTuple):
    """Its penalty is ½ (w - centre)ᵀ precision (w - centre)."""

    centre: np.ndarray
    precision: np.ndarray

    def penalty(self, w: np.ndarray) -> Quadratic:
        gradient = self.precision @ (w - self.centre)
        return Quadratic(gradient @ (w - self.centre) / 2, gradient, self.precision)


class Units(NamedTuple):
    """The features as the solver sees them: centred, and divided by their spread, so that no unit matters.

    With few rows, they are coordinates in the span of those rows and the sources' weights, where the best weights lie.
    Weights v in these units are `v @ basis` in the features' own.
    """

    lists: Lists
    sources: np.ndarray
    basis: np.ndarray

    @classmethod
    def of(cls, lists: Lists, source_weights: np.ndarray) -> "Units":
        X = lists.matrix(CENTRED)
        # A spread is a standard deviation within a query, as a root mean square over queries. A constant's is 1.
        shares = (lists.weights / np.diff(lists.starts))[lists.query] / lists.total_weight
        spread = np.sqrt(np.einsum("i,ij,ij->j", shares, X, X))
        spread[spread == 0] = 1
        X /= spread
        sources = source_weights * spread
        if len(X) + len(sources) >= len(spread):
            return cls(lists.with_matrix(X), sources, np.diag(1 / spread))
        coordinates, basis = row_space(np.vstack((X, sources)))
        return cls(lists.with_matrix(coordinates[: len(X)]), coordinates[len(X) :], basis / spread)


class CrossEntropy:
    """-Σ t log softmax(Xw) over some queries, where t is each row's share of its query's grades above the lowest.

    Each query's term is multiplied by its weight.
    """

    def __init__(self, lists: Lists) -> None:
        self.lists = lists
        excess = lists.grades - per_query(np.minimum, lists.grades, lists.starts)
        self.weights = lists.row_weights
        self.targets = self.weights * excess / per_query(np.add, excess, lists.starts)

    def _log_shares(self, w: np.ndarray) -> np.ndarray:
        return log_softmax(self.lists.scores(w), self.lists.starts)

    def loss(self, w: np.ndarray) -> float:
        return float(-self.targets @ self._log_shares(w))

    def around(self, w: np.ndarray) -> Quadratic:
        log_shares = self._log_shares(w)

        def of_chunk(chunk: Chunk) -> Quadratic:
            X = self.lists.features(chunk)
            shares = self.weights[chunk.rows] * np.exp(log_shares[chunk.rows])
            targets = self.targets[chunk.rows]
            gradient = (shares - targets) @ X
            # The Hessian is the sum of each query's covariance under the softmax: mean square less squared mean.
            [sums] = products_by_query(shares[:, None], X, chunk.starts)
            X *= np.sqrt(shares)[:, None]
            hessian = X.T @ X - sums.T / self.lists.weights[chunk.queries] @ sums
            return Quadratic(-targets @ log_shares[chunk.rows], gradient, hessian)

        return Quadratic.total(self.lists.each_chunk(of_chunk))


def minimise(
    groups: Sequence[CrossEntropy], prior: Prior, w: np.ndarray, parts: list[Quadratic] | None = None
) -> tuple[np.ndarray, list[Quadratic]]:
    """The best weights, and each group's loss around them. It starts from `w`, whose `parts` may be known."""
    parts = parts or [group.around(w) for group in groups]
    for _ in range(MAX_STEPS):
        objective = Quadratic.total([prior.penalty(w), *parts])
        step = np.linalg.solve(objective.hessian, -objective.gradient)
        if -objective.gradient @ step <= TOLERANCE * (1 + objective.loss):
            break
        for _ in range(MAX_STEPS):
            if prior.penalty(w + step).loss + sum(group.loss(w + step) for group in groups) <= objective.loss:
                break
            step /= 2
        w = w + step
        parts = [group.around(w) for group in groups]
    return w, parts


def held_out_loss(groups: Sequence[CrossEntropy], parts: Sequence[Quadratic], prior: Prior, w: np.ndarray) -> float:
    """Each group's loss under weights fitted without it. One Newton step from the full fit `w` stands for that fit."""
    total = 0.0
    for left_out, group in enumerate(groups):
        rest = Quadratic.total([prior.penalty(w), *parts[:left_out], *parts[left_out + 1 :]])
        total += group.loss(w - np.linalg.solve(rest.hessian, rest.gradient))
    return total
