"""The smooth pairwise losses and their gradients in the scores, over blocks of pairs (see core/pairs.py)."""

import math

import numpy as np

from ltrlib.core.compute import vector_kernel

# A product of this many factors below 1 + exp(MAX_LOG_ODDS) fits in a float.
FACTORS_PER_LOG = 64
MAX_LOG_ODDS = 10


@vector_kernel
def exponential(exp_scores: np.ndarray, bounds: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ exp(-o), and its gradient. It factors, so a block costs only its rows."""
    loss = 0.0
    bounds = bounds.view(np.uint64)  # Unsigned positions skip Numba's check for negative ones.
    exp_minus_scores = 1 / exp_scores
    gradient = np.zeros(len(exp_scores))
    for b in range(len(bounds)):
        worse = range(bounds[b, 0], bounds[b, 1])
        better = range(bounds[b, 2], bounds[b, 3])
        worse_sum = better_sum = 0.0
        for j in worse:
            worse_sum += weights[b] * exp_scores[j]
        for i in better:
            better_sum += exp_minus_scores[i]
            gradient[i] -= worse_sum * exp_minus_scores[i]
        for j in worse:
            gradient[j] += weights[b] * better_sum * exp_scores[j]
        loss += worse_sum * better_sum
    return loss, gradient


@vector_kernel
def logistic(scores: np.ndarray, bounds: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ log(1 + exp(-o)), and its gradient. It does not factor, so it visits every pair but stores none."""
    loss = 0.0
    gradient = np.zeros(len(scores))
    odds = np.empty(len(scores))
    for b in range(len(bounds)):
        worse = scores[bounds[b, 0] : bounds[b, 1]]
        worse_gradient = gradient[bounds[b, 0] : bounds[b, 1]]
        weight = weights[b]
        top = worse[0]
        for j in range(len(worse)):
            top = max(top, worse[j])
        for j in range(len(worse)):
            odds[j] = math.exp(worse[j] - top)
        for i in range(bounds[b, 2], bounds[b, 3]):
            if top - scores[i] > MAX_LOG_ODDS:
                for j in range(len(worse)):
                    error = worse[j] - scores[i]
                    term = max(error, 0.0) + math.log1p(math.exp(-abs(error)))
                    slope = weight * math.exp(error - term)
                    loss += weight * term
                    gradient[i] -= slope
                    worse_gradient[j] += slope
                continue
            # One exponential a row and one logarithm for many pairs, in place of one of each a pair.
            factor = math.exp(top - scores[i])
            total_slope = 0.0
            for start in range(0, len(worse), FACTORS_PER_LOG):
                some_odds = odds[start : min(start + FACTORS_PER_LOG, len(worse))]
                some_gradient = worse_gradient[start:]
                product = 1.0
                for j in range(len(some_odds)):
                    odds_of_error = some_odds[j] * factor
                    slope = weight * odds_of_error / (1 + odds_of_error)
                    product *= 1 + odds_of_error
                    total_slope += slope
                    some_gradient[j] += slope
                loss += weight * math.log(product)
            gradient[i] -= total_slope
    return loss, gradient
