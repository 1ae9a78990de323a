"""A scorer with its global scaling folded in, so that it reads features as an engine has them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ltrlib.data.schema import Schema
from ltrlib.models.request import OneQuery
from ltrlib.models.scaling import LARGEST, Scaling
from ltrlib.models.scorers import Linear
from ltrlib.models.trees import LEAF, Trees


class Feature(NamedTuple):
    """A column's number, or else 1 where the column holds `category`. A row that has neither gets `default`.

    A linear scorer reads (x - centre) / spread. Folded into its weights, the centre of a large feature such as a date
    would swamp a float32 sum.
    """

    name: str
    column: str
    category: str | None
    default: float
    centre: float
    spread: float


class RawModel(NamedTuple):
    """The features to supply, by position, and a `Linear` scorer, or `Trees` whose thresholds are raw float32s."""

    features: dict[int, Feature]
    scorer: Any

    @property
    def is_linear(self) -> bool:
        return isinstance(self.scorer, Linear)


def unscaled(schema: Schema, scaling: Scaling, scorer: Linear | Trees, keep_unused: bool) -> RawModel:
    """The same scores from raw features."""
    if isinstance(scorer, Linear):
        used = np.flatnonzero(scorer.weights)
        features = _features(schema, scaling, scaled_gap=scorer.missing or 0)
    else:
        used = np.setdiff1d(scorer.nodes["feature"], LEAF)
        features = _features(schema, scaling, scaled_gap=np.nan)
        scorer = _raw_trees(scorer, scaling, features)
    if not len(used):
        raise ValueError("this model gives every row the same score, so there is nothing to export")
    return RawModel({at: feature for at, feature in enumerate(features) if keep_unused or at in used}, scorer)


def _features(schema: Schema, scaling: Scaling, scaled_gap: float) -> list[Feature]:
    features = {
        name: Feature(name, name, None, centre + scaled_gap * spread, centre, spread)
        for name, centre, spread in zip(schema.feature_names, scaling.centres, scaling.spreads, strict=True)
    }
    for column in schema.columns:
        for name, category in zip(column.feature_names, column.categories, strict=False):
            features[name] = features[name]._replace(column=column.name, category=category, default=0.0)
    return list(features.values())


def _raw_trees(trees: Trees, scaling: Scaling, features: list[Feature]) -> Trees:
    nodes = trees.nodes.copy()
    read = nodes["feature"]  # A leaf is taken to read the last feature, which does no harm.
    # Scaling turns a gap into 0, unless it keeps gaps. A category has none: a row that does not match it has a raw 0.
    missing_left = nodes["missing_left"] if scaling.keeps_missing else nodes["threshold"] >= 0
    is_category = np.array([feature.category is not None for feature in features])
    nodes["threshold"] = _raw_thresholds(nodes["threshold"], scaling.centres[read], scaling.spreads[read])
    nodes["missing_left"] = np.where(is_category[read], nodes["threshold"] >= 0, missing_left)
    return replace(trees, nodes=nodes)


def _raw_thresholds(thresholds: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """For each threshold, the largest float32 that scales to it or below.

    Scaling rounds, so no formula undoes it to the last bit. But it keeps order, so we can bisect the floats.
    """
    scaling = Scaling("global", centres=centres, spreads=spreads)
    n_positive = int(np.float32(LARGEST).view(np.int32))
    low = np.full(len(thresholds), -n_positive, dtype=np.int64)
    high = -low
    while (low < high).any():
        middle = (low + high + 1) // 2
        goes_left = scaling.apply(_nth_float32(middle)[None], OneQuery(1))[0] <= thresholds
        low = np.where(goes_left, middle, low)
        high = np.where(goes_left, high, middle - 1)
    return _nth_float32(low)


def _nth_float32(n: np.ndarray) -> np.ndarray:
    """The floats in order, counted from 0. A positive float's bits, read as an integer, are its place."""
    return np.sign(n) * np.abs(n).astype(np.int32).view(np.float32)
