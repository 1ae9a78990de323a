"""The LTR plugins of Elasticsearch and OpenSearch, which share their formats."""

import json
from typing import Any

import numpy as np

from ltrlib.models.export.raw import RawModel
from ltrlib.models.scaling import LARGEST
from ltrlib.models.trees import LEAF, Node


def model_text(model: RawModel, name: str) -> str:
    """For _ltr/_featureset/SET/_createmodel. The definition inside it is JSON as a string."""
    if model.is_linear:
        scorer = _linear(model)
    else:
        trees = [_nested(_raised(tree), model) for tree in model.scorer]
        scorer = {"type": "model/xgboost+json", "definition": json.dumps(trees, allow_nan=False)}
    return json.dumps({"model": {"name": name, "model": scorer}}, allow_nan=False)


def notes(model: RawModel, name: str) -> list[str]:
    if model.is_linear:
        return [
            "A feature that does not match counts as 0, so its query must return the last column for a gap.",
            "This format has no intercept, so scores can be negative, which Lucene may refuse. A tree model's are not.",
        ]
    return [
        "A number that does not match counts as a gap. Where no match means 0, as for BM25, its query must return 0.",
        "Trees need OpenSearch 3.8 or later, or version 1.5.9 or later of the plugin for Elasticsearch.",
        "OpenSearch 3.2 to 3.7 ranks wrongly, with no error, unless every feature always matches, categories included.",
    ]


def _linear(model: RawModel) -> dict[str, Any]:
    weights = {}
    normalizers = {}
    for at, feature in model.features.items():
        weights[feature.name] = model.scorer.weights[at]
        normalizers[feature.name] = {"standard": {"mean": feature.centre, "standard_deviation": feature.spread}}
    return {"type": "model/linear", "definition": json.dumps(weights), "feature_normalizers": normalizers}


def _raised(tree: np.recarray) -> np.recarray:
    """Lucene refuses a negative score, so each tree is raised until its lowest leaf is 0."""
    raised = tree.copy()
    raised.value -= tree.value[tree.feature == LEAF].min()
    return raised


def _nested(tree: np.recarray, model: RawModel, number: int = 0, depth: int = 0) -> dict[str, Any]:
    node = Node(*tree[number].item())
    if node.feature == LEAF:
        return {"nodeid": number, "leaf": node.value}
    return {
        "nodeid": number,
        "depth": depth,
        "split": model.features[node.feature].name,
        # The plugins go left where x < condition, strictly, so the condition is the next float32 up.
        "split_condition": float(np.nextafter(node.threshold, LARGEST, dtype=np.float32)),
        "yes": node.left,
        "no": node.right,
        "missing": node.left if node.missing_left else node.right,
        "children": [_nested(tree, model, child, depth + 1) for child in (node.left, node.right)],
    }
