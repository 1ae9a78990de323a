"""A squared-hinge RankSVM for each query by itself.

On one query, RankSVM's solver spends its time in Python, and so on one core. The squared hinge needs little of that
solver, so here it gets plain Newton steps in a compiled loop. A query that they do not finish, such as one whose
features are on very different scales, goes to the full solver.
"""

import numpy as np

from ltrlib.core.compute import in_threads, progress, single_threaded_blas, vector_kernel
from ltrlib.core.matrix import add_rows, dot, row_blocks, score_rows
from ltrlib.losses.hinge import Hinge, evaluate, laplacian_times
from ltrlib.rankers._svm_problem import Domain
from ltrlib.rankers._svm_solver import solve
from ltrlib.rankers.lists import CENTRED, Chunk, Lists

# The largest duality gap, as a share of the optimum. A direction is right to about its square root.
TOLERANCE = 1e-12
MAX_STEPS = 50
MAX_PRODUCTS = 60
# A fit reads its query's features about this many times.
PASSES = 100


def fit_each_query(lists: Lists, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Each query's weights under the query-level loss, and the scores that they give its own rows."""
    pairs = lists.pairs(query_level=True)
    weights = np.zeros((lists.n_queries, lists.n_features))
    scores = np.empty(len(lists.rows))

    def fit(chunk: Chunk) -> bool:
        hinge = Hinge.of(pairs, pairs.between(chunk.queries), chunk.rows.start)
        X = lists.features(chunk, CENTRED)
        return _newton(hinge, X, C, weights[chunk.queries.start], scores[chunk.rows])

    queries = lists.split(1)
    with single_threaded_blas():
        for batch in progress(row_blocks(len(queries), 500), "Ranking directions"):
            is_solved = np.array(in_threads(fit, queries[batch], PASSES * lists.cells))
            for q in batch.start + np.flatnonzero(~is_solved):
                query = lists.take([q])
                weights[q] = solve([Domain(query, query.pairs(query_level=True))], C, squared=True, tol=1e-6).weights
                scores[queries[q].rows] = query.scores(weights[q])
    return weights, scores


@vector_kernel
def _newton(hinge: Hinge, X: np.ndarray, C: float, w: np.ndarray, scores: np.ndarray) -> bool:
    """Move w to the optimum and fill in the scores. Return whether it got there."""
    objective, gradient = _objective(hinge, X, C, w, scores)
    for _ in range(MAX_STEPS):
        gap = dot(gradient, gradient) / 2
        if gap <= TOLERANCE * objective:
            return True
        step, is_found = _conjugate_gradients(hinge, X, C, gradient)
        if not is_found:
            break
        start_objective = objective
        for f in range(len(w)):
            w[f] += step[f]
        for _ in range(30):  # Go halfway back, for as long as the step has overshot.
            objective, gradient = _objective(hinge, X, C, w, scores)
            if objective <= start_objective * (1 + TOLERANCE):
                break
            for f in range(len(w)):
                step[f] /= 2
                w[f] -= step[f]
    return False


@vector_kernel
def _objective(hinge: Hinge, X: np.ndarray, C: float, w: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """½‖w‖² + C Σ z², and its gradient."""
    score_rows(X, w, scores)
    score_gradient = np.zeros(len(X))
    _, slope_sum = evaluate(hinge, scores, np.inf, score_gradient)
    slopes_times_z = slope_sum + dot(score_gradient, scores)
    return (dot(w, w) + C * slopes_times_z) / 2, _plus_rows(w, C, score_gradient, X)


@vector_kernel
def _conjugate_gradients(hinge: Hinge, X: np.ndarray, C: float, gradient: np.ndarray) -> tuple[np.ndarray, bool]:
    """A Newton step, from products with the Hessian I + 2C XᵀLX, and whether it would cut the gradient tenfold."""
    step = np.zeros(len(gradient))
    residual = gradient.copy()
    direction = gradient.copy()
    moves = np.empty(len(X))
    error = first_error = dot(residual, residual)
    for _ in range(MAX_PRODUCTS):
        score_rows(X, direction, moves)
        changes = np.zeros(len(X))
        laplacian_times(hinge, moves, changes)
        product = _plus_rows(direction, 2 * C, changes, X)
        length = error / dot(direction, product)
        for f in range(len(step)):
            step[f] -= length * direction[f]
            residual[f] -= length * product[f]
        last_error = error
        error = dot(residual, residual)
        if error < 0.01 * first_error:
            return step, True
        for f in range(len(step)):
            direction[f] = residual[f] + error / last_error * direction[f]
    return step, False


@vector_kernel
def _plus_rows(w: np.ndarray, factor: float, coefficients: np.ndarray, X: np.ndarray) -> np.ndarray:
    """w + factor × Σ c_i x_i."""
    total = np.zeros(len(w))
    add_rows(X, coefficients, total)
    for f in range(len(w)):
        total[f] = w[f] + factor * total[f]
    return total
