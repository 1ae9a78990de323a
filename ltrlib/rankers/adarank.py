"""AdaRank: boosting over queries, on the evaluation metric itself."""

from functools import lru_cache

import numpy as np

from ltrlib.metrics.judge import PAIR_METRICS, parse_metric
from ltrlib.rankers.base import AdditiveRanker
from ltrlib.rankers.lists import Lists

SMALLEST_SHARE = 0.25


class AdaRank(AdditiveRanker):
    """Add single features, favouring the queries that the model ranks worst (Xu and Li, 2007).

    With E the metric and P ∝ exp(-E(model)) the queries' weights, a round takes the feature of highest
    Σ P·E, with the step ½ ln(Σ P(1 + E) / Σ P(1 - E)). That rule can pick one feature for ever, so we add to
    it. A feature that does not raise the training metric gives way to the next best. When none does, steps
    are halved, at most twice. A feature that ranks better in reverse is used with its sign changed.

    Parameters
    ----------
    n_rounds
        100 if unset; `compare` and `train` then tune it.
    metric
        The metric to raise, such as "map" or "ndcg@10". `loss_curve_` is 1 minus its training mean.
    """

    default_rounds = 100

    def __init__(self, n_rounds: int | None = None, metric: str = "map") -> None:
        self.n_rounds = n_rounds
        self.metric = metric

    def _fit(self, lists: Lists) -> None:
        if parse_metric(self.metric)[0] in PAIR_METRICS:
            raise ValueError(f"AdaRank needs a metric of the ranked list, not {self.metric!r}")
        lists = lists.ordered()
        judge, (signs, alone) = lists.judge(self.metric), lists.feature_quality(self.metric)
        scores, quality = np.zeros(len(lists.y)), np.zeros(len(lists.ids))
        column = lru_cache(32)(lists.column)  # The same strong features are tried first in every round.
        rounds: list[tuple[int, float, float]] = []
        share = 1.0
        while len(rounds) < self._rounds() and share >= SMALLEST_SHARE:
            weighted = (alone @ np.exp(-quality) / np.exp(-quality).sum()).round(12)
            for feature in np.argsort(-weighted, kind="stable"):
                step = share * signs[feature] * np.arctanh(min(weighted[feature], 1 - 1e-6))
                trial = scores + step * column(feature)
                if (trial_quality := judge(trial)[:, 0]).mean() > quality.mean() + 1e-12:
                    scores, quality = trial, trial_quality
                    rounds.append((int(feature), step, 1 - quality.mean()))
                    judge.expect(scores)
                    break
            else:
                share /= 2
        self._store(rounds, lists.n_features)
