"""TransRank's step 1: each query's ranking direction, and how useful a source query is.

The slides name the parts but give no formulas. These are our reconstruction.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from ltrlib.core.compute import progress, single_threaded_blas, thread_count
from ltrlib.core.pairs import Pairs
from ltrlib.core.processes import in_processes
from ltrlib.data.ranking_data import RankingData
from ltrlib.rankers._svm_problem import Domain
from ltrlib.rankers._svm_solver import solve
from ltrlib.rankers.lists import Lists

# The C of the query-level, squared-hinge RankSVM that gives one query's direction. See docs/methods.md.
DIRECTION_C = 100.0
# The largest duality gap, as a share of the optimum. A direction is right to about its square root.
TOLERANCE = 1e-8
# Processes take a few seconds to start, which is about the time for this many queries.
WORTH_PROCESSES = 4000


class Directions(NamedTuple):
    """For each query, its unit direction, the share of its pairs which that orders rightly, and its weight."""

    ids: np.ndarray
    vectors: np.ndarray
    separation: np.ndarray
    weights: np.ndarray


def directions(data: RankingData | Lists, known: dict[Any, Any] | None = None) -> Directions:
    """Fit a RankSVM to each query that has a pair.

    `known` keeps each result under a hash of the query's contents, for a caller that meets the same queries again.
    """
    lists = (data if isinstance(data, Lists) else Lists.of_data(data)).with_pairs()
    known = {} if known is None else known
    contents = np.split(np.column_stack((lists.hashes, lists.y)), lists.starts[1:-1])
    keys = [hashlib.sha1(rows.data).digest() for rows in contents]
    if new := [q for q, key in enumerate(keys) if key not in known]:
        for q, vector, separation in zip(new, *_fit_directions(lists.take(new)), strict=True):
            known[keys[q]] = vector, separation
    vectors, separations = zip(*(known[key] for key in keys), strict=True)
    return Directions(lists.ids, np.array(vectors), np.array(separations), lists.weights)


def _fit_directions(lists: Lists) -> tuple[np.ndarray, np.ndarray]:
    queries = (lists.take([number]) for number in range(lists.n_queries))
    # On one query the solver's time goes on Python, which threads cannot share. A process gets only that query's rows.
    jobs = (query.with_matrix(query.X[query.rows]) for query in queries)
    found = in_processes(_direction, jobs, thread_count() if lists.n_queries > WORTH_PROCESSES else 1)
    with single_threaded_blas():
        vectors, scores = zip(*progress(found, "Ranking directions", lists.n_queries), strict=True)
    return np.array(vectors), lists.evaluator("query_accuracy")(np.concatenate(scores))[:, 0]


def _direction(query: Lists) -> tuple[np.ndarray, np.ndarray]:
    """The query's unit direction, and its rows' scores."""
    pairs = Pairs.of(query.y, query.starts, query_level=True)
    w = solve([Domain(query, pairs)], DIRECTION_C, squared=True, tol=TOLERANCE).weights
    return w / (np.linalg.norm(w) or 1), query.scores(w)


def similarity(source: Directions, target: Directions) -> np.ndarray:
    """Each source query's mean cosine with the target's directions."""
    return source.vectors @ np.average(target.vectors, axis=0, weights=target.weights)


def utility(source: Directions, target: Directions) -> np.ndarray:
    """Separation times similarity."""
    return source.separation * similarity(source, target)


def random_utility(source: Directions, target: Directions) -> np.ndarray:
    """A control that picks at random. The target's query ids are the seed, so each draw picks anew."""
    seed = hashlib.sha1("\n".join(sorted(map(str, target.ids))).encode()).digest()
    return np.random.default_rng(list(seed)).random(len(source.ids))
