"""`train`: tune a ranker, fit it to all the judgments, and make it a model that can be saved."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltrlib.core.labels import Relevance
from ltrlib.data.folds import Fold
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.experiment import Experiment, Split
from ltrlib.experiments.leaks import check_metrics_can_change
from ltrlib.experiments.pages import as_dcg
from ltrlib.experiments.parallel import Workers, run_jobs
from ltrlib.experiments.tuning import Grid, Objective, first_best, settings_to_try
from ltrlib.metrics.evaluator import Evaluator, Metric, by_name, parse_metric
from ltrlib.models.model import Model
from ltrlib.rankers.base import NothingToLearn, Settings

# Tuning goes through the folds until it has validated on this many queries.
ENOUGH_QUERIES = 500
# Fewer will do once they hold this many feature values, since each further fold is then slow.
FEWEST_QUERIES = 75
MANY_CELLS = 1_000_000


class _Option(NamedTuple):
    """One of the things that tuning chooses among."""

    name: str
    scaling: str
    settings: Settings


def train(
    ranker: Any,
    data: Any,
    metric: Metric = "ndcg@10",
    seed: int = 0,
    workers: Workers = None,
    tune: bool = True,
    *,
    scaling: str | None = None,
    grid: Grid | None = None,
    relevant: float | None = None,
    gain: str | None = None,
) -> Model:
    """Scale the features, tune what `ranker` leaves unset, and fit it on all queries.

    Tuning goes through `compare`'s folds until it has validated on 500 queries, or on a large table at least 75.
    A test file that came with the data is left out. With under three queries, nothing is tuned.
    A ranker that needs no labels, as AdaptRank on modern text features, takes data that has none.

    Parameters
    ----------
    ranker
        A ranker, or several by name. Of several, the one that does best on the validation queries is fitted, and
        the model's `training["validation"]` has each one's mean metric there.
    data, seed, workers, scaling, relevant, gain
        As in `compare`.
    metric
        What tuning raises on the validation queries. On a click log NDCG gives way to DCG.
    tune
        If false, unset parameters keep the ranker's own defaults, and so does the scaling.
    grid
        More settings to tune, such as `{"num_leaves": [7, 31]}`.
    """
    if grid and not tune:
        raise ValueError("a grid has no use with tune=False")
    rankers = ranker if isinstance(ranker, Mapping) and ranker else {type(ranker).__name__: ranker}
    experiment = Experiment(rankers, data, scaling, dict.fromkeys(rankers, grid or {}))
    data = experiment.data
    folds = data.fold_ids(seed=seed) if data.y is not None and _can_be_split(data) else ()
    ids = _training_queries(data, folds, any(system.ranker.needs_labels for system in experiment.systems.values()))
    rows = data.rows_of(ids)
    if data.y is None:
        labels = np.zeros(1)
    elif data.retrieval is None:
        labels = data.labels[rows]
    else:
        labels = data.all_labels
    relevance = Relevance.of(labels, relevant, gain)
    parse_metric(metric)
    metric = as_dcg(metric)[0] if data.sessions else metric

    if tune and (usable := _usable_folds(experiment, folds)):
        options = _options(experiment, rows)
    elif len(rankers) == 1:
        options = [_Option(name, system.scaling, system.grid[0]) for name, system in experiment.systems.items()]
    else:
        raise ValueError(f"{data.name}: picking a ranker takes tuning, on three or more queries. Name one ranker")

    [best, *others] = options
    standings = {}
    if others:
        check_metrics_can_change(Evaluator.of(data.judgments_of(ids), [metric], "default", relevance), data.name)
        objective = Objective(metric, relevant, gain)
        jobs = [(name, experiment.split(fold), objective, options) for name in rankers for fold in usable]
        winners = _best_of_each_ranker(run_jobs(_validate, experiment, jobs, workers, data.X.size))
        best = options[winners.index[first_best(winners["metric"])]]
        standings = {"validation": dict(zip(winners["name"], winners["metric"], strict=True))}

    model = experiment.fit(best.name, ids, best.settings, best.scaling)
    notes = {
        "parameters": {key: value for key, value in model.scorer.get_params(deep=False).items() if _is_plain(value)},
        "metric": next(iter(by_name([metric]))),
        "relevant": relevance.threshold,
        "gain": relevance.gain,
    }
    sample = experiment.systems[best.name].data.select(data.queries.ids[:20])
    scorer = model.faithful_scorer(sample.X, sample.queries)
    return replace(model, scorer=scorer, training=_as_plain(model.training | standings | notes))


def _can_be_split(data: RankingData) -> bool:
    return bool(data.official_folds) or data.judged_digests().nunique() >= 3


def _training_queries(data: RankingData, folds: Sequence[Fold], needs_labels: bool) -> np.ndarray:
    if data.y is None:
        if needs_labels:
            raise NothingToLearn(f"{data.name} has no labels. Name a table's with label=, or add qrels to text")
        return np.empty(0, dtype=object)
    return np.append(folds[0].train, folds[0].validation) if len(folds) == 1 else data.judged_ids


def _usable_folds(experiment: Experiment, folds: Sequence[Fold]) -> list[Fold]:
    usable = [fold for fold in folds if experiment.has_pairs(fold.train) and experiment.has_pairs(fold.validation)]
    cells_a_query = experiment.data.X.size / len(experiment.data.queries)
    n_queries = np.clip(MANY_CELLS // cells_a_query, FEWEST_QUERIES, ENOUGH_QUERIES)
    return usable[: math.ceil(n_queries / len(usable[0].validation))] if usable else []


def _options(experiment: Experiment, rows: np.ndarray) -> list[_Option]:
    """The settings suit all the training rows, and every fold tries the same ones."""
    options = []
    for name, system in experiment.systems.items():
        _, lists = experiment.training(name, rows, system.scaling)
        grid = settings_to_try(system.ranker, system.grid, lists)
        options += [_Option(name, scaling, settings) for scaling in system.rankers for settings in grid]
    return options


def _validate(experiment: Experiment, job: tuple[str, Split, Objective, list[_Option]]) -> pd.DataFrame:
    """One ranker on one fold: a row for each option that was tried, under its place among the options."""
    name, split, objective, options = job
    grid = [one.settings for one in options if one.name == name and one.scaling == experiment.systems[name].scaling]
    rows = {
        options.index(_Option(name, scaling.kind, one.settings)): (name, one.metric, one.merit)
        for scaling, one in experiment.candidates(name, split, objective, grid)
    }
    return pd.DataFrame(rows.values(), list(rows), ["name", "metric", "merit"]).sort_index()


def _best_of_each_ranker(by_fold: list[pd.DataFrame]) -> pd.DataFrame:
    """The options of highest mean merit. A fold that stopped adding rounds early keeps its last values."""
    places = pd.concat(by_fold).groupby("name").groups
    filled = pd.concat(rows.reindex(places[rows["name"].iloc[0]].unique(), method="ffill") for rows in by_fold)
    means = filled.groupby(level=0).agg({"name": "first", "metric": "mean", "merit": "mean"})
    return means.loc[[own.index[first_best(own["merit"])] for _, own in means.groupby("name", sort=False)]]


def _is_plain(value: Any) -> bool:
    """Sources and functions are not: a saved model holds no data and no code."""
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return bool(np.isfinite(value))
    return value is None or isinstance(value, str | int | np.generic)


def _as_plain(value: Any) -> Any:
    """As it will read back from JSON."""
    text = json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else repr(other))
    return json.loads(text, parse_constant=str)
