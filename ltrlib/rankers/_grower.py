"""LightGBM grows one tree at a time from our gradients, and we read the trees back as our own scorer."""

import numpy as np

from ltrlib.core.compute import THREADED_CELLS, thread_count
from ltrlib.models.trees import Node, Trees
from ltrlib.rankers.lists import Lists

ROWS_A_LEAF = 10
# Each leaf's step shrinks as if the leaf had this many more rows, all of which asked for no change.
LEAF_PENALTY = 100
RANDOMISED = {"bagging_fraction": 0.7, "bagging_freq": 1}
# A randomised tree sees about this many features, but from 25% to 80% of them.
FEATURES_A_TREE = 32


class Grower:
    """The rows go to LightGBM in the order of `lists`, so the order of the user's rows changes no tree."""

    def __init__(self, lists: Lists, learning_rate: float, n_leaves: int, randomised: bool, seed: int) -> None:
        import lightgbm  # Loading and scoring a model do not need it.

        self._total_weight = lists.row_weights.sum()
        settings = {
            "objective": "none",
            "learning_rate": learning_rate,
            "num_leaves": n_leaves,
            "min_data_in_leaf": max(1, min(ROWS_A_LEAF, len(lists.rows) // 20)),
            "lambda_l2": min(LEAF_PENALTY, self._total_weight / 20),
            "max_bin": 63,
            "min_data_in_bin": 1,
            "bin_construct_sample_cnt": 10_000,
            "feature_pre_filter": False,
            "seed": seed,
            # One thread sums each feature's histogram, so the number of threads changes no digit.
            "force_col_wise": True,
            "deterministic": True,
            # On small data threads gain little, and on a busy machine they spend their time waiting for each other.
            "num_threads": thread_count() if lists.cells >= THREADED_CELLS else 1,
            "verbose": -1,
        } | (RANDOMISED if randomised else {})
        dataset = lightgbm.Dataset(lists.X[lists.rows], np.zeros(len(lists.rows)), params=settings).construct()
        n_varying = np.count_nonzero([dataset.feature_num_bin(feature) for feature in range(lists.n_features)])
        self._can_split = n_varying > 0
        if randomised and n_varying > 4:  # With fewer, a tree needs them all to learn how they act together.
            settings["feature_fraction"] = np.clip(FEATURES_A_TREE / n_varying, 0.25, 0.8)
        self._booster = lightgbm.Booster(settings, dataset)
        self._trees = Trees.of([])

    @property
    def n_trees(self) -> int:
        return self._booster.current_iteration()

    def add_tree(self, gradient: np.ndarray, curvature: np.ndarray) -> None:
        # With a mean curvature of 1, the penalty on a leaf is counted in rows, whatever the loss.
        if self._can_split and (mean := curvature.sum() / self._total_weight) > 0:
            self._booster.update(fobj=lambda scores, dataset: (gradient / mean, curvature / mean))

    def scores(self) -> np.ndarray:
        """The sum of the trees so far, at each position."""
        found = []

        def catch(scores: np.ndarray, _: object) -> tuple[str, float, bool]:
            found.append(scores)
            return "", 0.0, False

        self._booster.eval_train(catch)  # LightGBM shows its running scores only to a callback.
        return found[0]

    def trees(self) -> Trees:
        if len(self._trees) < self.n_trees:
            new = self._booster.dump_model(start_iteration=len(self._trees))["tree_info"]
            self._trees += Trees.of([_nodes(tree["tree_structure"]) for tree in new])
        return self._trees


def _nodes(root: dict) -> list[Node]:
    """One of LightGBM's nested trees, level by level."""
    nodes = []
    found = [root]
    for node in found:  # The loop reaches those that it appends.
        if "leaf_value" in node:
            nodes.append(Node(node["leaf_value"]))
            continue
        threshold = node["threshold"]
        # Where training saw no gap in a feature, a gap counts as 0.
        missing_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        children = len(found), len(found) + 1
        nodes.append(Node(node["internal_value"], node["split_feature"], threshold, missing_left, *children))
        found += node["left_child"], node["right_child"]
    return nodes
