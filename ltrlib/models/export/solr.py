"""Solr's LTR module. It takes weights as JSON numbers, and every other number as a string."""

import json
import warnings
from typing import Any

import numpy as np

from ltrlib.models.export.raw import Feature, RawModel
from ltrlib.models.scaling import LARGEST
from ltrlib.models.trees import LEAF, Trees

PACKAGE = "org.apache.solr.ltr"
# SolrCloud keeps all models in one ZooKeeper node, which holds just under 2**20 bytes.
ZOOKEEPER_BYTES = 1_000_000
# Solr goes left where x <= threshold + SLACK, and does that sum in float32.
SLACK = np.float32(1e-6)
# Multiplying by a power of two changes no digit of a float.
MAGNIFICATIONS = 2.0 ** np.arange(127)
# LightGBM splits at ±1e-35 to set 0 apart. If a cut so near 0 moves a little, only values this small can notice.
NEGLIGIBLE = 1e-30


def model_text(model: RawModel, name: str) -> str:
    """For /schema/model-store. The model reads a feature store of its own name.

    It is written as Solr stores it, with no spaces and a normalizer for every feature, so the two sizes agree.
    """
    kind, norms, params = _linear(model) if model.is_linear else _trees(model)
    features = [{"name": feature.name, "norm": norms[at]} for at, feature in model.features.items()]
    body = {"class": f"{PACKAGE}.model.{kind}", "name": name, "store": name, "features": features, "params": params}
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    if (size := len(text.encode())) > ZOOKEEPER_BYTES:
        warnings.warn(
            f"this model takes {size / 1e6:.2f} MB, and SolrCloud keeps 1 MB. It would accept the upload, and lose the "
            "model at the next reload. Train it again with fewer rounds (--rounds, or n_rounds in Python), or put "
            "the file on each node and upload a DefaultWrapperModel, as docs/solr.md shows. "
            "Standalone Solr has no such limit",
            stacklevel=4,
        )
    return text


def features_text(model: RawModel, name: str) -> str:
    """For /schema/feature-store. Each feature reads the field that has its column's name."""
    features = [{"store": name, "name": feature.name, **_definition(feature)} for feature in model.features.values()]
    return json.dumps(features, indent=2)


def notes(model: RawModel, name: str) -> list[str]:
    return [
        f"They go in the feature store {name!r}. Each needs its last column as defaultValue, or a gap counts as 0.",
        "On SolrCloud, reload the collection after each upload. All models together must stay under 1 MB.",
    ]


def _definition(feature: Feature) -> dict[str, Any]:
    if feature.category is None:
        params = {"field": feature.column, "defaultValue": _text(feature.default)}
        return {"class": f"{PACKAGE}.feature.FieldValueFeature", "params": params}
    match = f"{{!term f={_quoted(feature.column)} v={_quoted(feature.category)}}}"
    return {"class": f"{PACKAGE}.feature.SolrFeature", "params": {"fq": [match]}}


def _quoted(text: str) -> str:
    """Solr reads JSON's escapes. It would take ${x} for a macro even inside quotes, so $ is escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("$", r"\u0024")


def _text(value: float) -> str:
    """A float32 as Java reads it."""
    return str(np.float32(value)).replace("nan", "NaN").replace("inf", "Infinity")


def _norm(centre: float, spread: float) -> dict[str, Any]:
    params = {"avg": _text(centre), "std": _text(spread)}
    return {"class": f"{PACKAGE}.norm.StandardNormalizer", "params": params}


def _linear(model: RawModel) -> tuple[str, dict, dict]:
    norms = {at: _norm(feature.centre, feature.spread) for at, feature in model.features.items()}
    weights = {feature.name: model.scorer.weights[at] for at, feature in model.features.items()}
    return "LinearModel", norms, {"weights": weights}


def _trees(model: RawModel) -> tuple[str, dict, dict]:
    nodes = model.scorer.nodes.copy()
    thresholds = nodes["threshold"]
    norms = {}
    for at, feature in model.features.items():
        splits = nodes["feature"] == at
        magnification, thresholds[splits] = _without_slack(thresholds[splits], feature.name)
        norms[at] = _norm(0, 1 / magnification)

    def nested(tree: np.recarray, number: int) -> dict[str, Any]:
        node = tree[number]
        if node.feature == LEAF:
            return {"value": _text(node.value)}
        return {
            "feature": model.features[node.feature].name,
            "threshold": _text(node.threshold),
            "missing": "left" if node.missing_left else "right",
            "left": nested(tree, node.left),
            "right": nested(tree, node.right),
        }

    weighted = [{"weight": "1", "root": nested(tree, 0)} for tree in Trees(model.scorer.starts, nodes)]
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
