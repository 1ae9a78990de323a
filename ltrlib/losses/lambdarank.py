"""LambdaRank: RankNet's loss, with each pair weighted by what swapping it would do to NDCG."""

import math

import numpy as np

from ltrlib.core.compute import vector_kernel
from ltrlib.core.labels import exponential_gain
from ltrlib.core.queries import sort_within
from ltrlib.losses.base import BoundLoss, Derivatives, Loss

# A pair counts only if one of its rows is ranked this high.
DEPTH = 30
# The logistic's steepness. It sets the scale of the scores, and so how much a linear start counts.
SIGMA = 3.0


class LambdaRank(Loss):
    """For a pair in which i is preferred, λ = σ |ΔNDCG| / (1 + exp(σ(s_i - s_j))) raises s_i and lowers s_j.

    That is from Burges (2010). As in LightGBM, a query whose λ/σ add up to S is scaled by log2(1 + S) / S,
    so that no query dominates.
    The λs are the gradient of no function, so the value is 1 - NDCG@30, and `check_gradient` does not apply.
    """

    def by_query(self, y: np.ndarray, starts: np.ndarray) -> BoundLoss:
        sizes = np.diff(starts)
        positions = np.arange(len(y))
        ranks = positions - np.repeat(starts[:-1], sizes)
        discounts = 1 / np.log2(np.arange(sizes.max()) + 2)
        gains = exponential_gain(y, top=np.repeat(np.maximum.reduceat(y, starts[:-1]), sizes))
        ideal = np.add.reduceat(
            gains[sort_within(-y, positions, starts)] * discounts[ranks] * (ranks < DEPTH), starts[:-1]
        )
        gains /= np.repeat(np.where(ideal > 0, ideal, 1), sizes)

        def derivatives(scores: np.ndarray) -> Derivatives:
            steep = SIGMA * scores
            ranking = sort_within(-scores, positions, starts)
            gradient, curvature = np.empty((2, len(y)))
            losses, gradient[ranking], curvature[ranking] = _lambdas(gains[ranking], steep[ranking], starts, discounts)
            return Derivatives(losses, SIGMA * gradient, SIGMA**2 * curvature)

        return derivatives


@vector_kernel
def _lambdas(
    all_gains: np.ndarray, all_scores: np.ndarray, starts: np.ndarray, discounts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows come ranked, and each query's gains are divided by its ideal DCG."""
    losses = np.ones(len(starts) - 1)
    all_gradients = np.zeros(len(all_scores))
    all_curvatures = np.zeros(len(all_scores))
    odds = np.empty(len(discounts))
    for q in range(len(starts) - 1):
        rows = slice(starts[q], starts[q + 1])
        gains, scores = all_gains[rows], all_scores[rows]
        gradient, curvature = all_gradients[rows], all_curvatures[rows]
        for j in range(len(scores)):
            odds[j] = math.exp(max(scores[j] - scores[0], -300.0))

        total = 0.0
        for i in range(min(DEPTH, len(scores))):
            losses[q] -= gains[i] * discounts[i]
            own_gradient = own_curvature = 0.0
            for j in range(np.uint64(i + 1), np.uint64(len(scores))):
                change = (gains[i] - gains[j]) * (discounts[i] - discounts[j])  # Above 0 if i is preferred.
                chance_i_wins = odds[i] / (odds[i] + odds[j])
                lambda_ij = change * (1 - chance_i_wins if change > 0 else chance_i_wins)
                pair_curvature = abs(change) * chance_i_wins * (1 - chance_i_wins)
                own_gradient -= lambda_ij
                gradient[j] += lambda_ij
                own_curvature += pair_curvature
                curvature[j] += pair_curvature
                total += 2 * abs(lambda_ij)
            gradient[i] += own_gradient
            curvature[i] += own_curvature
        if total > 0:
            gradient *= math.log2(1 + total) / total
            curvature *= math.log2(1 + total) / total
    return losses, all_gradients, all_curvatures
