"""Each learner against a plain version of its paper's algorithm, another library, or a published figure."""

import naive
import numpy as np
import pytest
from naive import fit
from pytest import approx
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import ltrlib


def linear_svc(data, C, loss, better, worse, weights):
    gaps = data.X[better] - data.X[worse]
    svc = LinearSVC(C=C / 2, loss=loss, fit_intercept=False, tol=1e-9, max_iter=10**6, random_state=0)
    return svc.fit(np.vstack((gaps, -gaps)), np.repeat([1, -1], len(gaps)), np.tile(weights, 2)).coef_[0]


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("query_level", [False, True])
def test_ranksvm_equals_linear_svc_on_explicit_pairs(small, loss, query_level):
    expected = linear_svc(small, 0.5, loss, *naive.pairs(small.y, small.qid, query_level))
    assert fit(ltrlib.RankSVM(0.5, loss, query_level, tol=1e-8), small).coef_ == approx(expected, abs=2e-3)


@pytest.mark.parametrize(("loss", "optimum"), [("hinge", 2984.622), ("squared_hinge", 3283.905)])
def test_ranksvm_reaches_the_known_optima(real, loss, optimum):
    train = next(real("ohsumed3").folds())[0]
    ranker = fit(ltrlib.RankSVM(0.01, loss), train)
    total = ranker.coef_ @ ranker.coef_ / 2
    for rows in naive.queries(train.qid):
        s, y = ranker.predict(train.X[rows]), train.y[rows]
        total += 0.01 * (np.maximum(0, 1 - s[:, None] + s)[y[:, None] > y] ** (1 if loss == "hinge" else 2)).sum()
    assert optimum - 0.001 <= total <= optimum * 1.001
    assert ranker.objective_ == approx(total)


def test_irsvm_weighs_pairs_by_the_drop_in_ndcg_at_1(small):
    drops = {}
    for rows in naive.queries(small.qid):
        ideal, own = np.sort(small.y[rows])[::-1], {}
        for i, j in np.argwhere(ideal[:, None] > ideal):
            first = ideal[j] if i == 0 else ideal[0]
            own.setdefault((ideal[i], ideal[j]), []).append(1 - (2**first - 1) / (2 ** ideal[0] - 1))
        for grades, values in own.items():
            drops.setdefault(grades, []).append(np.mean(values))
    better, worse, shares = naive.pairs(small.y, small.qid, query_level=True)
    weights = (
        np.array([np.mean(drops[g]) for g in zip(small.y[better], small.y[worse], strict=True)]) * shares / shares.min()
    )
    expected = linear_svc(small, 0.1, "hinge", better, worse, weights)
    assert fit(ltrlib.IRSVM(0.1, tol=1e-8), small).coef_ == approx(expected, abs=2e-3)


def naive_rankcosine(data, n_rounds, label_map, center):
    lists = [
        (data.X[r], 2 ** data.y[r] - 1 if label_map == "exponential" else data.y[r]) for r in naive.queries(data.qid)
    ]
    lists = [(X - center * X.mean(axis=0), g - center * g.mean()) for X, g in lists]
    lists = [(X, g / np.linalg.norm(g)) for X, g in lists if g.any()]

    def loss(w):
        return np.mean([(1 - g @ X @ w / (np.linalg.norm(X @ w) or 1)) / 2 for X, g in lists])

    axes = np.eye(data.X.shape[1])
    w = min([*axes, *-axes], key=loss)
    for _ in range(n_rounds - 1):
        top = bottom = 0
        for X, g in lists:
            H = X @ w
            a, b, A, B, C = g @ H, g @ X, H @ H, H @ X, (X * X).sum(axis=0)
            top, bottom = top + (a * B - b * A) / A**1.5, bottom + (b * B - a * C) / A**1.5
        steps = -top / np.abs(bottom)
        while loss(best := min(w + steps * axes, key=loss)) >= loss(w):
            steps /= 2
        w = best
    return w, loss(w)


@pytest.mark.parametrize(("label_map", "center"), [("linear", False), ("exponential", False), ("linear", True)])
def test_rankcosine_equals_the_naive_version(small, label_map, center):
    ranker, (w, loss) = (
        fit(ltrlib.RankCosine(8, label_map, center), small),
        naive_rankcosine(small, 8, label_map, center),
    )
    assert (ranker.coef_, ranker.loss_curve_[-1]) == (approx(w), approx(loss))


@pytest.mark.parametrize("seed", range(30))
def test_rankcosine_loss_never_rises(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 6)) * 10.0 ** rng.integers(-3, 7, 6) * (rng.random((40, 6)) < 0.6)
    y, qid = rng.integers(0, 3, 40), rng.integers(0, 12, 40)
    ranker = ltrlib.RankCosine(40).fit(X, y, qid)
    true = [ltrlib.losses.rankcosine(y, ranker.after(t).predict(X), qid) for t in range(1, 41)]
    assert (np.diff(true) <= 1e-8).all() and (np.diff(ranker.loss_curve_) < 0).all()


def test_rankcosine_is_exact_when_its_columns_do_not_all_fit():
    data = ltrlib.simulate(12_000, 40, 3, skew=0)
    ranker, n_directed = fit(ltrlib.RankCosine(60), data), (data.queries.reduce(np.maximum, data.y) > 0).sum()
    assert len(set(ranker.features_)) > 20
    assert ranker.loss_curve_[-1] == approx(
        ltrlib.losses.rankcosine(data.y, ranker.predict(data.X), data.qid) / n_directed
    )


@pytest.mark.parametrize("query_level", [False, True])
def test_rankboost_equals_the_papers_algorithm(small, query_level):
    better, worse, D = naive.pairs(small.y, small.qid, query_level)
    tests = np.array([column > t for column in small.X.T for t in np.unique(column)], dtype=float)
    edges, scores = tests[:, better] - tests[:, worse], np.zeros(len(small))
    for _ in range(15):
        r = edges @ D / D.sum()
        best = np.abs(r).argmax()
        alpha = np.log((1 + r[best]) / (1 - r[best])) / 2
        D, scores = D * np.exp(-alpha * edges[best]), scores + alpha * tests[best]
    ours = fit(ltrlib.RankBoost(15, query_level), small).predict(small.X)
    assert ours[better] - ours[worse] == approx(scores[better] - scores[worse])


def test_adarank_takes_the_papers_steps():
    small = ltrlib.simulate(30).normalized()

    def ap(scores):
        table = ltrlib.evaluate(small.y, scores, small.qid, ["map", "pairs"])
        return table["map"][table["pairs"] > 0].to_numpy()

    ranker, P = fit(ltrlib.AdaRank(), small), np.ones_like(ap(small.y))
    alone = np.array([max(ap(column), ap(-column), key=np.mean) for column in small.X.T])
    assert ranker.features_[0] == alone.mean(axis=1).argmax() and len(ranker.features_) > 1
    for t, (f, step) in enumerate(zip(ranker.features_, ranker.steps_, strict=True), 1):
        share = abs(step) / (np.log(P @ (1 + alone[f]) / (P @ (1 - alone[f]))) / 2)
        assert round(share, 9) in ((1,) if t <= 2 else (1, 0.5, 0.25))
        P = np.exp(-ap(ranker.after(t).predict(small.X)))
    assert (np.diff(ranker.loss_curve_) < 0).all()


@pytest.mark.parametrize("name", ["RankNet", "ListNet"])
def test_linear_networks_reach_the_optimum_of_their_loss(small, name):
    def loss(w):
        return getattr(ltrlib.losses, name.lower())(small.y, small.X @ w, small.qid)

    data = small.select(small.queries.ids[ltrlib.evaluate(small.y, small.y, small.qid, "pairs")["pairs"] > 0])
    small, ranker = data, fit(getattr(ltrlib, name)(hidden=0, n_epochs=400, learning_rate=0.01), data)
    assert loss(ranker.coef_) == approx(minimize(loss, np.zeros(5)).fun, rel=2e-3)


def test_ranknets_hidden_layer_learns_what_a_line_cannot():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y, qid = X[:, 0] * X[:, 1] > 0, np.arange(800) // 20
    linear, network = (ltrlib.RankNet(h, 200, learning_rate=0.03).fit(X, y, qid).score(X, y, qid) for h in (0, 10))
    assert linear < 0.75 and network > 0.95


def test_pointwise_equals_scikit_learn(small):
    squared, logistic = fit(ltrlib.Pointwise("squared"), small), fit(ltrlib.Pointwise(), small)
    assert squared.predict(small.X) == approx(LinearRegression().fit(small.X, small.y).predict(small.X))
    expected = LogisticRegression(tol=1e-10).fit(small.X, small.y >= 1).decision_function(small.X)
    assert logistic.predict(small.X) == approx(expected, abs=1e-5)


def test_logistic_pointwise_on_features_with_heavy_tails():
    data = ltrlib.simulate(3, 30, 20, seed=6)
    X = np.exp(2 * data.X / data.X.std(axis=0))
    ranker = ltrlib.Pointwise().fit(X, data.y, data.qid)
    expected = LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=1000).fit(X, data.y > 0)
    assert ranker.coef_ == approx(expected.coef_[0], abs=1e-4)
    errors = (data.y > 0) - 1 / (1 + np.exp(-ranker.predict(X)))
    assert ranker.coef_ == approx(errors @ X, abs=1e-4)  # The objective's gradient is 0.


@pytest.mark.filterwarnings("error")
def test_logistic_pointwise_on_features_of_very_different_sizes(small):
    units = np.array([1e12, 1e9, 1, 1, 1])
    scores = ltrlib.Pointwise().fit(small.X * units, small.y, small.qid).predict(small.X * units)
    X = small.X * np.minimum(units, 1e3)  # At this size, too, the penalty is negligible.
    expected = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, small.y >= 1).decision_function(X)
    assert scores == approx(expected, abs=1e-4)


def test_single_feature():
    X, y, qid = [[0, 3], [1, 1], [0, 2]], [0, 1, 1], [1, 1, 1]
    assert ltrlib.SingleFeature().fit(X, y, qid).coef_.tolist() == [0, -1]
    assert ltrlib.SingleFeature(0).fit(X, y, qid).predict(X).tolist() == [0, 1, 0]
    assert ltrlib.SingleFeature(1).fit(X, y, qid).coef_.tolist() == [0, -1]
    assert ltrlib.SingleFeature(1, higher_is_better=True).fit(X, y, qid).coef_.tolist() == [0, 1]


def test_least_squares_gives_the_published_row(real):
    report = ltrlib.compare(
        {"": ltrlib.Pointwise("squared")}, real("ohsumed3"), ["ndcg@3", "ndcg@5", "ndcg@10", "map"], convention="letor"
    )
    assert report.summary.iloc[0].round(4).to_list() == [0.4426, 0.4278, 0.4110, 0.4220]
