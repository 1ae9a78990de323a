import naive
import numpy as np
import pytest
from pytest import approx

from ltrlib import losses
from ltrlib.core.pairs import Pairs
from ltrlib.losses.hinge import Hinge, curvature, evaluate
from ltrlib.losses.listwise import TopOne
from ltrlib.losses.pairwise import exponential, logistic
from ltrlib.rankers.network import backpropagate

rng = np.random.default_rng(0)
STARTS = np.array([0, 1, 8, 12, 112])
QID = np.repeat(np.arange(4), np.diff(STARTS))
Y = np.concatenate([[1], np.sort(rng.integers(0, 7, 7)), [2, 2, 2, 2], np.sort(rng.integers(0, 5, 100) // 2)]) * 1.0
SCORES, X = rng.normal(size=len(Y)), rng.normal(size=(len(Y), 3))
PAIRS = Pairs.of(Y, STARTS, query_level=True)
RULES = {
    "ranksvm": lambda o: np.maximum(0, 1 - o),
    "rankboost": lambda o: np.exp(-o),
    "ranknet": lambda o: np.logaddexp(0, -o),
}


def over_pairs(rule, scores, query_level=True):
    better, worse, weights = naive.pairs(Y, QID, query_level)
    return weights @ rule(scores[better] - scores[worse])


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("query_level", [False, True])
@pytest.mark.parametrize("scale", [0, 1, 30])
def test_pair_free_losses_equal_explicit_pairs(name, query_level, scale):
    mixed, scores = np.random.default_rng(1).permutation(len(Y)), scale * SCORES
    ours = getattr(losses, name)(Y[mixed], scores[mixed], QID[mixed], query_level)
    assert ours == approx(over_pairs(RULES[name], scores, query_level))


def test_rankboost_does_not_overflow_where_its_value_is_small():
    assert losses.rankboost([2, 1, 0], [801, 800, -1600]) == approx(np.exp(-1))


def test_losses_of_a_list():
    assert losses.rankcosine([2, 1, 0], [1, 2, 0]) == approx((1 - 4 / 5) / 2)
    assert losses.rankcosine([2, 1, 0], [3, 1, 0], label_map="exponential") == approx(0)
    assert losses.rankcosine([2, 1, 0], [12, 11, 10], center=True) == approx(0)
    assert (losses.rankcosine([0, 0], [1, 2]), losses.rankcosine([1, 0], [0, 0])) == (0, 0.5)
    assert losses.pointwise([2, 0], [1, 3]) == approx(np.log(1 + np.exp(-1)) + np.log(1 + np.exp(3)))
    assert losses.listnet([np.log(3), 0], [0, np.log(4)]) == approx(-0.75 * np.log(0.2) - 0.25 * np.log(0.8))


@pytest.mark.parametrize("scale", [1, 30])
def test_ranknet_gradient(scale):
    expected = naive.gradient(lambda s: over_pairs(RULES["ranknet"], s), scale * SCORES)
    assert logistic(scale * SCORES, PAIRS.bounds, PAIRS.weights)[1] == approx(expected, abs=1e-6)


def test_rankboost_gradient():
    _, gradient = exponential(np.exp(SCORES), PAIRS.bounds, PAIRS.weights)
    assert gradient == approx(naive.gradient(lambda s: over_pairs(RULES["rankboost"], s), SCORES), abs=1e-6)


@pytest.mark.parametrize("width", [0.3, 2.0, np.inf])
def test_hinge_gradient_and_curvature(width):
    def rounded(o):
        z = np.maximum(0, 1 - o)
        return z**2 if width == np.inf else np.where(z < width, z**2 / 2 / width, z - width / 2)

    hinge = Hinge.of(PAIRS)
    gradient = np.zeros(len(Y))
    evaluate(hinge, SCORES, width, gradient)
    assert gradient == approx(naive.gradient(lambda s: over_pairs(rounded, s), SCORES), abs=1e-6)
    better, worse, weights = naive.pairs(Y, QID, query_level=True)
    z, gaps = 1 - SCORES[better] + SCORES[worse], X[better] - X[worse]
    expected = gaps.T * (weights * (z > 0) * (z < width)) @ gaps
    assert curvature(hinge, X) == approx(expected)


@pytest.mark.parametrize("hidden", [0, 4])
@pytest.mark.parametrize(
    "loss", [TopOne().bind(Y, STARTS, np.arange(1, len(STARTS))), lambda s: logistic(s, PAIRS.bounds, PAIRS.weights)]
)
def test_network_gradient(hidden, loss):
    at = np.random.default_rng(2).normal(size=5 * hidden or 4)
    expected = naive.gradient(lambda p: backpropagate(p, hidden, X, loss)[0], at)
    assert backpropagate(at, hidden, X, loss)[1] == approx(expected, abs=1e-6)
