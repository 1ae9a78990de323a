"""AdaptRank's objective, its sources and its shipped prior."""

from dataclasses import replace

import naive
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import log_softmax

import ltrlib
from ltrlib.experiments.halves import halves
from ltrlib.rankers.lists import Lists
from ltrlib.transfer._softmax import CrossEntropy, Prior, held_out_loss, minimise
from ltrlib.transfer.prior import shipped_weights, source_weights


@pytest.fixture(scope="module")
def text():
    return ltrlib.load("simulated-text", features="modern")


def with_pairs(data):
    return [(data.X[rows], data.y[rows]) for rows in naive.queries(data.qid) if data.y[rows].std()]


def cross_entropy(lists, w):
    return -sum((y - y.min()) / (y - y.min()).sum() @ log_softmax(X @ w) for X, y in lists)


def variances(lists):
    return np.mean([X.var(axis=0) for X, _ in lists], axis=0)


def test_it_minimises_its_stated_objective(small):
    sources = [ltrlib.simulate(12, 5, 12, seed=seed, shift=0.5).normalized() for seed in (1, 2)]
    W = np.array(
        [
            minimize(lambda w, s=s: cross_entropy(s, w) / len(s) + 0.25 * variances(s) @ w**2, np.zeros(5)).x
            for s in map(with_pairs, sources)
        ]
    )
    target = with_pairs(small)
    step = sum(((y - y.min()) / (y - y.min()).sum() - 1 / len(y)) @ X for X, y in target) / variances(target)
    covariance = sum(np.cov(np.vstack((step, W)) @ X.T, bias=True) for X, _ in target)
    r = covariance[0, 1:] / np.sqrt(covariance[0, 0] * covariance.diagonal()[1:])
    assert ((r > 0.1) & (r < 0.99)).all()

    def objective(unknowns):
        a, delta = np.split(unknowns, [2])
        return cross_entropy(target, a * r**2 @ W + delta) + sum((a - 0.5) ** 2) + 2.5 * variances(target) @ delta**2

    a, delta = np.split(minimize(objective, np.zeros(7)).x, [2])
    ranker = ltrlib.AdaptRank(sources, strengths=[5]).fit(small.X, small.y, small.qid)
    assert ranker.coef_ == approx(a * r**2 @ W + delta, abs=2e-3)
    assert ranker.trust_.to_numpy() == approx(a * r**2, abs=2e-3)
    assert ranker.fit(small.X, 0 * small.y, small.qid).coef_ == approx(W.mean(axis=0), abs=2e-3)


def test_one_newton_step_is_close_to_fitting_again(small):
    lists = Lists.of_data(small).with_pairs()
    groups = [CrossEntropy(lists.take([query])) for query in range(len(lists.ids))]
    prior = Prior(np.zeros(5), np.eye(5) / 4)
    w, parts = minimise(groups, prior, prior.centre)
    exact = sum(one.loss(minimise([g for g in groups if g is not one], prior, w)[0]) for one in groups)
    trained = sum(part.loss for part in parts)
    assert held_out_loss(groups, parts, prior, w) - trained == approx(exact - trained, rel=0.05)


def test_a_source_that_the_labels_contradict_changes_nothing():
    target, [related, _, harmful] = halves(ltrlib.load("simulated").normalized())
    few = target.select(target.queries.ids[:3])
    trust = naive.fit(ltrlib.AdaptRank([related, harmful]), few).trust_
    assert trust["related"] > trust["harmful"] == 0
    assert naive.fit(ltrlib.AdaptRank(harmful), few).coef_ == approx(naive.fit(ltrlib.AdaptRank([]), few).coef_)


@pytest.mark.parametrize(("n_queries", "strengths"), [(3, [128]), (4, [128, 32]), (16, [128, 32, 8])])
def test_weaker_strengths_wait_for_more_labels(n_queries, strengths):
    data = ltrlib.load("simulated").normalized()
    few = data.select(data.queries.ids[data.has_pairs][:n_queries])
    assert np.array_equal(*(naive.fit(ltrlib.AdaptRank([], given), few).coef_ for given in (None, strengths)))


def test_a_source_by_name_gets_the_targets_features(text):
    by_name, loaded = (
        ltrlib.train(ltrlib.AdaptRank(source), "simulated").ranker.coef_
        for source in ("simulated-related", ltrlib.load("simulated-related"))
    )
    assert np.array_equal(by_name, loaded)
    with pytest.raises(ValueError, match="every query of the source simulated-text is also in the target"):
        ltrlib.train(ltrlib.AdaptRank("simulated-text"), text)


def test_the_prior_needs_no_labels_and_stands_until_there_are_eight(text):
    prior = shipped_weights(text.feature_names).mean().to_numpy()
    ids = text.queries.ids[text.has_pairs]
    for data in (replace(text, y=None), text.select(ids[:7])):
        assert ltrlib.train(ltrlib.AdaptRank(), data).ranker.coef_ == approx(prior)
    assert ltrlib.train(ltrlib.AdaptRank(), text.select(ids[:8])).ranker.coef_ != approx(prior)
    assert ltrlib.train(ltrlib.AdaptRank([]), text).ranker.trust_.empty
    with pytest.raises(ValueError, match="With no labels, AdaptRank needs a source"):
        ltrlib.train(ltrlib.AdaptRank(), replace(ltrlib.load("simulated"), y=None))


def test_a_collection_is_left_out_of_its_own_prior(text):
    trust = ltrlib.train(ltrlib.AdaptRank(), replace(text, name="CISI")).ranker.trust_
    assert trust.index.tolist() == ["nfcorpus", "cranfield", "cacm"]


def test_the_prior_follows_names_and_refuses_another_scaling(text):
    unlabelled = replace(text, y=None)
    expected = ltrlib.train(ltrlib.AdaptRank(), unlabelled).predict(text)
    turned = unlabelled.with_features(text.feature_names[::-1])
    assert ltrlib.train(ltrlib.AdaptRank(), turned, scaling="both").predict(text) == approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="scaling='query'"):
        ltrlib.train(ltrlib.AdaptRank(), text, scaling="global")
    with pytest.raises(ValueError, match="scaled within each query"):
        ltrlib.AdaptRank().fit(pd.DataFrame(text.X, columns=text.feature_names), text.y, text.qid)


@pytest.mark.parametrize("name", ["nfcorpus", "cranfield", "cisi", "cacm"])
def test_the_shipped_prior_is_what_the_collections_teach(real, name):
    data = real(name, features="modern").normalized()
    shipped = shipped_weights(data.feature_names).loc[name].to_numpy()
    assert source_weights(Lists.of_data(data).with_pairs()) == approx(shipped, abs=6e-4)
