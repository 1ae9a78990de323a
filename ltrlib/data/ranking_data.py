"""RankingData: feature rows with their labels and ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.labels import Relevance
from ltrlib.core.matrix import as_matrix, fingerprints, require_finite, varies_within
from ltrlib.core.queries import Queries
from ltrlib.core.scaling import scale_within_queries
from ltrlib.core.table import Table
from ltrlib.data.folds import Fold, seeded_folds
from ltrlib.data.retrieval import Judgments, Retrieval, match
from ltrlib.data.schema import LEFT_OUT, NUMBER, POSITION, Schema, indicator_name, named
from ltrlib.data.sessions import Sessions
from ltrlib.data.values import as_categories


def _as_text(name: str, ids: Any) -> np.ndarray:
    """Ids as Python strings. Equal ones share a string, unless they all are strings already."""
    if not hasattr(ids, "dtype"):
        ids = np.array(list(ids), dtype=object)
    if ids.dtype == object and pd.api.types.infer_dtype(ids, skipna=False) == "string":
        return np.asarray(ids)
    codes, distinct = pd.factorize(ids)
    if codes.min(initial=0) < 0:
        raise ValueError(f"row {codes.argmin()} has no {name}")
    return np.array(list(map(str, distinct.tolist())), dtype=object)[codes]


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:20], "..."] if len(names) > 20 else names) or "none"


@dataclass(eq=False, repr=False)
class RankingData:
    """Rows of features, each a document for a query, in the order of their file.

    Parameters
    ----------
    X, y, qid
        Features (NaN where missing), labels (None for rows that are only to be scored) and query ids.
        Ids are kept as text.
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
    read_as, other_columns
        For rows from a table: its schema, and its categories and left-out columns, from which features can be made.
    retrieval
        For rows from a text collection: every query and judgment, with a row or not. Experiments score against these.
    weights
        For each row, how many times its query counts, in learning and in the means. Unset, each counts once.
    sessions
        For rows that were merged from a click log: its sessions. Experiments score against these.
    """

    X: np.ndarray
    y: Any
    qid: Any
    doc_id: Any = None
    feature_names: Any = None
    name: str = "data"
    official_folds: tuple[Fold, ...] = ()
    bm25: str | None = None
    sparse: bool = False
    read_as: Schema = field(default_factory=Schema)
    other_columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    retrieval: Retrieval | None = None
    weights: np.ndarray | None = None
    sessions: Sessions | None = None

    def __post_init__(self) -> None:
        names = getattr(self.X, "columns", None) if self.feature_names is None else self.feature_names
        self.X = as_matrix(self.X)
        self.qid = _as_text("query id", self.qid)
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
    def schema(self) -> Schema:
        """Each column's role, and the reason."""
        return self.read_as.with_features(self.feature_names)

    @property
    def labels(self) -> np.ndarray:
        """`y`, for work that cannot do without it."""
        if self.y is None:
            raise ValueError(f"{self.name} has no labels. For a table, name their column with label=")
        return self.y

    @property
    def propensities(self) -> pd.Series:
        """How much each position of a click log is looked at. The name says how that was found."""
        if self.sessions is None:
            raise AttributeError(f"{self.name} is not a click log. To read it as one, pass label= and position=")
        return self.sessions.propensities

    @property
    def n_queries(self) -> int:
        """In a click log, one query may have several lists of rows."""
        return len(self.queries) if self.sessions is None else self.sessions.queries["query"].nunique()

    @property
    def has_pairs(self) -> np.ndarray:
        """For each query, whether it has two different labels."""
        return self.queries.reduce(np.minimum, self.labels) < self.queries.reduce(np.maximum, self.labels)

    @property
    def judged_ids(self) -> np.ndarray:
        """The queries that experiments use. In a text collection they are the judged ones, with rows or not."""
        return self.queries.ids if self.retrieval is None else self.retrieval.judged

    @property
    def ids_without_rows(self) -> list[str]:
        """A text collection's queries that found no document."""
        return [] if self.retrieval is None else [qid for qid in self.retrieval.asked if qid not in self._query_index]

    @property
    def all_labels(self) -> np.ndarray:
        """The labels that set the scale. A text collection's are its judgments, and the 0 of every other document."""
        labels = self.labels
        return labels if self.retrieval is None else np.append(self.retrieval.judgments["label"], 0.0)

    def judgments_of(self, ids: Iterable) -> Judgments:
        """What a ranking of these queries' rows is scored against."""
        wanted = _as_text("query id", ids)
        rows = self.rows_of(wanted)
        own = Judgments(rows, self.labels[rows], self.qid[rows], self.doc_id[rows])
        if self.retrieval is None:
            return own
        _, missed = match(self.retrieval.only(wanted).judgments, own.qid, own.doc_id)
        y = np.append(own.y, missed["label"])
        return Judgments(rows, y, np.append(own.qid, missed["qid"]), np.append(own.doc_id, missed["doc_id"]))

    def take(self, rows: ArrayLike) -> "RankingData":
        """Some rows, by position or mask."""
        at = np.asarray(rows)
        return replace(
            self,
            X=self.X[at],
            y=None if self.y is None else self.y[at],
            qid=self.qid[at],
            doc_id=self.doc_id[at],
            weights=None if self.weights is None else self.weights[at],
            sessions=self.sessions and self.sessions.take(at),
            official_folds=(),
            other_columns=self.other_columns if self.other_columns.empty else self.other_columns.iloc[at],
            retrieval=self.retrieval and self.retrieval.only(self.qid[at]),
        )

    def rows_of(self, ids: Iterable) -> np.ndarray:
        """The positions of these queries' rows."""
        wanted = pd.Index(_as_text("query id", ids), dtype=object)
        found = self._query_index.get_indexer(wanted)
        if (found < 0).any() and len(unknown := wanted[found < 0].difference(self.ids_without_rows, sort=False)):
            raise ValueError(f"{self.name} has no query {unknown[0]!r}")
        return np.flatnonzero(np.isin(self.queries.codes, found, kind="table"))

    @cached_property
    def _query_index(self) -> pd.Index:
        return pd.Index(self.queries.ids, dtype=object)

    def select(self, ids: Iterable) -> "RankingData":
        """The rows of these queries."""
        wanted = list(map(str, ids))
        return replace(self.take(self.rows_of(wanted)), retrieval=self.retrieval and self.retrieval.only(wanted))

    def with_features(self, names: Sequence[str]) -> "RankingData":
        """These features, in this order. A left-out column of numbers can be one, and so can "brand=Acme"."""
        names = list(names)
        if names == self.feature_names:
            return self
        positions = pd.Index(self.feature_names).get_indexer(names)
        derived = {at: self._derived_feature(names[at]) for at in np.flatnonzero(positions < 0)}
        if absent := [names[at] for at, values in derived.items() if values is None]:
            raise ValueError(f"{self.name} lacks the features {absent}. It has {self.feature_names}")
        X = self.X.take(positions, axis=1)
        for at, values in derived.items():
            X[:, at] = values
        return replace(self, X=X, feature_names=names, read_as=self.schema)

    def _derived_feature(self, name: str) -> np.ndarray | float | None:
        if found := named([name], self.other_columns.select_dtypes(float).columns):
            return self.other_columns[found[0]].to_numpy()
        if self.sparse and name.isdigit():
            return 0.0
        for column, values in self.other_columns.items():
            if name.startswith(prefix := indicator_name(column, "")):
                return as_categories(values) == name.removeprefix(prefix)
        return None

    @property
    def left_out_numbers(self) -> list[str]:
        """The columns of numbers that are not features, such as the position at which a row was shown."""
        return named(self.schema.names(LEFT_OUT, POSITION), self.other_columns.select_dtypes(float).columns)

    def column(self, name: str) -> pd.Series:
        """The numbers of a feature or of a left-out column."""
        if not (found := named([name], [*self.feature_names, *self.left_out_numbers])):
            numbers = [*self.schema.names(NUMBER), *self.left_out_numbers]
            raise ValueError(f"{self.name}: {name!r} must be one of the columns of numbers {numbers}")
        return pd.Series(self.with_features(found).X[:, 0], name=found[0])

    def filled(self) -> "RankingData":
        """Each missing value replaced by its query's minimum for that feature, or by 0 if there is none."""
        X = np.nan_to_num(self.queries.reduce(np.fmin, self.X))[self.queries.codes]
        np.copyto(X, self.X, where=~np.isnan(self.X))
        return replace(self, X=X)

    def normalized(self) -> "RankingData":
        """Each feature min-max scaled within each query. A missing value, or one constant in its query, becomes 0."""
        require_finite(self.X, allow_missing=True)
        scaled = np.empty_like(self.X)
        scale_within_queries(self.X, self.queries, scaled)
        return replace(self, X=scaled)

    def digests(self, with_labels: bool = False) -> pd.Series:
        """A hash of each query's rows, by query id. It is the same for a copy, whatever the order of its rows."""
        hashes = fingerprints(self.X)
        if with_labels:
            hashes = fingerprints(np.column_stack((hashes, self.labels)))
        digests = pd.Series(self.queries.reduce(np.add, hashes.astype(np.uint64)), self._query_index)
        if self.sessions is None:
            return digests
        # The lists of one query share its hash, and so stay in one fold as copies do.
        return digests.groupby(self.sessions.queries["query"].to_numpy()[self.queries.first_rows]).transform("sum")

    def judged_digests(self, with_labels: bool = False) -> pd.Series:
        """As `digests`, for `judged_ids`. A query with no rows is a copy of no other, so its hash is that of its id."""
        digests = self.digests(with_labels)
        if self.retrieval is None:
            return digests
        ids = np.array(self.ids_without_rows, dtype=object)
        return pd.concat([digests, pd.Series(pd.util.hash_array(ids), pd.Index(ids, dtype=object))])[self.judged_ids]

    def fold_ids(self, n_folds: int | None = None, seed: int = 0) -> tuple[Fold, ...]:
        """As `folds`, but each part is its query ids."""
        if n_folds is not None or not self.official_folds:
            return seeded_folds(self.judged_digests(), n_folds, seed, self.name)
        if any(self.recurring_share(fold, with_labels=self.y is not None) == 1 for fold in self.official_folds):
            raise ValueError(
                f"{self.name}: every test query is a copy of a training or validation query, labels and all: a leak. "
                "Test on other queries, or load the training file alone"
            )
        return self.official_folds

    def recurring_share(self, fold: Fold, with_labels: bool = False) -> float:
        """The share of a fold's test queries whose rows are also a training or validation query's, as in a log."""
        digests = self.judged_digests(with_labels)
        return float(digests[fold.test].isin(digests[np.append(fold.train, fold.validation)]).mean())

    def folds(self, n_folds: int | None = None, seed: int = 0) -> Iterator[tuple["RankingData", ...]]:
        """(train, validation, test) for each fold: the official ones, or else five seeded ones by query.

        Giving `n_folds` asks for seeded folds in any case. Those never have copies of a query on two sides.
        """
        return (tuple(self.select(ids) for ids in fold) for fold in self.fold_ids(n_folds, seed))

    def varies_within_queries(self) -> np.ndarray:
        """For each feature, whether some query has two values of it."""
        return varies_within(self.X, self.queries)

    def summary(self) -> pd.Series:
        """What to know before learning from the data."""
        sizes = self.queries.sizes
        constant = np.array(self.feature_names)[~self.varies_within_queries()]
        facts = {
            "queries": f"{self.n_queries:,}",
            "rows": f"{len(self):,}",
            "rows a query": f"{sizes.min():,} to {sizes.max():,}, median {np.median(sizes):g}",
            "features": f"{len(self.feature_names):,}",
            "constant in every query": _listed(constant.tolist()),
            "grades": "no labels",
        }
        if self.y is not None:
            grades, counts = np.unique(self.y, return_counts=True)
            if len(grades) <= 10:
                facts["grades"] = "; ".join(f"{grade:g}: {n:,} rows" for grade, n in zip(grades, counts, strict=True))
            else:
                facts["grades"] = f"{len(grades):,}, from {grades[0]:g} to {grades[-1]:g}"
            has_nothing = self.queries.reduce(np.maximum, self.y) < Relevance.of(self.all_labels).threshold
            facts["queries with nothing relevant"] = f"{has_nothing.sum():,}"
        if n_missing := np.isnan(self.X).sum():
            facts["missing values"] = f"{n_missing:,}"
        if self.sessions is not None:
            facts |= self.sessions.facts()
        if left_out := self.schema.names(LEFT_OUT):
            facts["columns left out"] = _listed(left_out)
        return pd.Series(facts | self.retrieval_facts(), name=self.name)

    def retrieval_facts(self) -> dict[str, str]:
        """For a text collection, what the rows leave out."""
        if self.retrieval is None:
            return {}
        facts = {
            "documents": f"{self.retrieval.n_documents:,}",
            "judged queries": f"{len(self.judged_ids):,} of {len(self.retrieval.asked):,}",
        }
        if empty := self.ids_without_rows:
            facts["queries that found nothing"] = f"{len(empty):,}: {_listed(empty)}"
        if self.y is not None and (self.retrieval.judgments["label"] > 0).any():
            facts["recall of the candidates"] = f"{self.retrieval.recall(self.qid, self.doc_id):.3f}"
        return facts

    def __repr__(self) -> str:
        sizes = f"queries={self.n_queries}, rows={len(self)}, features={self.X.shape[1]}"
        if empty := self.ids_without_rows:
            sizes += f", queries that found nothing={len(empty)}"
        return f"<RankingData {self.name}: {sizes}>"

    def _repr_html_(self) -> str:
        return Table(self.summary().rename_axis("fact").reset_index(name="value"), self.name).captioned()
