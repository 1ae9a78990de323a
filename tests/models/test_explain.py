import re

import numpy as np
import pytest

import ltrlib
from ltrlib.data.schema import Schema
from ltrlib.experiments import diagnostics
from ltrlib.models.scaling import Scaling
from ltrlib.models.scorers import Linear, Network
from ltrlib.models.trees import Node, Trees

SHOP = ltrlib.simulate_shop(30)


def unscaled_model(scorer):
    return ltrlib.Model(Schema().with_features(["a", "b"]), Scaling("global", True, np.zeros(2), np.ones(2)), scorer)


@pytest.mark.parametrize("scaling", ["query", "global", "both"])
@pytest.mark.parametrize(
    "ranker", [ltrlib.Pointwise(), ltrlib.RankBoost(20), ltrlib.CosineMART(20), ltrlib.RankNet(n_epochs=3)], ids=repr
)
def test_an_explanation_adds_up_to_the_score(ranker, scaling):
    model = ltrlib.train(ranker, SHOP, scaling=scaling)
    rows = SHOP.sample(frac=1, random_state=0)
    shares = model.explain(rows)
    assert list(shares) == [*model.feature_names, "(constant)"]
    assert shares.index.equals(rows.index)
    assert shares.sum(axis=1).to_numpy() == pytest.approx(model.predict(rows), abs=1e-9)


def test_linear_shares_by_arithmetic():
    shares = unscaled_model(Linear(np.array([2.0, -1.0]), 0.5)).explain([{"a": 3, "b": 4}])
    assert shares.to_numpy().tolist() == [[2 * 3, -1 * 4, 0.5]]


def test_the_two_copies_of_a_feature_share_one_column():
    scaling = Scaling("both", False, np.zeros(2), np.ones(2))
    model = ltrlib.Model(Schema().with_features(["a", "b"]), scaling, Linear(np.array([1.0, 2, 10, 20])))
    assert model.explain([[5, 1], [3, 2]]).to_numpy().tolist() == [[1 + 50, 0 + 20, 0], [0 + 30, 2 + 40, 0]]


def test_tree_shares_by_arithmetic():
    # The root splits on a, and its right child on b.
    tree = Trees.of([[Node(10, 0, 1, True, 1, 2), Node(4), Node(13, 1, 2, False, 3, 4), Node(11), Node(18)]])
    shares = unscaled_model(tree).explain([[1, 9], [None, 9], [5, 2], [5, None]])
    expected = [[4 - 10, 0, 10], [4 - 10, 0, 10], [13 - 10, 11 - 13, 10], [13 - 10, 18 - 13, 10]]
    assert shares.to_numpy().tolist() == expected


def test_network_shares_are_its_gradient_summed_along_the_way_from_zero():
    rng = np.random.default_rng(0)
    network = Network(rng.normal(size=(2, 3)), rng.normal(size=3), rng.normal(size=3))
    x = np.array([1.5, -2.0])
    way = (np.arange(2000)[:, None] + 0.5) / 2000 * x
    slopes = [(network.predict(way + step) - network.predict(way - step)).mean() / 2e-6 for step in 1e-6 * np.eye(2)]
    shares = unscaled_model(network).explain([x, [0, 0]])[["a", "b"]]
    assert shares.to_numpy() == pytest.approx(np.array([x * slopes, [0, 0]]), abs=1e-5)


def test_a_comparisons_models_are_explained_only_if_the_shares_are_true(small):
    class Squared(ltrlib.Pointwise):
        def predict(self, X):
            return super().predict(X) ** 2

    models = ltrlib.compare({"plain": ltrlib.Pointwise(), "squared": Squared()}, small).models
    assert models["plain"][0].explain(small).sum(axis=1).to_numpy() == pytest.approx(models["plain"][0].predict(small))
    with pytest.raises(ValueError, match="Squared cannot be explained"):
        models["squared"][0].explain(small)


def test_the_first_mistake_is_explained_by_the_model_that_made_it():
    report = ltrlib.compare({"ours": ltrlib.Pointwise()}, SHOP)
    qid = diagnostics.worst_queries(report, "ours")["qid"][0]
    table = diagnostics.first_mistake(report, "ours", qid, n=3)
    rows = SHOP.assign(score=report.scores["ours"]).set_index("product_id")
    above, below = (rows.loc[re.search(r"P\d+", name)[0]] for name in table.columns[1:3])
    assert above["grade"] < below["grade"] == SHOP["grade"][SHOP["search_id"] == int(qid)].max()
    *shares, total = table["share of the lead"]
    assert sum(shares) == pytest.approx(total) == above["score"] - below["score"]
