"""Gradient-boosted trees for any loss of a query's scores: CosineMART, LambdaMART, and a loss of your own."""

from collections.abc import Iterator, Sequence

import numpy as np

from ltrlib.core import checks
from ltrlib.core.compute import progress
from ltrlib.losses.base import Loss, LossFunction, as_loss
from ltrlib.losses.lambdarank import LambdaRank
from ltrlib.losses.query_level import Cosine
from ltrlib.models.trees import Trees
from ltrlib.rankers._grower import Grower
from ltrlib.rankers._linear_start import linear_start
from ltrlib.rankers.base import Candidate, Settings
from ltrlib.rankers.iterative import IterativeRanker
from ltrlib.rankers.lists import Lists, Validation

ROUNDS_TO_TRY = (50, 100, 150, 200, 300, 400, 500, 600, 800, 1000, 1300, 1600, 2000, 2500, 3200)
# Tuning stops at the first of those that adds less than MIN_GAIN to the validation queries' mean cosine.
# On few queries that much is chance, so it also stops at less than NOISE / √(training queries).
MIN_GAIN = 0.001
NOISE = 0.03
# Trees can take a while to find an interaction, so tuning goes on at least until rounds × rate reaches this.
WARM_UP = 5


class BoostedTrees(IterativeRanker):
    """Start from a linear score. Each round then adds a small tree that takes a Newton step on the loss."""

    default_rounds = 200
    handles_missing = True

    def __init__(
        self,
        n_rounds: int | None = None,
        learning_rate: float | None = None,
        n_leaves: int | None = None,
        randomised: bool = True,
        linear_start: bool = True,
        random_state: int = 0,
    ) -> None:
        self.n_rounds = n_rounds
        self.learning_rate = learning_rate
        self.n_leaves = n_leaves
        self.randomised = randomised
        self.linear_start = linear_start
        self.random_state = random_state

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _fit(self, lists: Lists) -> None:
        # A fit for the most rounds that tuning tries may stop early.
        validation = lists.validation if self.n_rounds == ROUNDS_TO_TRY[-1] else None
        min_gain = max(MIN_GAIN, NOISE / np.sqrt(lists.total_weight))
        lists = lists.with_pairs()
        loss = self._loss().bind(lists.grades, lists.starts, lists.weights)
        self.learning_rate_, self.n_leaves_ = self._rate_and_leaves(lists.total_weight)
        start = linear_start(lists) if self.linear_start else Trees.of([])
        start_scores = start.predict(lists.X)[lists.rows]
        seed = checks.whole_number("random_state", self.random_state, 0)
        grower = Grower(lists, self.learning_rate_, self.n_leaves_, self.randomised, seed)

        derivatives = loss(start_scores)
        # A loss that gives no curvature gets 1/n, scaled so that its first steps are of the order of 1.
        shares = (lists.weights / np.diff(lists.starts))[lists.query]
        mean_square = np.average((derivatives.gradient / shares) ** 2, weights=lists.row_weights)
        stand_in_curvature = (np.sqrt(mean_square) or 1) * shares

        losses = []
        n_trees = []
        cosines = [-np.inf]
        for n_rounds in progress(range(1, self._rounds() + 1), type(self).__name__):
            curvature = stand_in_curvature if derivatives.curvature is None else derivatives.curvature
            grower.add_tree(derivatives.gradient, curvature)
            derivatives = loss(start_scores + grower.scores())
            losses.append(derivatives.value / lists.total_weight)
            n_trees.append(len(start) + grower.n_trees)  # A round may find no split, and add no tree.
            if validation and n_rounds in ROUNDS_TO_TRY:
                cosines.append(validation.cosine(start + grower.trees()))
                if cosines[-1] < cosines[-2] + min_gain and n_rounds * self.learning_rate_ >= WARM_UP:
                    break
        self.trees_ = start + grower.trees()
        self.loss_curve_ = np.array(losses)
        self._n_trees_by_round = n_trees

    def _rate_and_leaves(self, n_queries: float) -> tuple[float, int]:
        """More queries support bolder steps and larger trees. Fewer rounds need bolder steps."""
        rate = self.learning_rate
        if rate is None:
            rate_for_200 = np.clip(0.05 * (n_queries / 150) ** 0.5, 0.025, 0.15)
            rate = float(f"{min(rate_for_200 * (200 / self._rounds()) ** 0.5, 0.5):.2g}")
        n_leaves = int(np.clip(n_queries**0.5 / 2, 15, 63)) if self.n_leaves is None else self.n_leaves
        return checks.positive("learning_rate", rate), checks.whole_number("n_leaves", n_leaves, 2)

    def _keep(self, n_rounds: int) -> None:
        self.trees_ = self.trees_.first(self._n_trees_by_round[n_rounds - 1])
        self.learning_rate = self.learning_rate_  # Left unset, it would change with the rounds in a new fit.

    def to_scorer(self) -> Trees:
        return self.trees_

    def tuning_grid(self, lists: Lists) -> list[Settings]:
        """The settings include the rate, so that it stays the same while the rounds vary."""
        rate, _ = self._rate_and_leaves(lists.with_pairs().total_weight)
        rounds = ROUNDS_TO_TRY if self.n_rounds is None else [self.n_rounds]
        return [{"n_rounds": n, "learning_rate": rate} for n in rounds]

    def _try_rounds(self, grid: Sequence[Settings], training: Lists, validation: Validation) -> Iterator[Candidate]:
        """The cosine chooses the rounds, as a metric of the top ranks is too noisy for that.

        The best rounds have their metric as their merit, so the metric still chooses among any other settings.
        """
        tried = list(super()._try_rounds(grid, training, validation))
        cosines = [validation.cosine(candidate.ranker) for candidate in tried]
        best_metric = tried[np.argmax(cosines)].metric
        for candidate, cosine in zip(tried, cosines, strict=True):
            yield candidate._replace(merit=best_metric - (max(cosines) - cosine))

    def _last_round(self) -> int:
        return len(self.loss_curve_)

    def default_scaling(self) -> str:
        return "both"


class CosineMART(BoostedTrees):
    """RankCosine's loss with trees as its weak learners: `TreeRanker(losses.Cosine())`. The pairing is ours.

    Parameters
    ----------
    n_rounds
        200 if unset. `compare` and `train` then add rounds for as long as the validation queries' cosine rises.
    learning_rate, n_leaves
        The share of each Newton step that is taken, and the size of a tree. Unset, both grow with the number of
        queries, and the rate is higher for fewer `n_rounds` (see `learning_rate_` and `n_leaves_`).
    randomised
        Each tree sees 70% of the rows, and from 80% of a few features to 25% of very many.
    linear_start
        Start from a ridge regression, which trees are slow to imitate. It is kept as one tree a feature.
    random_state
        Seeds those random choices.

    Attributes
    ----------
    trees_, loss_curve_
        The scorer, and the mean loss of a training query after each round.
    """

    def _loss(self) -> Loss:
        return Cosine()


class LambdaMART(BoostedTrees):
    """LambdaRank's gradients with trees (Burges, 2010). The parameters, and the trees, are `CosineMART`'s."""

    def _loss(self) -> Loss:
        return LambdaRank()


class TreeRanker(BoostedTrees):
    """Boosted trees for a loss of your own. The other parameters are `CosineMART`'s.

    Parameters
    ----------
    loss
        A function from one query's labels and scores to (loss, gradient), or to (loss, gradient, curvature).
        The labels come as grades from 0, and only queries with two different labels are passed.
        `losses.check_gradient` tests it.
    """

    def __init__(
        self,
        loss: Loss | LossFunction,
        n_rounds: int | None = None,
        learning_rate: float | None = None,
        n_leaves: int | None = None,
        randomised: bool = True,
        linear_start: bool = True,
        random_state: int = 0,
    ) -> None:
        super().__init__(n_rounds, learning_rate, n_leaves, randomised, linear_start, random_state)
        self.loss = loss

    def _loss(self) -> Loss:
        return as_loss(self.loss)
