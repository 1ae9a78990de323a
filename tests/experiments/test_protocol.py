from dataclasses import replace
from itertools import product

import naive
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pytest import approx

import ltrlib
from ltrlib.data.folds import shuffled
from ltrlib.experiments import diagnostics, examples
from ltrlib.experiments.efficiency import efficiency
from ltrlib.experiments.significance import verdict
from ltrlib.rankers.lists import Lists

SYSTEMS = naive.every_ranker(ltrlib.simulate(12, 5, 12, seed=12))


def relabelled(data, ids):
    y, rows = data.y.copy(), data.rows_of(ids)
    y[rows] = np.random.default_rng(0).integers(0, 4, len(rows))
    return replace(data, y=y)


@pytest.mark.parametrize("scaling", ["query", "both"])
def test_test_queries_change_no_model(small, scaling):
    data = replace(small, official_folds=small.fold_ids())
    before = ltrlib.compare(SYSTEMS, data, scaling=scaling)
    is_tested = np.isin(data.qid, before.folds[0].test)
    changed = replace(data, X=data.X + 9 * is_tested[:, None], y=np.where(is_tested, 70.5 - data.y, data.y))
    after = ltrlib.compare(SYSTEMS, changed, scaling=scaling)
    for name in SYSTEMS:
        assert (before.models[name][0].predict(small) == after.models[name][0].predict(small)).all()
    assert (before.scores["RankSVM"] != after.scores["RankSVM"]).any()  # Other folds do train on those labels.


def test_labels_outside_the_budget_change_no_model(small, monkeypatch):
    from ltrlib.rankers.base import Ranker

    fold, seen, predict = small.fold_ids()[0], [], Ranker.predict
    data, drawn = replace(small, official_folds=(fold,)), shuffled(fold.train, [0, 0, 0])[:3]
    monkeypatch.setattr(Ranker, "predict", lambda self, X: (seen.append(predict(self, X)), seen[-1])[1])
    for version in (data, relabelled(data, set(data.qid) - set(drawn)), relabelled(data, drawn)):
        ltrlib.sweep(SYSTEMS, version, 1 / 3, n_draws=1, workers=1)
    before, outside, inside = np.reshape(seen, (3, len(SYSTEMS), -1))
    assert (before == outside).all() and (before != inside).any()


class Spy:
    seen = []

    def fit(self, X, y, qid):
        Spy.seen.append(frozenset(X[qid == q].tobytes() for q in set(qid)))

    def predict(self, X):
        return X[:, 0]


def test_draws_are_nested_shared_and_never_empty(small):
    Spy.seen.clear()
    data = replace(small, official_folds=small.fold_ids()[:1])
    ltrlib.sweep({"a": Spy(), "b": Spy()}, data, [0.001, 0.3, 0.7], n_draws=1, workers=1, scaling="query")
    a, b = Spy.seen[:3], Spy.seen[3:]
    assert a == b and a[0] < a[1] < a[2] and list(map(len, a)) == [1, 3, 6]
    with pytest.raises(ValueError, match="at most 1"):
        ltrlib.sweep({"a": Spy()}, data, [5, 40])


def test_folds_test_each_query_once():
    data = ltrlib.RankingData(np.eye(6), [1, 1, 1, 0, 0, 0], list("abcabc"))
    folds = list(data.folds(3))
    assert sorted(test.qid[0] for _, _, test in folds) == list("abc")
    assert all(sorted(q for part in fold for q in part.qid) == list("aabbcc") for fold in folds)
    with pytest.raises(ValueError, match="4 folds need at least 4 queries"):
        data.folds(4)


def test_compare_tunes_only_what_is_unset_and_on_validation(small):
    report = ltrlib.compare({"tuned": ltrlib.RankSVM(), "fixed": ltrlib.RankSVM(C=7)}, small, "ndcg@5")
    assert {ranker.C_ for ranker in report.rankers["fixed"]} == {7}
    train, validation, test = next(small.folds())

    def quality(C, part):
        return ltrlib.evaluate(part.y, naive.fit(ltrlib.RankSVM(C), train).predict(part.X), part.qid, "ndcg@5")[
            "ndcg@5"
        ]

    grid = [settings["C"] for settings in ltrlib.RankSVM().tuning_grid(Lists.of_data(train))]
    C = max(grid, key=lambda C: quality(C, validation).mean())
    assert report.chosen["C"][0] == C
    assert report.per_query.query("system == 'tuned' and fold == 1")["ndcg@5"].to_list() == approx(
        quality(C, test).to_list()
    )


def test_as_published_is_the_letor_convention(small):
    default, letor = (ltrlib.compare({"": ltrlib.RankSVM()}, small, convention=name) for name in ("default", "letor"))
    assert default.as_published().loc[""].to_dict() == approx(letor.summary.loc[""].to_dict())


def test_a_fold_with_nothing_to_learn_is_named():
    data = ltrlib.RankingData(np.eye(6), [1, 0, 0, 0, 0, 0], list("aabbcc"))
    with pytest.raises(ValueError, match="of fold .* Only 1 of its 3 queries"):
        ltrlib.compare({"": ltrlib.RankSVM()}, data)


def test_a_single_split_gets_the_paired_t_test():
    small = ltrlib.simulate(60, 5, 12)
    small = replace(small, official_folds=small.fold_ids()[:1])
    systems = {"base": ltrlib.SingleFeature(0), "same": ltrlib.SingleFeature(0), "other": ltrlib.RankSVM(1)}
    report = ltrlib.compare(systems, small, "map")
    tests, wide = (
        report.tests.set_index("system"),
        report.per_query.pivot(index="qid", columns="system", values="map"),
    )
    expected = scipy.stats.ttest_rel(wide["other"], wide["base"])
    assert tests.loc["other", ["p", "low", "high"]].to_list() == approx(
        [expected.pvalue, *expected.confidence_interval()]
    )
    assert tests["p_holm"].to_dict() == approx({"same": 1, "other": min(1, 2 * expected.pvalue)})
    assert ltrlib.holm([0.01, 0.04, 0.03]) == approx([0.03, 0.06, 0.06])
    assert [verdict(1, 0.04, 2), verdict(-1, 0.04, -0.1)] == ["supported", "contradicted"]
    assert [verdict(0, 0.06, 0.0049), verdict(0, 0.06, 0.0051)] == ["no gain above 0.005", "too little data"]


def test_one_system_and_awkward_names_display(small):
    report = ltrlib.compare({"<i>": ltrlib.SingleFeature(0)}, replace(small, name="<u>"))
    assert "<i>" in repr(report) and "&lt;i&gt;" in report._repr_html_() and "<u>" not in report._repr_html_()


def test_label_efficiency():
    curves = np.array([[0.1, 0.2, 0.3, 0.4], [0.3, 0.35, 0.5, 0.05]])
    cells = product(enumerate(["base", "ours"]), enumerate([2, 4, 8, 16]), range(2), range(3))
    rows = [(name, n / 20, n, 0, draw, qid, 1, curves[s, f]) for (s, name), (f, n), draw, qid in cells]
    columns = ["system", "fraction", "labelled queries", "seed", "draw", "qid", "query weight", "map"]
    table = efficiency(pd.DataFrame(rows, columns=columns).assign(data="one"), "base", "map")
    assert table["efficiency"].to_list() == approx([4, 8 * 2**0.5 / 4, 2, 1 / 8])
    assert table["bound"].to_list() == ["", "", "at least", "at most"]


def test_pooled_efficiency_gives_each_data_set_one_vote():
    def rows(data, n_queries, labelled, curves):
        cells = product(curves, enumerate([0.1, 1]), range(n_queries))
        table = [(name, share, labelled[f], qid, curves[name][f]) for name, (f, share), qid in cells]
        columns = ["system", "fraction", "labelled queries", "qid", "map"]
        return pd.DataFrame(table, columns=columns).assign(data=data, seed=0, draw=0, **{"query weight": 1})

    few = rows("few", 2, [1, 10], {"base": [0.1, 0.3], "ours": [0.3, 0.3]})
    many = rows("many", 9, [3, 30], {"base": [0.5, 0.7], "ours": [0.5, 0.7]})
    # The baseline's mean goes from 0.3 with 2 labels to 0.5 with 20, and ours starts half way up.
    first = efficiency(pd.concat([few, many]), "base", "map").iloc[0]
    assert first[["labelled queries", "baseline needs", "low", "high"]].to_list() == approx(
        [2, (2 * 20) ** 0.5, 10**0.5, 10**0.5]
    )


def test_no_system_is_more_efficient_than_itself(small):
    systems = {"a": ltrlib.RankSVM(), "b": ltrlib.RankSVM()}
    assert ltrlib.sweep(systems, small, n_draws=2).efficiency()[["efficiency", "high"]].max().max() <= 1 + 1e-6
    flat = dict.fromkeys("ab", ltrlib.SingleFeature(0, higher_is_better=True))
    assert ltrlib.sweep(flat, small, n_draws=2).efficiency()["efficiency"].isna().all()


def test_table_2():
    table = examples.accuracies([40, 5], [[10, 0], [0, 10]]).round(2)
    assert table.to_numpy().tolist() == [[770, 10, 98.73, 99.36], [780, 0, 98.73, 50]]
    with pytest.raises(ValueError, match="11 cannot be wrong"):
        examples.accuracies([5, 5], [[11, 0]])


def test_loss_properties():
    has = examples.properties(examples.LOSSES | examples.UPGRADES)
    assert has.loc["RankSVM"].to_list() == [False, True, False, False]
    assert has.loc["RankSVM, query level"].to_list() == [True, True, False, False]
    assert has.loc["RankCosine, 2^y - 1"].all()


def test_diagnostics():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"qid": np.arange(200) // 10, "noise": rng.random(200), "label": np.arange(200) % 2})
    table["signal"] = table["label"] * np.where(table["qid"] == 7, -1, 1)
    data = ltrlib.load(table, keep=["signal"])
    report = ltrlib.compare({"s": ltrlib.SingleFeature("signal")}, data, scaling="both")
    drops = diagnostics.feature_importance(report, "s").set_index("feature")["drop"]
    assert drops["signal"] > 0.1 and drops["noise"] == 0
    assert diagnostics.worst_queries(report, "s").iloc[0][["qid", "documents", "relevant"]].to_list() == ["7", 10, 5]
    lists = ltrlib.RankingData(np.eye(6), [1, 0, 3, 2, 1, 0], list("aabbbb"))
    shares = diagnostics.concentration(lists).set_index(["longest queries (%)", "unit"]).loc[50, "share held (%)"]
    assert shares.to_dict() == approx({"pairs": 600 / 7, "documents": 400 / 6, "queries": 50})


def test_a_feature_of_the_query_matters_if_it_changes_what_another_means():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"qid": np.arange(2000) // 10, "price": rng.random(2000)})
    table["wants_cheap"] = table["qid"] % 2
    noise = rng.normal(0, 0.1, 2000)
    table["label"] = ((table["price"] + noise > 0.5) != table["wants_cheap"]).astype(int)
    report = ltrlib.compare({"trees": ltrlib.CosineMART(100), "line": ltrlib.RankSVM(1)}, table, workers=1)
    drop = {name: diagnostics.feature_importance(report, name).set_index("feature")["drop"] for name in report.models}
    assert drop["trees"]["wants_cheap"] > 0.1
    assert drop["line"]["wants_cheap"] == 0
