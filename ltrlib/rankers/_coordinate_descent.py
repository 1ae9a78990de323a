"""RankSVM by coordinate descent in the dual (Hsieh et al., 2008), with momentum.

Each pair has a multiplier α, and w = Σ α (x_i - x_j). With c the pair's weight times C, the dual is

    Σ α - ½‖w‖²               with 0 ≤ α ≤ c, for the hinge
    Σ α - ½‖w‖² - Σ α² / 4c   with 0 ≤ α, for its square

A sweep raises it one α at a time. Within a query, the scores are kept up to date from the inner products of its
rows, so a pair's update costs the query's length and not the number of features.

Correlated features make the rows alike, and every update tiny. So the sweeps run on XS, where S shrinks the rows'
strongest directions, for weights u with w = Su. Their penalty ½‖Su‖² is made up to ½‖u‖² by a term that holds u
near its last value, and that vanishes at the optimum. That adds (I - S²) times the last u to the sum for u.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ltrlib.core.compute import vector_kernel
from ltrlib.core.queries import offsets
from ltrlib.rankers._svm_problem import Domain, Solution

# Many pairs share each row. Moving each α only part of the way spreads the work among them, as the optimum does.
# So in a query with more rows than this, the steps shrink in proportion to its length.
ROWS_AT_FULL_STEP = {"hinge": 20, "squared": 12}
N_STRONG_DIRECTIONS = 32
SWEEPS_A_CHECK = 5
# It gives up after about the work of this many Hessians, which is near what Newton's method would need.
PATIENCE = {"hinge": 20, "squared": 3}


class _PairList(NamedTuple):
    """Query q has the pairs `starts[q]:starts[q + 1]`. An α is at most its ceiling, and costs ½ softness × α²."""

    starts: np.ndarray
    better: np.ndarray
    worse: np.ndarray
    costs: np.ndarray
    ceilings: np.ndarray
    softness: np.ndarray


class _Shrinking(NamedTuple):
    """The matrix S: it multiplies each of some orthonormal directions by a factor, and leaves the rest alone."""

    directions: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "_Shrinking":
        """Find the strongest directions, and bring those that stand out down to the weakest of them."""
        sample = X[::3].copy()  # Rough directions will do.
        n_directions = min(N_STRONG_DIRECTIONS, len(sample) // 2 + 1)
        _, lengths, directions = randomized_svd(sample, n_directions, n_oversamples=0, n_iter=1, random_state=0)
        longest = max(lengths[-1], 0.01 * lengths[0])
        is_strong = lengths > 2 * longest
        # A feature that is always 0 keeps a weight of exactly 0.
        return cls(directions[is_strong] * sample.any(axis=0), longest / lengths[is_strong])

    def times(self, vectors: np.ndarray, power: int = 1) -> np.ndarray:
        if not len(self.factors):
            return vectors
        return vectors + (vectors @ self.directions.T * (self.factors**power - 1)) @ self.directions


def coordinate_descent(
    X: np.ndarray, domains: Sequence[Domain], C: float, squared: bool, tol: float
) -> Solution | None:
    """The solution, or None if it is slow to come. X holds the rows of all the domains, end to end."""
    sizes = np.concatenate([np.diff(domain.lists.starts) for domain in domains])
    starts = offsets(sizes)
    pair_counts = np.concatenate([domain.pairs.per_query for domain in domains])
    sweep_work = 3 * X.size + pair_counts @ sizes / 4
    loss = "squared" if squared else "hinge"
    max_sweeps = int(PATIENCE[loss] * X.size * min(X.shape) / sweep_work)
    if max_sweeps < 10 * SWEEPS_A_CHECK:
        return None

    pairs = _list_pairs(domains, starts, C, squared)
    shrinking = _Shrinking.of(X)
    shrunk = shrinking.times(X)
    products = np.concatenate([(rows @ rows.T).ravel() for rows in np.split(shrunk, starts[1:-1])])
    shares = np.minimum(1, ROWS_AT_FULL_STEP[loss] / sizes)
    alphas = np.zeros(len(pairs.better))
    last_alphas = alphas.copy()
    u = np.zeros(X.shape[1])
    carried = np.zeros(X.shape[1])
    last_shrunk_sum = np.zeros(X.shape[1])
    last_dual = 0.0
    n_rises = 0
    for sweep in range(1, max_sweeps + 1):
        _sweep(shrunk, starts, products, shares, pairs, alphas, u)
        shrunk_sum = u - carried
        sum_of_pairs = shrinking.times(shrunk_sum, power=-1)
        dual = float(alphas.sum() - (sum_of_pairs @ sum_of_pairs + (pairs.softness * alphas) @ alphas) / 2)
        if sweep % SWEEPS_A_CHECK == 0 and dual - last_dual <= tol * dual:  # A dual that rises faster is far off.
            w, objective = _best_stretch(X, shrinking.times(u), pairs, squared, tol)
            if objective - dual <= tol * dual:
                return Solution(w, objective, max(0.0, 1 - dual / objective))

        # Momentum builds up while the dual rises, and starts again when it falls. Only a long descent needs much.
        n_rises = n_rises + 1 if dual >= last_dual else 0
        last_dual = dual
        momentum = min(n_rises / (n_rises + 3), 1 - sweep**-0.5)
        carried = u - shrinking.times(u, power=2)
        u = carried + shrunk_sum + momentum * (shrunk_sum - last_shrunk_sum)
        last_shrunk_sum = shrunk_sum
        corrections = _coast(pairs, alphas, last_alphas, momentum, len(X))
        u += corrections[corrections != 0] @ shrunk[corrections != 0]
    return None


def _list_pairs(domains: Sequence[Domain], starts: np.ndarray, C: float, squared: bool) -> _PairList:
    """The pairs that weigh anything, shuffled within each query, as descent is slow where neighbours share a row."""
    parts = []
    first_row = 0
    for domain in domains:
        better, worse, block = domain.pairs.listed()
        parts.append((better + first_row, worse + first_row, C * domain.pairs.weights[block]))
        first_row += len(domain.lists.rows)
    better, worse, costs = map(np.concatenate, zip(*parts, strict=True))

    query = starts.searchsorted(better, side="right") - 1
    order = np.argsort(query + np.random.default_rng(0).random(len(query)) / 2)
    order = order[costs[order] > 0]
    costs = costs[order]
    ceilings = np.full(len(costs), np.inf) if squared else costs
    softness = 0.5 / costs if squared else np.zeros(len(costs))
    pair_starts = query[order].searchsorted(np.arange(len(starts)))
    # Unsigned positions skip Numba's check for negative ones.
    return _PairList(
        pair_starts, better[order].astype(np.uint64), worse[order].astype(np.uint64), costs, ceilings, softness
    )


def _best_stretch(
    X: np.ndarray, w: np.ndarray, pairs: _PairList, squared: bool, tol: float
) -> tuple[np.ndarray, float]:
    """w or a slightly longer one, which clears the many pairs just short of the margin, and its objective."""
    scores = X @ w
    margins = scores[pairs.better] - scores[pairs.worse]
    is_short = margins < 1
    stretches = 1 + tol * np.array([0, 0.1, 0.2, 0.4, 1])
    shortfalls = np.maximum(0, 1 - np.outer(stretches, margins[is_short]))
    objectives = stretches**2 * (w @ w) / 2 + (shortfalls**2 if squared else shortfalls) @ pairs.costs[is_short]
    return stretches[objectives.argmin()] * w, float(objectives.min())


@vector_kernel
def _sweep(
    X: np.ndarray,
    starts: np.ndarray,
    products: np.ndarray,
    shares: np.ndarray,
    pairs: _PairList,
    alphas: np.ndarray,
    w: np.ndarray,
) -> None:
    """Update every α, and w with them. `products` holds each query's matrix of inner products in turn."""
    pair_starts, better, worse, _, ceilings, softness = pairs
    listed = np.empty(len(alphas), np.uint64)
    at = 0
    for q in range(len(starts) - 1):
        first = np.uint64(starts[q])
        rows = X[starts[q] : starts[q + 1]]
        n = len(rows)
        inner = products[at : at + n * n].reshape(n, n)
        at += n * n
        scores = rows @ w
        row_changes = np.zeros(n)
        # Most pairs are past the margin, with an α of 0. Listing the others first spares an unpredictable branch.
        n_listed = 0
        for p in range(np.uint64(pair_starts[q]), np.uint64(pair_starts[q + 1])):
            listed[n_listed] = p
            n_listed += (alphas[p] > 0) | (scores[better[p] - first] - scores[worse[p] - first] < 1)
        for p in listed[:n_listed]:
            i = better[p] - first
            j = worse[p] - first
            slope = 1 - scores[i] + scores[j] - softness[p] * alphas[p]
            # Two equal rows have no curvature, and their α goes to its ceiling.
            curvature = max(inner[i, i] + inner[j, j] - 2 * inner[i, j] + softness[p], 1e-300)
            alpha = min(max(alphas[p] + slope * (shares[q] / curvature), 0.0), ceilings[p])
            change = alpha - alphas[p]
            alphas[p] = alpha
            row_changes[i] += change
            row_changes[j] -= change
            for k in range(n):
                scores[k] += change * (inner[i, k] - inner[j, k])
        w += row_changes @ rows


@vector_kernel
def _coast(pairs: _PairList, alphas: np.ndarray, last_alphas: np.ndarray, momentum: float, n_rows: int) -> np.ndarray:
    """Apply momentum: extend each α's last move, within its bounds.

    The caller moves w as if there were no bounds. This returns how much of each row to add to w to correct that.
    """
    _, better, worse, _, ceilings, _ = pairs
    row_changes = np.zeros(n_rows)
    for p in range(len(alphas)):
        unbounded = alphas[p] + momentum * (alphas[p] - last_alphas[p])
        last_alphas[p] = alphas[p]
        alphas[p] = min(max(unbounded, 0.0), ceilings[p])
        if alphas[p] != unbounded:
            row_changes[better[p]] += alphas[p] - unbounded
            row_changes[worse[p]] -= alphas[p] - unbounded
    return row_changes
