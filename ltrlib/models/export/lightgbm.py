"""LightGBM's text format, which many other tools read too. It takes features by position, in float64."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ltrlib.models.export.raw import RawModel
from ltrlib.models.scaling import LARGEST
from ltrlib.models.trees import LEAF

# The bits of a split's `decision_type`.
MISSING_GOES_LEFT = 2
NAN_IS_MISSING = 8
SPLIT_FIELDS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")


def model_text(model: RawModel, name: str) -> str:
    """The objective "regression" leaves the sum of the trees as it is. The format has no place for a name."""
    trees = _linear(model) if model.is_linear else map(_tree, model.scorer)
    blocks = [_block(f"Tree={number}", tree | {"num_cat": 0, "shrinkage": 1}) for number, tree in enumerate(trees)]
    header = {
        "version": "v4",
        "num_class": 1,
        "num_tree_per_iteration": 1,
        "label_index": 0,
        "max_feature_idx": len(model.features) - 1,
        "objective": "regression",
        "feature_names": _names(model),
        "feature_infos": ["[-3e38:3e38]"] * len(model.features),  # A range marks a feature as a number.
        "tree_sizes": [len(block) for block in blocks],
    }
    return "".join([_block("tree", header), *blocks, "end of trees\n\npandas_categorical:null"])


def notes(model: RawModel, name: str) -> list[str]:
    return ["LightGBM takes them by position: give it a column for each, in this order. A gap in a number can be NaN."]


def _block(title: str, fields: dict) -> str:
    lines = [f"{field}={' '.join(map(str, np.ravel(values)))}\n" for field, values in fields.items()]
    return f"{title}\n{''.join(lines)}\n"


def _names(model: RawModel) -> list[str]:
    """Spaces and signs would break the file, so they become _. Names that are then alike get their positions."""
    names = [re.sub(r"\W", "_", feature.name) for feature in model.features.values()]
    counts = Counter(names)
    return [f"{name}.{at}" if counts[name] > 1 else name for at, name in enumerate(names)]


def _linear(model: RawModel) -> Iterator[dict]:
    """For each feature, a tree of one leaf that holds a line. At a gap, LightGBM takes `leaf_value` instead."""
    used = np.flatnonzero(model.scorer.weights).tolist()
    for at in used:
        feature = model.features[at]
        slope = model.scorer.weights[at] / feature.spread
        at_zero = model.scorer.intercept / len(used) - slope * feature.centre
        yield dict.fromkeys(SPLIT_FIELDS, ()) | {
            "num_leaves": 1,
            "leaf_value": at_zero + slope * feature.default,
            "is_linear": 1,
            "leaf_const": at_zero,
            "num_features": 1,
            "leaf_features": at,
            "leaf_coeff": slope,
        }


def _tree(tree: np.recarray) -> dict:
    """LightGBM lists a tree's splits and its leaves apart. As a child, split k is written k, and leaf k is -k - 1."""
    is_leaf = tree.feature == LEAF
    numbers = np.where(is_leaf, -is_leaf.cumsum(), (~is_leaf).cumsum() - 1)
    splits = tree[~is_leaf]
    return {
        "num_leaves": is_leaf.sum(),
        "split_feature": splits.feature,
        "threshold": _last_float64(splits.threshold),
        "decision_type": NAN_IS_MISSING + MISSING_GOES_LEFT * splits.missing_left,
        "left_child": numbers[splits.left],
        "right_child": numbers[splits.right],
        "leaf_value": tree.value[is_leaf],
    }


def _last_float64(cuts: np.ndarray) -> np.ndarray:
    """The largest float64 that rounds to each float32 cut. We round features to float32, and LightGBM does not."""
    halfway = (cuts + np.nextafter(cuts, LARGEST, dtype=np.float32)) / 2
    return np.where(halfway.astype(np.float32) > cuts, np.nextafter(halfway, -np.inf), halfway)
