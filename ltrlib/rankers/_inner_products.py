"""The inner products that RankCosine's rounds need, kept up to date so that a round reads no document."""

from collections.abc import Callable

import numpy as np

from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.matrix import row_blocks
from ltrlib.losses.listwise import cosine_of
from ltrlib.rankers.lists import AS_GIVEN, CENTRED, Chunk, Lists

COLUMNS_PER_PASS = 32
# So many fit in the processor's cache.
CELLS_A_CHUNK = 2**18


class InnerProducts:
    """For each query a = g·H and A = H·H, and for each of its features h, b = g·h, B = H·h and C = h·h."""

    def __init__(self, lists: Lists, g: np.ndarray, center: bool) -> None:
        origin = CENTRED if center else AS_GIVEN
        a, A = np.zeros((2, lists.n_queries))
        b, B, C = np.zeros((3, lists.n_queries, lists.n_features))

        def start(chunk: Chunk) -> None:
            X = lists.features(chunk, origin)
            _first_products(X, g[chunk.rows], chunk.starts, b[chunk.queries], C[chunk.queries])

        lists.each_chunk(start)
        self._n_queries = len(a)
        self._work = 8 * b.size
        self._blocks = [(at, (a[at], A[at], b[at], B[at], C[at])) for at in row_blocks(len(a), 512)]
        self._gram = _GramColumns(lists, origin)

    def step_sums(self) -> np.ndarray:
        """For each feature, Σ u(bA - aB) and Σ u(aC - bB) over the queries, where u = A^(-3/2)."""
        return self._sum_over_queries(_step_sums)

    def mean_cosines(self, steps: np.ndarray) -> np.ndarray:
        """For each feature h and its step α, the mean over the queries of cos(g, H + αh)."""
        return self._sum_over_queries(_cosine_sums, steps) / self._n_queries

    def add(self, feature: int, step: float, losses: np.ndarray) -> None:
        """H += step × feature. Features with low `losses` are likely to be added soon, and are got ready."""
        column = self._gram.column(feature, losses)

        def add_to(block: tuple) -> None:
            queries, (a, A, b, B, C) = block
            _add(a, A, b, B, C, column[queries], feature, step)

        in_threads(add_to, self._blocks, self._work)

    def _sum_over_queries(self, loop: Callable, *arguments: np.ndarray) -> np.ndarray:
        first, *others = in_threads(lambda block: loop(*block[1], *arguments), self._blocks, self._work)
        return sum(others, first)


class _GramColumns:
    """A cache of columns of each query's XᵀX. One pass over the data computes several."""

    def __init__(self, lists: Lists, origin: int) -> None:
        self._lists = lists
        self._origin = origin
        self._columns: dict[int, np.ndarray] = {}
        # The cache gets as much memory as the features have, or two thirds of it on large data.
        matrix_bytes = lists.X.itemsize * lists.cells
        allowed_bytes = min(max(matrix_bytes, 2**25), max(2 * matrix_bytes // 3, 2**28))
        self._capacity = max(2, allowed_bytes // (8 * lists.n_queries * lists.n_features))

    def column(self, feature: int, losses: np.ndarray) -> np.ndarray:
        if feature not in self._columns:
            by_promise = np.argsort(losses).tolist()
            runners_up = [f for f in by_promise if f != feature and f not in self._columns]
            wanted = [feature, *runners_up][: min(COLUMNS_PER_PASS, max(1, self._capacity // 3))]
            evicted = [f for f in by_promise if f in self._columns][self._capacity - len(wanted) :]
            self._compute(wanted, [self._columns.pop(f) for f in evicted])
        return self._columns[feature]

    def _compute(self, wanted: list[int], spare_arrays: list[np.ndarray]) -> None:
        lists = self._lists
        columns = spare_arrays + [np.empty((lists.n_queries, lists.n_features)) for _ in wanted[len(spare_arrays) :]]

        def fill(chunk: Chunk) -> None:
            X = lists.features(chunk, self._origin)
            products = _products(X.take(wanted, axis=1), X, chunk.starts)
            for place, column in enumerate(columns):
                column[chunk.queries] = products[:, place]

        in_threads(fill, lists.split(CELLS_A_CHUNK // lists.n_features + 1), lists.cells)
        self._columns.update(zip(wanted, columns, strict=True))


@vector_kernel
def _first_products(X: np.ndarray, g: np.ndarray, starts: np.ndarray, b: np.ndarray, C: np.ndarray) -> None:
    for q in range(len(b)):
        for i in range(starts[q], starts[q + 1]):
            for f in range(X.shape[1]):
                b[q, f] += g[i] * X[i, f]
                C[q, f] += X[i, f] * X[i, f]


@vector_kernel
def _products(some: np.ndarray, X: np.ndarray, starts: np.ndarray) -> np.ndarray:
    out = np.empty((len(starts) - 1, some.shape[1], X.shape[1]))
    for q in range(len(out)):
        np.dot(some[starts[q] : starts[q + 1]].T, X[starts[q] : starts[q + 1]], out[q])
    return out


@vector_kernel
def _step_sums(a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, b.shape[1]))
    numerator, denominator = sums[0], sums[1]
    for q in range(len(a)):
        aq, Aq = a[q], A[q]
        u = 1 / (Aq * np.sqrt(Aq)) if Aq > 0 else 0.0
        for f in range(len(numerator)):
            numerator[f] += u * (b[q, f] * Aq - aq * B[q, f])
            denominator[f] += u * (aq * C[q, f] - b[q, f] * B[q, f])
    return sums


@vector_kernel
def _cosine_sums(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    sums = np.zeros(len(steps))
    for q in range(len(a)):
        aq, Aq = a[q], A[q]
        for f in range(len(steps)):
            step = steps[f]
            squares = Aq + step * step * C[q, f]
            # A step that all but cancels H leaves a square that is only rounding.
            sums[f] += cosine_of(aq + step * b[q, f], squares + 2 * step * B[q, f], 1e-9 * squares)
    return sums


@vector_kernel
def _add(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, column: np.ndarray, h: int, step: float
) -> None:
    for q in range(len(a)):
        a[q] += step * b[q, h]
        A[q] += step * (2 * B[q, h] + step * C[q, h])
        for f in range(B.shape[1]):
            B[q, f] += step * column[q, f]
