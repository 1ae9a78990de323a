"""What a source teaches AdaptRank, and the prior that ships for the modern text features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ltrlib.rankers.lists import Lists
from ltrlib.transfer._softmax import CrossEntropy, Prior, Units, minimise

# A row for each development collection, without and with the encoder. scripts/make_prior.py writes it.
PRIOR_FILE = Path(__file__).with_name("prior.csv")
SOURCE_PENALTY = 0.5


def source_weights(source: Lists) -> np.ndarray:
    """The penalty grows with the queries, so even a large source spreads its weight over features that agree."""
    units = Units.of(source, source_weights=np.empty((0, source.n_features)))
    zero = np.zeros(units.lists.n_features)
    prior = Prior(zero, SOURCE_PENALTY * source.total_weight * np.eye(len(zero)))
    w, _ = minimise([CrossEntropy(units.lists)], prior, zero)
    return w @ units.basis


def shipped_weights(feature_names: Sequence[str]) -> pd.DataFrame | None:
    """A row a collection and a column a feature, if these include the modern features. Any other has the weight 0."""
    table = pd.read_csv(PRIOR_FILE, index_col="collection")
    for rows in (table.dropna(), table[table.isna().any(axis=1)].dropna(axis=1)):
        if set(rows.columns) <= set(feature_names):
            return rows.reindex(columns=list(feature_names), fill_value=0.0)
    return None
