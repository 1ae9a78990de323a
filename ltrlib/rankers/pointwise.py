"""The document-level baseline, which ignores queries."""

import numpy as np
from scipy.special import expit

from ltrlib.core import checks
from ltrlib.rankers.base import Ranker
from ltrlib.rankers.lists import Chunk, Lists


class Pointwise(Ranker):
    """A linear model of each document's label, with an intercept.

    Parameters
    ----------
    loss
        "logistic" classifies documents as relevant (y ≥ 1) or not, with a penalty of ½‖w‖². If that leaves
        one class, as ratings from 1 to 5 do, the cut is the mean label. "squared" is plain least squares on y.
    """

    saved = ("coef_", "intercept_")

    def __init__(self, loss: str = "logistic") -> None:
        self.loss = loss

    def _fit(self, lists: Lists) -> None:
        logistic = checks.one_of("loss", self.loss, ("logistic", "squared")) == "logistic"
        target = (lists.y >= 1).astype(np.float64) if logistic else lists.y
        if target.min() == target.max():
            target = (lists.y > lists.y.mean()).astype(np.float64)
        origin = lists.X[lists.rows[0]].astype(np.float64)
        penalty = np.append(np.full(lists.n_features, float(logistic)), 0)
        w = np.zeros(lists.n_features + 1)

        def newton_terms(chunk: Chunk) -> np.ndarray:
            X = np.column_stack((lists.features(chunk) - origin, np.ones(chunk.starts[-1])))
            fitted = expit(X @ w) if logistic else X @ w
            weighted = X * np.sqrt(fitted * (1 - fitted))[:, None] if logistic else X
            return np.vstack((weighted.T @ weighted, (target[chunk.rows] - fitted) @ X))

        for _ in range(50):  # Least squares is done in one step, and the second confirms it.
            terms = sum(lists.each_chunk(newton_terms), np.zeros(1))
            hessian, descent = terms[:-1] + np.diag(penalty), terms[-1] - penalty * w
            scale = 1 / np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), np.inf))
            step = scale * (np.linalg.pinv(hessian * np.outer(scale, scale), 1e-13, True) @ (scale * descent))
            w += step
            if step @ descent < 1e-9 * len(target):
                break
        self.coef_ = np.where(hessian.diagonal() > penalty, w, 0)[:-1]
        self.intercept_ = float(w[-1] - origin @ self.coef_)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return super()._predict(X) + self.intercept_
