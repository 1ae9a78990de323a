"""IR-SVM: RankSVM with pairs weighted by their grades and their query's length."""

from itertools import combinations

import numpy as np

from ltrlib.core import limits
from ltrlib.core.pairs import Pairs
from ltrlib.rankers.lists import Lists
from ltrlib.rankers.ranksvm import RankSVM


class IRSVM(RankSVM):
    """RankSVM in which a pair of grades a < b in query q weighs τ(a, b) μ(q) (Cao et al., 2006).

    τ is the drop in NDCG@1 when a perfect ranking swaps a document of each grade, averaged over queries.
    μ is the largest number of pairs in any query over the number in q. Both are our reconstruction.

    Parameters
    ----------
    C, loss, tol
        As in `RankSVM`.
    """

    def __init__(self, C: float | None = None, loss: str = "hinge", tol: float = 1e-3) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol

    def _pairs(self, lists: Lists) -> Pairs:
        grades, codes = np.unique(lists.y, return_inverse=True)
        if len(grades) > limits.MAX_IRSVM_GRADES:
            raise ValueError(
                f"IRSVM weighs each pair of grades, and takes at most {limits.MAX_IRSVM_GRADES} distinct labels, "
                f"not {len(grades)}. Round them, or use RankSVM(query_level=True)"
            )
        counts = np.zeros((len(lists.ids), len(grades)), dtype=np.int64)
        np.add.at(counts, (np.repeat(np.arange(len(counts)), np.diff(lists.starts)), codes), 1)
        stops = counts.cumsum().reshape(counts.shape)
        firsts, top, per_query = stops - counts, codes[lists.starts[1:] - 1], lists.pairs().per_query
        blocks = []
        for a, b in combinations(range(len(grades)), 2):
            if len(q := np.flatnonzero(counts[:, a] * counts[:, b])):
                gain_ratio = np.exp2(grades[a] - grades[b]) * (1 - np.exp2(-grades[a])) / (1 - np.exp2(-grades[b]))
                # Rank 1 changes only if b is the query's top grade and the swap picks the document there.
                tau = (1 - gain_ratio) * np.mean((top[q] == b) / counts[q, b])
                bounds = np.column_stack((firsts[q, a], stops[q, a], firsts[q, b], stops[q, b]))
                blocks.append((bounds, q, tau * per_query.max() / per_query[q]))
        bounds, query, weights = map(np.concatenate, zip(*blocks, strict=True))
        order = np.argsort(query, kind="stable")
        return Pairs(bounds[order], query[order], weights[order], per_query)
