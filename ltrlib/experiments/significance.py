"""Paired tests over queries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from ltrlib.core.origin import origins_of, stamped

ALPHA = 0.05
# Differences below this are rounding.
TIE = 1e-12
# A gain smaller than this, in a metric that runs from 0 to 1, would not change anyone's choice of ranker.
SMALL_GAIN = 0.005
NO_GAIN = f"no gain above {SMALL_GAIN}"
UNDECIDED = "too little data"

# A system, and the baseline that it is tested against.
Pair = tuple[str, str]


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction for a family of tests.

    >>> holm([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return corrected


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean and its 95% t interval, which one value does not have."""
    if (n := len(values)) < 2:
        return values[0] if n else np.nan, np.nan, np.nan
    margin = stdtrit(n - 1, 1 - ALPHA / 2) * values.std(ddof=1) / np.sqrt(n)
    return values.mean(), values.mean() - margin, values.mean() + margin


def paired_gaps(wide: pd.DataFrame, system: str, baseline: str) -> np.ndarray:
    """The system less the baseline on each query, from a table with a column a system."""
    gaps = (wide[system] - wide[baseline]).dropna().to_numpy()
    return np.where(np.abs(gaps) < TIE, 0, gaps)


def t_test(samples: Sequence[np.ndarray]) -> dict[str, float]:
    """A two-sided t test that the mean of the samples' means is 0, with its 95% interval.

    Each sample is one collection's gaps, so one sample gives the paired t test. For several, the degrees of
    freedom are Welch and Satterthwaite's.
    """
    sizes = np.array([len(gaps) for gaps in samples])
    difference = np.mean([gaps.mean() for gaps in samples]) if sizes.all() else np.nan
    margin = np.nan
    p = 1.0
    if sizes.min() > 1:
        variances = np.array([gaps.var(ddof=1) for gaps in samples]) / sizes
        if variances.any():
            error = np.sqrt(variances.sum()) / len(samples)
            freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
            margin = stdtrit(freedom, 1 - ALPHA / 2) * error
            p = 2 * stdtr(freedom, -abs(difference) / error)
        else:  # Every query has the same gap.
            margin = 0.0
            p = float(difference == 0)
    gaps = np.concatenate(samples)
    return {
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "wins": (gaps > 0).sum(),
        "ties": (gaps == 0).sum(),
        "losses": (gaps < 0).sum(),
        "p": p,
    }


def paired_tests(per_query: pd.DataFrame, metrics: Sequence[str], pairs: Sequence[Pair]) -> pd.DataFrame:
    """Two-sided paired t tests of each (system, baseline). The pairs are one Holm family for each metric.

    `per_query` has the columns system, qid and the metrics. The intervals are not corrected.
    """
    wide = per_query.pivot(index="qid", columns="system", values=list(metrics))
    rows = [
        (system, baseline, metric, *t_test([paired_gaps(wide[metric], system, baseline)]).values())
        for metric in metrics
        for system, baseline in pairs
    ]
    names = ["system", "baseline", "metric", "difference", "low", "high", "wins", "ties", "losses", "p"]
    tests = pd.DataFrame(rows, columns=names)
    tests["p_holm"] = tests.groupby("metric")["p"].transform(holm)
    return stamped(tests, origins_of(per_query))


def verdict(difference: float, p: float, high: float) -> str:
    """On the claim that the difference is above 0. `high` is the top of its interval: the largest gain still open.

    >>> verdict(0.001, p=0.4, high=0.003), verdict(0.001, p=0.9, high=0.02)
    ('no gain above 0.005', 'too little data')
    """
    if p < ALPHA:
        return "supported" if difference > 0 else "contradicted"
    return NO_GAIN if high <= SMALL_GAIN else UNDECIDED
