"""What all rankers share: scikit-learn's contract, and the methods that experiments call."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from ltrlib.core.compute import single_threaded_blas
from ltrlib.core.matrix import as_matrix
from ltrlib.core.queries import Queries
from ltrlib.data.ranking_data import RankingData
from ltrlib.metrics.evaluation import mean_metric
from ltrlib.models.scorers import Linear, Scorer
from ltrlib.rankers.lists import Lists

Settings = dict[str, Any]
# From a fitted ranker to its mean metric on the validation queries.
Validate = Callable[["Ranker"], float]


class NothingToLearn(ValueError):
    """No query has two different labels."""


@dataclass
class Rows:
    """Training rows that several fits share."""

    X: np.ndarray
    y: np.ndarray
    queries: Queries

    @cached_property
    def lists(self) -> Lists:
        return Lists.of(self.X, self.y, self.queries, allow_missing=True)


class Candidate(NamedTuple):
    """A fitted ranker, the settings that it was fitted with, and its mean metric on the validation queries."""

    ranker: "Ranker"
    settings: Settings
    validation: float


class Ranker(BaseEstimator):
    """A way to fit a scorer.

    A subclass writes `_fit`, which is handed the training rows as `Lists`. A linear one sets `coef_`, and perhaps
    `intercept_`. Any other also writes `to_scorer`, or else `_predict`, with which it cannot be saved.

    Attributes
    ----------
    reads_labels
        False if a fit needs none of the training labels.
    needs_labels
        False if a fit can do without them, though it may read them.
    handles_missing
        True if features may be NaN. Experiments then leave gaps unfilled.
    """

    __metadata_request__fit: ClassVar = {"qid": True}
    __metadata_request__score: ClassVar = {"qid": True}
    reads_labels: ClassVar[bool] = True
    handles_missing: ClassVar[bool] = False
    coef_: np.ndarray

    @property
    def needs_labels(self) -> bool:
        return self.reads_labels

    def fit(self, X: ArrayLike, y: ArrayLike, qid: ArrayLike) -> Self:
        """Learn from rows in any order.

        Parameters
        ----------
        X
            A row a document, used as given. `ltrlib.compare` and `ltrlib.train` scale it for you.
        y
            Labels of 0 or more, on any scale. Higher is better.
        qid
            Each row's query id.
        """
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy()
        return self._fit_checked(Lists.of(X, y, qid, getattr(self, "feature_names_in_", ()), self.handles_missing))

    def _fit_checked(self, lists: Lists) -> Self:
        if self.needs_labels and not lists.has_pairs.any():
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

    def score(
        self, X: ArrayLike, y: ArrayLike, qid: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Mean NDCG@10. A Pipeline always passes `sample_weight`, which must be None, as every query counts alike."""
        if sample_weight is not None:
            raise ValueError("a ranker's score weighs every query alike, and takes no sample_weight")
        return mean_metric(y, self.predict(X), qid)

    def to_scorer(self) -> Scorer:
        """The fitted ranker as a linear, tree or network scorer, which is all that a saved model holds of it."""
        return Linear(np.asarray(self.coef_, dtype=np.float64), getattr(self, "intercept_", 0.0))

    def _fit(self, lists: Lists) -> None:
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.to_scorer().predict(X)

    # What `compare`, `sweep` and `train` ask of a ranker.

    def default_scaling(self) -> str:
        """The scaling for when the user names none.

        A feature that is constant within a query is of no use to a linear score, so scaling by query loses nothing.
        A score of any other form might use it, and gets the global copy too.
        """
        kind = type(self)
        is_linear = kind._predict is Ranker._predict and kind.to_scorer is Ranker.to_scorer
        return "query" if is_linear else "both"

    def sources(self) -> Settings:
        """The parameters that hold other labelled data, or a `source` that names some.

        Experiments load it, scale it, and check it for leaks.
        """

        def holds_data(name: str, value: Any) -> bool:
            kinds = (RankingData, str, os.PathLike) if name.split("__")[-1] == "source" else RankingData
            return any(isinstance(one, kinds) for one in (value if isinstance(value, list | tuple) else [value]))

        return {name: value for name, value in self.get_params().items() if holds_data(name, value)}

    def for_data(self, data: RankingData, scaling: str) -> Self:
        """An unfitted copy for this data, after this kind of scaling. It must not read the labels."""
        return self.for_features(data.feature_names)

    def for_features(self, names: Sequence[str]) -> Self:
        """An unfitted copy for a matrix with these columns. A parameter that names a feature becomes its position."""
        return clone(self)

    def tuning_grid(self, lists: Lists) -> list[Settings]:
        """The settings worth trying for the parameters left unset, simplest model first."""
        return [{}]

    def with_settings(self, settings: Settings) -> Self:
        """An unfitted copy with these parameters changed."""
        return clone(self).set_params(**settings)

    def fit_rows(self, training: Rows) -> None:
        """`fit`, with rows that are put in order only once for all settings. A subclass's own `fit` is obeyed."""
        if type(self).fit is Ranker.fit:
            lists = training.lists  # A subclass may change its labels in place, so it gets copies.
            self._fit_checked(replace(lists, y=lists.y.copy(), grades=lists.grades.copy()))
        else:
            self.fit(training.X, training.y, qid=training.queries.ids[training.queries.codes])

    def try_settings(self, grid: Sequence[Settings], training: Rows, validate: Validate) -> Iterator[Candidate]:
        """Fit and validate a copy for each setting."""
        for settings in grid:
            ranker = self.with_settings(settings)
            ranker.fit_rows(training)
            yield Candidate(ranker, settings, validate(ranker))

    def unwrapped(self) -> Any:
        """The object of the kind that the user passed in."""
        return self
