"""Paired tests over queries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
# Differences below this are rounding.
TIE = 1e-12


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


def paired_tests(per_query: pd.DataFrame, metrics: Sequence[str], pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """Two-sided paired t tests of each (system, baseline). The pairs are one Holm family for each metric.

    `per_query` has the columns system, qid and the metrics. The intervals are not corrected.
    """
    wide = per_query.pivot(index="qid", columns="system", values=list(metrics))
    rows = []
    for metric in metrics:
        for system, baseline in pairs:
            gaps = (wide[metric, system] - wide[metric, baseline]).dropna().to_numpy()
            gaps = np.where(np.abs(gaps) < TIE, 0, gaps)
            p = 1.0
            if len(gaps) > 1 and gaps.any():
                with np.errstate(divide="ignore"):
                    p = 2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / gaps.std(ddof=1) * np.sqrt(len(gaps)))
            counts = (gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum()
            rows.append((system, baseline, metric, *mean_interval(gaps), *counts, p))
    names = ["system", "baseline", "metric", "difference", "low", "high", "wins", "ties", "losses", "p"]
    tests = pd.DataFrame(rows, columns=names)
    return tests.assign(p_holm=tests.groupby("metric")["p"].transform(holm))


def verdict(difference: float, p: float) -> str:
    """On the claim that the difference is above 0."""
    if not p < ALPHA:
        return "not significant"
    return "supported" if difference > 0 else "contradicted"
