"""`compare`: systems side by side on held-out queries."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.data.folds import Fold
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.parallel import Workers
from ltrlib.experiments.significance import mean_interval, paired_tests
from ltrlib.experiments.trial import Trial, best, held_out_rows
from ltrlib.metrics.evaluation import DEFAULT_METRICS, metric_names
from ltrlib.metrics.judge import Judge
from ltrlib.rankers.base import NothingToLearn


@dataclass(eq=False, repr=False)
class Report:
    """What `compare` found.

    Attributes
    ----------
    per_query
        A row for each system and test query, with its fold and a column a metric.
    chosen
        For each system and fold, the tuned settings and the first metric on the validation queries.
    rankers, scores
        By system: the ranker fitted in each fold, and each row's held-out score (NaN if never tested).
    data, folds
        The scaled data, and each fold's query ids.
    """

    per_query: pd.DataFrame
    chosen: pd.DataFrame
    rankers: dict[str, list]
    scores: dict[str, np.ndarray]
    data: RankingData
    folds: Sequence[Fold]
    metrics: list[str]
    baseline: str
    convention: str
    queries_without_relevant: int

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each system's mean over queries. Under `letor` it is the mean of the folds' means, as published."""
        rows = self.per_query
        if self.convention == "letor":
            rows = rows.groupby(["system", "fold"], sort=False)[self.metrics].mean().reset_index()
        return rows.groupby("system", sort=False)[self.metrics].mean()

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each system against the baseline: the difference, its 95% interval, wins and losses, and p."""
        return self.test([(system, self.baseline) for system in self.rankers if system != self.baseline])

    def test(self, pairs: Sequence[tuple[str, str]], metrics: str | Sequence[str] | None = None) -> pd.DataFrame:
        """As `tests`, for any (system, baseline) pairs. They are one Holm family for each metric."""
        return paired_tests(self.per_query, metric_names(metrics or self.metrics), pairs)

    def choose(self, system: str | None = None) -> str:
        """The name of the system that did best on the validation queries, unless one is given."""
        if system is not None:
            return checks.one_of("system", system, self.rankers)
        means = self.chosen.groupby("system", sort=False)["validation"].mean()
        return means.index[best(means.to_numpy())]

    def intervals(self) -> pd.DataFrame:
        """Each system's mean of each metric, with its 95% interval over queries."""
        rows = [
            (system, metric, *mean_interval(values[metric].dropna().to_numpy()))
            for system, values in self.per_query.groupby("system", sort=False)
            for metric in self.metrics
        ]
        return pd.DataFrame(rows, columns=["system", "metric", "mean", "low", "high"])

    def _heading(self) -> str:
        return (
            f"{self.data.name}, {self.convention} convention. Test queries: {self.per_query['qid'].nunique()}, "
            f"of which {self.queries_without_relevant} with nothing relevant. p is against {self.baseline}, after Holm."
        )

    def _overview(self) -> pd.DataFrame:
        p = self.tests.pivot(index="system", columns="metric", values="p_holm").reindex(columns=self.metrics)
        return self.summary.join(p.add_prefix("p: "))

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._overview().to_string(float_format='%.4f', na_rep='')}"

    def _repr_html_(self) -> str:
        table = self._overview().to_html(float_format="%.4f", na_rep="", index_names=False)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(self._heading())}</p>{table}</div>'


def compare(
    systems: Mapping[str, Any],
    data: Any,
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    baseline: str | None = None,
    convention: str = "default",
    n_folds: int | None = None,
    seed: int = 0,
    workers: Workers = None,
) -> Report:
    """Scale features per query, then in each fold train, tune on the validation queries, and test.

    Parameters
    ----------
    systems
        Rankers by name. Only what they leave unset is tuned. Any object with `fit(X, y, qid)` and
        `predict(X)` will do.
    data
        A RankingData, or anything that `load` takes.
    metrics, convention
        As in `evaluate`. Tuning uses the first metric, in the default convention.
    baseline
        The system that the others are tested against. If unset, the first.
    n_folds, seed
        As in `RankingData.folds`.
    workers
        A number of processes, or a Dask scheduler's address. If unset, all cores once the work proves long.
    """
    names, trial = metric_names(metrics), Trial(systems, data)
    baseline = checks.one_of("baseline", next(iter(systems)) if baseline is None else baseline, systems)
    data, folds = trial.data, trial.data.fold_ids(n_folds, seed)
    tested, fold_rows = held_out_rows(data, folds)
    judge = Judge(data.y[tested], data.qid[tested], names, convention, data.doc_id[tested])
    fold_of = {qid: number for number, fold in enumerate(folds, 1) for qid in fold.test}
    queries = {"fold": [fold_of[qid] for qid in judge.queries.ids], "qid": judge.queries.ids}

    for number, fold in enumerate(folds, 1):
        if not trial.lists.select(fold.train).has_pairs.any():
            raise NothingToLearn(
                f"{data.name}: all labels are equal within every training query of fold {number}. "
                f"Only {trial.lists.has_pairs.sum()} of its {len(data.queries)} queries have two different labels"
            )

    cases = [(system, fold, trial.grid(system, fold.train)) for system in systems for fold in folds]
    candidates = iter(trial.validate(cases, names[0], workers))
    rankers, scores, chosen, tables = {}, {}, [], []
    for system in systems:
        winners = [found[best([c.validation for c in found])] for found in (next(candidates) for _ in folds)]
        rankers[system], scores[system] = [winner.ranker for winner in winners], np.full(len(data), np.nan)
        for number, (winner, rows) in enumerate(zip(winners, fold_rows, strict=True), 1):
            scores[system][rows] = winner.ranker.predict(data.X[rows])
            chosen.append({"system": system, "fold": number, "validation": winner.validation, **winner.settings})
        values = dict(zip(names, judge(scores[system][tested]).T, strict=True))
        tables.append(pd.DataFrame({"system": system, **queries, **values}))
    per_query, n_empty = pd.concat(tables, ignore_index=True), int((judge.n_relevant == 0).sum())
    return Report(per_query, pd.DataFrame(chosen), rankers, scores, data, folds, names, baseline, convention, n_empty)
