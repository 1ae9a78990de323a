"""`sweep`: systems side by side when only some of the training queries are labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.data.folds import shuffled
from ltrlib.experiments.parallel import Workers, run_jobs
from ltrlib.experiments.significance import mean_interval, paired_tests
from ltrlib.experiments.trial import Trial
from ltrlib.metrics.evaluation import DEFAULT_METRICS, metric_names
from ltrlib.metrics.judge import Judge
from ltrlib.rankers.base import NothingToLearn

FRACTIONS = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)
N_RESAMPLES = 1000


@dataclass(eq=False, repr=False)
class Sweep:
    """What `sweep` found. `values` is indexed by system, fraction, draw, test query and metric.

    `labelled` has the number of labelled queries at each fraction, averaged over the folds.
    """

    values: np.ndarray
    systems: list[str]
    fractions: list[float]
    labelled: np.ndarray
    qid: np.ndarray
    metrics: list[str]

    @cached_property
    def per_query(self) -> pd.DataFrame:
        """Each test query's metrics, averaged over the draws."""
        index = pd.MultiIndex.from_product(
            (self.systems, self.fractions, self.qid), names=("system", "fraction", "qid")
        )
        return pd.DataFrame(self.values.mean(axis=2).reshape(len(index), -1), index, self.metrics).reset_index()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each mean, with its 95% interval over the draws."""
        means = np.nanmean(self.values, axis=3)
        rows = [
            (system, fraction, self.labelled[f], metric, *mean_interval(means[s, f, :, m]))
            for (s, system), (f, fraction), (m, metric) in product(
                enumerate(self.systems), enumerate(self.fractions), enumerate(self.metrics)
            )
        ]
        return pd.DataFrame(rows, columns=["system", "fraction", "labelled queries", "metric", "mean", "low", "high"])

    def test(
        self, pairs: Sequence[tuple[str, str]] | None = None, metrics: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Paired tests over queries of (system, baseline) pairs, which by default set the first against the rest.

        The pairs are one Holm family at each fraction and metric.
        """
        pairs = [(system, self.systems[0]) for system in self.systems[1:]] if pairs is None else pairs
        tests = {
            fraction: paired_tests(rows, metric_names(metrics or self.metrics), pairs)
            for fraction, rows in self.per_query.groupby("fraction")
        }
        return pd.concat(tests, names=["fraction", None]).reset_index(level=0).reset_index(drop=True)

    def test_against_more(self, system: str, baseline: str, times: float, metric: str = "ndcg@10") -> pd.DataFrame:
        """Test `system` against `baseline` with `times` the labels, wherever the sweep has both fractions."""
        rows = self.per_query[self.per_query["system"].isin([system, baseline])]
        rows = rows.assign(
            fraction=rows["fraction"].mask(rows["system"] == baseline, rows["fraction"] / times).round(9)
        )
        both = [(f, part) for f, part in rows.groupby("fraction") if part["system"].nunique() == 2]
        tests = [paired_tests(part, [metric], [(system, baseline)]).assign(fraction=f) for f, part in both]
        return pd.concat(tests, ignore_index=True) if tests else self.test([(system, baseline)], metric).iloc[:0]

    def efficiency(self, baseline: str | None = None, metric: str = "ndcg@10") -> pd.DataFrame:
        """How many times the labels the baseline needs to match each system, with a 95% bootstrap interval.

        The baseline's curve is made never to fall and is interpolated in the logarithm of the labels.
        Where the match lies outside the sweep, `bound` says that the figure is "at least" or "at most".
        """
        first = self.systems.index(checks.one_of("baseline", baseline or self.systems[0], self.systems))
        values = self.values[..., self.metrics.index(checks.one_of("metric", metric, self.metrics))]
        rng, (n_draws, n_queries) = np.random.default_rng(0), values.shape[2:]
        means = [values.mean(axis=(2, 3))]
        for _ in range(N_RESAMPLES):
            draws, queries = (np.bincount(rng.integers(n, size=n), minlength=n) / n for n in (n_draws, n_queries))
            means.append(values @ queries @ draws)
        curves = [np.maximum.accumulate(mean[first]) for mean in means]
        needed = np.exp([np.interp(m, curve, np.log(self.labelled)) for m, curve in zip(means, curves, strict=True)])
        low, high = np.quantile(needed[1:] / self.labelled, (0.025, 0.975), axis=0)
        columns = {
            "labelled queries": np.broadcast_to(self.labelled, low.shape),
            "baseline needs": needed[0],
            "efficiency": needed[0] / self.labelled,
            "low": low,
            "high": high,
            "bound": np.select([means[0] > curves[0][-1], means[0] < curves[0][0]], ["at least", "at most"], ""),
        }
        index = pd.MultiIndex.from_product((self.systems, self.fractions), names=("system", "fraction"))
        table = pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index)
        return table.drop(self.systems[first], level="system").reset_index()

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="%.4f")


def sweep(
    systems: Mapping[str, Any],
    data: Any,
    fractions: float | Sequence[float] = FRACTIONS,
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    n_draws: int = 10,
    seed: int = 0,
    workers: Workers = None,
) -> Sweep:
    """Train on random shares of each fold's training queries, and test on the fold's test queries.

    Draws are nested across fractions and the same for every system. No system sees any other target label,
    so nothing is tuned. Where a draw has no pair to learn from, all documents tie.

    Parameters
    ----------
    systems, data, metrics, workers
        As in `compare`. Metrics use the default convention.
    fractions
        Shares from above 0 to 1. Each is rounded to whole queries, and to at least one.
    n_draws, seed
        How many draws to make, and their seed.
    """
    shares = sorted({checks.positive("each fraction", f) for f in np.atleast_1d(fractions).tolist()})
    if not shares or shares[-1] > 1:
        raise ValueError(f"fractions must be above 0 and at most 1, not {fractions!r}")
    names, trial, draws = metric_names(metrics), Trial(systems, data), range(checks.whole_number("n_draws", n_draws))
    folds = trial.data.fold_ids(seed=checks.whole_number("seed", seed, 0))
    sizes = np.array([[max(1, round(share * len(fold.train))) for share in shares] for fold in folds])
    tests = []
    for fold in folds:
        rows = trial.data.rows_of(fold.test)
        tests.append((rows, Judge(trial.data.y[rows], trial.data.qid[rows], names)))
    orders = [[shuffled(fold.train, [seed, i, draw]) for draw in draws] for i, fold in enumerate(folds)]

    def job(system: str, f: int, draw: int, i: int) -> tuple[str, int, int, int]:
        """Equal fits get equal jobs, and run once."""
        size = sizes[i, f] if getattr(trial.systems[system], "reads_labels", True) else len(folds[i].train)
        return system, i, draw if size < len(folds[i].train) else 0, size

    wanted = [job(*cell) for cell in product(systems, range(len(shares)), draws, range(len(folds)))]
    jobs = list(dict.fromkeys(wanted))
    results = dict(zip(jobs, run_jobs(_test, (trial, orders, tests), jobs, workers, trial.data.X.size), strict=True))
    values = np.concatenate([results[one] for one in wanted]).reshape(
        len(systems), len(shares), n_draws, -1, len(names)
    )
    qid = np.concatenate([judge.queries.ids for _, judge in tests])
    return Sweep(values, list(systems), shares, sizes.mean(axis=0), qid, names)


def _test(shared: tuple[Trial, list, list], job: tuple[str, int, int, int]) -> np.ndarray:
    (trial, orders, tests), (system, fold, draw, size) = shared, job
    rows, judge = tests[fold]
    try:
        return judge(trial.fit(system, orders[fold][draw][:size])[0].predict(trial.data.X[rows]))
    except NothingToLearn:
        return judge(np.zeros(len(rows)))
