"""TransRank, and the two baselines that leave out some of its steps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import offsets
from ltrlib.rankers.lists import Lists
from ltrlib.rankers.ranksvm import RankSVM
from ltrlib.transfer import selection
from ltrlib.transfer.selection import Directions
from ltrlib.transfer.sources import source_lists


def augment(X: ArrayLike, domain: str) -> np.ndarray:
    """Step 2 (Daumé, 2007): a "source" row x becomes (x, x, 0), and a "target" row (x, 0, x).

    >>> augment([1, 2], "target")
    array([1, 2, 0, 0, 1, 2])
    """
    X, zeros = np.asarray(X), np.zeros_like(X)
    is_source = checks.one_of("domain", domain, ("source", "target")) == "source"
    return np.concatenate((X, X, zeros) if is_source else (X, zeros, X), axis=-1)


def _sources(source: Any, target: Lists) -> list[Lists]:
    if not (sources := source_lists(source, target)):
        raise ValueError("source is an empty list. To learn from the target alone, use RankSVM")
    return sources


class DirectlyMix(RankSVM):
    """RankSVM on the target's queries and the k most useful source queries: TransRank's steps 1 and 3.

    The parameters are `TransRank`'s, and so is `selection_`.
    """

    def __init__(
        self,
        source: Any = None,
        k: int | str | None = None,
        C: float | None = None,
        utility: Callable[[Directions, Directions], np.ndarray] | None = None,
        loss: str = "hinge",
        query_level: bool = False,
        tol: float = 1e-3,
    ) -> None:
        super().__init__(C, loss, query_level, tol)
        self.source = source
        self.k = k
        self.utility = utility

    def _fit(self, lists: Lists) -> None:
        self.coef_ = self._solve([self._domain(part) for part in (lists.ordered(), *self._select(lists))])

    def _default_C(self, pairs: Sequence[Pairs]) -> float:
        # From the target alone, so that any difference from RankSVM comes from the borrowed queries.
        return super()._default_C(pairs[:1])

    def _select(self, target: Lists) -> list[Lists]:
        sources = _sources(self.source, target)
        offered = Directions(*map(np.concatenate, zip(*map(selection.directions, sources), strict=True)))
        n, wanted = len(offered.ids), selection.directions(target)
        k = n if self.k == "all" else min(10, n) if self.k is None else checks.whole_number("k", self.k)
        if k > n:
            raise ValueError(f"k is {k}, but only {n} source queries have two different labels. k='all' takes them all")
        utilities = checks.finite_column("utilities", (self.utility or selection.utility)(offered, wanted))
        checks.same_length(utilities=utilities, source_queries=offered.ids)
        order, sizes = np.argsort(-utilities.round(9), kind="stable"), np.array([len(s.ids) for s in sources])
        chosen = np.isin(np.arange(n), order[:k])
        columns = {
            "source": np.repeat([source.collection for source in sources], sizes),
            "qid": offered.ids,
            "separation": offered.separation,
            "similarity": selection.similarity(offered, wanted),
            "utility": utilities,
            "chosen": chosen,
        }
        self.selection_ = pd.DataFrame({name: values[order] for name, values in columns.items()})
        masks = np.split(chosen, offsets(sizes)[1:-1])
        return [source.take(np.flatnonzero(mask)) for source, mask in zip(sources, masks, strict=True) if mask.any()]


class TransRank(DirectlyMix):
    """Keep the k most useful source queries, augment the features, and fit RankSVM (Chen et al., 2008).

    Parameters
    ----------
    source
        A RankingData with the target's features, or a list of them. `fit` uses it as given.
        `compare`, `sweep` and `train` scale it, and leave out any query that the target has too.
    k
        How many source queries to keep, or "all". If unset, 10, or all if there are fewer.
    utility
        A function from the source's and the target's `Directions` to each source query's worth.
        If unset, separation times similarity.
    C, loss, query_level, tol
        As in `RankSVM`. An unset C is the one at which, with nothing borrowed, this equals `RankSVM()`.

    Attributes
    ----------
    selection_
        The source queries, best first, with their separation, similarity and utility, and whether chosen.
    shared_coef_, source_coef_, target_coef_, coef_
        The three parts of the weights, and the shared plus the target part, which scores target rows.
    """

    saved = ("coef_", "shared_coef_", "source_coef_", "target_coef_")

    def _default_C(self, pairs: Sequence[Pairs]) -> float:
        return super()._default_C(pairs) / 2  # Splitting the weights in two halves their penalty.

    def _fit(self, lists: Lists) -> None:
        as_source, as_target = (augment(np.eye(lists.n_features), domain) for domain in ("source", "target"))
        domains = [self._domain(part, as_source) for part in self._select(lists)]
        weights = self._solve([self._domain(lists.ordered(), as_target), *domains])
        self.shared_coef_, self.source_coef_, self.target_coef_ = weights.reshape(3, -1)
        self.coef_ = self.shared_coef_ + self.target_coef_


class SourceOnly(RankSVM):
    """RankSVM on all source queries: a control that reads no target label. The parameters are `TransRank`'s."""

    reads_labels = False

    def __init__(
        self,
        source: Any = None,
        C: float | None = None,
        loss: str = "hinge",
        query_level: bool = False,
        tol: float = 1e-3,
    ) -> None:
        super().__init__(C, loss, query_level, tol)
        self.source = source

    def tuning_grid(self, lists: Lists) -> list[dict]:
        return [{}]

    def _fit(self, lists: Lists) -> None:
        self.coef_ = self._solve([self._domain(source) for source in _sources(self.source, lists)])
