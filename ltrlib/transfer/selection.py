"""TransRank's step 1: each query's ranking direction, and how useful a source query is.

The slides name the parts but give no formulas. These are our reconstruction.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from ltrlib.core.compute import progress, single_threaded_blas
from ltrlib.data.ranking_data import RankingData
from ltrlib.rankers.lists import Lists
from ltrlib.rankers.newton import Domain, solve

# The C of the query-level, squared-hinge RankSVM that gives one query's direction. See docs/methods.md.
DIRECTION_C = 100.0
REMEMBERED_VALUES = 10_000_000
_remembered: dict[bytes, np.ndarray] = {}


class Directions(NamedTuple):
    """For each query, its unit weight vector and the share of its pairs which that orders rightly."""

    ids: np.ndarray
    vectors: np.ndarray
    separation: np.ndarray


def directions(data: RankingData | Lists) -> Directions:
    """Fit a RankSVM to each query that has a pair. Results are remembered, so a sweep fits a query once."""
    lists = (data if isinstance(data, Lists) else Lists.of_data(data)).ordered()
    if len(_remembered) * lists.n_features > REMEMBERED_VALUES:
        _remembered.clear()
    contents = np.column_stack((lists.hashes, lists.y))
    keys = [hashlib.sha1(rows.data).digest() for rows in np.split(contents, lists.starts[1:-1])]
    found = np.array([_remembered.get(key, np.full(lists.n_features + 1, np.nan)) for key in keys])
    if len(new := np.flatnonzero(np.isnan(found[:, -1]))):
        fresh, scores = lists.take(new), []
        with single_threaded_blas():
            for q in progress(new, "Ranking directions"):
                query = lists.take([q])
                w = solve([Domain(query, query.pairs(query_level=True))], DIRECTION_C, True, 1e-6).weights
                found[q, :-1] = w / (np.linalg.norm(w) or 1)
                scores.append(query.scores(w))
        found[new, -1] = fresh.judge("query_accuracy")(np.concatenate(scores))[:, 0]
        _remembered.update((keys[q], found[q].copy()) for q in new)
    return Directions(lists.ids, found[:, :-1], found[:, -1])


def similarity(source: Directions, target: Directions) -> np.ndarray:
    """Each source query's mean cosine with the target's directions."""
    return source.vectors @ target.vectors.mean(axis=0)


def utility(source: Directions, target: Directions) -> np.ndarray:
    """Separation times similarity."""
    return source.separation * similarity(source, target)


def random_utility(source: Directions, target: Directions) -> np.ndarray:
    """A control that picks at random. The target's query ids are the seed, so each draw picks anew."""
    seed = hashlib.sha1("\n".join(sorted(map(str, target.ids))).encode()).digest()
    return np.random.default_rng(list(seed)).random(len(source.ids))
