"""The small neural network behind RankNet and ListNet."""

from collections.abc import Callable

import numpy as np

from ltrlib.core import checks
from ltrlib.core.compute import progress, single_threaded_blas
from ltrlib.core.matrix import dot_rows, require_finite, row_blocks
from ltrlib.rankers.base import IterativeRanker
from ltrlib.rankers.lists import Chunk, Lists

# From a batch's scores to its loss and each row's pull, the negative gradient in its score.
BatchLoss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def layers(parameters: np.ndarray, n_features: int, hidden: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the hidden weights, the hidden biases and the output weights in one vector."""
    n = n_features * hidden
    return parameters[:n].reshape(n_features, hidden), parameters[n : n + hidden], parameters[n + hidden :]


def activations(X: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    if not len(biases):
        return X
    units = X @ weights
    units += biases
    return np.tanh(units, out=units)


def backpropagate(
    parameters: np.ndarray, hidden: int, X: np.ndarray, batch_loss: BatchLoss
) -> tuple[float, np.ndarray]:
    """The loss and its negative gradient, from one pass forward and one back for each document."""
    weights, biases, output = layers(parameters, X.shape[1], hidden)
    units = activations(X, weights, biases)
    loss, pull = batch_loss(units @ output)
    if not hidden:
        return loss, pull @ X
    inner = (1 - units * units) * pull[:, None]
    return loss, np.concatenate(((X.T @ inner * output).ravel(), inner.sum(axis=0) * output, pull @ units))


class NetworkRanker(IterativeRanker):
    """score = v·tanh(Wᵀx + b), or linear with no hidden units, trained by Adam on batches of whole queries."""

    rounds_parameter = "n_epochs"
    default_rounds = 100
    saved = ("hidden_weights_", "hidden_biases_", "output_weights_")
    hidden: int
    learning_rate: float
    random_state: int | None

    def _losses(self, lists: Lists, batches: list[Chunk]) -> tuple[list[BatchLoss], float]:
        """Each batch's loss, and the total weight that turns their sum into a mean."""
        raise NotImplementedError

    def _fit(self, lists: Lists) -> None:
        hidden, rate = (
            checks.whole_number("hidden", self.hidden, 0),
            checks.positive("learning_rate", self.learning_rate),
        )
        lists, rng, n = lists.ordered(), np.random.default_rng(self.random_state), lists.n_features
        batches = lists.split(min(2048, -(-len(lists.rows) // 8)))
        batch_losses, total_weight = self._losses(lists, batches)

        # Training sees each feature on a range of 1, whatever its unit. `_keep` folds that into the weights.
        ranges = np.array(lists.each_chunk(lambda c: ((X := lists.features(c)).min(axis=0), X.max(axis=0))))
        low, high = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
        self._middle, self._scale = (low + high) / 2, 1 / np.where(high > low, high - low, np.inf)
        inputs = [((lists.features(b) - self._middle) * self._scale).astype(lists.X.dtype, copy=False) for b in batches]

        parameters = np.zeros(n)
        if hidden:
            first, last = rng.normal(0, n**-0.5, n * hidden), rng.normal(0, 0.1 * hidden**-0.5, hidden)
            parameters = np.concatenate((first, np.zeros(hidden), last))
        mean, square, n_steps = np.zeros_like(parameters), np.zeros_like(parameters), 0
        self._path, self.loss_curve_ = np.empty((self._rounds(), len(parameters))), np.zeros(self._rounds())
        for epoch in progress(range(self._rounds()), type(self).__name__):
            for b in rng.permutation(len(batches)):
                X = inputs[b].astype(np.float64, copy=False)
                loss, descent = backpropagate(parameters, hidden, X, batch_losses[b])
                descent *= len(batches) / total_weight
                n_steps += 1
                mean += 0.1 * (descent - mean)
                square += 0.001 * (descent * descent - square)
                parameters += rate / (1 - 0.9**n_steps) * mean / (np.sqrt(square / (1 - 0.999**n_steps)) + 1e-6)
                self.loss_curve_[epoch] += loss / total_weight
            self._path[epoch] = parameters
        self._keep(self._rounds())

    def _keep(self, n_rounds: int) -> None:
        self._path = self._path[:n_rounds]
        weights, biases, output = layers(self._path[-1], len(self._scale), self.hidden)
        self.hidden_weights_ = weights * self._scale[:, None]
        self.hidden_biases_ = biases - self._middle @ self.hidden_weights_
        self.output_weights_ = output if self.hidden else output * self._scale

    @property
    def coef_(self) -> np.ndarray:  # type: ignore[override]
        if self.hidden:
            raise AttributeError("only a network with hidden=0 is linear and has coef_")
        return self.output_weights_

    def _predict(self, X: np.ndarray) -> np.ndarray:
        require_finite(X)
        with single_threaded_blas():
            units = (activations(X[block], self.hidden_weights_, self.hidden_biases_) for block in row_blocks(len(X)))
            return np.concatenate([dot_rows(block, self.output_weights_) for block in units])
