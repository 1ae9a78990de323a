"""Solr's LTR module. It takes weights as JSON numbers, and every other number as a string."""

import json
from typing import Any

import numpy as np

from ltrlib.models.export.raw import Feature, RawLinear, RawTrees
from ltrlib.models.scaling import LARGEST

PACKAGE = "org.apache.solr.ltr"
# Solr goes left where x <= threshold + SLACK, and does that sum in float32.
SLACK = np.float32(1e-6)
# Multiplying by a power of two changes no digit of a float.
MAGNIFICATIONS = 2.0 ** np.arange(127)
# LightGBM splits at ±1e-35 to set 0 apart. If a cut so near 0 moves a little, only values this small can notice.
NEGLIGIBLE = 1e-30


def model_json(model: RawLinear | RawTrees, name: str) -> dict[str, Any]:
    """For /schema/model-store. The model reads a feature store of its own name."""
    kind, norms, params = _linear(model) if isinstance(model, RawLinear) else _trees(model)
    features = [{"name": feature.name, **norms.get(at, {})} for at, feature in model.features.items()]
    return {"class": f"{PACKAGE}.model.{kind}", "name": name, "store": name, "features": features, "params": params}


def features_json(model: RawLinear | RawTrees, name: str) -> list[dict[str, Any]]:
    """For /schema/feature-store. Each feature reads the field that has its column's name."""
    return [{"store": name, "name": feature.name, **_definition(feature)} for feature in model.features.values()]


def notes(model: RawLinear | RawTrees, name: str) -> list[str]:
    return [f"They go in the feature store {name!r}. Each needs its last column as defaultValue, or a gap counts as 0."]


def _definition(feature: Feature) -> dict[str, Any]:
    if feature.category is None:
        params = {"field": feature.column, "defaultValue": _text(feature.default)}
        return {"class": f"{PACKAGE}.feature.FieldValueFeature", "params": params}
    match = f"{{!term f={json.dumps(feature.column, ensure_ascii=False)}}}{feature.category}"
    return {"class": f"{PACKAGE}.feature.SolrFeature", "params": {"fq": [match]}}


def _text(value: float) -> str:
    """A float32 as Java reads it."""
    return str(np.float32(value)).replace("nan", "NaN").replace("inf", "Infinity")


def _norm(centre: float, spread: float) -> dict[str, Any]:
    params = {"avg": _text(centre), "std": _text(spread)}
    return {"norm": {"class": f"{PACKAGE}.norm.StandardNormalizer", "params": params}}


def _linear(model: RawLinear) -> tuple[str, dict, dict]:
    norms = {at: _norm(model.centres[at], model.spreads[at]) for at in model.features}
    weights = {feature.name: float(model.weights[at]) for at, feature in model.features.items()}
    return "LinearModel", norms, {"weights": weights}


def _trees(model: RawTrees) -> tuple[str, dict, dict]:
    trees = model.trees
    thresholds = np.zeros(len(trees.threshold), dtype=np.float32)
    norms = {}
    for at, feature in model.features.items():
        splits = trees.feature == at
        magnification, thresholds[splits] = _without_slack(trees.threshold[splits], feature.name)
        if magnification > 1:
            norms[at] = _norm(0, 1 / magnification)

    def leaf(node: int) -> dict[str, Any]:
        return {"value": _text(trees.value[node])}

    def split(node: int, left: dict, right: dict) -> dict[str, Any]:
        return {
            "feature": model.features[trees.feature[node]].name,
            "threshold": _text(thresholds[node]),
            "missing": "left" if trees.missing_left[node] else "right",
            "left": left,
            "right": right,
        }

    weighted = [{"weight": "1", "root": root} for root in model.nested(leaf, split)]
    return "MultipleAdditiveTreesModel", norms, {"isNullSameAsZero": False, "trees": weighted}


def _without_slack(cuts: np.ndarray, feature_name: str) -> tuple[float, np.ndarray]:
    """A factor for one feature, and the thresholds that give these cuts once Solr has added its slack.

    Near 0, the slack rounds a threshold's last digits away. So we magnify the feature until it no longer does.
    """
    cuts = np.where(np.abs(cuts) < LARGEST, cuts, np.copysign(np.inf, cuts))  # Such a split sets only gaps apart.
    largest = np.abs(cuts[np.isfinite(cuts)]).max(initial=0)
    factors = MAGNIFICATIONS[largest * MAGNIFICATIONS < LARGEST, None]
    wanted = (cuts * factors).astype(np.float32)  # A row for each factor.

    thresholds = wanted - SLACK
    thresholds = np.where(thresholds + SLACK > wanted, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
    got = thresholds + SLACK
    largest_misplaced = (np.where(got == wanted, 0, np.maximum(np.abs(got), np.abs(wanted))) / factors).max(axis=1)
    best = largest_misplaced.argmin()
    if largest_misplaced[best] > NEGLIGIBLE:
        raise ValueError(
            f"the thresholds of {feature_name!r} run from {largest_misplaced[best]:.0e} to {largest:.0e}, which is "
            "too wide for Solr to keep them all. Train again on the logarithm of that feature"
        )
    return factors[best, 0], thresholds[best]
