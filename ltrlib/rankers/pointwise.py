"""The document-level baseline, which ignores queries."""

import numpy as np
from scipy.special import expit

from ltrlib.core import checks
from ltrlib.core.labels import Relevance
from ltrlib.core.linear_algebra import inverse_roots, newton_direction, row_space
from ltrlib.rankers.base import Ranker
from ltrlib.rankers.lists import Chunk, Lists


class Pointwise(Ranker):
    """A linear model of each document's label, with an intercept.

    Parameters
    ----------
    loss
        "logistic" classifies documents as relevant or not, as MAP does, with a penalty of ½‖w‖².
        "squared" is plain least squares on y.
    """

    def __init__(self, loss: str = "logistic") -> None:
        self.loss = loss

    def _fit(self, lists: Lists) -> None:
        is_logistic = checks.one_of("loss", self.loss, ("logistic", "squared")) == "logistic"
        target = (lists.grades >= Relevance.of(lists.grades).threshold) * 1.0 if is_logistic else lists.y
        origin = lists.X[lists.rows[0]].astype(np.float64)  # Measured from here, a constant feature is exactly 0.
        if len(lists.rows) >= lists.n_features:
            self.coef_, score_at_origin = _regress(lists, origin, target, is_logistic)
        else:
            X = lists.matrix() - origin
            # Many weights then have the least squares. We take the smallest, in units that give each feature one size.
            units = 1.0 if is_logistic else inverse_roots((X**2).sum(axis=0))
            coordinates, basis = row_space(X * units)
            weights, score_at_origin = _regress(lists.with_matrix(coordinates), 0.0, target, is_logistic)
            self.coef_ = weights @ basis * units
        self.intercept_ = float(score_at_origin - origin @ self.coef_)


def _regress(
    lists: Lists, origin: np.ndarray | float, target: np.ndarray, is_logistic: bool
) -> tuple[np.ndarray, float]:
    """The weights and the intercept, by Newton's method. Least squares takes one step, and a second confirms it."""
    penalty = np.append(np.full(lists.n_features, float(is_logistic)), 0)  # The last weight is the intercept.
    w = np.zeros(lists.n_features + 1)

    def derivatives(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        X = np.column_stack((lists.features(chunk) - origin, np.ones(chunk.starts[-1])))
        fitted = expit(X @ w) if is_logistic else X @ w
        weighted = X * np.sqrt(fitted * (1 - fitted))[:, None] if is_logistic else X
        return (fitted - target[chunk.rows]) @ X, weighted.T @ weighted

    for _ in range(50):
        gradients, hessians = zip(*lists.each_chunk(derivatives), strict=True)
        gradient = sum(gradients) + penalty * w
        hessian = sum(hessians) + np.diag(penalty)
        step = newton_direction(hessian, gradient) if is_logistic else _shortest_step(hessian, gradient)
        w += step
        if -step @ gradient < 1e-9 * len(target):
            break
    return np.where(hessian.diagonal() > penalty, w, 0)[:-1], w[-1]


def _shortest_step(hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The Newton step where features may depend on each other."""
    # Scaling to a unit diagonal lets one cut-off tell dependent features from small ones.
    scale = inverse_roots(hessian.diagonal())
    return -scale * (np.linalg.pinv(hessian * np.outer(scale, scale), 1e-13, hermitian=True) @ (scale * gradient))
