"""What a ranker is handed: the training rows in the order that every learner wants, with no copy of the features."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.labels import as_grades
from ltrlib.core.matrix import as_matrix, dot_rows, even_sample, fingerprints, frozen, require_finite
from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import Queries, offsets, sort_within, spans
from ltrlib.data.ranking_data import RankingData
from ltrlib.losses.listwise import ground_truth
from ltrlib.metrics.evaluator import Evaluator

T = TypeVar("T")
# What `Lists.features` subtracts from each row: nothing, its query's first row, or its query's mean.
AS_GIVEN, LESS_FIRST_ROW, CENTRED = range(3)


class Chunk(NamedTuple):
    """Some neighbouring queries, their positions, and where each query starts among those positions."""

    queries: slice
    rows: slice
    starts: np.ndarray


class Validation(NamedTuple):
    """The validation queries' rows, scaled as the training rows are, and the evaluator of the metric being tuned."""

    X: np.ndarray
    evaluator: Evaluator

    def metric(self, fitted: Any) -> float:
        """The mean metric of anything that has `predict`."""
        return self.evaluator.mean(fitted.predict(self.X) if len(self.X) else [])

    def cosine(self, fitted: Any) -> float:
        """The mean cosine between a query's centred scores and labels. Every row counts, so it varies far less."""
        rows = np.arange(len(self.X))  # The evaluator's other rows were judged, but not retrieved.
        queries = self.evaluator.queries.take(rows)
        labels, scores = (
            ground_truth(values[queries.order], queries.starts, "linear", center=True)
            for values in (self.evaluator.y, fitted.predict(self.X))
        )
        weights = self.evaluator.weights[self.evaluator.queries.codes[queries.order]]
        return float(weights @ (labels * scores) / (weights @ labels**2 or 1))  # A query with no pair has labels of 0.


@dataclass(frozen=True, eq=False)
class Lists:
    """The training queries, laid end to end. Labels ascend within a query.

    All other order comes from the rows' contents, so shuffling the input changes no sum, and therefore no model.

    Attributes
    ----------
    X, rows
        The user's matrix, and the row of it at each position. `X[rows]` lines up with `y`.
    y, grades
        Each position's label, as given and as a grade from 0 that does not depend on the labels' scale.
    hashes
        A hash of each position's features.
    starts, ids
        Query q has the positions `starts[q]:starts[q + 1]` and the id `ids[q]`.
    weights
        How many times each query counts. A query of weight 0 is left out.
    names
        The features' names, if X had any.
    known
        Work that a learner has saved for later fits to the same matrix, such as those that tuning makes.
    validation
        Given only while tuning the rounds, for a learner that stops once they no longer help.

    Examples
    --------
    >>> lists = Lists.of([[0.9], [0.1], [0.5]], y=[5, 1, 3], qid=["q", "q", "q"])
    >>> lists.rows, lists.y, lists.grades, lists.starts
    (array([1, 2, 0]), array([1., 3., 5.]), array([0., 1., 2.]), array([0, 3]))
    """

    X: np.ndarray
    rows: np.ndarray
    y: np.ndarray
    grades: np.ndarray
    hashes: np.ndarray
    starts: np.ndarray
    ids: np.ndarray
    weights: np.ndarray
    names: tuple[str, ...]
    known: dict[str, Any] = field(default_factory=dict, repr=False)
    validation: Validation | None = None

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        qid: ArrayLike | Queries,
        names: Iterable = (),
        allow_missing: bool = False,
        sample_weight: ArrayLike | None = None,
    ) -> "Lists":
        X = frozen(as_matrix(X))
        y = checks.labels(y)
        queries = qid if isinstance(qid, Queries) else Queries(qid)
        checks.same_length(X=X, y=y, qid=queries.codes)
        require_finite(X, allow_missing)
        hashes = fingerprints(X)
        by_contents = sort_within(hashes, queries.order, queries.starts)
        rows = sort_within(y, by_contents, queries.starts)
        weights = query_weights(sample_weight, queries)
        row_weights = weights[queries.codes]
        counts = row_weights > 0
        grades = np.zeros(len(y))
        grades[counts] = as_grades(y[counts], row_weights[counts])
        by_query = queries.starts, queries.ids, weights
        lists = cls(X, rows, y[rows], grades[rows], hashes[rows], *by_query, tuple(map(str, names)))
        # Rounding keeps the last bits of fractional grades, which depend on the labels' unit, out of the order.
        digests = np.add.reduceat(lists.hashes * (lists.grades.round(3) + 1), lists.starts[:-1])
        order = np.argsort(np.sqrt(digests) % 1, kind="stable")
        return lists.take(order[weights[order] > 0])

    @classmethod
    def of_data(cls, data: RankingData) -> "Lists":
        return cls.of(data.X, data.labels, data.qid, data.feature_names, sample_weight=data.weights)

    def take(self, queries: ArrayLike) -> "Lists":
        """Some queries, by number."""
        queries = np.asarray(queries)
        sizes = self.starts[queries + 1] - self.starts[queries]
        at = spans(self.starts[queries], sizes)
        return replace(
            self,
            rows=self.rows[at],
            y=self.y[at],
            grades=self.grades[at],
            hashes=self.hashes[at],
            starts=offsets(sizes),
            ids=self.ids[queries],
            weights=self.weights[queries],
        )

    @property
    def n_queries(self) -> int:
        return len(self.ids)

    @property
    def total_weight(self) -> float:
        """The number of queries, with each counted as many times as its weight."""
        return float(self.weights.sum())

    @property
    def row_weights(self) -> np.ndarray:
        """The weight of each position's query."""
        return self.weights[self.query]

    def mean(self, values: np.ndarray) -> Any:
        """The weighted mean over the last axis, which has a value for each query."""
        return np.average(values, axis=-1, weights=self.weights)

    def sample(self, most: int) -> np.ndarray:
        """Up to this many rows of features, in which each query has the share that its weight gives it."""
        return self.X[self.rows[even_sample(self.row_weights, most)]]

    @property
    def has_pairs(self) -> np.ndarray:
        """For each query, whether it has two different labels."""
        return self.y[self.starts[:-1]] < self.y[self.starts[1:] - 1]

    def with_pairs(self) -> "Lists":
        """The queries that have two different labels. The others have no order to teach."""
        return self.take(np.flatnonzero(self.has_pairs))

    @property
    def query(self) -> np.ndarray:
        """The number of each position's query."""
        return np.repeat(np.arange(self.n_queries), np.diff(self.starts))

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def cells(self) -> int:
        return len(self.rows) * self.n_features

    def pairs(self, query_level: bool = False) -> Pairs:
        return Pairs.of(self.y, self.starts, query_level).weighted(self.weights)

    def evaluator(self, metric: str) -> Evaluator:
        """Takes a score for each position, and gives the metric of each query."""
        return Evaluator(self.grades, self.query, [metric], gain="exponential")

    def column(self, feature: int) -> np.ndarray:
        """One feature's value at each position."""
        return self.X[self.rows, feature].astype(np.float64)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """w·x at each position."""
        return dot_rows(self.X, weights, self.rows)

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """Σ c_i x_i, for coefficients that add up to 0 in each query.

        It turns a loss's gradient in the scores into its gradient in the weights. A feature that is constant within
        queries gets exactly 0.
        """

        def combine_chunk(chunk: Chunk) -> np.ndarray:
            return _combine(self.X, self.rows[chunk.rows], chunk.starts, coefficients[chunk.rows])

        return np.sum(self.each_chunk(combine_chunk), axis=0)

    def split(self, n_rows: int) -> list[Chunk]:
        """Chunks of whole queries, of about `n_rows` each."""
        starts = self.starts
        cuts = np.unique(np.append(starts.searchsorted(np.arange(0, len(self.rows), n_rows)), self.n_queries))
        return [
            Chunk(slice(first, stop), slice(starts[first], starts[stop]), starts[first : stop + 1] - starts[first])
            for first, stop in pairwise(cuts.tolist())
        ]

    @cached_property
    def chunks(self) -> list[Chunk]:
        # Small enough to stay in cache, and long enough to outweigh a features-by-features result.
        return self.split(max(2048, 16 * self.n_features))

    def each_chunk(self, function: Callable[[Chunk], T]) -> list[T]:
        """The function's result for each chunk, computed on all cores."""
        return in_threads(function, self.chunks, self.cells)

    def features(self, chunk: Chunk, origin: int = AS_GIVEN) -> np.ndarray:
        """A chunk's rows, in float64."""
        return gather(self.X, self.rows[chunk.rows], chunk.starts, origin)

    def matrix(self, origin: int = AS_GIVEN) -> np.ndarray:
        """A copy of all the rows, in float64."""
        return gather(self.X, self.rows, self.starts, origin)

    def with_matrix(self, X: np.ndarray) -> "Lists":
        """The same queries with other features, given as a row for each position."""
        return replace(self, X=frozen(X), rows=np.arange(len(X)), names=(), known={})


def query_weights(sample_weight: ArrayLike | None, queries: Queries) -> np.ndarray:
    """Each query's weight, from each row's."""
    if sample_weight is None:
        return np.ones(len(queries))
    given = checks.finite_column("sample_weight", sample_weight)
    checks.same_length(qid=queries.codes, sample_weight=given)
    weights = given[queries.first_rows]
    if (is_wrong := (given < 0) | (given != weights[queries.codes])).any():
        row = is_wrong.argmax()
        raise ValueError(
            "sample_weight must be 0 or more, and the same for all the rows of a query: "
            f"row {row}, of query {queries.ids[queries.codes[row]]}, holds {given[row]:g}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every query")
    return weights


@vector_kernel
def gather(X: np.ndarray, rows: np.ndarray, starts: np.ndarray, origin: int) -> np.ndarray:
    """`X[rows]` in float64, less each query's origin."""
    n_features = X.shape[1]
    out = np.empty((len(rows), n_features))
    shift = np.empty(n_features)
    for q in range(len(starts) - 1):
        first, stop = starts[q], starts[q + 1]
        for f in range(n_features):
            shift[f] = 0.0 if origin == AS_GIVEN else X[rows[first], f]
        for i in range(first, stop):
            row = rows[i]
            for f in range(n_features):
                out[i, f] = X[row, f] - shift[f]
        if origin == CENTRED:  # The first row is gone already, so a constant feature becomes exactly 0.
            shift[:] = 0.0
            for i in range(first, stop):
                for f in range(n_features):
                    shift[f] += out[i, f]
            share = 1 / (stop - first)
            for i in range(first, stop):
                for f in range(n_features):
                    out[i, f] -= shift[f] * share
    return out


@vector_kernel
def _combine(X: np.ndarray, rows: np.ndarray, starts: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    total = np.zeros(X.shape[1])
    for q in range(len(starts) - 1):
        first_row = rows[starts[q]]
        for i in range(starts[q] + 1, starts[q + 1]):
            row = rows[i]
            coefficient = coefficients[i]
            for f in range(len(total)):
                total[f] += coefficient * (np.float64(X[row, f]) - X[first_row, f])
    return total
