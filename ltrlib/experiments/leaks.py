"""Warnings for results that would be too good, or that no ranking could change."""

import warnings

import numpy as np

from ltrlib.core.queries import sort_within, spans
from ltrlib.data.ranking_data import RankingData
from ltrlib.metrics.evaluator import Evaluator

SAMPLE_ROWS = 5000
# With fewer changes of label than this, an honest feature may well order them all.
ENOUGH_STEPS = 10


def warn_of_label_features(data: RankingData) -> None:
    """Name each feature that orders every query perfectly, either way, or whose value follows from the label."""
    queries = data.queries
    has_pairs = np.flatnonzero(data.has_pairs)
    sample = has_pairs[: max(50, queries.sizes[has_pairs].cumsum().searchsorted(SAMPLE_ROWS))]
    rows = sort_within(data.y, queries.order, queries.starts)[spans(queries.starts[sample], queries.sizes[sample])]
    y = data.y[rows]
    query = queries.codes[rows]

    # A level is the rows of one query that have one label. A step goes from a level to the next in its query.
    levels = np.flatnonzero((np.diff(y, prepend=-1) != 0) | (np.diff(query, prepend=-1) != 0))
    steps = np.flatnonzero(np.diff(query[levels]) == 0)
    if len(steps) < ENOUGH_STEPS:
        return
    X = np.nan_to_num(data.X[rows], nan=-np.inf)  # Whether a value is missing can give the label away too.
    lowest, highest = np.minimum.reduceat(X, levels), np.maximum.reduceat(X, levels)
    always_rises = (highest[steps] < lowest[steps + 1]).all(axis=0)
    always_falls = (lowest[steps] > highest[steps + 1]).all(axis=0)

    _, first_with_label, label_number = np.unique(y, return_index=True, return_inverse=True)
    follows_label = np.equal(X, X[first_with_label[label_number]]).all(axis=0) & (X[0] != X).any(axis=0)
    follows_label &= len(y) - len(first_with_label) >= ENOUGH_STEPS

    if names := [data.feature_names[f] for f in np.flatnonzero(always_rises | always_falls | follows_label)]:
        warnings.warn(
            f"{data.name}: the features {names} give the label away, so the results will be too good. "
            "If they are not known when you rank, leave them out with ignore=",
            stacklevel=4,
        )


def check_metrics_can_change(evaluator: Evaluator, data_name: str) -> None:
    """Refuse a first metric, which tunes and judges, that is the same for every ranking. Warn of any other."""
    for place in np.flatnonzero(~evaluator.can_change()).tolist():
        message = f"{data_name}: {evaluator.names[place]} is the same for every ranking when {evaluator.relevance}"
        if place == 0:
            raise ValueError(f"{message}. Use another metric or cutoff, or set relevant=")
        warnings.warn(message, stacklevel=3)
