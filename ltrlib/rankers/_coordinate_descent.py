"""RankSVM by coordinate descent in the dual (Hsieh et al., 2008), with momentum.

Each pair has a multiplier α, and w = Σ α (x_i - x_j). With c the pair's weight times C, the dual is

    Σ α - ½‖w‖²               with 0 ≤ α ≤ c, for the hinge
    Σ α - ½‖w‖² - Σ α² / 4c   with 0 ≤ α, for its square

A sweep raises it one α at a time. Within a query, the scores are kept up to date from the inner products of its
rows, so a pair's update costs the query's length and not the number of features.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ltrlib.core.compute import vector_kernel
from ltrlib.core.matrix import add_rows, score_rows
from ltrlib.core.queries import offsets
from ltrlib.rankers._svm_problem import Domain, Solution

# Many pairs share each row. Moving each α only part of the way spreads the work among them, as the optimum does.
SHARE_OF_STEP = 0.3
MOMENTUM = 0.95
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


def coordinate_descent(
    X: np.ndarray, domains: Sequence[Domain], C: float, squared: bool, tol: float
) -> Solution | None:
    """The solution, or None if it is slow to come. X holds the rows of all the domains, end to end."""
    sizes = np.concatenate([np.diff(domain.lists.starts) for domain in domains])
    starts = offsets(sizes)
    pair_counts = np.concatenate([domain.pairs.per_query for domain in domains])
    sweep_work = 3 * X.size + pair_counts @ sizes / 4
    max_sweeps = int(PATIENCE["squared" if squared else "hinge"] * X.size * min(X.shape) / sweep_work)
    if max_sweeps < 10 * SWEEPS_A_CHECK:
        return None

    pairs = _list_pairs(domains, starts, C, squared)
    products = np.concatenate([(X[first:stop] @ X[first:stop].T).ravel() for first, stop in pairwise(starts)])
    alphas = np.zeros(len(pairs.better))
    last_alphas = alphas.copy()
    w = np.zeros(X.shape[1])
    last_dual = 0.0
    n_rises = 0
    for sweep in range(1, max_sweeps + 1):
        _sweep(X, starts, products, pairs, alphas, w)
        dual = alphas.sum() - (w @ w + (pairs.softness * alphas) @ alphas) / 2
        if sweep % SWEEPS_A_CHECK == 0:
            stretch, objective = _best_stretch(X @ w, float(w @ w), pairs, squared, tol)
            if objective - dual <= tol * dual:
                return Solution(stretch * w, objective, max(0.0, float(1 - dual / objective)))

        # Momentum builds up while the dual rises, and starts again when it falls.
        n_rises = n_rises + 1 if dual >= last_dual else 0
        last_dual = dual
        w = _coast(pairs, alphas, last_alphas, min(MOMENTUM, n_rises / (n_rises + 3)), len(X)) @ X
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
    return _PairList(pair_starts, better[order], worse[order], costs, ceilings, softness)


def _best_stretch(
    scores: np.ndarray, squared_norm: float, pairs: _PairList, squared: bool, tol: float
) -> tuple[float, float]:
    """A factor for w, and the objective with it. A slightly longer w clears the many pairs just short of the margin."""
    margins = scores[pairs.better] - scores[pairs.worse]
    is_short = margins < 1
    stretches = 1 + tol * np.array([0, 0.1, 0.2, 0.4, 1])
    shortfalls = np.maximum(0, 1 - np.outer(stretches, margins[is_short]))
    objectives = stretches**2 * squared_norm / 2 + (shortfalls**2 if squared else shortfalls) @ pairs.costs[is_short]
    return stretches[objectives.argmin()], float(objectives.min())


@vector_kernel
def _sweep(
    X: np.ndarray, starts: np.ndarray, products: np.ndarray, pairs: _PairList, alphas: np.ndarray, w: np.ndarray
) -> None:
    """Update every α, and w with them. `products` holds each query's matrix of inner products in turn."""
    pair_starts, better, worse, _, ceilings, softness = pairs
    at = 0
    for q in range(len(starts) - 1):
        rows = X[starts[q] : starts[q + 1]]
        n = len(rows)
        inner = products[at : at + n * n].reshape(n, n)
        at += n * n
        scores = np.empty(n)
        score_rows(rows, w, scores)
        row_changes = np.zeros(n)
        for p in range(pair_starts[q], pair_starts[q + 1]):
            i = np.uint64(better[p] - starts[q])
            j = np.uint64(worse[p] - starts[q])
            slope = 1 - scores[i] + scores[j] - softness[p] * alphas[p]
            if alphas[p] == 0 and slope <= 0:
                continue
            # Two equal rows have no curvature, and their α goes to its ceiling.
            curvature = max(inner[i, i] + inner[j, j] - 2 * inner[i, j] + softness[p], 1e-300)
            alpha = min(max(alphas[p] + SHARE_OF_STEP * slope / curvature, 0.0), ceilings[p])
            change = alpha - alphas[p]
            if change != 0:
                alphas[p] = alpha
                row_changes[i] += change
                row_changes[j] -= change
                for k in range(n):
                    scores[k] += change * (inner[i, k] - inner[j, k])
        add_rows(rows, row_changes, w)


@vector_kernel
def _coast(pairs: _PairList, alphas: np.ndarray, last_alphas: np.ndarray, momentum: float, n_rows: int) -> np.ndarray:
    """Carry each α on in the direction of its last move. Return each row's coefficient in w."""
    _, better, worse, _, ceilings, _ = pairs
    coefficients = np.zeros(n_rows)
    for p in range(len(alphas)):
        move = alphas[p] - last_alphas[p]
        last_alphas[p] = alphas[p]
        alphas[p] = min(max(alphas[p] + momentum * move, 0.0), ceilings[p])
        coefficients[better[p]] += alphas[p]
        coefficients[worse[p]] -= alphas[p]
    return coefficients
