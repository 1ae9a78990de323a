"""The inner products that RankCosine's rounds need, kept up to date so that a round reads no document."""

import numpy as np

from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.matrix import products_by_query
from ltrlib.losses.listwise import cosine_of
from ltrlib.rankers.lists import AS_GIVEN, CENTRED, Chunk, Lists

COLUMNS_PER_PASS = 32
# So many fit in the processor's cache.
CELLS_A_CHUNK = 2**18


class InnerProducts:
    """For each query a = g·H and A = H·H, and for each of its features h, b = g·h, B = H·h and C = h·h.

    Adding a feature to H moves B by a column of each query's XᵀX. One pass over the data finds several such columns,
    and a cache keeps them.
    """

    def __init__(self, lists: Lists, g: np.ndarray, center: bool) -> None:
        self.lists = lists
        self.origin = CENTRED if center else AS_GIVEN
        self.a, self.A = np.zeros((2, lists.n_queries))
        self.b, self.B, self.C = np.zeros((3, lists.n_queries, lists.n_features))
        self.chunks = lists.split(CELLS_A_CHUNK // lists.n_features + 1)

        def start(chunk: Chunk) -> None:
            X = lists.features(chunk, self.origin)
            self.b[chunk.queries] = products_by_query(g[chunk.rows, None], X, chunk.starts)[0]
            self.C[chunk.queries] = products_by_query(np.ones((len(X), 1)), X * X, chunk.starts)[0]

        in_threads(start, self.chunks, lists.cells)
        # The cache gets as much memory as the features have, or two thirds of it on large data.
        matrix_bytes = lists.X.itemsize * lists.cells
        self.capacity = max(3, min(max(matrix_bytes, 2**25), max(2 * matrix_bytes // 3, 2**28)) // self.B.nbytes)
        self.columns: dict[int, np.ndarray] = {}

    def step_sums(self) -> np.ndarray:
        """For each feature, Σ u(bA - aB) and Σ u(aC - bB) over the queries, where u = A^(-3/2)."""
        return _step_sums(self.a, self.A, self.b, self.B, self.C)

    def mean_cosines(self, steps: np.ndarray) -> np.ndarray:
        """For each feature h and its step α, the mean over the queries of cos(g, H + αh)."""
        return _cosine_sums(self.a, self.A, self.b, self.B, self.C, steps) / len(self.a)

    def add(self, h: int, step: float, losses: np.ndarray) -> None:
        """H += step × feature h. Features with low `losses` are likely to be added soon, and are got ready."""
        if h not in self.columns:
            self._find_columns([h, *np.argsort(losses).tolist()])
        self.a += step * self.b[:, h]
        self.A += step * (2 * self.B[:, h] + step * self.C[:, h])
        self.B += step * self.columns[h]

    def _find_columns(self, by_promise: list[int]) -> None:
        absent = [f for f in dict.fromkeys(by_promise) if f not in self.columns]
        wanted = absent[: min(COLUMNS_PER_PASS, self.capacity // 3)]
        kept = [f for f in by_promise if f in self.columns][: self.capacity - len(wanted)]
        self.columns = {f: self.columns[f] for f in kept}
        self.columns |= {f: np.empty_like(self.B) for f in wanted}

        def fill(chunk: Chunk) -> None:
            X = self.lists.features(chunk, self.origin)
            for f, products in zip(wanted, products_by_query(X.take(wanted, axis=1), X, chunk.starts), strict=True):
                self.columns[f][chunk.queries] = products

        in_threads(fill, self.chunks, self.lists.cells)


@vector_kernel
def _step_sums(a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, b.shape[1]))
    for q in range(len(a)):
        u = 1 / (A[q] * np.sqrt(A[q])) if A[q] > 0 else 0.0
        for f in range(b.shape[1]):
            sums[0, f] += u * (b[q, f] * A[q] - a[q] * B[q, f])
            sums[1, f] += u * (a[q] * C[q, f] - b[q, f] * B[q, f])
    return sums


@vector_kernel
def _cosine_sums(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    sums = np.zeros(len(steps))
    for q in range(len(a)):
        aq, Aq = a[q], A[q]  # Read once, they let the inner loop use vector instructions.
        for f in range(len(steps)):
            step = steps[f]
            squares = Aq + step * step * C[q, f]
            # A step that all but cancels H leaves a square that is only rounding.
            sums[f] += cosine_of(aq + step * b[q, f], squares + 2 * step * B[q, f], 1e-9 * squares)
    return sums
