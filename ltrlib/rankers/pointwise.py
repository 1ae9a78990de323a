"""The document-level baseline, which ignores queries."""

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from ltrlib.core import checks
from ltrlib.core.labels import Relevance
from ltrlib.core.linear_algebra import inverse_roots, row_space
from ltrlib.rankers.base import Ranker
from ltrlib.rankers.lists import Lists

# Beside a feature that is longer than this, as a vector over the rows, the others' penalty is lost to rounding.
LONGEST_FEATURE = 1e6


class Pointwise(Ranker):
    """A linear model of each document's label, with an intercept.

    Parameters
    ----------
    loss
        "logistic" classifies documents as relevant or not, as MAP does, with a penalty of ½‖w‖². A feature whose
        squares add up to more than 10¹² is first scaled down to that, where the penalty is still negligible.
        "squared" is plain least squares on y.
    """

    def __init__(self, loss: str = "logistic") -> None:
        self.loss = loss

    def _fit(self, lists: Lists) -> None:
        X = lists.matrix()
        origin = X[0].copy()
        X -= origin  # A constant feature is now exactly 0.
        # With all features at one length, least squares does not take a small one for one that depends on the others.
        scale = inverse_roots(np.einsum("i,ij,ij->j", lists.row_weights, X, X))
        if checks.one_of("loss", self.loss, ("logistic", "squared")) == "squared":
            X *= scale
            regression = LinearRegression(tol=1e-10).fit(X, lists.y, lists.row_weights)
            self.coef_ = regression.coef_ * scale
        else:
            scale = np.minimum(1, LONGEST_FEATURE * scale)
            X *= scale
            # With fewer rows than features, a fit to the features themselves would cost their cube.
            X, basis = row_space(X) if len(X) < len(scale) else (X, np.eye(len(scale)))
            is_relevant = lists.grades >= Relevance.of(lists.grades).threshold
            regression = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(X, is_relevant, lists.row_weights)
            self.coef_ = regression.coef_[0] @ basis * scale
        self.intercept_ = float(regression.intercept_.sum() - origin @ self.coef_)
