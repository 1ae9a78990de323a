"""RankCosine: an additive model that turns each query's scores towards its labels."""

from collections.abc import Callable

import numpy as np

from ltrlib.core.compute import in_threads, vector_kernel
from ltrlib.core.matrix import row_blocks
from ltrlib.losses.listwise import cosine_of, ground_truth
from ltrlib.rankers.base import AdditiveRanker
from ltrlib.rankers.lists import AS_GIVEN, CENTRED, Chunk, Lists

# A fall in the mean loss below this is rounding, and ends the training.
MIN_GAIN = 1e-12
MAX_HALVINGS = 12
COLUMNS_PER_PASS = 32


class RankCosine(AdditiveRanker):
    """Minimise the mean over queries of ½(1 - cos(g, H)), for mapped labels g and scores H.

    Each round adds the feature whose step lowers the loss most. The step's formula is exact for one query
    and approximate for many, so it is halved until the loss falls. The loss and the step are our
    reconstruction of the paper.

    Parameters
    ----------
    n_rounds
        300 if unset; `compare` and `train` then tune it.
    label_map
        "linear" for g = y, or "exponential" for g = 2^y - 1.
    center
        Centre g and H within each query, so that adding a constant to the scores changes nothing.

    Examples
    --------
    >>> RankCosine().fit([[2, 1], [1, 1], [0, 1]], [2, 1, 0], qid=[7, 7, 7]).coef_
    array([1., 0.])
    """

    def __init__(self, n_rounds: int | None = None, label_map: str = "linear", center: bool = False) -> None:
        self.n_rounds = n_rounds
        self.label_map = label_map
        self.center = center

    def _fit(self, lists: Lists) -> None:
        directed = lists.has_pairs if self.center else lists.y[lists.starts[1:] - 1] > 0
        lists = lists.take(np.flatnonzero(directed))
        sums = _InnerProducts(lists, ground_truth(lists.y, lists.starts, self.label_map, self.center), self.center)
        rounds: list[tuple[int, float, float]] = []
        loss = 0.5
        for _ in range(self._rounds()):
            steps = sums.steps() if rounds else np.sign(sums.losses(-np.ones(lists.n_features)) - loss)
            for _ in range(MAX_HALVINGS):
                losses = sums.losses(steps)
                if losses.min() < loss - MIN_GAIN:
                    break
                steps /= 2
            else:
                break
            # Among features that tie to within rounding, every processor takes the first.
            feature = int((losses <= losses.min() + MIN_GAIN / 2).argmax())
            loss = losses[feature]
            sums.add(feature, steps[feature], losses)
            rounds.append((feature, steps[feature], loss))
        self._store(rounds, lists.n_features)


class _InnerProducts:
    """All that a round needs, so that it reads no document.

    For each query a = g·H and A = H·H, and for each of its features h, b = g·h, B = H·h and C = h·h.
    """

    def __init__(self, lists: Lists, g: np.ndarray, center: bool) -> None:
        self.lists, self.origin = lists, CENTRED if center else AS_GIVEN
        self.a, self.A = np.zeros((2, len(lists.ids)))
        self.b, self.B, self.C = np.zeros((3, len(lists.ids), lists.n_features))
        self.columns: dict[int, np.ndarray] = {}
        self.blocks = [
            (block, (self.a[block], self.A[block], self.b[block], self.B[block], self.C[block]))
            for block in row_blocks(len(lists.ids), 512)
        ]

        def start(chunk: Chunk) -> None:
            X = lists.features(chunk, self.origin)
            _first_products(X, g[chunk.rows], chunk.starts, self.b[chunk.queries], self.C[chunk.queries])

        lists.each_chunk(start)

    def _over_queries(self, loop: Callable, argument: np.ndarray) -> np.ndarray:
        def total(block: tuple) -> np.ndarray:
            out = np.zeros((2, self.lists.n_features))
            loop(*block[1], argument, out)
            return out

        first, *others = in_threads(total, self.blocks, 8 * self.b.size)
        return sum(others, first)

    def steps(self) -> np.ndarray:
        """α = Σ u(aB - bA) / Σ u(bB - aC), with u = A^(-3/2), and its sign set to point downhill."""
        slope, bend = self._over_queries(_step_terms, self.a)
        return slope / np.where(bend == 0, np.inf, np.abs(bend))

    def losses(self, steps: np.ndarray) -> np.ndarray:
        """The mean loss after each feature's step."""
        return 0.5 - self._over_queries(_cosines, steps)[0] / (2 * len(self.a))

    def add(self, feature: int, step: float, losses: np.ndarray) -> None:
        if feature not in self.columns:
            self._compute_columns(feature, losses)
        column = self.columns[feature]

        def add_to(block: tuple) -> None:
            queries, (a, A, b, B, C) = block
            _add(a, A, b, B, C, column[queries], feature, step)

        in_threads(add_to, self.blocks, 8 * self.b.size)

    def _compute_columns(self, feature: int, losses: np.ndarray) -> None:
        """Columns of each query's XᵀX. One pass also serves the runners-up, which tend to be next."""
        lists = self.lists
        # The columns get as much memory as the features have, or two thirds of it on large data.
        matrix = lists.X.itemsize * lists.cells
        room = max(2, min(max(matrix, 2**25), max(2 * matrix // 3, 2**28)) // self.b.nbytes)
        by_promise = np.argsort(losses).tolist()
        others = [f for f in by_promise if f != feature and f not in self.columns]
        wanted = [feature, *others][: min(COLUMNS_PER_PASS, max(1, room // 3))]
        dropped = [f for f in by_promise if f in self.columns][room - len(wanted) :]
        columns = [self.columns.pop(f) for f in dropped]
        columns += [np.empty_like(self.b) for _ in wanted[len(dropped) :]]

        def fill(chunk: Chunk) -> None:
            X, out = (lists.features(chunk, self.origin), np.empty((len(chunk.starts) - 1, len(wanted), len(losses))))
            _products(X.take(wanted, axis=1), X, chunk.starts, out)
            for c, column in enumerate(columns):
                column[chunk.queries] = out[:, c]

        lists.each_chunk(fill)
        self.columns.update(zip(wanted, columns, strict=True))


@vector_kernel
def _first_products(X: np.ndarray, g: np.ndarray, starts: np.ndarray, b: np.ndarray, C: np.ndarray) -> None:
    for q in range(len(b)):
        for i in range(starts[q], starts[q + 1]):
            for f in range(X.shape[1]):
                b[q, f] += g[i] * X[i, f]
                C[q, f] += X[i, f] * X[i, f]


@vector_kernel
def _products(some: np.ndarray, X: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for q in range(len(out)):
        np.dot(some[starts[q] : starts[q + 1]].T, X[starts[q] : starts[q + 1]], out[q])


@vector_kernel
def _step_terms(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, _: np.ndarray, out: np.ndarray
) -> None:
    slope, bend = out[0], out[1]
    for q in range(len(a)):
        aq, Aq = a[q], A[q]
        u = 1 / (Aq * np.sqrt(Aq)) if Aq > 0 else 0.0
        for f in range(len(slope)):
            slope[f] += u * (b[q, f] * Aq - aq * B[q, f])
            bend[f] += u * (aq * C[q, f] - b[q, f] * B[q, f])


@vector_kernel
def _cosines(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    total = out[0]
    for q in range(len(a)):
        aq, Aq = a[q], A[q]
        for f in range(len(steps)):
            step = steps[f]
            apart = Aq + step * step * C[q, f]
            # A step that all but cancels H leaves a square that is only rounding.
            total[f] += cosine_of(aq + step * b[q, f], apart + 2 * step * B[q, f], 1e-9 * apart)


@vector_kernel
def _add(
    a: np.ndarray, A: np.ndarray, b: np.ndarray, B: np.ndarray, C: np.ndarray, column: np.ndarray, h: int, step: float
) -> None:
    for q in range(len(a)):
        a[q] += step * b[q, h]
        A[q] += step * (2 * B[q, h] + step * C[q, h])
        for f in range(B.shape[1]):
            B[q, f] += step * column[q, f]
