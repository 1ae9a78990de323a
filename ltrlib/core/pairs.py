"""All the preference pairs of some queries, without a list of pairs.

With a query's rows sorted by label, cut them between two grades: every row above the cut beats every row
below it. That is one block of pairs. Cutting each side again covers every pair exactly once, and a row is
in about log(grades) blocks.
"""

from dataclasses import dataclass, replace

import numpy as np

from ltrlib.core.queries import spans


@dataclass(frozen=True)
class Pairs:
    """Block b says that rows `bounds[b, 2]:bounds[b, 3]` beat rows `bounds[b, 0]:bounds[b, 1]`.

    Its pairs are in the query `query[b]`, and each weighs `weights[b]`. `per_query` counts each query's pairs.
    """

    bounds: np.ndarray
    query: np.ndarray
    weights: np.ndarray
    per_query: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, starts: np.ndarray, query_level: bool = False) -> "Pairs":
        """The pairs of rows that are grouped by query, with labels ascending in each.

        Every pair weighs 1. At query level, every query does: its pairs share that weight.

        >>> Pairs.of(np.array([0, 0, 1, 2]), starts=np.array([0, 4])).bounds
        array([[0, 2, 2, 4],
               [2, 3, 3, 4]])
        """
        # A level is the rows of one query that have one label. A cut lies below each level but a query's lowest.
        is_new = np.append(True, np.append(y[1:] != y[:-1], True))
        is_new[starts] = True
        edges = np.flatnonzero(is_new)
        lowest = edges.searchsorted(starts)  # Levels are numbered across the queries.
        query = np.repeat(np.arange(len(starts) - 1), np.diff(lowest) - 1)
        cuts = np.arange(len(query)) + query + 1  # The level above each cut.
        # As in a merge sort, cuts 1, 3, 5, ... from the top join 1 level on each side, cuts 2, 6, ... join 2, etc.
        from_top = lowest[query + 1] - cuts
        reach = from_top & -from_top  # The largest power of 2 that divides it.
        bounds = edges[np.column_stack((np.maximum(cuts - reach, lowest[query]), cuts, cuts, cuts + reach))]
        per_query = np.bincount(query, _block_sizes(bounds), len(starts) - 1)
        return cls(bounds, query, 1 / per_query[query] if query_level else np.ones(len(query)), per_query)

    def weighted(self, query_weights: np.ndarray) -> "Pairs":
        """Each pair's weight multiplied by its query's."""
        return replace(self, weights=self.weights * query_weights[self.query])

    @property
    def total_weight(self) -> float:
        return float((self.weights * _block_sizes(self.bounds)).sum())

    def listed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every pair's better row, worse row and block, for when they are few enough to list."""
        sizes = _block_sizes(self.bounds)
        block = np.repeat(np.arange(len(sizes)), sizes)
        n_worse = self.bounds[:, 1] - self.bounds[:, 0]
        better, worse = np.divmod(spans(np.zeros_like(sizes), sizes), n_worse[block])
        return better + self.bounds[block, 2], worse + self.bounds[block, 0], block

    def between(self, queries: slice) -> slice:
        """The blocks of a range of queries."""
        return slice(*self.query.searchsorted((queries.start, queries.stop)))


def _block_sizes(bounds: np.ndarray) -> np.ndarray:
    return (bounds[:, 1] - bounds[:, 0]) * (bounds[:, 3] - bounds[:, 2])
