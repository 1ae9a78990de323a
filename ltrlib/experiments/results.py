"""`Results`: one long table of per-query scores, and the views that derive from it."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.core.labels import Relevance
from ltrlib.core.origin import Origin, stamped
from ltrlib.core.table import Table, stack
from ltrlib.data.folds import Fold
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.efficiency import LABELLED, efficiency
from ltrlib.experiments.held_out import HeldOut
from ltrlib.experiments.pages import Pages
from ltrlib.experiments.pooling import collections
from ltrlib.experiments.significance import ALPHA, WEIGHT, Pair, Sample, corrected, pooled_tests
from ltrlib.experiments.tuning import first_best
from ltrlib.metrics.evaluation import DEFAULT_METRICS
from ltrlib.metrics.evaluator import Metrics, by_name
from ltrlib.models.model import Model


@dataclass
class Run:
    """An experiment on one data set with one seed. A sweep makes too many models to keep."""

    origin: Origin
    held_out: HeldOut
    rows: pd.DataFrame
    models: dict[str, list[Model]] = field(default_factory=dict)
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    chosen: list[dict[str, Any]] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Results:
    """What `compare` or `sweep` found. Each of its tables says in its `attrs` what made it.

    Attributes
    ----------
    baseline
        The system that `tests` sets the others against.
    factors
        What a sweep varied: those of its grid, and the fraction of the labels.
    is_several
        Whether there was a list of data sets or seeds. If so, means name their data, and tests average the sources.
    """

    runs: list[Run]
    baseline: str
    factors: list[str] = field(default_factory=list)
    is_several: bool = False

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The long table: a row for each data set, seed, level of the factors, system, draw and test query."""
        tables = [run.rows.assign(data=run.origin["data"], seed=run.origin["seed"]) for run in self.runs]
        table = pd.concat(tables, ignore_index=True)
        return self._stamped(table[[*self._keys, *table.columns.drop(self._keys)]])

    @property
    def origins(self) -> list[Origin]:
        return [run.origin for run in self.runs]

    @property
    def metrics(self) -> list[str]:
        return self.runs[0].held_out.names

    @property
    def systems(self) -> list[str]:
        return list(self.rows["system"].unique())

    @property
    def _keys(self) -> list[str]:
        return ["data", *self.factors, "system"]

    def _stamped(self, table: pd.DataFrame) -> pd.DataFrame:
        return stamped(table, self.origins)

    # Means

    @cached_property
    def per_query(self) -> pd.DataFrame:
        """A row for each system and test query, with a column a metric. Draws and seeds are averaged."""
        fold = ["fold"] if self.rows["seed"].nunique() == 1 else []
        groups = _grouped(self.rows, [*self._keys, *fold, "qid"])
        return self._stamped(groups[[WEIGHT, *self.metrics]].mean().reset_index())

    def means(self) -> pd.DataFrame:
        """Each system's mean over queries, with a column a metric."""
        means = self._means(self._keys)
        return self._stamped(means if self.is_several else means.droplevel("data"))

    def _means(self, keys: list[str]) -> pd.DataFrame:
        """Under `letor` a mean is that of the folds' means, as published."""
        parts = [*keys, "fold"] if self.origins[0]["convention"] == "letor" else keys
        rows = self.rows.set_index(parts)
        values = rows[self.metrics]
        weights = values.notna().mul(rows[WEIGHT].to_numpy(), axis=0)
        means = _grouped(values * weights.to_numpy(), parts).sum() / _grouped(weights, parts).sum()
        return _grouped(means, keys).mean()

    def intervals(self) -> pd.DataFrame:
        """A row for each mean, with its 95% interval: over the test queries, or in a sweep over the draws."""
        keys = [*self._keys, LABELLED] if self.factors else self._keys
        samples = self._means([*keys, "seed", "draw"]).reset_index() if self.factors else self.per_query
        rows = [
            (*levels, metric, *Sample.of(part[metric], part.get(WEIGHT, 1)).interval())
            for levels, part in _grouped(samples, keys)
            for metric in self.metrics
        ]
        return self._stamped(pd.DataFrame(rows, columns=[*keys, "metric", "mean", "low", "high"]))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The `means` of a comparison, or the `intervals` of a sweep, which are ready to plot as curves."""
        return self.intervals() if self.factors else self.means()

    def as_published(self, metrics: Metrics = DEFAULT_METRICS) -> pd.DataFrame:
        """The means of the held-out scores, measured as LETOR's tables are."""
        letor = HeldOut(self.data, self.folds, metrics, "letor", None, None)
        tables = {name: letor.measure(np.array([scores, scores])) for name, scores in self.scores.items()}
        return Results([Run(self.origins[0] | {"convention": "letor"}, letor, stack(tables, "system"))], "").means()

    # Tests

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each system against the baseline: the difference, its 95% interval, wins and losses, and p."""
        return self.test()

    def test(
        self, pairs: Sequence[Pair] | None = None, metrics: Metrics | None = None, by: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Paired tests of each (system, baseline) on each collection, and then in rows whose `data` is "pooled".

        A sweep is tested at each level of the factors `by`, and averaged over the others. If unset, those are all
        the factors, but for the source where there are several data sets. All tests of one collection and metric
        are one Holm family, so no level wins by luck.
        """
        if by is None:
            by = [factor for factor in self.factors if factor != "source" or not self.is_several]
        return self._test(pairs, metrics, by, self.rows["data"].map(self.collections))

    def _test(
        self, pairs: Sequence[Pair] | None, metrics: Metrics | None, by: Sequence[str], collection: pd.Series
    ) -> pd.DataFrame:
        systems = self.systems
        pairs = [(name, self.baseline) for name in systems if name != self.baseline] if pairs is None else pairs
        pairs = [(checks.one_of("a system", a, systems), checks.one_of("a baseline", b, systems)) for a, b in pairs]
        names = [checks.one_of("a metric", name, self.metrics) for name in by_name(metrics or self.metrics)]
        by = [checks.one_of("a factor in by", factor, self.factors) for factor in by]
        rows = self.rows.assign(data=collection)
        tests = [
            dict(zip(by, levels, strict=True)) | test
            for levels, part in (_grouped(rows, by) if by else [((), rows)])
            for test in pooled_tests(dict(list(part.groupby("data", sort=False))), names, pairs)
        ]
        return self._stamped(corrected(tests, by))

    @cached_property
    def collections(self) -> dict[str, str]:
        """For each data set's name, the collection that it counts as in the tests."""
        return collections({run.origin["data"]: run.held_out.data for run in self.runs})

    def efficiency(self, baseline: str | None = None, metric: str = "ndcg@10") -> pd.DataFrame:
        """How many times the labels the baseline needs to match each system, with a 95% bootstrap interval.

        That is the fewest labels at which the baseline's curve reaches the system's mean. The curve is made never
        to fall, and is interpolated in the logarithm of the labels. Where the match lies outside the sweep, `bound`
        says that the figure is "at least" or "at most". A flat curve gives no figure, and nor does a fraction of 0.
        """
        if not self.factors or not self.rows["fraction"].any():
            raise ValueError("efficiency needs the results of a sweep, with fractions above 0")
        checks.one_of("metric", metric, self.metrics)
        keys = ["data", *self.factors[:-1]]
        tables = [
            efficiency(rows, baseline or self.baseline, metric).assign(**dict(zip(keys, levels, strict=True)))
            for levels, rows in _grouped(self.rows.query("fraction > 0"), keys)
        ]
        return self._stamped(pd.concat(tables, ignore_index=True))

    # One data set, and what was trained on it

    @property
    def results(self) -> dict[str, list["Results"]]:
        """For each data set's name, its results with each seed."""
        apart: dict[str, list[Results]] = {}
        for run in self.runs:
            apart.setdefault(run.origin["data"], []).append(replace(self, runs=[run], is_several=False))
        return apart

    def __getitem__(self, name: str) -> "Results":
        """One data set's results, with the first seed."""
        return self.results[checks.one_of("the data set", name, self.results)][0]

    @property
    def first(self) -> "Results":
        return self[self.origins[0]["data"]]

    @property
    def _run(self) -> Run:
        if len(self.runs) > 1:
            raise ValueError(f"pick one data set first, as in results[{self.origins[0]['data']!r}]")
        return self.runs[0]

    @property
    def data(self) -> RankingData:
        return self._run.held_out.data

    @property
    def folds(self) -> Sequence[Fold]:
        return self._run.held_out.folds

    @property
    def relevance(self) -> Relevance:
        """Which labels counted as relevant, and NDCG's gain."""
        return self._run.held_out.evaluator.relevance

    @property
    def models(self) -> Mapping[str, list[Model]]:
        """By system, the model of each fold."""
        return self._run.models

    @property
    def rankers(self) -> dict[str, list]:
        """By system, the ranker fitted in each fold."""
        return {system: [model.ranker for model in models] for system, models in self.models.items()}

    @property
    def scores(self) -> Mapping[str, np.ndarray]:
        """By system, each row's held-out score, or NaN if it was never tested."""
        return self._run.scores

    @property
    def chosen(self) -> pd.DataFrame:
        """For each system and fold: the first metric in validation, how many settings were tried, and which won."""
        return pd.DataFrame(self._run.chosen)

    @property
    def validation(self) -> pd.Series:
        """Each trained system's first metric on the validation queries, averaged over the folds."""
        return self.chosen.groupby("system", sort=False)["validation"].mean()

    def choose(self, system: str | None = None) -> str:
        """The name of the system that did best on the validation queries, unless one is given."""
        if system is not None:
            return checks.one_of("system", system, self.models)
        return self.validation.index[first_best(self.validation.to_numpy())]

    # For a reader

    def conditions(self) -> str:
        """What a reader must know beside the means."""
        runs = {run.origin["data"]: run.held_out for run in self.runs}
        sizes = ", ".join(f"{name} ({len(held_out.queries):,})" for name, held_out in runs.items())
        weighted = any((held_out.queries[WEIGHT] != 1).any() for held_out in runs.values())
        text = f"{'Weighted means' if weighted else 'Means'} over the test queries of {sizes}"
        origin = self.origins[0]
        evaluator = self.runs[0].held_out.evaluator
        if isinstance(evaluator, Pages):
            text += f". {evaluator}"
        elif len(runs) == 1:
            text += (
                f", of which {(evaluator.n_relevant == 0).sum():,} have nothing relevant and count."
                f" In the {origin['convention']} convention here, {evaluator.relevance}."
            )
        else:
            text += f", in the {origin['convention']} convention."
        if (n_repeats := origin.get("draws", 1) * len(self.runs) // len(runs)) > 1:
            text += f" Each query is averaged over {n_repeats} {'draws' if self.factors else 'seeds'}."
        if any(held_out.data.retrieval for held_out in runs.values()):
            text += " Relevant documents that were not retrieved count too."
        for name, held_out in runs.items():
            if len(held_out.folds) == 1 and (share := held_out.data.recurring_share(held_out.folds[0])):
                text += f" {100 * share:.3g}% of the test queries of {name} recur among those that were learned from."
        tuned = {row["system"] for run in self.runs for row in run.chosen if row["settings tried"] > 1}
        trained = dict.fromkeys(row["system"] for run in self.runs for row in run.chosen)
        if untuned := [str(name) for name in trained if name not in tuned]:
            text += f" Not tuned: {'; '.join(untuned)}."
        if saved := [str(name) for name, kind in origin["systems"].items() if kind == "Model()"]:
            text += f" Trained beforehand, and flattered by any of these queries seen then: {'; '.join(saved)}."
        return text

    def table(self, metrics: Sequence[str] = ()) -> Table:
        """The means for a paper, with a column for each data set and metric, and a block for each level of the factors.

        A star is about its own column, so here data sets of one collection are tested apart.
        """
        names = list(by_name(metrics or self.metrics))
        keys = [*self.factors, "system"]
        tests = self._test(None, names, self.factors, self.rows["data"]).set_index(keys)
        means = {}
        stars = {}
        for data, rows in self._means(self._keys).groupby("data", sort=False):
            for metric in names:
                column = f"{data} {metric.upper()}" if len(self.results) > 1 else metric.upper()
                means[column] = rows[metric].droplevel("data")
                stars[column] = tests.loc[(tests["data"] == data) & (tests["metric"] == metric), "p_holm"]
        frame = pd.concat(means, axis=1, sort=False)
        if self.factors:  # A system that only a later data set has must join its block.
            frame = frame.iloc[np.argsort(_grouped(frame, self.factors).ngroup().to_numpy(), kind="stable")]
        marked = pd.DataFrame({column: p.reindex(frame.index).to_numpy() < ALPHA for column, p in stars.items()})
        caption = (
            f"{self.conditions()} A star marks a significant difference from {self.baseline}"
            f" (paired t test, Holm's correction, p < {ALPHA})."
        )
        return Table(self._stamped(frame.reset_index()), caption, best=list(means), marked=marked, blocks=self.factors)

    def to_latex(self, metrics: Sequence[str] = ()) -> str:
        """`table` as LaTeX, with the best of each block in bold. It needs booktabs."""
        return self.table(metrics).latex()

    def __repr__(self) -> str:
        table = self.table()
        return f"{textwrap.fill(table.caption, 100)}\n{table.text()}"

    def _repr_html_(self) -> str:
        return self.table().captioned()


def _grouped(table: pd.DataFrame, keys: list[str]) -> Any:
    """In the order given. None may be a factor's level."""
    return table.groupby(keys, sort=False, dropna=False)
