"""The document-level baseline, which ignores queries."""

import numpy as np
from scipy.special import expit

from ltrlib.core import checks
from ltrlib.core.labels import Relevance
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
        penalty = np.append(np.full(lists.n_features, float(is_logistic)), 0)  # The last weight is the intercept.
        w = np.zeros(lists.n_features + 1)

        def derivatives(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
            X = np.column_stack((lists.features(chunk) - origin, np.ones(chunk.starts[-1])))
            fitted = expit(X @ w) if is_logistic else X @ w
            weighted = X * np.sqrt(fitted * (1 - fitted))[:, None] if is_logistic else X
            return (fitted - target[chunk.rows]) @ X, weighted.T @ weighted

        for _ in range(50):  # Newton's method. Least squares is done in one step, and the second confirms it.
            gradients, hessians = zip(*lists.each_chunk(derivatives), strict=True)
            gradient = sum(gradients) + penalty * w
            hessian = sum(hessians) + np.diag(penalty)
            # Scaling to a unit diagonal lets one cut-off tell dependent features from small ones.
            scale = 1 / np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), np.inf))
            step = -scale * (np.linalg.pinv(hessian * np.outer(scale, scale), 1e-13, True) @ (scale * gradient))
            w += step
            if -step @ gradient < 1e-9 * len(target):
                break
        self.coef_ = np.where(hessian.diagonal() > penalty, w, 0)[:-1]
        self.intercept_ = float(w[-1] - origin @ self.coef_)
