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


def spreads(lists: Lists) -> np.ndarray:
    """Each feature's standard deviation within a query, as a root mean square over queries. It is 1 for a constant."""

    def variances(chunk: Chunk) -> np.ndarray:
        shares = np.repeat(lists.weights[chunk.queries] / np.diff(chunk.starts), np.diff(chunk.starts))
        return shares @ lists.features(chunk, CENTRED) ** 2

    spread = np.sqrt(np.sum(lists.each_chunk(variances), axis=0) / lists.total_weight)
    return np.where(spread > 0, spread, 1.0)


class Units(NamedTuple):
    """The features as the solver sees them: each divided by its spread, so that its unit does not matter.

    With few rows, they are coordinates in the span of those rows and the sources' weights, where the best weights lie.
    """

    lists: Lists
    divisors: np.ndarray
    sources: np.ndarray
    spread: np.ndarray
    basis: np.ndarray | None = None

    @classmethod
    def of(cls, lists: Lists, source_weights: np.ndarray) -> "Units":
        spread = spreads(lists)
        sources = source_weights * spread
        n_rows = len(lists.rows)
        if n_rows + len(sources) >= lists.n_features:
            return cls(lists, spread, sources, spread)
        coordinates, basis = row_space(np.vstack((lists.matrix(CENTRED) / spread, sources)))
        return cls(lists.with_matrix(coordinates[:n_rows]), np.ones(len(basis)), coordinates[n_rows:], spread, basis)

    def feature_weights(self, w: np.ndarray) -> np.ndarray:
        return (w if self.basis is None else w @ self.basis) / self.spread


class CrossEntropy:
    """-Σ t log softmax(Xw) over some queries, where t is each row's share of its query's grades above the lowest.

    X is divided by `spread`, and each query's term is multiplied by its weight.
    """

    def __init__(self, lists: Lists, spread: np.ndarray) -> None:
        self.lists = lists
        self.spread = spread
        excess = lists.grades - per_query(np.minimum, lists.grades, lists.starts)
        self.weights = lists.row_weights
        self.targets = self.weights * excess / per_query(np.add, excess, lists.starts)

    def _log_shares(self, w: np.ndarray) -> np.ndarray:
        return log_softmax(self.lists.scores(w / self.spread), self.lists.starts)

    def loss(self, w: np.ndarray) -> float:
        return float(-self.targets @ self._log_shares(w))

    def around(self, w: np.ndarray) -> Quadratic:
        log_shares = self._log_shares(w)

        def of_chunk(chunk: Chunk) -> Quadratic:
            X = self.lists.features(chunk, CENTRED)
            shares = self.weights[chunk.rows] * np.exp(log_shares[chunk.rows])
            targets = self.targets[chunk.rows]
            gradient = (shares - targets) @ X
            # The Hessian is the sum of each query's covariance under the softmax: mean square less squared mean.
            [sums] = products_by_query(shares[:, None], X, chunk.starts)
            X *= np.sqrt(shares)[:, None]
            hessian = X.T @ X - sums.T / self.lists.weights[chunk.queries] @ sums
            return Quadratic(-targets @ log_shares[chunk.rows], gradient, hessian)

        loss, gradient, hessian = Quadratic.total(self.lists.each_chunk(of_chunk))
        return Quadratic(loss, gradient / self.spread, hessian / np.outer(self.spread, self.spread))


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
