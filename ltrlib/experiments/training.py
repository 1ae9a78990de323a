"""`train`: tune a ranker, fit it to all the judgments, and make it a model that can be saved."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.labels import Relevance
from ltrlib.data.folds import Fold
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.experiment import Experiment, Split
from ltrlib.experiments.leaks import check_metrics_can_change
from ltrlib.experiments.parallel import Workers, run_jobs
from ltrlib.experiments.tuning import Grid, Objective, first_best, settings_to_try
from ltrlib.metrics.evaluator import Evaluator, Metric, by_name, parse_metric
from ltrlib.models.model import Model
from ltrlib.rankers.base import NothingToLearn, Settings

# Tuning goes through the folds until it has validated on this many queries.
ENOUGH_QUERIES = 500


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

    A test file that came with the data is left out. With under three queries, nothing is tuned.
    A ranker that needs no labels, as AdaptRank on modern text features, takes data that has none.

    Parameters
    ----------
    ranker, data, seed, workers, scaling, relevant, gain
        As in `compare`.
    metric
        What tuning raises on the validation queries.
    tune
        If false, unset parameters keep the ranker's own defaults.
    grid
        More settings to tune, such as `{"num_leaves": [7, 31]}`.
    """
    if grid and not tune:
        raise ValueError("a grid has no use with tune=False")
    name = type(ranker).__name__
    experiment = Experiment({name: ranker}, data, scaling, {name: grid or {}})
    data = experiment.data
    folds = data.fold_ids(seed=seed) if data.y is not None and _can_be_split(data) else ()
    ids = _training_queries(data, folds, experiment.systems[name].ranker.needs_labels)
    rows = data.rows_of(ids)
    if data.y is None:
        labels = np.zeros(1)
    elif data.retrieval is None:
        labels = data.labels[rows]
    else:
        labels = data.all_labels
    relevance = Relevance.of(labels, relevant, gain)
    parse_metric(metric)

    chosen = experiment.systems[name].grid[0]
    if tune and (usable := _usable_folds(experiment, folds)):
        system = experiment.systems[name]
        settings = settings_to_try(system.ranker, system.grid, experiment.rows(rows))
        if len(settings) > 1:
            evaluator = Evaluator.of(data.judgments_of(ids), [metric], "default", relevance)
            check_metrics_can_change(evaluator, data.name)
            jobs = [(name, experiment.split(fold), Objective(metric, relevant, gain), settings) for fold in usable]
            chosen = _best_on_average(settings, run_jobs(_validate, experiment, jobs, workers, data.X.size)) or chosen
        else:
            [chosen] = settings

    model = experiment.fit(name, ids, chosen)
    notes = model.training | {
        "parameters": {key: value for key, value in model.scorer.get_params(deep=False).items() if _is_plain(value)},
        "metric": next(iter(by_name([metric]))),
        "relevant": relevance.threshold,
        "gain": relevance.gain,
    }
    return replace(model, scorer=_faithful_scorer(experiment, model), training=_as_plain(notes))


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
    return usable[: -(-ENOUGH_QUERIES // len(usable[0].validation))] if usable else []


def _validate(experiment: Experiment, job: tuple[str, Split, Objective, list[Settings]]) -> dict[int, float]:
    """The validation metric of each setting that was tried, by its place in the grid."""
    grid = job[-1]
    _, candidates = experiment.candidates(*job)
    return {grid.index(one.settings): one.validation for one in candidates if one.settings in grid}


def _best_on_average(grid: list[Settings], by_fold: list[dict[int, float]]) -> Settings:
    """A fold that stopped adding rounds early keeps its last value."""
    values = pd.DataFrame([found for found in by_fold if len(found) > 1]).sort_index(axis=1).ffill(axis=1)
    return {} if values.empty else grid[values.columns[first_best(values.mean())]]


def _faithful_scorer(experiment: Experiment, model: Model) -> Any:
    """The ranker's scorer, if it has one that gives the ranker's own scores. Otherwise the ranker stands in."""
    ranker = model.scorer
    rows = experiment.data.rows_of(experiment.data.queries.ids[:20])
    expected = experiment.predict(model, rows)
    try:
        scorer = ranker.to_scorer()
        scores = experiment.predict(replace(model, scorer=scorer), rows)
    except (AttributeError, ValueError):
        return ranker
    return scorer if np.allclose(scores, expected, rtol=0, atol=1e-5 * np.abs(expected).max()) else ranker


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
