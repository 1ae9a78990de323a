"""Seeded collections whose truth is known."""

import numpy as np

from ltrlib.core import checks
from ltrlib.core.matrix import row_blocks
from ltrlib.data.ranking_data import RankingData


def simulate(
    n_queries: int = 100,
    n_features: int = 12,
    mean_length: int = 40,
    *,
    n_grades: int = 3,
    skew: float = 0.7,
    length_bias: float = 0.0,
    related: float = 1.0,
    shift: float = 0.0,
    nonlinear: float = 0.0,
    seed: int = 0,
    dtype: str = "float64",
    name: str = "simulated",
) -> RankingData:
    """Graded labels from a noisy linear score of correlated features, in a direction that varies by query.

    Collections with the same `n_features` share a common direction, so one can be a source for another.

    Parameters
    ----------
    n_queries, n_features, mean_length, n_grades
        The size. Each grade is rarer than the one below.
    skew
        The standard deviation of the logarithm of a list's length.
    length_bias
        How far the longest tenth of the queries turn away from the common direction.
    related
        The share of queries that follow the common direction. The others, whose ids start with
        "unrelated", follow a direction of their own.
    shift
        How far this collection's common direction is from that of the others.
    nonlinear
        The share, from 0 to 1, of the true score's variance that comes from steps, peaks and products of features.
    seed, dtype, name
        The random seed, the features' type, and what to call the data.
    """
    checks.whole_number("n_queries", n_queries)
    checks.whole_number("n_features", n_features, 2)
    checks.whole_number("mean_length", mean_length)
    checks.whole_number("n_grades", n_grades, 2)
    if not 0 <= nonlinear <= 1:
        raise ValueError(f"nonlinear must be from 0 to 1, not {nonlinear!r}")
    rng = np.random.default_rng([checks.whole_number("seed", seed, 0), 1])

    # What all collections with this many features share: how the features correlate, and three directions.
    world = np.random.default_rng(n_features)
    factors = world.normal(size=(max(2, n_features // 4), n_features))
    mixing = np.vstack((factors / np.linalg.norm(factors, axis=0), np.eye(n_features)))
    covariance = mixing.T @ mixing
    common, other, drift = world.normal(size=(3, n_features))
    other -= common * (other @ covariance @ common) / (common @ covariance @ common)

    def unit(directions: np.ndarray) -> np.ndarray:
        """Scaled so that the scores along each direction have a variance of 1."""
        return directions / np.linalg.norm(directions @ mixing.T, axis=-1, keepdims=True)

    # Each query's length, its direction, the units of its features, and how easy it is.
    lengths = np.exp(skew * rng.normal(size=n_queries))
    sizes = np.maximum(2, np.round(lengths / lengths.mean() * mean_length)).astype(int)
    is_related = rng.permutation(n_queries) < round(related * n_queries)
    directions = np.where(is_related[:, None], unit(common) + shift * unit(drift), unit(other))
    directions += length_bias * (lengths > np.quantile(lengths, 0.9))[:, None] * unit(other)
    directions = unit(directions + 0.6 * unit(rng.normal(size=directions.shape)))
    units = np.exp(0.3 * rng.normal(size=directions.shape))
    ease = 0.3 * rng.normal(size=n_queries)

    query = np.repeat(np.arange(n_queries), sizes)
    X = np.empty((len(query), n_features), dtype)
    merit = np.empty(len(query))
    for block in row_blocks(len(query)):
        q = query[block]
        values = rng.normal(size=(len(q), len(mixing))) @ mixing
        score = (values * directions[q]).sum(axis=1)
        if nonlinear:
            score = np.sqrt(1 - nonlinear) * score + np.sqrt(nonlinear) * _nonlinear_score(values / np.sqrt(2))
        merit[block] = score + ease[q] + rng.normal(size=len(q))
        X[block] = ((values + 5) * units[q]).round(6)  # So that every processor gets the same bits.

    shares_below = 1 - 0.35 * np.linspace(1, 0, n_grades)[:-1] ** 1.8
    y = np.searchsorted(np.quantile(merit, shares_below), merit)
    ids = np.array([f"{'' if r else 'unrelated-'}{q + 1}" for q, r in enumerate(is_related)], dtype=object)
    return RankingData(X, y, ids[query], name=name)


def _nonlinear_score(z: np.ndarray) -> np.ndarray:
    """Four steps, four peaks and four products of standard features, with a variance of about 1 in all."""
    step, peak, switch, switched = np.random.default_rng(z.shape[1]).integers(z.shape[1], size=(4, 4))
    steps = np.sign(z[:, step] - 0.5) / 0.92
    peaks = -np.abs(z[:, peak]) / 0.6
    products = np.sign(z[:, switch]) * z[:, switched]
    return (steps + peaks + products).sum(axis=1) / np.sqrt(12)
