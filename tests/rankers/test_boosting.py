"""The tree ensembles, their losses, and a user's own loss."""

import subprocess
import sys
from dataclasses import replace

import lightgbm
import naive
import numpy as np
import pytest
from naive import fit
from pytest import approx
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.linear_model import Ridge

import ltrlib
from ltrlib import losses
from ltrlib.metrics.evaluator import Evaluator
from ltrlib.models.trees import Trees
from ltrlib.rankers import _grower, _linear_start, boosting
from ltrlib.rankers.lists import Lists, Validation


def cosine(y, scores):
    g = (y - y.mean()) / np.linalg.norm(y - y.mean())
    h = scores - scores.mean()
    A = np.sqrt(h @ h + len(y) / 16)
    c = g @ h / A
    return 1 - c, -(g - c * h / A) / A, 1 / A**2


def squared(y, scores):
    return ((scores - y) ** 2).mean(), 2 * (scores - y) / len(y)


@pytest.fixture(scope="module")
def shop():
    return ltrlib.load(ltrlib.simulate_shop(60))


@pytest.mark.parametrize("loss", [losses.Cosine(), losses.SquaredError(), cosine, squared])
def test_right_gradients_pass_the_check(loss):
    assert losses.check_gradient(loss) < 1e-6


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda y, s: (squared(y, s)[0], squared(y, s)[1] / 2), "finite differences give"),
        (lambda y, s: squared(y, s)[0], r"must return \(loss, gradient\)"),
        (lambda y, s: (0.0, s * np.nan), "not finite for the labels"),
    ],
)
def test_wrong_losses_are_named(loss, cause):
    with pytest.raises(ValueError, match=cause):
        losses.check_gradient(loss)


def test_lambdas_are_swaps_in_ndcg():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(0, 4, 12), rng.normal(size=12)

    def ndcg(scores):
        return ltrlib.evaluate(y, scores, [0] * 12, "ndcg").iloc[0, 0]

    gradient, curvature, total = np.zeros(12), np.zeros(12), 0
    for i, j in np.argwhere(y[:, None] > y):
        swapped = scores.copy()
        swapped[[i, j]] = scores[[j, i]]
        rho = 1 / (1 + np.exp(3 * (scores[i] - scores[j])))
        lambda_ij = abs(ndcg(swapped) - ndcg(scores)) * rho
        gradient[[i, j]] += -lambda_ij, lambda_ij
        curvature[[i, j]] += lambda_ij * (1 - rho)
        total += 2 * lambda_ij
    ours, scale = losses.LambdaRank()(y, scores), np.log2(1 + total) / total
    assert (ours.value, ours.gradient, ours.curvature) == (
        approx(1 - ndcg(scores)),
        approx(3 * scale * gradient),
        approx(9 * scale * curvature),
    )


def test_cosinemart_is_the_tree_ranker_with_the_cosine_loss(shop):
    built_in, by_hand = fit(ltrlib.CosineMART(20), shop), fit(ltrlib.TreeRanker(cosine, 20), shop)
    assert built_in.predict(shop.X) == approx(by_hand.predict(shop.X), abs=1e-6)


@pytest.mark.parametrize("ranker", [ltrlib.CosineMART(30), ltrlib.TreeRanker(squared, 30, linear_start=False)])
def test_the_loss_curve_is_the_loss_of_the_scores(shop, ranker):
    loss = getattr(ranker, "loss", cosine)
    fit(ranker, shop)
    lists = [rows for rows in naive.queries(shop.qid) if np.ptp(shop.y[rows])]
    for n_rounds in (1, 30):
        scores = ranker.after(n_rounds).predict(shop.X)
        expected = np.mean([loss(shop.y[rows], scores[rows])[0] for rows in lists])
        assert ranker.loss_curve_[n_rounds - 1] == approx(expected)
    assert ranker.loss_curve_[-1] < ranker.loss_curve_[0] - 0.01


def test_a_linear_model_reaches_the_optimum_of_a_users_loss(small):
    lists = [rows for rows in naive.queries(small.qid) if np.ptp(small.y[rows])]

    def total(w):
        return sum(squared(small.y[rows], small.X[rows] @ w[:-1] + w[-1])[0] for rows in lists)

    ranker = fit(ltrlib.LinearRanker(squared, 500, learning_rate=0.01), small)
    assert total([*ranker.coef_, ranker.to_scorer().intercept]) == approx(minimize(total, np.zeros(6)).fun, rel=5e-3)


@pytest.mark.parametrize("kind", [ltrlib.LinearRanker, ltrlib.NetworkRanker, ltrlib.TreeRanker])
def test_a_users_loss_is_tuned_and_saved(kind, small, tmp_path):
    model = ltrlib.train(kind(cosine), small)
    model.save(tmp_path / "m.json")
    assert model.chosen and (ltrlib.load_model(tmp_path / "m.json").predict(small) == model.predict(small)).all()


def test_our_scorer_gives_lightgbms_predictions(shop):
    booster = lightgbm.train(
        {"verbose": -1, "num_leaves": 40, "min_data_in_leaf": 3}, lightgbm.Dataset(shop.X, shop.y), 30
    )
    trees = Trees.of([_grower._nodes(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
    X = np.where(np.random.default_rng(0).random(shop.X.shape) < 0.1, np.nan, shop.X)
    splits = trees.nodes[trees.nodes["feature"] >= 0][:500]
    X[np.arange(500), splits["feature"]] = splits["threshold"]
    assert trees.predict(X) == approx(booster.predict(X), abs=1e-12)


def test_the_start_is_a_ridge_regression(small):
    data = small.select(small.queries.ids[small.has_pairs])
    lists = naive.queries(data.qid)
    X = np.vstack([(data.X[r] - data.X[r].mean(axis=0)) / np.sqrt(len(r)) for r in lists])
    z = np.concatenate([(data.y[r] - data.y[r].mean()) / data.y[r].std() / np.sqrt(len(r)) for r in lists])
    spread = np.sqrt((X**2).sum(axis=0) / len(lists))
    ridge = Ridge(30 * (1 + X.shape[1] / data.queries.sizes.mean()), fit_intercept=False)
    expected = 0.7 * data.X @ (ridge.fit(X / spread, z).coef_ / spread)
    ours = _linear_start.linear_start(Lists.of_data(data)).predict(data.X)
    assert ours - ours.mean() == approx(expected - expected.mean(), abs=0.005)


@pytest.mark.parametrize("kind", [ltrlib.CosineMART, ltrlib.LambdaMART])
def test_a_gap_can_carry_the_signal(kind):
    y = np.arange(400) % 2
    table = ltrlib.RankingData(
        np.where(y, np.nan, np.random.default_rng(0).random(400))[:, None], y, np.arange(400) // 8
    )
    with pytest.warns(UserWarning, match="give the label away"):
        scores = ltrlib.train(kind(50), table).predict(table)
    assert scores[y == 1].min() > scores[y == 0].max()


def test_constant_features_give_equal_scores():
    assert np.ptp(ltrlib.CosineMART(5).fit(np.ones((4, 2)), [0, 1, 0, 1], [1, 1, 2, 2]).predict(np.eye(2))) == 0


def test_tuning_stops_once_rounds_stop_helping(shop):
    report = ltrlib.compare({"": ltrlib.CosineMART()}, shop, "ndcg@10")
    assert report.chosen["settings tried"].max() < len(boosting.ROUNDS_TO_TRY)
    tuned = report.models[""][0]
    alone = ltrlib.train(ltrlib.CosineMART(**tuned.chosen), next(shop.folds())[0])
    assert (alone.predict(shop) == tuned.predict(shop)).all()


def test_the_validation_cosine_chooses_the_rounds(shop):
    training, held_out, _ = next(shop.folds())
    lists = Lists.of(training.X, training.y, training.qid, allow_missing=True)
    weights = 1 + held_out.queries.codes % 3
    validation = Validation(held_out.X, Evaluator(held_out.y, held_out.qid, "ndcg@10", weights=weights))
    queries = [rows for rows in naive.queries(held_out.qid) if np.ptp(held_out.y[rows])]

    def mean_correlation(ranker):
        scores = ranker.predict(held_out.X)
        correlations = [np.corrcoef(held_out.y[rows], scores[rows])[0, 1] for rows in queries]
        return np.average(correlations, weights=[weights[rows[0]] for rows in queries])

    ranker = ltrlib.CosineMART()
    tried = list(ranker.try_settings(ranker.tuning_grid(lists), lists, validation))
    expected = [mean_correlation(one.ranker) for one in tried]
    assert [validation.cosine(one.ranker) for one in tried] == approx(expected)
    winner = max(tried, key=lambda one: one.merit)
    assert winner is tried[np.argmax(expected)] and winner.merit == winner.metric


def test_tuning_waits_for_an_interaction():
    """Neither feature says anything alone, and 18 others are noise."""
    X = np.random.default_rng(0).normal(size=(1500, 20))
    data = ltrlib.RankingData(X, X[:, 0] * X[:, 1] > 0, np.arange(1500) // 20)
    report = ltrlib.compare({"": ltrlib.CosineMART()}, replace(data, official_folds=data.fold_ids()[:1]), "map")
    assert report.summary["map"].item() > 0.95


def test_fewer_rounds_get_a_higher_rate_and_a_shortened_fit_keeps_its_own(small):
    few, many = (fit(ltrlib.CosineMART(n), small) for n in (10, 40))
    assert few.learning_rate_ == approx(2 * many.learning_rate_, rel=0.05)
    shortened = many.after(10)
    assert (fit(clone(shortened), small).predict(small.X) == shortened.predict(small.X)).all()


def test_the_seed_matters_and_lightgbms_threads_do_not(monkeypatch):
    data = ltrlib.simulate(150, 8, 60)
    monkeypatch.setattr(_grower, "THREADED_CELLS", 0)

    def scores(seed, threads):
        monkeypatch.setattr(_grower, "thread_count", lambda: threads)
        return fit(ltrlib.CosineMART(10, random_state=seed), data).predict(data.X)

    assert (scores(0, 1) == scores(0, 3)).all() and (scores(0, 1) != scores(1, 1)).any()


def test_scoring_needs_no_lightgbm(shop, tmp_path):
    model = ltrlib.train(ltrlib.CosineMART(10), shop)
    model.save(tmp_path / "m.json")
    code = "import sys; sys.modules['lightgbm'] = None; import ltrlib\n"
    code += "ltrlib.load_model('m.json').predict(ltrlib.simulate_shop(60)).tofile('scores')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (np.fromfile(tmp_path / "scores") == model.predict(shop)).all()
