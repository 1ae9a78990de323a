"""The compiled walk down each ranking, behind NDCG, precision, average precision and reciprocal rank."""

import numpy as np

from ltrlib.core.compute import kernel

DCG, HITS, PRECISIONS, RECIPROCAL_RANK = range(4)


def sums_down_to_cutoffs(
    gains: np.ndarray,
    is_relevant: np.ndarray,
    tie_keys: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    discounts: np.ndarray,
    kinds: np.ndarray,
    cutoffs: np.ndarray,
) -> np.ndarray:
    """For each query and metric, the sum of that kind down to its cutoff.

    The rows come ranked. Where neighbours have equal `tie_keys`, a sum is its mean over all their orders.
    """
    sums = np.zeros((len(lengths), len(kinds)))
    by_rank = np.zeros((len(discounts) + 1, 4))
    _walk(gains, is_relevant, tie_keys, starts, lengths, discounts, kinds, cutoffs, by_rank, sums)
    return sums


@kernel
def _walk(
    gains: np.ndarray,
    is_relevant: np.ndarray,
    tie_keys: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    discounts: np.ndarray,
    kinds: np.ndarray,
    cutoffs: np.ndarray,
    by_rank: np.ndarray,
    sums: np.ndarray,
) -> None:
    for q in range(len(lengths)):
        depth = 0
        for cutoff in cutoffs:
            depth = max(depth, min(cutoff, lengths[q]))
        rank = 0
        hits_above = 0
        chance_of_no_hit_yet = 1.0
        while rank < depth:
            first = starts[q] + rank
            n_tied = 0
            tied_gain = 0.0
            tied_hits = 0
            while rank + n_tied < lengths[q] and tie_keys[first + n_tied] == tie_keys[first]:
                tied_gain += gains[first + n_tied]
                tied_hits += is_relevant[first + n_tied]
                n_tied += 1

            chance_of_hit = tied_hits / n_tied
            chance_of_another_hit = (tied_hits - 1) / max(n_tied - 1, 1)
            for place in range(n_tied):
                chance_of_first_hit = chance_of_no_hit_yet * min(tied_hits / (n_tied - place), 1.0)
                chance_of_no_hit_yet -= chance_of_first_hit
                precision_if_hit = (hits_above + 1 + place * chance_of_another_hit) / (rank + 1)
                by_rank[rank + 1, DCG] = by_rank[rank, DCG] + tied_gain / n_tied * discounts[rank]
                by_rank[rank + 1, HITS] = by_rank[rank, HITS] + chance_of_hit
                by_rank[rank + 1, PRECISIONS] = by_rank[rank, PRECISIONS] + chance_of_hit * precision_if_hit
                by_rank[rank + 1, RECIPROCAL_RANK] = by_rank[rank, RECIPROCAL_RANK] + chance_of_first_hit / (rank + 1)
                rank += 1
            hits_above += tied_hits
        for metric in range(len(kinds)):
            sums[q, metric] = by_rank[min(cutoffs[metric], lengths[q]), kinds[metric]]
