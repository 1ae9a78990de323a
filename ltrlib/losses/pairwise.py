"""The smooth pairwise losses over blocks of pairs. A row's pull is the loss's negative gradient in its score."""

import math

import numpy as np

from ltrlib.core.compute import vector_kernel


@vector_kernel
def exponential(up: np.ndarray, down: np.ndarray, bounds: np.ndarray, weights: np.ndarray, pull: np.ndarray) -> float:
    """Σ exp(-o), from up = exp(s) and down = exp(-s). It factors, so a block costs only its rows."""
    loss = 0.0
    for b in range(len(bounds)):
        worse, worse_pull = up[bounds[b, 0] : bounds[b, 1]], pull[bounds[b, 0] : bounds[b, 1]]
        better, better_pull = down[bounds[b, 2] : bounds[b, 3]], pull[bounds[b, 2] : bounds[b, 3]]
        worse_sum = better_sum = 0.0
        for j in range(len(worse)):
            worse_sum += worse[j]
        for i in range(len(better)):
            better_sum += better[i]
            better_pull[i] += weights[b] * worse_sum * better[i]
        for j in range(len(worse)):
            worse_pull[j] -= weights[b] * better_sum * worse[j]
        loss += weights[b] * worse_sum * better_sum
    return loss


def logistic(scores: np.ndarray, bounds: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ log(1 + exp(-o)), and each row's pull. It does not factor, so it visits every pair but stores none."""
    pull = np.zeros(len(scores))
    return _logistic(scores, bounds, weights, np.empty(len(scores)), pull), pull


@vector_kernel
def _logistic(scores: np.ndarray, bounds: np.ndarray, weights: np.ndarray, odds: np.ndarray, pull: np.ndarray) -> float:
    loss = 0.0
    for b in range(len(bounds)):
        worse, worse_pull = scores[bounds[b, 0] : bounds[b, 1]], pull[bounds[b, 0] : bounds[b, 1]]
        top, weight = worse[0], weights[b]
        for j in range(len(worse)):
            top = max(top, worse[j])
        for j in range(len(worse)):
            odds[j] = math.exp(worse[j] - top)
        for i in range(bounds[b, 2], bounds[b, 3]):
            if top - scores[i] > 10:  # The products below could overflow.
                for j in range(len(worse)):
                    wrong = worse[j] - scores[i]
                    term = max(wrong, 0.0) + math.log1p(math.exp(-abs(wrong)))
                    chance = weight * math.exp(wrong - term)
                    loss += weight * term
                    pull[i] += chance
                    worse_pull[j] -= chance
                continue
            # One exponential a row and one logarithm for 64 pairs, in place of one each a pair.
            factor, total = math.exp(top - scores[i]), 0.0
            for start in range(0, len(worse), 64):
                some_odds, some_pull = odds[start : min(start + 64, len(worse))], worse_pull[start:]
                product = 1.0
                for j in range(len(some_odds)):
                    ratio = some_odds[j] * factor
                    chance = weight * ratio / (1 + ratio)
                    product *= 1 + ratio
                    total += chance
                    some_pull[j] -= chance
                loss += weight * math.log(product)
            pull[i] += total
    return loss
