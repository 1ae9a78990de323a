"""RankingData: feature rows with their labels and ids."""

import html
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.matrix import as_matrix, frozen, require_finite, row_blocks
from ltrlib.core.queries import Queries


class Fold(NamedTuple):
    """The query ids of each part."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def rotations(parts: Sequence[np.ndarray]) -> tuple[Fold, ...]:
    """LETOR's folds: fold i trains on parts i, i + 1, ..., validates on the next and tests on the last."""
    turned = ([*parts[i:], *parts[:i]] for i in range(len(parts)))
    return tuple(Fold(np.concatenate(turn[:-2]), turn[-2], turn[-1]) for turn in turned)


def shuffled(ids: Iterable[str], seed: int | Sequence[int]) -> np.ndarray:
    """Query ids in a seeded order that does not depend on the order given."""
    return np.random.default_rng(seed).permutation(np.array(sorted(ids), dtype=object))


def _as_text(name: str, ids: ArrayLike) -> np.ndarray:
    ids = np.asarray(ids)
    if ids.dtype == object and pd.api.types.infer_dtype(ids, skipna=False) == "string":
        return ids
    codes, distinct = pd.factorize(ids)
    if codes.min(initial=0) < 0:
        raise ValueError(f"row {codes.argmin()} has no {name}")
    return np.array([str(value) for value in distinct], dtype=object)[codes]


@dataclass(eq=False, repr=False)
class RankingData:
    """Rows of features, each a document for a query, in the order of their file.

    Parameters
    ----------
    X, y, qid
        Features, labels (None for rows that are only to be scored) and query ids. Ids are kept as text.
    doc_id, feature_names
        By default, rows and columns are numbered from 1.
    name
        What figures and messages call the data.
    official_folds
        The folds that came with the data, if any.
    bm25
        The name of the BM25 feature, if it is known.
    sparse
        A feature that the data lacks is 0, as in a LETOR file, and not an error.
    n_filled
        How many missing values were replaced by their query's minimum.
    """

    X: np.ndarray
    y: Any
    qid: np.ndarray
    doc_id: Any = None
    feature_names: Any = None
    name: str = "data"
    official_folds: tuple[Fold, ...] = ()
    bm25: str | None = None
    sparse: bool = False
    n_filled: int = 0

    def __post_init__(self) -> None:
        names = getattr(self.X, "columns", None) if self.feature_names is None else self.feature_names
        self.X, self.qid = as_matrix(self.X), _as_text("query id", self.qid)
        self.y = None if self.y is None else checks.labels(self.y)
        if self.doc_id is None:
            self.doc_id = np.fromiter(map(str, range(1, len(self.X) + 1)), object, len(self.X))
        self.doc_id = _as_text("document id", self.doc_id)
        checks.same_length(X=self.X, y=self.y, qid=self.qid, doc_id=self.doc_id)
        self.feature_names = list(map(str, range(1, self.X.shape[1] + 1) if names is None else names))
        if not len(set(self.feature_names)) == len(self.feature_names) == self.X.shape[1]:
            raise ValueError(f"X needs {self.X.shape[1]} different feature names, not {self.feature_names}")

    def __len__(self) -> int:
        return len(self.X)

    def __sklearn_clone__(self) -> "RankingData":
        return self  # Cloning a transfer ranker need not copy its source.

    @cached_property
    def queries(self) -> Queries:
        return Queries(self.qid)

    @property
    def labels(self) -> np.ndarray:
        """`y`, for work that cannot do without it."""
        if self.y is None:
            raise ValueError(f"{self.name} has no labels. For a table, name their column with load(..., label=)")
        return self.y

    def take(self, rows: ArrayLike) -> "RankingData":
        """Some rows, by position or mask."""
        at = np.asarray(rows)
        y = None if self.y is None else self.y[at]
        return replace(self, X=self.X[at], y=y, qid=self.qid[at], doc_id=self.doc_id[at], official_folds=(), n_filled=0)

    def rows_of(self, ids: Iterable) -> np.ndarray:
        """The positions of these queries' rows."""
        wanted = list(map(str, ids))
        found = pd.Index(self.queries.ids).get_indexer(wanted)
        if (found < 0).any():
            raise ValueError(f"{self.name} has no query {wanted[found.argmin()]!r}")
        return np.flatnonzero(np.isin(self.queries.codes, found, kind="table"))

    def select(self, ids: Iterable) -> "RankingData":
        """The rows of these queries."""
        return self.take(self.rows_of(ids))

    def with_features(self, names: Sequence[str]) -> "RankingData":
        """These columns, in this order. In sparse data, one that is absent is 0."""
        if list(names) == self.feature_names:
            return self
        found = pd.Index(self.feature_names).get_indexer(list(names))
        if (found < 0).any() and not (self.sparse and all(name.isdigit() for name in names)):
            absent = [name for name, at in zip(names, found, strict=True) if at < 0]
            raise ValueError(f"{self.name} lacks the features {absent}. It has {self.feature_names}")
        X = self.X.take(found, axis=1)
        X[:, found < 0] = 0
        return replace(self, X=X, feature_names=names)

    def normalized(self) -> "RankingData":
        """Each feature min-max scaled within each query. One that is constant in a query becomes 0."""
        require_finite(self.X)
        X, out, order, starts = frozen(self.X), np.empty_like(self.X), self.queries.order, self.queries.starts

        def scale(block: slice) -> None:
            _min_max(X, order, starts[block.start : block.stop + 1], np.empty((2, X.shape[1])), out)

        in_threads(scale, row_blocks(len(self.queries), 64), X.size)
        return replace(self, X=out)

    def fold_ids(self, n_folds: int | None = None, seed: int = 0) -> tuple[Fold, ...]:
        """As `folds`, but each part is its query ids."""
        if n_folds is None and self.official_folds:
            return self.official_folds
        n_queries = len(self.queries)
        n_folds = max(3, min(5, n_queries)) if n_folds is None else checks.whole("n_folds", n_folds, 3)
        if n_folds > n_queries:
            raise ValueError(f"{n_folds} folds need at least {n_folds} queries, and {self.name} has {n_queries}")
        return rotations(np.array_split(shuffled(self.queries.ids, seed), n_folds))

    def folds(self, n_folds: int | None = None, seed: int = 0) -> Iterator[tuple["RankingData", ...]]:
        """(train, validation, test) for each fold: the official ones, or else five seeded ones by query.

        Giving `n_folds` asks for seeded folds in any case.
        """
        return (tuple(self.select(ids) for ids in fold) for fold in self.fold_ids(n_folds, seed))

    def summary(self) -> pd.Series:
        """What to know before learning from the data."""
        sizes, varies = self.queries.sizes, np.zeros(self.X.shape[1], dtype=bool)
        anchors = self.queries.order[self.queries.starts[:-1]][self.queries.codes]
        for block in row_blocks(len(self)):
            varies |= (self.X[block] != self.X[anchors[block]]).any(axis=0)
        constant = [name for name, moves in zip(self.feature_names, varies, strict=True) if not moves]
        facts = {
            "queries": f"{len(sizes):,}",
            "rows": f"{len(self):,}",
            "rows a query": f"{sizes.min():,} to {sizes.max():,}, median {np.median(sizes):g}",
            "features": f"{len(varies):,}",
            "constant in every query": ", ".join(constant[:20]) + ", ..." * (len(constant) > 20) or "none",
            "grades": "no labels",
        }
        if self.y is not None:
            grades, counts = np.unique(self.y, return_counts=True)
            listed = "; ".join(f"{g:g}: {n:,} rows" for g, n in zip(grades[:10], counts[:10], strict=True))
            facts["grades"] = listed if len(grades) <= 10 else f"{len(grades):,}, from {grades[0]:g} to {grades[-1]:g}"
            facts["queries with nothing relevant"] = f"{(self.queries.reduce(np.maximum, self.y) < 1).sum():,}"
        if self.n_filled:
            facts["missing values filled"] = f"{self.n_filled:,}"
        return pd.Series(facts, name=self.name)

    def __repr__(self) -> str:
        return f"<RankingData {self.name}: queries={len(self.queries)}, rows={len(self)}, features={self.X.shape[1]}>"

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><th>{fact}</th><td>{html.escape(text)}</td></tr>" for fact, text in self.summary().items())
        return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(self.name)}</caption>{rows}</table>'


def fill_missing(data: RankingData) -> RankingData:
    """Replace each NaN, in place, by its query's minimum for that feature, or by 0 if there is none."""
    for feature in np.flatnonzero(np.isnan(data.X.min(axis=0))):
        column = data.X[:, feature]
        missing = np.isnan(column)
        column[missing] = np.nan_to_num(data.queries.reduce(np.fmin, column))[data.queries.codes[missing]]
        data.n_filled += int(missing.sum())
    if data.n_filled:
        warnings.warn(f"{data.name}: {data.n_filled:,} missing values were set to their query's minimum", stacklevel=4)
    return data


@vector_kernel
def _min_max(X: np.ndarray, order: np.ndarray, starts: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    low, span = scratch[0], scratch[1]
    for q in range(len(starts) - 1):
        rows = order[starts[q] : starts[q + 1]]
        for f in range(len(low)):
            low[f], span[f] = np.inf, -np.inf
        for row in rows:
            for f in range(len(low)):
                low[f], span[f] = min(low[f], X[row, f]), max(span[f], X[row, f])
        for f in range(len(low)):
            span[f] = span[f] - low[f] if span[f] > low[f] else 1.0
        for row in rows:
            for f in range(len(low)):
                out[row, f] = (X[row, f] - low[f]) / span[f]
