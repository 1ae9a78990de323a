"""One request's candidates, as a list of dicts or an array, read without the cost of a DataFrame."""

import struct
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import starmap
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.matrix import as_matrix, is_missing_mark, require_finite
from ltrlib.core.queries import Queries
from ltrlib.data.cells import frame_cells
from ltrlib.data.hints import Hints, unseen_columns, warn_of_unseen
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.schema import CATEGORY, NUMBER, QUERY, Schema, lacking, named
from ltrlib.data.tables import from_cells
from ltrlib.data.values import category_of

NAME = "the request"
# Anything larger is infinite, or is some tool's mark for a gap.
LARGEST_PLAIN = 1e38


class OneQuery(Queries):
    """Rows that are known to be one query, and need no grouping."""

    def __init__(self, n_rows: int) -> None:
        self.ids = np.zeros(1, dtype=np.int64)
        self.codes = np.zeros(n_rows, dtype=np.int64)
        self.order = np.arange(n_rows)
        self.sizes = np.array([n_rows])
        self.starts = np.array([0, n_rows])


class RequestReader:
    """Reads rows in memory by a schema. Threads can share it."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.n_features = len(schema.feature_names)
        position = {name: at for at, name in enumerate(schema.feature_names)}
        self.numbers = sorted(schema.names(NUMBER), key=position.__getitem__)
        self.number_positions = np.array([position[name] for name in self.numbers], dtype=np.int64)
        self.category_positions = {
            column: dict(zip(column.categories, map(position.get, column.feature_names), strict=True))
            for column in schema.columns
            if column.role == CATEGORY
        }
        self.gaps = dict.fromkeys(schema.names(NUMBER, CATEGORY))
        self.n_query_columns = len(schema.names(QUERY))
        self.hints = Hints(schema=schema, labelled=False)
        self._last_keys: tuple = ((), [], [])

    def from_array(self, rows: Any) -> np.ndarray:
        """The matrix of rows whose features are in the model's order."""
        try:
            X = as_matrix(rows) if len(rows) else np.empty((0, self.n_features))
            if X.shape[1] != self.n_features:
                raise ValueError(f"it has {X.shape[1]} columns")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"an array needs a row for each candidate, and a number for each of the {self.n_features} "
                f"model.feature_names ({error}). To give columns by name, pass a list of dicts"
            ) from None
        if (np.abs(X) > LARGEST_PLAIN).any():
            require_finite(X, allow_missing=True)
            X = np.where(is_missing_mark(X), np.nan, X)
        return X

    def from_dicts(self, rows: Sequence[Mapping]) -> np.ndarray | None:
        """The matrix of one query's rows, if they are flat and as programs write them. Any others need `as_table`."""
        try:
            query, unseen = self._sort_keys(tuple(rows[0]))
            is_one_query = all(len({row[key] for row in rows}) == 1 for key in query)
            if not is_one_query or 0 < len(query) < self.n_query_columns:
                return None
            if not self.gaps.keys() <= rows[0].keys() and not self.gaps.keys() <= set().union(*rows):
                return None
            X = self._matrix(rows)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, struct.error):
            return None
        if X is not None:
            warn_of_unseen(NAME, unseen)
        return X

    def _sort_keys(self, keys: tuple) -> tuple[list[str], list[str]]:
        """The keys that name the query, and those that the training data did not have."""
        if (last := self._last_keys)[0] != keys:  # A service sends the same keys every time.
            header = list(map(str, keys))
            self._last_keys = last = (keys, self.hints.query_columns(header), unseen_columns(self.schema, header))
        return last[1:]

    def _matrix(self, rows: Sequence[Mapping]) -> np.ndarray | None:
        numbers = self._numbers(rows)
        if (np.abs(numbers) > LARGEST_PLAIN).any():
            return None
        if not self.category_positions:
            return numbers
        X = np.zeros((len(rows), self.n_features))
        X[:, self.number_positions] = numbers
        for column, positions in self.category_positions.items():
            values = [row.get(column.name) for row in rows]
            categories = {value: category_of(value) for value in set(values)}
            position_of = {value: positions.get(category, -1) for value, category in categories.items()}
            column.warn_of_near_misses(categories.values())
            columns = np.fromiter(map(position_of.get, values), np.int64)
            is_known = columns >= 0
            X[is_known, columns[is_known]] = 1
        return X

    def _numbers(self, rows: Sequence[Mapping]) -> np.ndarray:
        """Most of a request's time goes here. struct is faster at it than NumPy, and takes no text for a number."""
        # Rows share their key objects, and a dict finds the very same object sooner than an equal one.
        own_key = {key: key for key in rows[0]}
        try:
            keys = [own_key[name] for name in self.numbers]
            cells_of = itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]
            packed = b"".join(starmap(struct.Struct(f"{len(keys)}d").pack, map(cells_of, rows)))
        except (KeyError, struct.error):  # There are gaps.
            filled = [nan if cell is None else cell for row in rows for cell in map(row.get, self.numbers)]
            packed = struct.pack(f"{len(filled)}d", *filled)
        return np.frombuffer(packed).reshape(len(rows), len(self.numbers))

    def as_table(self, rows: Sequence[Mapping]) -> RankingData:
        """The dicts, read as a DataFrame of them would be, except that a key which no row has is a column of gaps."""
        for at, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise ValueError(f"row {at} is {row!r:.40}, and not a dict as row 0 is")
        cells = frame_cells(pd.DataFrame(list(map(dict, rows)), dtype=object), NAME, keeps_all=True)
        cells.unpack(self.hints.known_columns)
        keys = cells.header
        absent = lacking(self.gaps, keys)
        if len(absent) == len(self.gaps):
            raise ValueError(f"the rows have none of the features {absent}. They have {keys}")
        query, unseen = self._sort_keys(tuple(keys))
        for name in absent:
            if similar := get_close_matches(name, unseen, n=1, cutoff=0.75):
                raise ValueError(f"the rows have {similar[0]!r} and no {name!r}. Rename it, or give {name!r} as None")
        if absent:
            warnings.warn(f"no row has {absent}, which count as gaps. If that is meant, give None", stacklevel=4)
        warn_of_unseen(NAME, unseen)
        cells.columns = {key: cells.columns[key] for key in (*query, *named(self.gaps, keys))}
        cells.columns |= dict.fromkeys(absent, pd.Series(nan, cells.index))
        return from_cells(cells, self.hints)
