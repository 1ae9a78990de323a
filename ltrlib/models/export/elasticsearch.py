"""The LTR plugins of Elasticsearch and OpenSearch, which share their formats."""

import json
from typing import Any

import numpy as np

from ltrlib.models.export.raw import RawLinear, RawTrees
from ltrlib.models.scaling import LARGEST
from ltrlib.models.trees import LEAF


def model_json(model: RawLinear | RawTrees, name: str) -> dict[str, Any]:
    """For _ltr/_featureset/SET/_createmodel. The definition inside it is JSON as a string."""
    return {"model": {"name": name, "model": _linear(model) if isinstance(model, RawLinear) else _trees(model)}}


def notes(model: RawLinear | RawTrees, name: str) -> list[str]:
    if isinstance(model, RawLinear):
        return [
            "A feature that does not match counts as 0, so its query must return the last column for a gap.",
            "This format has no intercept, so scores can be negative, which Lucene may refuse. A tree model's are not.",
        ]
    return [
        "A number that does not match counts as a gap. Where no match means 0, as for BM25, its query must return 0.",
        "OpenSearch builds from before July 2026 do not follow gaps. There, every number must always match.",
    ]


def _linear(model: RawLinear) -> dict[str, Any]:
    weights = {}
    normalizers = {}
    for at, feature in model.features.items():
        weights[feature.name] = model.weights[at]
        normalizers[feature.name] = {"standard": {"mean": model.centres[at], "standard_deviation": model.spreads[at]}}
    return {"type": "model/linear", "definition": json.dumps(weights), "feature_normalizers": normalizers}


def _trees(model: RawTrees) -> dict[str, Any]:
    trees = model.trees
    sizes = np.diff(trees.starts)
    roots = np.repeat(trees.starts[:-1], sizes)
    # The plugins go left where x < condition, strictly, so the condition is the next float32 up.
    conditions = np.nextafter(trees.threshold.astype(np.float32), np.float32(LARGEST))
    # Lucene refuses a negative score, so each tree is raised until its lowest leaf is 0.
    lowest = np.minimum.reduceat(np.where(trees.feature == LEAF, trees.value, np.inf), trees.starts[:-1])
    values = trees.value - np.repeat(lowest, sizes)
    depths = np.zeros(len(values), dtype=np.int64)
    for node in np.flatnonzero(trees.feature != LEAF):
        depths[roots[node] + [trees.left[node], trees.right[node]]] = depths[node] + 1

    def leaf(node: int) -> dict[str, Any]:
        return {"nodeid": int(node - roots[node]), "leaf": values[node]}

    def split(node: int, left: dict, right: dict) -> dict[str, Any]:
        return {
            "nodeid": int(node - roots[node]),
            "depth": int(depths[node]),
            "split": model.features[trees.feature[node]].name,
            "split_condition": float(conditions[node]),
            "yes": left["nodeid"],
            "no": right["nodeid"],
            "missing": (left if trees.missing_left[node] else right)["nodeid"],
            "children": [left, right],
        }

    return {"type": "model/xgboost+json", "definition": json.dumps(model.nested(leaf, split), allow_nan=False)}
