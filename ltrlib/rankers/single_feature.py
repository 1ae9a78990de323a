"""One feature as the score, such as BM25."""

import numpy as np

from ltrlib.core import checks
from ltrlib.rankers.base import Ranker
from ltrlib.rankers.lists import Lists


class SingleFeature(Ranker):
    """Rank by one feature.

    Parameters
    ----------
    feature
        A column's position from 0, or its name as text: OHSUMED's BM25 is 20 or "21". Names need
        `compare`, `train` or a DataFrame. If unset, the feature and sign with the best training metric.
    metric
        The metric that picks an unset feature.
    """

    def __init__(self, feature: int | str | None = None, metric: str = "map") -> None:
        self.feature = feature
        self.metric = metric

    def _fit(self, lists: Lists) -> None:
        sign = 1
        if self.feature is None:
            signs, quality = lists.feature_quality(self.metric)
            position = int(np.nanmean(quality, axis=1).round(12).argmax())
            sign = signs[position]
        elif isinstance(self.feature, str):
            if not lists.names:
                raise ValueError(f"X has no column names, so give feature {self.feature!r} as a position from 0")
            position = lists.names.index(checks.one_of("feature", self.feature, lists.names))
        elif (position := checks.whole_number("feature", self.feature, 0)) >= lists.n_features:
            raise ValueError(f"feature must be a position from 0 to {lists.n_features - 1}, not {position}")
        self.feature_, self.coef_ = position, np.zeros(lists.n_features)
        self.coef_[position] = sign
