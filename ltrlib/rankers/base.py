"""What all rankers share: scikit-learn's contract, and a hook for tuning."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from ltrlib.core import checks
from ltrlib.core.compute import single_threaded_blas
from ltrlib.core.matrix import as_matrix, dot_rows, require_finite
from ltrlib.metrics.evaluation import mean_metric
from ltrlib.rankers.lists import Lists

Settings = dict[str, Any]


class NothingToLearn(ValueError):
    """No query has two different labels."""


class Ranker(BaseEstimator):
    """A learner of scores. A subclass writes `_fit`, and `_predict` unless it is linear."""

    __metadata_request__fit: ClassVar = {"qid": True}
    __metadata_request__score: ClassVar = {"qid": True}
    # The fitted attributes that scoring needs, which are all that a saved model holds.
    saved: ClassVar[tuple[str, ...]] = ("coef_",)
    reads_labels: ClassVar[bool] = True
    coef_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike, qid: ArrayLike) -> Self:
        """Learn from rows in any order.

        Parameters
        ----------
        X
            A row a document, used as given. `ltrlib.compare` and `ltrlib.train` scale it for you.
        y
            Labels of 0 or more. Higher is better.
        qid
            Each row's query id.
        """
        lists = Lists.of(X, y, qid, X.columns if isinstance(X, pd.DataFrame) else ())
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy()
        return self.fit_lists(lists)

    def fit_lists(self, lists: Lists) -> Self:
        if self.reads_labels and not lists.has_pairs.any():
            raise NothingToLearn("all labels are equal within every query, so there is no order to learn")
        with single_threaded_blas():
            self._fit(lists)
        self.n_features_in_ = lists.n_features
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """A score for each row, in the order given. Higher ranks first. DataFrames match by column name."""
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"call fit on this {type(self).__name__} before predict")
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            X = X[self.feature_names_in_]
        X = as_matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {X.shape[1]} features, but the ranker was fitted on {self.n_features_in_}")
        return self._predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """Mean NDCG@10."""
        return mean_metric(y, self.predict(X), qid)

    def tuning_grid(self, lists: Lists) -> list[Settings]:
        """The settings worth trying for the parameters left unset, simplest model first."""
        return [{}]

    def fit_each(self, grid: Sequence[Settings], lists: Lists) -> Iterator[Self]:
        """A fitted copy for each setting."""
        return (clone(self).set_params(**settings).fit_lists(lists) for settings in grid)

    def _fit(self, lists: Lists) -> None:
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        scores = dot_rows(X, self.coef_)
        if not np.isfinite(scores).all():
            require_finite(X)
        return scores


class IterativeRanker(Ranker):
    """A ranker whose every round is a model, so that tuning the rounds costs one fit.

    `loss_curve_` has the training loss after each round. It is shorter than asked if training converged.
    """

    rounds_parameter: ClassVar[str] = "n_rounds"
    default_rounds: ClassVar[int] = 300
    loss_curve_: np.ndarray

    def after(self, n_rounds: int) -> Self:
        """The fitted ranker as it stood after `n_rounds` rounds or epochs."""
        if checks.whole_number(self.rounds_parameter, n_rounds) > self._rounds():
            raise ValueError(f"the ranker was fitted for {self._rounds()} rounds, fewer than {n_rounds}")
        earlier = copy.copy(self)
        setattr(earlier, self.rounds_parameter, n_rounds)
        earlier.loss_curve_ = self.loss_curve_[:n_rounds]
        earlier._keep(n_rounds)
        return earlier

    def tuning_grid(self, lists: Lists) -> list[Settings]:
        if getattr(self, self.rounds_parameter) is not None:
            return [{}]
        # Shorter models win on few validation queries mostly by chance.
        steps = (10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300)
        return [{self.rounds_parameter: n} for n in steps if n <= self.default_rounds]

    def fit_each(self, grid: Sequence[Settings], lists: Lists) -> Iterator[Self]:
        longest = next(super().fit_each(grid[-1:], lists))
        return (longest.after(settings.get(self.rounds_parameter, longest._rounds())) for settings in grid)

    def _rounds(self) -> int:
        asked = getattr(self, self.rounds_parameter)
        return self.default_rounds if asked is None else checks.whole_number(self.rounds_parameter, asked)

    def _keep(self, n_rounds: int) -> None:
        """Drop the later rounds from the fitted attributes."""
        raise NotImplementedError


class AdditiveRanker(IterativeRanker):
    """Round t adds `steps_[t]` times the feature `features_[t]` to the score."""

    def _store(self, rounds: list[tuple[int, float, float]], n_features: int) -> None:
        features, self.steps_, self.loss_curve_ = np.array(rounds).reshape(-1, 3).T
        self.features_, self.coef_ = features.astype(np.int64), np.zeros(n_features)
        self._keep(len(rounds))

    def _keep(self, n_rounds: int) -> None:
        self.features_, self.steps_ = self.features_[:n_rounds], self.steps_[:n_rounds]
        self.coef_ = np.bincount(self.features_, self.steps_, len(self.coef_)).astype(np.float64)
