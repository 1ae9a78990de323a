"""The metrics' formulas and conventions."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.compute import kernel
from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import Queries, sort_within, spans

CONVENTIONS = ("default", "letor", "trec")
DCG, HITS, PRECISIONS, RECIPROCAL = range(4)
SUMS = {"ndcg": DCG, "p": HITS, "map": PRECISIONS, "mrr": RECIPROCAL}
PAIR_METRICS = ("pairs", "query_accuracy", "pair_accuracy")
WHOLE_LIST = 2**62


def parse_metric(name: str) -> tuple[str, int]:
    """A metric's kind and cutoff."""
    text = str(name).strip().lower()
    if text in (*PAIR_METRICS, "map", "ndcg", "mrr"):
        return text, WHOLE_LIST
    if match := re.fullmatch(r"(ndcg|p|map|mrr)@([1-9]\d{0,9})", text):
        return match[1], int(match[2])
    raise ValueError(
        f"unknown metric {name!r}: use map, ndcg or mrr, each with an optional @k, p@k, {', '.join(PAIR_METRICS)}"
    )


class Judge:
    """Scores any number of rankings of the same judged rows."""

    def __init__(
        self,
        y: ArrayLike,
        qid: ArrayLike,
        metrics: Sequence[str],
        convention: str = "default",
        doc_id: ArrayLike | None = None,
    ) -> None:
        self.convention = checks.one_of("convention", convention, CONVENTIONS)
        self.metrics = [parse_metric(name) for name in metrics]
        if not self.metrics:
            raise ValueError("name at least one metric")
        self.y, self.queries = checks.labels(y), Queries(qid)
        checks.same_length(y=self.y, qid=self.queries.codes, doc_id=doc_id)

        self.tie_order = self.queries.order
        by_document = convention == "trec" and doc_id is not None
        if by_document:
            places = np.unique(np.asarray(doc_id).astype(str), return_inverse=True)[1]
            self.tie_order = sort_within(-1.0 * places, self.tie_order, self.queries.starts)
        self.average_ties = convention != "letor" and not by_document

        ranks = np.arange(1, self.queries.sizes.max() + 1)
        self.discount = 1 / np.log2(np.maximum(ranks, 2) if convention == "letor" else ranks + 1)
        # 2^y - 1 over 2^top: the factor cancels in NDCG, and no grade overflows.
        top = self.queries.reduce(np.maximum, self.y)
        shift = top[self.queries.codes]
        self.gain = self.y if convention == "trec" else np.exp2(self.y - shift) - np.exp2(-shift)
        self.n_relevant = np.bincount(self.queries.codes, self.y >= 1)
        self.kinds = np.array([SUMS.get(kind, HITS) for kind, _ in self.metrics])
        self.cutoffs = np.array([cutoff for _, cutoff in self.metrics])
        self.divisors = self._divisors()

    def __call__(self, scores: ArrayLike, retrieved: np.ndarray | None = None) -> np.ndarray:
        """A row a query and a column a metric. Rows outside `retrieved` count only towards the ideal."""
        scores = checks.finite_column("scores", scores)
        checks.same_length(y=self.y, scores=scores)
        lengths = self.queries.sizes
        if retrieved is not None:
            scores[~retrieved] = -np.inf
            lengths = np.bincount(self.queries.codes[retrieved], minlength=len(lengths))
        ranking = sort_within(-scores, self.tie_order, self.queries.starts)
        values = self._sums(ranking, scores, lengths) / self.divisors
        for column, (kind, cutoff) in enumerate(self.metrics):
            if kind in PAIR_METRICS:
                values[:, column] = self._pair_metric(kind, ranking, scores)
            elif kind == "ndcg" and self.convention == "letor" and cutoff != WHOLE_LIST:
                values[lengths < cutoff, column] = 0
        return values

    def expect(self, scores: np.ndarray) -> None:
        """Sort faster when the next rankings are near this one. It changes no result."""
        if self.average_ties:
            self.tie_order = sort_within(-scores, self.tie_order, self.queries.starts)

    def _sums(self, ranking: np.ndarray, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        out, running = np.zeros((len(lengths), len(self.kinds))), np.zeros((len(self.discount) + 1, 4))
        ties = scores[ranking] if self.average_ties else np.arange(len(ranking), dtype=np.float64)
        lists = self.gain[ranking], self.y[ranking] >= 1, ties, self.queries.starts, lengths
        _running_sums(*lists, self.discount, self.kinds, self.cutoffs, running, out)
        return out

    def _divisors(self) -> np.ndarray:
        divisors = np.ones((len(self.queries), len(self.kinds)))
        if DCG in self.kinds:
            ideal = self._sums(sort_within(-self.y, self.tie_order, self.queries.starts), self.y, self.queries.sizes)
            divisors[:, self.kinds == DCG] = ideal[:, self.kinds == DCG]
        divisors[:, self.kinds == HITS] = self.cutoffs[self.kinds == HITS]
        divisors[:, self.kinds == PRECISIONS] = self.n_relevant[:, None]
        return np.where(divisors > 0, divisors, 1)

    def _pair_metric(self, kind: str, ranking: np.ndarray, scores: np.ndarray) -> np.ndarray:
        starts = self.queries.starts
        rows = sort_within(self.y, ranking, starts)
        pairs = Pairs.of(self.y[rows], starts)
        if kind == "pairs":
            return pairs.per_query
        heights = np.unique(scores, return_inverse=True)[1] if self.average_ties else np.argsort(ranking[::-1])
        # Offsetting each block's heights lets one search count the beaten rows of all blocks.
        sides = []
        for first, stop in (pairs.bounds[:, :2].T, pairs.bounds[:, 2:].T):
            block = np.repeat(np.arange(len(first)), stop - first)
            sides.append(np.sort(block * len(rows) + heights[rows[spans(first, stop - first)]]))
        worse, better = sides
        beaten = (worse.searchsorted(better, "left") + worse.searchsorted(better, "right")) / 2
        beaten -= worse.searchsorted(block * len(rows))
        right = np.bincount(pairs.query[block], beaten, len(self.queries))
        with np.errstate(invalid="ignore"):
            return right / (pairs.per_query if kind == "query_accuracy" else pairs.per_query.mean())


@kernel
def _running_sums(
    gain: np.ndarray,
    relevant: np.ndarray,
    ties: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    discount: np.ndarray,
    kinds: np.ndarray,
    cutoffs: np.ndarray,
    running: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each metric's sum down to its cutoff, in expectation over the orders of rows with equal `ties`."""
    for q in range(len(lengths)):
        first, rank, hits, none_yet = starts[q], 0, 0, 1.0
        depth = 0
        for cutoff in cutoffs:
            depth = max(depth, min(cutoff, lengths[q]))
        while rank < depth:
            size, tied_gain, tied_hits = 0, 0.0, 0
            while rank + size < lengths[q] and ties[first + rank + size] == ties[first + rank]:
                tied_gain += gain[first + rank + size]
                tied_hits += relevant[first + rank + size]
                size += 1
            chance, other_hit = tied_hits / size, (tied_hits - 1) / max(size - 1, 1)
            for place in range(size):
                first_hit = none_yet * min(tied_hits / (size - place), 1.0)
                none_yet -= first_hit
                precision = (hits + 1 + place * other_hit) / (rank + 1)
                running[rank + 1, DCG] = running[rank, DCG] + tied_gain / size * discount[rank]
                running[rank + 1, HITS] = running[rank, HITS] + chance
                running[rank + 1, PRECISIONS] = running[rank, PRECISIONS] + chance * precision
                running[rank + 1, RECIPROCAL] = running[rank, RECIPROCAL] + first_hit / (rank + 1)
                rank += 1
            hits += tied_hits
        for m in range(len(kinds)):
            out[q, m] = running[min(cutoffs[m], lengths[q]), kinds[m]]
