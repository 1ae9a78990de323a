"""The scorer that adds up decision trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ltrlib.core.compute import in_threads
from ltrlib.core.matrix import frozen, row_blocks
from ltrlib.core.queries import offsets, spans
from ltrlib.models import _descent
from ltrlib.models._descent import LEAF


class Node(NamedTuple):
    """A row goes to the `left` child if x[feature] <= threshold, and else to the `right` one. A leaf has no feature.

    A tree's nodes are numbered from 0 at its root, and a child comes after its parent. At a node that is not a leaf,
    `value` is the typical value below it, which only explanations use.
    """

    value: float
    feature: int = LEAF
    threshold: float = 0.0
    missing_left: bool = False
    left: int = 0
    right: int = 0


NODE_TYPE = np.dtype(list(Node.__annotations__.items()), align=True)


@dataclass(frozen=True, eq=False, repr=False)
class Trees:
    """score = the sum, over the trees, of the value of the leaf that a row reaches.

    Tree t has the nodes `nodes[starts[t]:starts[t + 1]]`, which are records with the fields of a `Node`.
    """

    kind: ClassVar[str] = "trees"
    starts: np.ndarray
    nodes: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Sequence[tuple]]) -> "Trees":
        """From each tree's list of nodes."""
        sizes = np.array(list(map(len, trees)), dtype=np.int64)
        nodes = np.fromiter(chain.from_iterable(trees), NODE_TYPE)
        # Compiled code checks no index, so a damaged file must not get that far.
        numbers = spans(np.zeros_like(sizes), sizes)
        children = np.array((nodes["left"], nodes["right"]))
        has_children = ((numbers < children) & (children < np.repeat(sizes, sizes))).all(axis=0)
        if not (sizes.all() and np.where(nodes["feature"] >= 0, has_children, nodes["feature"] == LEAF).all()):
            raise ValueError("each node of a tree must be a leaf, or have two children that come after it")
        return cls(offsets(sizes), nodes)

    @classmethod
    def of_stumps(cls, features: Any, thresholds: Any, steps: Any) -> "Trees":
        """One-split trees, each of which adds its step where its feature is above its threshold."""
        stumps = zip(features, thresholds, steps, strict=True)
        return cls.of([(Node(step / 2, f, cut, True, 1, 2), Node(0), Node(step)) for f, cut, step in stumps])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[np.recarray]:
        return (self.nodes[start:stop].view(np.recarray) for start, stop in pairwise(self.starts))

    def __add__(self, other: "Trees") -> "Trees":
        return Trees(np.append(self.starts[:-1], len(self.nodes) + other.starts), np.append(self.nodes, other.nodes))

    def __repr__(self) -> str:
        return f"<Trees: {len(self):,} with {np.count_nonzero(self.nodes['feature'] == LEAF):,} leaves in all>"

    def first(self, n_trees: int) -> "Trees":
        return Trees(self.starts[: n_trees + 1], self.nodes[: self.starts[n_trees]])

    @cached_property
    def _float32_thresholds(self) -> np.ndarray:
        """Rounded down, a threshold splits float32 values just as before, and twice as many fit in an instruction."""
        with np.errstate(over="ignore"):
            nearest = self.nodes["threshold"].astype(np.float32)
            return np.where(nearest > self.nodes["threshold"], np.nextafter(nearest, np.float32(-np.inf)), nearest)

    def _checked(self, X: np.ndarray) -> np.ndarray:
        if (last := self.nodes["feature"].max(initial=LEAF)) >= X.shape[1]:
            raise ValueError(f"the trees read column {last}, and X has only {X.shape[1]}")
        return frozen(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        X = self._checked(X)
        thresholds = self._float32_thresholds if X.dtype == np.float32 else self.nodes["threshold"]
        scores = np.zeros(len(X))

        def score(block: slice) -> None:
            _descent.add_scores(X[block], self.starts, self.nodes, thresholds, scores[block])

        in_threads(score, row_blocks(len(X), 2048), len(X) * len(self.nodes) // 8)
        return scores

    def explain(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        """Each split on a row's path changes the typical value, and that change goes to the split's column."""
        shares = np.zeros(X.shape)
        _descent.add_shares(self._checked(X), self.starts[:-1], self.nodes, shares)
        return shares, self.nodes["value"][self.starts[:-1]].sum()

    def to_json(self) -> dict[str, Any]:
        return {"trees": [{name: tree[name].tolist() for name in Node._fields} for tree in self]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Trees":
        return cls.of([list(zip(*map(tree.get, Node._fields), strict=True)) for tree in saved["trees"]])
