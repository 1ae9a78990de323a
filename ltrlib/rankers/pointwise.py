"""The document-level baseline, which ignores queries."""

import numpy as np
import scipy.linalg
from scipy.optimize import minimize

from ltrlib.core import checks
from ltrlib.core.compute import vector_kernel
from ltrlib.core.labels import Relevance
from ltrlib.core.linear_algebra import inverse_roots, row_space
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
            weights, score_at_origin = _regress(
                lists.with_matrix(coordinates), np.zeros(len(basis)), target, is_logistic
            )
            self.coef_ = weights @ basis * units
        self.intercept_ = float(score_at_origin - origin @ self.coef_)


class _Design:
    """The rows less an origin, with a last feature of 1 for the intercept."""

    def __init__(self, lists: Lists, origin: np.ndarray, target: np.ndarray) -> None:
        self.lists = lists
        self.origin = origin
        self.target = target
        first, *others = lists.each_chunk(self._gram_of)
        self.gram = sum(others, first)

    def _gram_of(self, chunk: Chunk) -> np.ndarray:
        X = np.ones((chunk.starts[-1], len(self.origin) + 1))
        np.subtract(self.lists.features(chunk), self.origin, out=X[:, :-1])
        return X.T @ X

    def loss(self, w: np.ndarray, is_logistic: bool) -> tuple[float, np.ndarray]:
        """The sum over the rows, and its gradient."""

        def of_chunk(chunk: Chunk) -> tuple[float, np.ndarray]:
            rows = self.lists.rows[chunk.rows]
            return _loss(self.lists.X, rows, self.origin, self.target[chunk.rows], w, is_logistic)

        losses, gradients = zip(*self.lists.each_chunk(of_chunk), strict=True)
        return sum(losses), np.sum(gradients, axis=0)


def _regress(lists: Lists, origin: np.ndarray, target: np.ndarray, is_logistic: bool) -> tuple[np.ndarray, float]:
    """The weights, and the score at the origin."""
    design = _Design(lists, origin, target)
    w = _logistic_regression(design) if is_logistic else _least_squares(design)
    return np.where(design.gram.diagonal() > 0, w, 0)[:-1], w[-1]


def _least_squares(design: _Design) -> np.ndarray:
    """The shortest solution, where features depend on each other."""
    # Scaling to a unit diagonal lets one cut-off tell dependent features from small ones.
    scale = inverse_roots(design.gram.diagonal())
    inverse = np.linalg.pinv(design.gram * np.outer(scale, scale), 1e-13, hermitian=True)
    w = np.zeros(len(scale))
    for _ in range(3):  # One Newton step solves it, and the others mend its rounding errors.
        w -= scale * (inverse @ (scale * design.loss(w, is_logistic=False)[1]))
    return w


def _logistic_regression(design: _Design) -> np.ndarray:
    """L-BFGS needs few steps in coordinates that make the Hessian at w = 0 the identity."""
    penalty = np.append(np.ones(len(design.origin)), 0)  # The intercept has none.
    damping = 1e-10 * design.gram.diagonal()  # Beside huge duplicated features, the penalty is lost to rounding.
    root = scipy.linalg.cholesky(design.gram / 4 + np.diag(penalty + damping))

    def weights(v: np.ndarray) -> np.ndarray:
        return scipy.linalg.solve_triangular(root, v, check_finite=False)

    def objective(v: np.ndarray) -> tuple[float, np.ndarray]:
        w = weights(v)
        loss, gradient = design.loss(w, is_logistic=True)
        gradient = scipy.linalg.solve_triangular(root, gradient + penalty * w, trans="T", check_finite=False)
        return loss + penalty @ w**2 / 2, gradient

    options = {"ftol": 1e-14, "gtol": 1e-9, "maxcor": 30}
    return weights(minimize(objective, np.zeros(len(root)), jac=True, method="L-BFGS-B", options=options).x)


@vector_kernel
def _loss(
    X: np.ndarray, rows: np.ndarray, origin: np.ndarray, target: np.ndarray, w: np.ndarray, is_logistic: bool
) -> tuple[float, np.ndarray]:
    loss = 0.0
    gradient = np.zeros(len(w))
    for i in range(len(rows)):
        x = X[rows[i]]
        score = w[-1]
        for f in range(len(x)):
            score += (x[f] - origin[f]) * w[f]
        if is_logistic:
            odds = np.exp(-abs(score))
            error = (1 if score > 0 else odds) / (1 + odds) - target[i]
            loss += np.log1p(odds) + max(score, 0) - target[i] * score
        else:
            error = score - target[i]
            loss += error**2 / 2
        for f in range(len(x)):
            gradient[f] += error * (x[f] - origin[f])
        gradient[-1] += error
    return loss, gradient
