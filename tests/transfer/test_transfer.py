from dataclasses import replace

import naive
import numpy as np
import pytest
from naive import fit
from pytest import approx
from sklearn.pipeline import make_pipeline

import ltrlib
from ltrlib.transfer import directions, random_utility, selection


@pytest.fixture(scope="module")
def source():
    return ltrlib.simulate(12, 5, 12, seed=12, name="lender").normalized()


@pytest.mark.parametrize("kind", [ltrlib.TransRank, ltrlib.DirectlyMix])
def test_equals_ranksvm_on_explicit_rows(kind, small, source):
    ranker = fit(kind(source, k=4, C=0.1, tol=1e-8), small)
    borrowed = source.select(ranker.selection_.query("chosen")["qid"])
    s, t = borrowed.X, small.X
    X = np.block([[s, s, 0 * s], [t, 0 * t, t]]) if kind is ltrlib.TransRank else np.vstack((s, t))
    plain = ltrlib.RankSVM(0.1, tol=1e-8).fit(
        X, np.append(borrowed.y, small.y), np.append("s" + borrowed.qid, small.qid)
    )
    assert len(borrowed.queries) == 4
    assert ranker.predict(t) == approx(plain.predict(X[len(s) :]), abs=1e-3)
    if kind is ltrlib.TransRank:
        assert np.concatenate((ranker.shared_coef_, ranker.source_coef_, ranker.target_coef_)) == approx(
            plain.coef_, abs=1e-3
        )


@pytest.mark.parametrize("kind", [ltrlib.TransRank, ltrlib.DirectlyMix])
def test_with_nothing_to_borrow_the_defaults_equal_target_only(kind, small):
    blank = ltrlib.RankingData(np.zeros((2, 5)), [1, 0], ["s", "s"])
    assert fit(kind(blank, tol=1e-8), small).coef_ == approx(fit(ltrlib.RankSVM(tol=1e-8), small).coef_, abs=1e-3)


def test_utility_is_separation_times_mean_cosine(small, source):
    def alone(data):
        for qid in directions(data).ids:
            query = data.select([qid])
            w = fit(ltrlib.RankSVM(selection.DIRECTION_C, "squared_hinge", True, 1e-9), query).coef_
            better, worse, _ = naive.pairs(query.y, query.qid)
            yield qid, w / np.linalg.norm(w), np.mean(query.X[better] @ w > query.X[worse] @ w)

    targets = [w for _, w, _ in alone(small)]
    expected = {qid: right * np.mean([w @ t for t in targets]) for qid, w, right in alone(source)}
    table = fit(ltrlib.TransRank(source, k=3), small).selection_
    assert table.set_index("qid")["utility"].to_dict() == approx(expected, abs=1e-3)
    assert table.query("chosen")["qid"].to_list() == sorted(expected, key=expected.get)[:-4:-1]


@pytest.mark.parametrize(("n_features", "largest_unit"), [(5, 1), (200, 1), (30, 1e6)])
def test_each_direction_is_its_querys_own_ranksvm(n_features, largest_unit):
    data = ltrlib.simulate(6, n_features, 40, seed=3).normalized()
    data = replace(data, X=data.X * np.geomspace(1, largest_unit, n_features))
    found = directions(data)
    for qid, vector in zip(found.ids, found.vectors, strict=True):
        w = fit(ltrlib.RankSVM(selection.DIRECTION_C, "squared_hinge", True, 1e-12), data.select([qid])).coef_
        assert vector == approx(w / np.linalg.norm(w), abs=1e-3)
        assert (directions(data.select([qid])).vectors[0] == vector).all()


def test_processes_find_the_same_directions(small, monkeypatch):
    here = directions(small)
    monkeypatch.setattr(selection, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(selection, "thread_count", lambda: 2)
    for ours, theirs in zip(here, directions(small), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_step_1_finds_the_related_queries():
    def unrelated(utility):
        model = ltrlib.train(ltrlib.TransRank(ltrlib.load("simulated-mixed"), utility=utility), "simulated", tune=False)
        return model.ranker.selection_.query("chosen")["qid"].str.startswith("unrelated").sum()

    assert unrelated(None) == 0 and unrelated(random_utility) >= 3


def test_k(small, source):
    with pytest.raises(ValueError, match="k is 99, but only"):
        fit(ltrlib.TransRank(source, k=99), small)
    assert fit(ltrlib.TransRank([source, source], k="all"), small).selection_["chosen"].all()


def test_features_match_by_name_or_are_refused(small, source):
    def trained(lender):
        return ltrlib.train(ltrlib.AdaptRank(lender), small).ranker.coef_

    assert (trained(source.with_features(source.feature_names[::-1])) == trained(source)).all()
    with pytest.raises(
        ValueError, match=r"lender has \['a', 'b', 'c', 'd', 'e'\].*target has \['1', '2', '3', '4', '5'\]"
    ):
        trained(replace(source, feature_names="abcde"))


@pytest.mark.parametrize("disguise", ["none", "new ids", "some rows", "scaled", "float32"])
def test_the_targets_own_queries_are_left_out_of_a_source(disguise):
    target, clean = ltrlib.simulate(10, 5, 20, skew=0), ltrlib.simulate(10, 5, 20, seed=1)
    copied = target.select(["3", "4"])
    copied = {
        "none": copied,
        "new ids": replace(copied, qid="x" + copied.qid),
        "some rows": copied.take(np.arange(40) % 4 > 0),
        "scaled": copied.normalized(),
        "float32": replace(copied, X=copied.X.astype("float32")),
    }[disguise]
    clean = clean.select(set(clean.qid) - {"3", "4"})  # Its other ids are the target's too, which is no leak.
    leaky = ltrlib.RankingData(*(np.concatenate((getattr(clean, a), getattr(copied, a))) for a in ("X", "y", "qid")))
    with pytest.warns(UserWarning, match="left out 2 queries"):
        report = ltrlib.compare({"clean": ltrlib.SourceOnly(clean), "leaky": ltrlib.SourceOnly(leaky)}, target)
    assert (report.scores["clean"] == report.scores["leaky"]).all()
    with pytest.raises(ValueError, match="leak"):
        ltrlib.sweep({"": ltrlib.TransRank(copied)}, target)


class Subclass(ltrlib.SourceOnly):
    def fit(self, X, y, qid):
        return super().fit(X, y, qid)


class Borrower:
    def __init__(self, lender):
        self.lender = lender

    def fit(self, X, y, qid):
        self.coef_ = self.lender.y @ self.lender.X

    def predict(self, X):
        return X @ self.coef_


@pytest.mark.parametrize("make", [Subclass, Borrower, lambda data: make_pipeline(ltrlib.TransRank(data))])
def test_no_kind_of_ranker_skips_the_leak_check(make, small, source):
    with pytest.raises(ValueError, match="also in the target .*: a leak"):
        ltrlib.compare({"": make(small)}, small)
    assert np.isfinite(ltrlib.compare({"": make(source)}, small).scores[""]).all()


def test_a_fit_does_not_depend_on_earlier_fits(small, source):
    def with_zeros(data):
        return ltrlib.RankingData(np.column_stack((data.X, np.zeros(len(data)))), data.y, data.qid)

    before = fit(ltrlib.TransRank(source), small).coef_
    assert fit(ltrlib.TransRank(with_zeros(source)), with_zeros(small)).coef_ == approx([*before, 0])


@pytest.mark.parametrize("kind", [ltrlib.TransRank, ltrlib.AdaptRank])
def test_a_trained_ranker_can_be_fitted_again(kind, small, source):
    ranker = ltrlib.train(kind(source), small).ranker
    before = ranker.coef_
    assert ranker.source is source and fit(ranker, small).coef_ == approx(before)
