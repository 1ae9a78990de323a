"""The evidence for the defaults under a label budget: `python benchmarks/defaults.py`.

Each development collection is the target in turn, with the other three as sources. OHSUMED takes no part.
"""

import pandas as pd

import ltrlib

DEVELOPMENT = ("nfcorpus", "cranfield", "cisi", "cacm")
LABELLED = (3, 6, 13, 25)


class FixedWeight(ltrlib.RankSVM):
    """RankSVM in which an average query's pairs weigh `weight` in all."""

    def __init__(self, weight=1.0, loss="hinge", query_level=False):
        super().__init__(None, loss, query_level)
        self.weight = weight

    def _fit(self, lists):
        self.C = self.weight * lists.has_pairs.sum() / self._pairs(lists).total_weight
        super()._fit(lists)


def systems(sources):
    return {
        "RankSVM": ltrlib.RankSVM(),
        **{f"RankSVM, weight {w}": FixedWeight(w) for w in (0.1, 0.3, 1, 3, 10)},
        **{f"RankSVM, squared hinge, weight {w}": FixedWeight(w, "squared_hinge") for w in (0.1, 0.3, 1)},
        **{f"RankSVM, query level, weight {w}": FixedWeight(w, query_level=True) for w in (0.3, 1)},
        "TransRank": ltrlib.TransRank(sources),
        "Directly Mix": ltrlib.DirectlyMix(sources),
        "AdaptRank": ltrlib.AdaptRank(sources),
        **{f"AdaptRank, strength {m}": ltrlib.AdaptRank(sources, strengths=[m]) for m in (0.5, 8, 128)},
    }


if __name__ == "__main__":
    collections, tables = [ltrlib.load(name) for name in DEVELOPMENT], []
    for target in collections:
        fractions = [n / (0.6 * len(target.queries)) for n in LABELLED]
        result = ltrlib.sweep(systems([c for c in collections if c is not target]), target, fractions, "ndcg@10")
        tables.append(result.summary.assign(labelled=result.summary["labelled queries"].round().astype(int)))
    print(pd.concat(tables).pivot_table("mean", "system", "labelled", sort=False, margins=True).round(4).to_string())
