"""One request's candidates, as a list of dicts or an array, read without the cost of a DataFrame."""

import struct
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import starmap
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.matrix import as_matrix, is_missing_mark, require_finite
from ltrlib.core.queries import Queries
from ltrlib.data.roles import Hints, named
from ltrlib.data.schema import CATEGORY, NUMBER, QUERY, Schema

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
    """Reads rows in memory by a schema. It never changes once it is made, so threads can share it."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.n_features = len(schema.feature_names)
        position = {name: at for at, name in enumerate(schema.feature_names)}
        self.numbers = sorted(schema.names(NUMBER), key=position.__getitem__)
        self.number_positions = np.array([position[name] for name in self.numbers], dtype=np.int64)
        self.category_positions = {
            column.name: dict(zip(column.categories, map(position.get, column.feature_names), strict=True))
            for column in schema.columns
            if column.role == CATEGORY
        }
        self.gaps = dict.fromkeys(schema.names(NUMBER, CATEGORY))
        self.query_names = tuple(schema.names(QUERY))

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
        """The matrix of one query's rows, if they are as programs write them. Any others need `as_table`."""
        try:
            if not self._is_one_query(rows):
                return None
            try:
                return self._matrix(rows)
            except KeyError:
                is_each_key_given = self.gaps.keys() <= set().union(*rows)
                return self._matrix([{**self.gaps, **row} for row in rows]) if is_each_key_given else None
        except (TypeError, ValueError, AttributeError, OverflowError, struct.error):
            return None

    def _is_one_query(self, rows: Sequence[Mapping]) -> bool:
        keys = _query_keys(self.query_names, tuple(rows[0]))
        is_whole = len(keys) >= len(self.query_names) or not keys
        return is_whole and all(len({row.get(key) for row in rows}) == 1 for key in keys)

    def _matrix(self, rows: Sequence[Mapping]) -> np.ndarray | None:
        numbers = self._numbers(rows) if self.numbers else np.empty((len(rows), 0))
        if (np.abs(numbers) > LARGEST_PLAIN).any():
            return None
        if not self.category_positions:
            return numbers
        X = np.zeros((len(rows), self.n_features))
        X[:, self.number_positions] = numbers
        for name, positions in self.category_positions.items():
            values = list(map(itemgetter(name), rows))
            position_of = {value: positions.get(_as_text(value), -1) for value in set(values)}
            columns = np.fromiter(map(position_of.get, values), np.int64)
            is_known = columns >= 0
            X[is_known, columns[is_known]] = 1
        return X

    def _numbers(self, rows: Sequence[Mapping]) -> np.ndarray:
        """Most of a request's time goes here. struct is faster at it than NumPy, and takes no text for a number."""
        # Rows share their key objects, and a dict finds the very same object sooner than an equal one.
        own_key = {key: key for key in rows[0]}
        keys = [own_key[name] for name in self.numbers]
        cells_of = itemgetter(*keys) if len(keys) > 1 else lambda row: (row[keys[0]],)
        try:
            packed = b"".join(starmap(struct.Struct(f"{len(keys)}d").pack, map(cells_of, rows)))
        except struct.error:
            filled = [nan if cell is None else cell for row in rows for cell in cells_of(row)]
            packed = struct.pack(f"{len(filled)}d", *filled)
        return np.frombuffer(packed).reshape(len(rows), -1)

    def as_table(self, rows: Sequence[Mapping]) -> pd.DataFrame:
        """The dicts' query ids and features as a table, in which a key that no row has is a column of gaps."""
        for at, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise ValueError(f"row {at} is {row!r:.40}, and not a dict as row 0 is")
        table = pd.DataFrame(list(map(dict, rows))).rename(columns=str)
        keys = list(table.columns)
        absent = [name for name in self.gaps if not named([name], keys)]
        if len(absent) == len(self.gaps):
            raise ValueError(f"the rows have none of the features {absent}. They have {keys}")
        known = named([column.name for column in self.schema.columns], keys)
        unknown = [key for key in keys if key not in known]
        for name in absent:
            if similar := get_close_matches(name, unknown, n=1, cutoff=0.75):
                raise ValueError(f"the rows have {similar[0]!r} and no {name!r}. Rename it, or give {name!r} as None")
        if absent:
            warnings.warn(f"no row has {absent}, which count as gaps. If that is meant, give None", stacklevel=4)
        wanted = [*_query_keys(self.query_names, tuple(keys)), *named(list(self.gaps), keys), *absent]
        return table.reindex(columns=list(dict.fromkeys(wanted)))

    def with_query(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with no query column is one query. With an id, a row of gaps is not taken for an empty line."""
        has_query = _query_keys(self.query_names, (*table.columns, *table.index.names))
        return table if has_query else table.assign(qid=1)


@lru_cache(maxsize=256)
def _query_keys(saved_names: tuple[str, ...], keys: tuple) -> list[str]:
    """The keys that name the query. A service sends the same keys every time."""
    header = list(map(str, keys))
    return named(saved_names, header) or Hints().query_columns(header)


def _as_text(value: Any) -> str:
    """A category's value as a table's column spells it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()
