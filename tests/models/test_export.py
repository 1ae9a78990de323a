"""Exports for Elasticsearch and OpenSearch, scored by a reader of their format that shares no code with ltrlib."""

import json
from dataclasses import replace

import engines
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltrlib
from ltrlib.data.schema import Schema
from ltrlib.models.export import solr
from ltrlib.models.scaling import Scaling
from ltrlib.models.trees import Trees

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


@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=5))
def test_solrs_slack_moves_no_cut(cuts):
    factor, thresholds = solr._without_slack(np.array(cuts), "x")
    for cut, threshold in zip(f32(cuts), thresholds, strict=True):
        for x in (f32(0), cut, np.nextafter(cut, f32(np.inf))):
            if x == 0 or abs(x) > 1e-30:
                assert (x / f32(1 / factor) <= threshold + f32(1e-6)) == (x <= cut)


def test_thresholds_that_solr_cannot_keep_are_refused(tmp_path):
    scaling = Scaling("global", True, np.zeros(1), np.ones(1))
    model = ltrlib.Model(Schema().with_features(["x"]), scaling, Trees.of_stumps([0, 0], [1.1e-25, 1e35], [1, 1]))
    with pytest.raises(ValueError, match="'x'.*too wide for Solr"):
        model.export(tmp_path / "m.json", "solr")


@pytest.mark.parametrize("to", ["solr", "elasticsearch"])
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
    model = ltrlib.train(ltrlib.SingleFeature("3"), small, scaling="global")
    [(name, _, otherwise)] = model.export(tmp_path / "m.json", "solr").features.to_numpy()
    assert (name, otherwise) == ("3", f32(np.quantile(small.X[:, 2], 0.5, method="lower")))
    with pytest.raises(ValueError, match="the same score"):
        replace(model, scorer=Trees.of_stumps([], [], [])).export(tmp_path / "m.json", "solr")
