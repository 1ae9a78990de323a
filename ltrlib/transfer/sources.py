"""Source collections: lined up with the target, and without the target's own queries."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.matrix import fingerprints, row_blocks
from ltrlib.data.ranking_data import RankingData
from ltrlib.rankers.lists import Lists


def listed(source: Any) -> list:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    for one in sources:
        if not isinstance(one, RankingData | Lists):
            raise ValueError(f"source must be a RankingData from ltrlib.load, or a list of them, not {one!r:.60}")
    return sources


def source_lists(source: Any, target: Lists) -> list[Lists]:
    """Each source's queries that have a pair, with the features as given."""
    return [
        one if isinstance(one, Lists) else _usable(_aligned(one, target.names, target.n_features))
        for one in listed(source)
    ]


def prepared(source: RankingData, target: RankingData, scaled_target: RankingData) -> Lists:
    """A source for experiments: scaled per query, and without any query that the target has."""
    source = _aligned(source, tuple(target.feature_names), target.X.shape[1])
    scaled = source.normalized()
    shared = _shared(source, target) | _shared(scaled, scaled_target)
    if shared.all():
        raise ValueError(f"every query of the source {source.name} is also in the target {target.name}: a leak")
    if shared.any():
        message = f"left out {shared.sum()} queries of the source {source.name} that the target {target.name} has too"
        warnings.warn(message, stacklevel=2)
        scaled = scaled.take(~shared[source.queries.codes])
    return _usable(scaled)


def _usable(source: RankingData) -> Lists:
    lists = Lists.of_data(source)
    if not lists.has_pairs.any():
        raise ValueError(f"all labels are equal within every query of the source {source.name}")
    return lists.ordered()


def _aligned(source: RankingData, names: tuple[str, ...], n_features: int) -> RankingData:
    if set(names) == set(source.feature_names):
        return source.with_features(names)
    if not names and source.X.shape[1] == n_features:
        return source
    raise ValueError(
        f"source and target need the same features. The source {source.name} has {source.feature_names}, "
        f"and the target has {list(names) or f'{n_features} unnamed columns'}"
    )


def _shared(source: RankingData, target: RankingData) -> np.ndarray:
    """Which source queries have a target query's id and most of its rows, or all its rows under any id."""
    ours, theirs = _distinct_rows(source), _distinct_rows(target)
    sizes = [rows.groupby("qid").size() for rows in (ours, theirs)]
    in_both = ours.merge(theirs).groupby("qid").size()
    by_id = in_both.index[2 * in_both > np.minimum(*(size[in_both.index] for size in sizes))]
    # Scaled lists of one or two rows are often equal by chance.
    digests = [rows.groupby("qid")["row"].sum()[size > 2] for rows, size in zip((ours, theirs), sizes, strict=True)]
    by_rows = digests[0].index[digests[0].isin(digests[1])]
    return pd.Index(source.queries.ids).isin([*by_id, *by_rows])


def _distinct_rows(data: RankingData) -> pd.DataFrame:
    with np.errstate(over="ignore"):
        hashes = np.concatenate([fingerprints(data.X[rows].astype(np.float32)) for rows in row_blocks(len(data))])
    return pd.DataFrame({"qid": data.qid, "row": hashes.astype(np.uint64)}).drop_duplicates()
