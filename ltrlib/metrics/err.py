"""Expected reciprocal rank (Chapelle et al., 2009): a user reads down the list, and may stop at each document."""

import numpy as np

from ltrlib.core.compute import vector_kernel
from ltrlib.core.labels import are_grades, exponential_gain

# TREC's gdeval and RankLib take the scale to run up to this grade, whichever grades occur.
USUAL_TOP_GRADE = 4.0


def chances_of_stopping(y: np.ndarray) -> np.ndarray:
    """(2^y - 1) / 2^top, whatever NDCG's gain. For amounts they are in proportion to y, up to that of the top grade."""
    if are_grades(y):
        return exponential_gain(y, top=max(USUAL_TOP_GRADE, y.max()))
    return y / (y.max() or 1) * (1 - 2**-USUAL_TOP_GRADE)


@vector_kernel
def expected_reciprocal_rank(
    stops: np.ndarray, tie_keys: np.ndarray, starts: np.ndarray, lengths: np.ndarray, cutoff: int
) -> np.ndarray:
    """Σ P(the user stops at rank r) / r for each query. The rows come ranked, and all orders of tied rows count."""
    values = np.zeros(len(lengths))
    for q in range(len(lengths)):
        depth = min(cutoff, lengths[q])
        rank = 0
        still_reading = 1.0
        while rank < depth:
            # passes[j] is the chance of reading past j rows that are drawn at random from the tied ones.
            passes = np.zeros(depth - rank + 1)
            passes[0] = 1.0
            first = starts[q] + rank
            n_tied = 0
            while rank + n_tied < lengths[q] and tie_keys[first + n_tied] == tie_keys[first]:
                goes_on = 1 - stops[first + n_tied]
                n_tied += 1
                for j in range(min(n_tied, depth - rank), 0, -1):
                    passes[j] = (passes[j] * (n_tied - j) + passes[j - 1] * goes_on * j) / n_tied
            n_seen = min(n_tied, depth - rank)
            for j in range(n_seen):
                values[q] += still_reading * (passes[j] - passes[j + 1]) / (rank + j + 1)
            still_reading *= passes[n_seen]
            rank += n_tied
    return values
