"""Training rows in the order that every learner wants, without a copy of the features."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.matrix import as_matrix, dot_rows, fingerprints, frozen, require_finite
from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import Queries, offsets, sort_within, spans
from ltrlib.data.ranking_data import RankingData
from ltrlib.metrics.judge import Judge

T = TypeVar("T")
AS_GIVEN, ANCHORED, CENTRED = range(3)


class Chunk(NamedTuple):
    """Some neighbouring queries, their rows, and where each starts among those rows."""

    queries: slice
    rows: slice
    starts: np.ndarray


@dataclass(frozen=True, eq=False)
class Lists:
    """Position i holds `X[rows[i]]`, with label `y[i]`. Query q, named `ids[q]`, starts at `starts[q]`.

    Labels ascend within a query. All other order comes from the rows' contents, so shuffling the input
    changes no sum, and therefore no model.
    """

    X: np.ndarray
    rows: np.ndarray
    y: np.ndarray
    hashes: np.ndarray
    starts: np.ndarray
    ids: np.ndarray
    names: tuple[str, ...]
    collection: str = "data"

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, qid: ArrayLike, names: Iterable = ()) -> "Lists":
        X, y, queries = frozen(as_matrix(X)), checks.labels(y), Queries(qid)
        checks.same_length(X=X, y=y, qid=queries.codes)
        require_finite(X)
        hashes = fingerprints(X)
        rows = sort_within(y, sort_within(hashes, queries.order, queries.starts), queries.starts)
        lists = cls(X, rows, y[rows], hashes[rows], queries.starts, queries.ids, tuple(map(str, names)))
        digests = np.add.reduceat(lists.hashes * (lists.y + 1), lists.starts[:-1])
        return lists.take(np.argsort(np.sqrt(digests) % 1, kind="stable"))

    @classmethod
    def of_data(cls, data: RankingData) -> "Lists":
        return replace(cls.of(data.X, data.labels, data.qid, data.feature_names), collection=data.name)

    def take(self, queries: ArrayLike) -> "Lists":
        queries = np.asarray(queries)
        sizes = self.starts[queries + 1] - self.starts[queries]
        at = spans(self.starts[queries], sizes)
        rows, y, hashes = self.rows[at], self.y[at], self.hashes[at]
        return replace(self, rows=rows, y=y, hashes=hashes, starts=offsets(sizes), ids=self.ids[queries])

    def select(self, ids: Iterable) -> "Lists":
        return self.take(np.flatnonzero(pd.Index(self.ids, dtype=object).isin(ids)))

    def ordered(self) -> "Lists":
        """The queries that have a pair."""
        return self.take(np.flatnonzero(self.has_pairs))

    @property
    def has_pairs(self) -> np.ndarray:
        return self.y[self.starts[:-1]] < self.y[self.starts[1:] - 1]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def cells(self) -> int:
        return len(self.rows) * self.n_features

    def pairs(self, query_level: bool = False) -> Pairs:
        return Pairs.of(self.y, self.starts, query_level)

    def judge(self, metric: str) -> Judge:
        return Judge(self.y, np.repeat(np.arange(len(self.ids)), np.diff(self.starts)), [metric])

    def column(self, feature: int) -> np.ndarray:
        return self.X[self.rows, feature].astype(np.float64)

    def feature_quality(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's better sign, and the metric when it is the score: a row a feature, a column a query."""
        judge = self.judge(metric)

        def quality(feature: int) -> tuple[int, np.ndarray]:
            column = self.column(feature)
            rising, falling = judge(column)[:, 0], judge(-column)[:, 0]
            return (-1, falling) if np.nanmean(falling - rising) > 1e-12 else (1, rising)

        signs, values = zip(*in_threads(quality, range(self.n_features), self.cells), strict=True)
        return np.array(signs), np.array(values)

    def split(self, n_rows: int) -> list[Chunk]:
        """Chunks of whole queries, of about `n_rows` each."""
        cuts = np.unique(np.append(self.starts.searchsorted(np.arange(0, len(self.rows), n_rows)), len(self.ids)))
        starts = self.starts
        return [
            Chunk(slice(a, b), slice(starts[a], starts[b]), starts[a : b + 1] - starts[a])
            for a, b in pairwise(cuts.tolist())
        ]

    @cached_property
    def chunks(self) -> list[Chunk]:
        # Small enough to stay in cache, and long enough to outweigh a features-by-features result.
        return self.split(max(2048, 16 * self.n_features))

    def each_chunk(self, function: Callable[[Chunk], T]) -> list[T]:
        return in_threads(function, self.chunks, self.cells)

    def features(self, chunk: Chunk, origin: int = AS_GIVEN) -> np.ndarray:
        """A chunk's rows in float64: as given, less each query's first row, or less each query's mean."""
        rows = self.rows[chunk.rows]
        out = np.empty((len(rows), self.n_features))
        _gather(self.X, rows, chunk.starts, origin, np.empty(self.n_features), out)
        return out

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return dot_rows(self.X, weights, self.rows)

    def combine(self, pull: np.ndarray) -> np.ndarray:
        """Σ pull_i x_i, for pulls that cancel in each query. A feature constant in queries gets exactly 0."""

        def total(chunk: Chunk) -> np.ndarray:
            out = np.zeros(self.n_features)
            _combine(self.X, self.rows[chunk.rows], chunk.starts, pull[chunk.rows], out)
            return out

        return np.sum(self.each_chunk(total), axis=0)


@vector_kernel
def _gather(
    X: np.ndarray, rows: np.ndarray, starts: np.ndarray, origin: int, shift: np.ndarray, out: np.ndarray
) -> None:
    for q in range(len(starts) - 1):
        first, stop = starts[q], starts[q + 1]
        for f in range(len(shift)):
            shift[f] = 0.0 if origin == AS_GIVEN else X[rows[first], f]
        for i in range(first, stop):
            row = rows[i]
            for f in range(len(shift)):
                out[i, f] = X[row, f] - shift[f]
        if origin == CENTRED:
            for f in range(len(shift)):
                shift[f] = 0.0
            for i in range(first, stop):
                for f in range(len(shift)):
                    shift[f] += out[i, f]
            share = 1 / (stop - first)
            for i in range(first, stop):
                for f in range(len(shift)):
                    out[i, f] -= shift[f] * share


@vector_kernel
def _combine(X: np.ndarray, rows: np.ndarray, starts: np.ndarray, pull: np.ndarray, out: np.ndarray) -> None:
    for q in range(len(starts) - 1):
        anchor = rows[starts[q]]
        for i in range(starts[q] + 1, starts[q + 1]):
            row, weight = rows[i], pull[i]
            for f in range(len(out)):
                out[f] += weight * (np.float64(X[row, f]) - X[anchor, f])
