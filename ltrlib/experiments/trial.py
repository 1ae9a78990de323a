"""What every experiment does: scale the data, fit on some queries, and tune on others."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ltrlib.data.folds import Fold
from ltrlib.data.loading import load
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.parallel import Workers, run_jobs
from ltrlib.metrics.judge import Judge
from ltrlib.rankers.base import IterativeRanker, Ranker, Settings
from ltrlib.rankers.lists import Lists
from ltrlib.transfer.sources import listed, prepared


def is_ours(ranker: Any) -> bool:
    return isinstance(ranker, Ranker) and type(ranker).fit is Ranker.fit


class Candidate(NamedTuple):
    """A fitted ranker, its tuned settings, and its mean metric on the validation queries."""

    ranker: Any
    settings: Settings
    validation: float


class Trial:
    """Some systems, and the scaled data that they share."""

    def __init__(self, systems: Mapping[str, Any], data: Any) -> None:
        if not isinstance(systems, Mapping) or not systems:
            raise ValueError("systems must map names to rankers, such as {'RankSVM': ltrlib.RankSVM()}")
        raw = load(data)
        self.data = raw.normalized()
        self.lists = Lists.of_data(self.data)
        self.systems, sources = {}, {}
        for name, ranker in systems.items():
            if isinstance(ranker, type) or not (hasattr(ranker, "fit") and hasattr(ranker, "predict")):
                raise ValueError(f"{name!r} must be an object with fit(X, y, qid) and predict(X), not {ranker!r}")
            self.systems[name] = copy = clone(ranker, safe=False)
            if is_ours(ranker) and hasattr(ranker, "source"):
                for source in listed(ranker.source):
                    if source not in sources:
                        sources[source] = prepared(source, raw, self.data)
                copy.source = [sources[source] for source in listed(ranker.source)]

    def grid(self, system: str, ids: np.ndarray) -> list[Settings]:
        ranker, lists = self.systems[system], self.lists.select(ids)
        return ranker.tuning_grid(lists) if is_ours(ranker) and lists.has_pairs.any() else [{}]

    def fit(self, system: str, ids: np.ndarray, grid: Sequence[Settings] = ({},)) -> list:
        """A ranker for each setting, which has seen the labels of these queries and no others."""
        ranker = self.systems[system]
        if not is_ours(ranker):
            # Other libraries want each query's rows together, and ascending numbers as query ids.
            rows, codes, ranker = self.data.rows_of(ids), self.data.queries.codes, clone(ranker, safe=False)
            rows = rows[np.argsort(codes[rows], kind="stable")]
            ranker.fit(self.data.X[rows], self.data.y[rows], qid=codes[rows])
            return [ranker]
        fitted = list(ranker.fit_each(grid, self.lists.select(ids)))
        for one in fitted:
            if hasattr(one, "source"):
                one.source = None  # A fitted ranker travels between processes without its sources.
        return fitted

    def validate(
        self, cases: Sequence[tuple[str, Fold, list[Settings]]], metric: str, workers: Workers
    ) -> list[list[Candidate]]:
        """For each (system, fold, grid), a candidate for each setting."""
        jobs, owners = [], []
        for case, (system, fold, grid) in enumerate(cases):
            one_fit = isinstance(self.systems[system], IterativeRanker)
            for part in [grid] if one_fit else [[settings] for settings in grid]:
                jobs.append((system, fold, part, metric))
                owners.append(case)
        candidates: list[list[Candidate]] = [[] for _ in cases]
        for case, found in zip(owners, run_jobs(_validate, self, jobs, workers, self.data.X.size), strict=True):
            candidates[case] += found
        return candidates


def _validate(trial: Trial, job: tuple[str, Fold, list[Settings], str]) -> list[Candidate]:
    system, fold, grid, metric = job
    rankers, rows = trial.fit(system, fold.train, grid), trial.data.rows_of(fold.validation)
    X, judge = trial.data.X[rows], Judge(trial.data.y[rows], trial.data.queries.codes[rows], [metric])
    return [
        Candidate(ranker, settings, float(np.nan_to_num(judge(ranker.predict(X))).mean()))
        for ranker, settings in zip(rankers, grid, strict=True)
    ]


def best(qualities: Sequence[float]) -> int:
    """The first of the highest, which is the simplest model."""
    return int(np.argmax(np.round(qualities, 10)))


def held_out_rows(data: RankingData, folds: Sequence[Fold]) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the rows that some fold tests on, in file order, and each fold's."""
    each = [data.rows_of(fold.test) for fold in folds]
    return np.sort(np.concatenate(each)), each
