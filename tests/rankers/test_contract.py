"""What every ranker promises."""

import pickle
import warnings
from dataclasses import replace

import naive
import numpy as np
import pandas as pd
import pytest
import sklearn
from naive import fit
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ltrlib
from ltrlib.core import compute


@pytest.fixture(params=naive.NAMES)
def ranker(request):
    return naive.every_ranker(ltrlib.simulate(12, 5, 12, seed=12).normalized())[request.param]


def test_clone_and_pickle(ranker, small):
    scores = fit(ranker, small).predict(small.X)
    assert clone(ranker).get_params() == ranker.get_params()
    assert (fit(clone(ranker), small).predict(small.X) == scores).all()
    assert (pickle.loads(pickle.dumps(ranker)).predict(small.X) == scores).all()


def test_row_order_changes_nothing(ranker, small):
    scores, order = fit(ranker, small).predict(small.X), np.random.default_rng(0).permutation(len(small))
    assert (fit(ranker, small.take(order)).predict(small.X[order]) == scores[order]).all()


def test_grid_search(ranker, small):
    name = next(n for n in ("C", "n_rounds", "n_epochs", "strengths", "feature", "loss") if n in ranker.get_params())
    grid = {name: {"loss": ["logistic", "squared"], "strengths": [[1], [3]]}.get(name, [1, 3])}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(ranker, grid, cv=GroupKFold(3), scoring=ltrlib.scorer("map"), error_score="raise")
        search.fit(small.X, small.y, groups=small.qid, qid=small.qid)
    train, test = (small.take(rows) for rows in next(GroupKFold(3).split(small.X, groups=small.qid)))
    scores = fit(clone(ranker).set_params(**search.cv_results_["params"][0]), train).predict(test.X)
    expected = ltrlib.evaluate(test.y, scores, test.qid)["map"].mean()
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(expected)


def test_a_pipeline_in_cross_validate(small):
    pipeline = make_pipeline(StandardScaler(), ltrlib.RankSVM())
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"qid": small.qid, "groups": small.qid}
        scores = cross_validate(pipeline, small.X, small.y, cv=GroupKFold(3), params=routed)["test_score"]
    train, test = (small.take(rows) for rows in next(GroupKFold(3).split(small.X, groups=small.qid)))
    scaler = StandardScaler().fit(train.X)
    ranker = ltrlib.RankSVM().fit(scaler.transform(train.X), train.y, train.qid)
    assert scores[0] == pytest.approx(ranker.score(scaler.transform(test.X), test.y, test.qid))


def test_dataframes_match_by_name(ranker, small):
    frame = pd.DataFrame(small.X, columns=small.feature_names)
    ranker.fit(frame, small.y, small.qid)
    assert (ranker.predict(frame.iloc[:, ::-1]) == ranker.predict(small.X)).all()


def test_bad_input(ranker, small):
    if ranker.needs_labels:
        with pytest.raises(ValueError, match="all labels are equal"):
            ranker.fit(small.X, np.ones(len(small)), small.qid)
    with pytest.raises(ValueError, match="row 0, column 0"):
        ranker.fit(small.X + (np.inf if ranker.handles_missing else np.nan), small.y, small.qid)
    with pytest.raises(ValueError, match="4 features"):
        fit(ranker, small).predict(small.X[:, :4])
    if not ranker.handles_missing:
        with pytest.raises(ValueError, match="finite"):
            ranker.predict(small.X + np.nan)


@pytest.mark.parametrize("name", naive.NAMES)
@pytest.mark.parametrize("scale", [1, 1e12])
def test_awkward_features(name, scale):
    if (name, scale) == ("TransRank", 1e12):  # Whether it can prove its optimum there depends on rounding.
        warnings.filterwarnings("ignore", "RankSVM stopped .* Scale the features")

    def awkward(seed):
        rng = np.random.default_rng(seed)
        y, qid = rng.integers(0, 3, 301), np.arange(301) // 15  # The last query has one document.
        good = scale * (y + 0.3 * rng.normal(size=301) + 2)
        return ltrlib.RankingData(np.column_stack((np.full(301, 7.0), good, good, rng.random(301))), y, qid)

    data = awkward(0)
    assert fit(naive.every_ranker(awkward(1))[name], data).score(data.X, data.y, data.qid) > 0.85


@pytest.mark.parametrize("name", naive.NAMES)
def test_the_smallest_data(name):
    data = ltrlib.RankingData([[1.0, 5], [0.0, 5]], [2, 1], ["a", "a"])
    scores = ltrlib.train(naive.every_ranker(ltrlib.RankingData(data.X, data.y, ["b", "b"]))[name], data).predict(data)
    assert scores[0] > scores[1]


@pytest.mark.parametrize("name", naive.NAMES)
def test_raw_web_features(name):
    def web(seed):
        data, rng = ltrlib.simulate(60, 8, 30, seed=seed), np.random.default_rng(seed)
        z = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
        counts, chances = np.minimum(np.exp(14 + 2 * z[:, :4]), 1e9).round(), 1 / (1 + np.exp(-z[:, 4:]))
        X = np.hstack((counts, chances, counts[:, :2], np.zeros((len(z), 6)), rng.random((len(z), 1)) < 0.01))
        return ltrlib.RankingData(X, data.y, data.qid)

    data = web(0)  # Scored on the training queries: this asks whether the fit works, and not whether it wins.
    scores = ltrlib.train(naive.every_ranker(web(1))[name], data, tune=False).predict(data)
    fitted, chance = (ltrlib.evaluate(data.y, s, data.qid)["ndcg@10"].mean() for s in (scores, 0 * scores))
    assert fitted > chance + 0.2


@pytest.mark.parametrize("name", ["RankCosine", "RankBoost", "RankNet", "ListNet", "AdaRank"])
def test_an_earlier_round_is_a_shorter_fit(name):
    small = ltrlib.simulate(60).normalized()
    long = fit(getattr(ltrlib, name)(), small)
    short = fit(clone(long).set_params(**{long.rounds_parameter: 2}), small)
    assert (long.after(2).predict(small.X) == short.predict(small.X)).all()
    assert long.after(2).loss_curve_.tolist() == short.loss_curve_.tolist() != long.loss_curve_.tolist()


def test_seeds_matter(small):
    first, second = (fit(ltrlib.RankNet(random_state=seed), small).predict(small.X) for seed in (0, 1))
    assert (first != second).all()


def test_threads_change_no_digit(ranker, monkeypatch):
    data = ltrlib.simulate(600, 5, 16)
    data = replace(data, X=data.X.astype("float32"))
    monkeypatch.setattr(compute, "THREADED_CELLS", 0)
    scores = []
    for threads in (1, 3):
        monkeypatch.setattr(compute, "thread_count", lambda threads=threads: threads)
        scores.append(fit(ranker, data).predict(data.X))
    assert (scores[0] == scores[1]).all()
