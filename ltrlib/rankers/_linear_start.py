"""Where boosting starts: a ridge regression within queries, written as one staircase-shaped tree a feature.

Trees are slow to learn a sum of many weak features, which a line learns at once. As staircases, the line is saved,
explained and exported like the trees that follow it, and no outlier can move a score far.
"""

import numpy as np
import pandas as pd
import scipy.linalg

from ltrlib.core.linear_algebra import inverse_roots
from ltrlib.losses.listwise import ground_truth
from ltrlib.models.trees import Node, Trees
from ltrlib.rankers.lists import CENTRED, Chunk, Lists, gather

# The penalty weighs as RIDGE · (1 + features / rows a query) queries that say that no feature matters.
# Trees cannot unlearn noise that the start has fitted, and many features on short lists fit the most.
RIDGE = 30.0
# The share of the regression that is kept. The rest is left for the trees, which may find a better shape for it.
STRENGTH = 0.7
# All staircases have steps of one height, and about this many in all.
N_STEPS = 800
SAMPLE_ROWS = 10_000


def linear_start(lists: Lists) -> Trees:
    sample = pd.DataFrame(lists.sample(SAMPLE_ROWS), dtype=np.float64)
    low, median, high = np.nan_to_num(sample.quantile([0.005, 0.5, 0.995], interpolation="nearest"))
    weights = STRENGTH * _ridge_weights(lists, low, median, high)
    rises = np.abs(weights) * (high - low)
    n_steps = np.round(N_STEPS * rises / (rises.sum() or 1)).astype(int)
    levels = {f: np.linspace(low[f], high[f], n_steps[f] + 1) for f in np.flatnonzero(n_steps).tolist()}
    return Trees.of([_staircase(f, weights[f], median[f], own.tolist()) for f, own in levels.items()])


def _ridge_weights(lists: Lists, low: np.ndarray, median: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Predict each query's standardised grades from its centred features. A query's length gives it no weight."""
    g = ground_truth(lists.grades, lists.starts, "linear", center=True) * np.sqrt(lists.row_weights)
    root_shares = np.sqrt(lists.weights / np.diff(lists.starts))[lists.query]

    def solve(squares: np.ndarray, targets: np.ndarray) -> np.ndarray:
        n_varying = np.count_nonzero(scale)
        penalty = RIDGE * (1 + n_varying / lists.mean(np.diff(lists.starts)))
        return scipy.linalg.cho_solve(scipy.linalg.cho_factor(squares + penalty * np.eye(len(squares))), targets)

    def features(chunk: Chunk) -> np.ndarray:
        X = lists.features(chunk).clip(low, high)
        np.copyto(X, median, where=np.isnan(X))
        return gather(X, np.arange(len(X)), chunk.starts, CENTRED) * root_shares[chunk.rows, None]

    def moments(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        X = features(chunk)
        return X.T @ X, g[chunk.rows] @ X

    if len(lists.rows) < lists.n_features:  # The same weights, from one equation a row and not one a feature.
        X = np.vstack(lists.each_chunk(features))
        scale = inverse_roots((X**2).sum(axis=0) / lists.total_weight)
        X *= scale
        return scale * (solve(X @ X.T, g) @ X)

    squares, products = (np.sum(parts, axis=0) for parts in zip(*lists.each_chunk(moments), strict=True))
    scale = inverse_roots(squares.diagonal() / lists.total_weight)
    return scale * solve(squares * np.outer(scale, scale), scale * products)


def _staircase(feature: int, weight: float, median: float, levels: list[float]) -> list[Node]:
    """A balanced tree that rounds a feature to the nearest of some levels. A gap goes where the median does."""
    nodes: list[Node] = []
    spans = [levels]  # The levels below each node. The loop reaches those that it appends.
    for span in spans:
        value = weight * ((span[0] + span[-1]) / 2 - median) if nodes else 0.0
        if len(span) == 1:
            nodes.append(Node(value))
            continue
        half = (len(span) + 1) // 2
        threshold = (span[half - 1] + span[half]) / 2
        nodes.append(Node(value, feature, threshold, median <= threshold, len(spans), len(spans) + 1))
        spans += span[:half], span[half:]
    return nodes
