"""Exports, scored by LightGBM or by a reader of the plugins' format that shares no code with ltrlib."""

import json
import re
from dataclasses import replace
from pathlib import Path

import engines
import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltrlib
from ltrlib.data.schema import Schema
from ltrlib.models.export import solr
from ltrlib.models.scaling import Scaling
from ltrlib.models.scorers import Linear
from ltrlib.models.trees import Node, Trees

f32 = np.float32


def plugin_scorer(envelope):
    """From the features that matched, by name, to the plugin's score."""
    model = envelope["model"]["model"]
    definition = json.loads(model["definition"])

    def linear(matched):
        total = f32(0)
        for name, weight in definition.items():
            assert type(weight) is float
            norm = model["feature_normalizers"][name]["standard"]
            total += f32(weight) * ((f32(matched.get(name, 0)) - f32(norm["mean"])) / f32(norm["standard_deviation"]))
        return total

    def trees(matched):
        total = f32(0)
        for node in definition:
            depth = 0
            while "leaf" not in node:
                yes, no = node["children"]
                assert (yes["nodeid"], no["nodeid"], depth) == (node["yes"], node["no"], node["depth"])
                if node["split"] in matched:
                    node = yes if f32(matched[node["split"]]) < f32(node["split_condition"]) else no
                else:
                    node = {node["yes"]: yes, node["no"]: no}[node["missing"]]
                depth += 1
            total += f32(node["leaf"])
        return total

    return {"model/linear": linear, "model/xgboost+json": trees}[model["type"]]


def matched_features(row, required):
    """What an engine supplies if it does as it is told. A query for another brand does not match."""
    matched = {f"brand={row['brand']}": 1}
    for name, otherwise in zip(required["feature"], required["otherwise"], strict=True):
        if name in row:
            matched[name] = otherwise if engines.is_gap(row[name]) else row[name]
    return {name: value for name, value in matched.items() if not engines.is_gap(value)}


@pytest.mark.parametrize("name", engines.RANKERS)
def test_the_plugins_format_gives_our_scores(name, tmp_path):
    model, rows = engines.model_and_rows(name)
    required = model.export(tmp_path / "m.json", to="elasticsearch")
    score = plugin_scorer(json.loads((tmp_path / "m.json").read_bytes()))
    theirs = np.array([score(matched_features(row, required.features)) for row in rows])
    engines.assert_same_up_to_a_constant(theirs, model.predict(rows))
    assert theirs.min() >= 0 or "can be negative" in repr(required)
    assert "1 if brand is 'Black & Decker'" in repr(required)
    assert name == "RankSVM" or re.search(r"OpenSearch 3\.8 .* 1\.5\.9", repr(required))


def as_booster(model, folder):
    model.export(folder / "model.txt", to="lightgbm")
    return lightgbm.Booster(model_file=folder / "model.txt")


def model_of(scorer, names):
    scaling = Scaling("global", isinstance(scorer, Trees), np.zeros(len(names)), np.ones(len(names)))
    return ltrlib.Model(Schema().with_features(names), scaling, scorer)


@pytest.mark.parametrize("name", engines.RANKERS)
def test_lightgbm_gives_our_scores(name, tmp_path):
    model, rows = engines.model_and_rows(name)
    columns = [feature.partition("=") for feature in model.feature_names]
    X = np.array(
        [[row[column] == value if value else row[column] for column, _, value in columns] for row in rows], float
    )
    X = X[~((X != 0) & (np.abs(X) < 1e-30)).any(axis=1)]  # LightGBM reads the very smallest numbers as 0.
    X = X.astype(f32) if name == "RankSVM" else X
    assert np.isnan(X).any()
    np.testing.assert_allclose(as_booster(model, tmp_path).predict(X), model.predict(X), rtol=1e-6, atol=1e-6)


def test_an_exported_single_feature_ranks_gaps_last(tmp_path):
    table = engines.judgments()[["qid", "tiny", "label"]]
    model = ltrlib.train(ltrlib.SingleFeature("tiny", higher_is_better=True), table, scaling="global")
    X = f32([[np.nan], [1e-9], [1.01e-9], [1e-6]])
    np.testing.assert_allclose(as_booster(model, tmp_path).predict(X), model.predict(X), rtol=1e-6)
    [for_a_gap] = model.export(tmp_path / "m.json", "opensearch").features["otherwise"]
    score = plugin_scorer(json.loads((tmp_path / "m.json").read_bytes()))
    assert (np.diff([score({"tiny": x}) for x in (for_a_gap, *X[1:, 0])]) > 0).all()


@pytest.mark.parametrize("cut", [0.1, -0.1, 1.0, 1.0000001, 1e9])
def test_lightgbm_splits_a_float64_as_if_it_had_rounded_it(cut, tmp_path):
    model = model_of(Trees.of_stumps([0], [f32(cut)], [1]), ["x"])
    halfway = (float(f32(cut)) + float(np.nextafter(f32(cut), f32(np.inf)))) / 2
    X = np.array([[np.nextafter(halfway, -np.inf)], [halfway], [np.nextafter(halfway, np.inf)]])
    assert (
        as_booster(model, tmp_path).predict(X).tolist()
        == (f32(X[:, 0]) > f32(cut)).tolist()
        == model.predict(X).tolist()
    )


def test_lightgbm_gets_every_feature_whatever_its_name_and_the_intercept(tmp_path):
    names = ["unused", "a b", "a=b", 'size: "[1,2]"\\', "two\nlines", "größe"]
    booster = as_booster(model_of(Linear(np.arange(6.0), intercept=100), names), tmp_path)
    assert booster.dump_model()["feature_names"] == ["unused", "a_b.1", "a_b.2", "size____1_2___", "two_lines", "größe"]
    assert booster.predict(np.array([[9, 1, 1, np.nan, 1, 2]])) == pytest.approx(100 + 1 + 2 + 4 + 2 * 5)


def test_lightgbm_reads_a_tree_of_one_leaf(tmp_path):
    model = model_of(Trees.of([[Node(10)]]) + Trees.of_stumps([1], [0.5], [1]), ["unused", "x"])
    assert as_booster(model, tmp_path).predict(np.array([[1, 0], [0, 1]])).tolist() == [10, 11]


def test_the_guides_lightgbm_example(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/solr.md").read_text(encoding="utf-8")
    [example] = re.findall(r"(?s)```python\n(.*?)```", guide)
    monkeypatch.chdir(tmp_path)
    exec(example, made := {})
    np.testing.assert_allclose(made["scores"], made["model"].predict(made["table"]), atol=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_model_too_large_for_solrcloud_is_written_with_a_warning(tmp_path):
    def export(n):
        model_of(Trees.of_stumps([0] * n, [100] * n, [1] * n), ["x"]).export(tmp_path / "m.json", "solr")
        return (tmp_path / "m.json").stat().st_size

    assert 900_000 < export(7500) < 1_000_000
    with pytest.warns(UserWarning, match="takes 1.0. MB.*fewer rounds.*DefaultWrapperModel"):
        assert 1_000_000 < export(8300) < 2**20


@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=5))
def test_solrs_slack_moves_no_cut(cuts):
    factor, thresholds = solr._without_slack(np.array(cuts), "x")
    for cut, threshold in zip(f32(cuts), thresholds, strict=True):
        for x in (f32(0), cut, np.nextafter(cut, f32(np.inf))):
            if x == 0 or abs(x) > 1e-30:
                assert (x / f32(1 / factor) <= threshold + f32(1e-6)) == (x <= cut)


def test_thresholds_that_solr_cannot_keep_are_refused(tmp_path):
    model = model_of(Trees.of_stumps([0, 0], [1.1e-25, 1e35], [1, 1]), ["x"])
    with pytest.raises(ValueError, match="'x'.*too wide for Solr"):
        model.export(tmp_path / "m.json", "solr")


@pytest.mark.parametrize("to", ["solr", "elasticsearch", "lightgbm"])
@pytest.mark.parametrize(
    ("ranker", "scaling", "cause"),
    [
        (ltrlib.RankSVM(1), None, "within each query.*scaling='global'"),
        (ltrlib.CosineMART(2), None, "within each query.*scaling='global'"),
        (ltrlib.RankNet(n_epochs=1), "global", "only linear and tree models.*RankSVM"),
    ],
)
def test_what_an_engine_cannot_reproduce_is_refused(ranker, scaling, cause, to, small, tmp_path):
    with pytest.raises(ValueError, match=cause):
        ltrlib.train(ranker, small, scaling=scaling).export(tmp_path / "m.json", to)
    assert not list(tmp_path.iterdir())


def test_only_the_features_in_use_are_asked_for(small, tmp_path):
    model = ltrlib.train(ltrlib.Pointwise(), small, scaling="global")
    model = replace(model, scorer=Linear(np.eye(len(model.feature_names))[2]))
    [(name, _, otherwise)] = model.export(tmp_path / "m.json", "solr").features.to_numpy()
    assert (name, otherwise) == ("3", f32(np.quantile(small.X[:, 2], 0.5, method="lower")))
    with pytest.raises(ValueError, match="the same score"):
        replace(model, scorer=Trees.of_stumps([], [], [])).export(tmp_path / "m.json", "solr")
