"""RankNet: a neural network that predicts which document of a pair is preferred."""

from functools import partial

from ltrlib.losses.base import BoundLoss
from ltrlib.losses.pairwise import logistic
from ltrlib.rankers.lists import Chunk, Lists
from ltrlib.rankers.network import GradientRanker


class RankNet(GradientRanker):
    """Minimise Σ log(1 + exp(-o)) over pairs: cross entropy with a target probability of 1 (Burges et al., 2005).

    Parameters
    ----------
    hidden
        The number of tanh units. 0 gives a linear model.
    n_epochs
        100 if unset; `compare` and `train` then tune it.
    query_level
        Divide each query's loss by its number of pairs.
    learning_rate
        Adam's step size.
    random_state
        Seeds the first weights and the order of the batches.
    """

    def __init__(
        self,
        hidden: int = 10,
        n_epochs: int | None = None,
        query_level: bool = False,
        learning_rate: float = 0.003,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.n_epochs = n_epochs
        self.query_level = query_level
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _losses(self, lists: Lists, batches: list[Chunk]) -> tuple[list[BoundLoss], float]:
        pairs = lists.pairs(self.query_level)
        losses: list[BoundLoss] = []
        for batch in batches:
            blocks = pairs.between(batch.queries)
            bounds = pairs.bounds[blocks] - batch.rows.start
            losses.append(partial(logistic, bounds=bounds, weights=pairs.weights[blocks]))
        return losses, pairs.total_weight
