"""RankSVM's solver: Newton steps on a rounded hinge, narrowed until the duality gap is small."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning

from ltrlib.core.pairs import Pairs
from ltrlib.losses.hinge import Hinge, stiffness
from ltrlib.rankers.lists import ANCHORED, Lists

MAX_STEPS = 500


class Domain:
    """Queries whose row x stands for `x @ embedding`. TransRank needs no augmented copy of its rows."""

    def __init__(self, lists: Lists, pairs: Pairs, embedding: np.ndarray | None = None) -> None:
        self.lists, self.pairs, self.hinge, self.embedding = lists, pairs, Hinge(pairs), embedding
        self.blocks = {c.rows.start: pairs.between(c.queries.start, c.queries.stop) for c in lists.chunks}

    def scores(self, w: np.ndarray) -> np.ndarray:
        return self.lists.scores(w if self.embedding is None else self.embedding @ w)

    def sweep(self, scores: np.ndarray, width: float) -> tuple[np.ndarray, float, float]:
        pull = np.zeros(len(scores))
        sums = self.lists.each_chunk(lambda c: self.hinge.sweep(self.blocks[c.rows.start], scores, width, pull))
        return pull, sum(hinge for hinge, _ in sums), sum(forces for _, forces in sums)

    def combine(self, pull: np.ndarray) -> np.ndarray:
        total = self.lists.combine(pull)
        return total if self.embedding is None else total @ self.embedding

    def curvature(self) -> np.ndarray:
        first, *others = self.lists.each_chunk(
            lambda c: self.hinge.curvature(self.blocks[c.rows.start], self.lists.features(c, ANCHORED), c.rows.start)
        )
        total = sum(others, first)
        return total if self.embedding is None else self.embedding.T @ total @ self.embedding


class Solution(NamedTuple):
    weights: np.ndarray
    objective: float
    gap: float


class _Point(NamedTuple):
    w: np.ndarray
    scores: list[np.ndarray]
    pulls: list[np.ndarray]
    hinge: float
    forces: float


def solve(domains: Sequence[Domain], C: float, squared: bool, tol: float) -> Solution:
    """Minimise ½‖w‖² + C Σ max(0, 1 - o), or its squared form, to within the share `tol` of the optimum."""

    def visit(w: np.ndarray, scores: list[np.ndarray]) -> _Point:
        pulls, hinges, forces = zip(*(d.sweep(s, width) for d, s in zip(domains, scores, strict=True)), strict=True)
        return _Point(w, scores, list(pulls), C * sum(hinges), C * sum(forces))

    def line_search(start: _Point, step: np.ndarray, decrement: float) -> _Point:
        """Go to near where the slope along the step is 0. The objective is convex, so the slope only rises."""
        moves = [domain.scores(step) for domain in domains]
        t, low, low_slope, high, high_slope = 1.0, 0.0, -decrement, np.inf, 0.0
        for _ in range(40):
            point = visit(start.w + t * step, [s + t * move for s, move in zip(start.scores, moves, strict=True)])
            slope = point.w @ step - C * sum(pull @ move for pull, move in zip(point.pulls, moves, strict=True))
            if -0.3 * decrement <= slope <= 0.1 * decrement:
                break
            if slope < 0:
                low, low_slope = t, slope
            else:
                high, high_slope = t, slope
            if high == np.inf:
                t *= min(4.0, decrement / max(decrement + slope, 1e-300))
            else:
                t = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.9)
        return point

    first = domains[0]
    n = first.lists.n_features if first.embedding is None else first.embedding.shape[1]
    # On large data the curvature is most of a step's cost, so secant updates stand in while they work.
    costly = sum(domain.lists.cells for domain in domains) * first.lists.n_features > 5e6
    width = np.inf if squared else 2.0
    point = visit(np.zeros(n), [np.zeros(len(domain.lists.rows)) for domain in domains])
    hessian, previous = np.empty((n, n)), None
    for _ in range(MAX_STEPS):
        # The forces are a feasible point of the dual, whose weights are `dual_w`.
        w, dual_w = point.w, C * sum(d.combine(pull) for d, pull in zip(domains, point.pulls, strict=True))
        gradient = w - dual_w
        work = point.forces - C * sum(pull @ s for pull, s in zip(point.pulls, point.scores, strict=True))
        objective = w @ w / 2 + (work / 2 if squared else point.hinge)
        rounding_gap = 0.0 if squared else max(point.hinge - work, 0.0)
        gap = gradient @ gradient / 2 + rounding_gap
        if gap <= tol * (objective - gap):
            break

        step = None
        if costly and previous:
            hessian = _secant_update(hessian, w - previous[0], gradient - previous[1])
            step = _newton_step(hessian, gradient)
            if -gradient @ step > 0.3 * previous[2]:
                step = None
        elif costly and w.any():  # A narrower band is stiffer but holds fewer pairs, so the curvature barely changes.
            step = _newton_step(hessian, gradient)
        if step is None:
            hessian = np.eye(n) + C * stiffness(width) * sum(domain.curvature() for domain in domains)
            step = _newton_step(hessian, gradient)
        decrement = -gradient @ step

        # With huge features the gradient never gets small in floating point, though no step can gain more.
        if decrement <= 1e-13 * objective and rounding_gap <= tol * objective:
            gap = decrement + rounding_gap
            break
        if rounding_gap > 0.8 * tol * objective and decrement < rounding_gap:
            if decrement > 0:
                point = line_search(point, step, decrement)
            width *= max(0.25, min(0.7, np.sqrt(0.5 * tol * objective / rounding_gap)))
            point, previous = visit(point.w, point.scores), None
        else:
            point, previous = line_search(point, step, decrement), (w, gradient, decrement)
    else:
        # If huge features order every pair, what is left of the loss is rounding.
        if objective > 1e-12 * C * sum(domain.pairs.total_weight for domain in domains):
            message = f"RankSVM stopped at a duality gap of {gap / objective:.2%}. Scale the features or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Solution(w, float(objective), float(gap / objective))


def _secant_update(hessian: np.ndarray, move: np.ndarray, change: np.ndarray) -> np.ndarray:
    """BFGS."""
    expected = hessian @ move
    if min(change @ move, expected @ move) <= 0:
        return hessian
    return hessian + np.outer(change, change / (change @ move)) - np.outer(expected, expected / (expected @ move))


def _newton_step(hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    # Beside huge duplicated features the identity is lost to rounding. Damping restores a positive matrix.
    for damping in (1e-13, 1e-10, 1e-7, 1e-4, 1e-1):
        _, step, failed = lapack.dposv(hessian + np.diag(damping * np.abs(hessian.diagonal())), -gradient)
        if not failed and np.isfinite(step).all():
            return step
    raise ValueError("the features are too large for RankSVM in floating point: scale them first")
