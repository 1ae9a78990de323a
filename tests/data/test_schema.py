"""Which role each column of a table gets, and what the user is told."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltrlib


def roles(data):
    return dict(data.schema.to_frame()[["column", "role"]].to_numpy())


@pytest.fixture
def shop():
    return ltrlib.simulate_shop(20)


def test_a_shop_table(shop, tmp_path):
    data = ltrlib.load(shop)
    assert {column: role for column, role in roles(data).items() if role != "number"} == {
        "search_id": "query",
        "query": "left out",
        "device": "category",
        "category": "category",
        "product_id": "document",
        "title": "left out",
        "brand": "category",
        "position": "left out",
        "grade": "label",
    }
    features = pd.DataFrame(data.X, columns=data.feature_names)
    assert (features["brand=Alder"] == (shop["brand"] == "Alder")).all()
    assert features["rating"].equals(shop["rating"]) and shop["rating"].isna().any()
    assert data.summary()["columns left out"] == "query, title, position"
    shop.to_csv(tmp_path / "shop.csv", sep=";", decimal=",")
    np.testing.assert_array_equal(ltrlib.load(tmp_path / "shop.csv").X, data.X)


def test_a_rating_is_never_guessed_to_be_the_label(cases):
    with pytest.raises(ltrlib.FormatError, match="'rating' could be the label or a feature. Name the label"):
        ltrlib.load(cases / "rating_is_feature.csv")
    assert ltrlib.load(cases / "rating_is_feature.csv", label="clicked").feature_names == ["bm25", "rating"]
    assert ltrlib.load(cases / "rating_is_feature.csv", label="rating").y[0] == 5


@pytest.mark.parametrize("name", ["relevance", "y", "grade"])
def test_a_second_label_like_column(name):
    table = pd.DataFrame({"qid": 1, "clicked": [1, 0], name: [0.3, 0.1], "f": [1, 2]})
    with pytest.raises(ltrlib.FormatError, match=f"'{name}' and 'clicked' could each be the label"):
        ltrlib.load(table)
    reason = f"its name suggests another label. To use it, pass keep=['{name}']"
    assert [name, "left out", reason] in ltrlib.load(table, label="clicked").schema.to_frame().to_numpy().tolist()
    assert ltrlib.load(table, label="clicked", keep=name).feature_names == [name, "f"]


def test_the_document_is_the_id_that_differs_within_queries(cases):
    table = pd.read_csv(cases / "hotel_clicks.csv")
    assert ltrlib.load(cases / "hotel_clicks.csv", label="booking_bool").doc_id[0] == "9010"
    with pytest.warns(UserWarning, match=r"\['prop_id', 'offer_id'\] is their id, pass doc="):
        ltrlib.load(table.assign(offer_id=table.index), label="booking_bool")


def test_sessions_that_repeat_a_query():
    session = np.arange(180) // 3
    table = pd.DataFrame({"session_id": session, "query": session % 6, "label": np.arange(180) % 3, "f": 1.0})
    with pytest.raises(ltrlib.FormatError, match="one 'query' occurs under several values of 'session_id'"):
        ltrlib.load(table)
    counts = [
        len(ltrlib.load(table, query=query).queries) for query in (["session_id", "query"], "session_id", "query")
    ]
    assert counts == [60, 60, 6]


def test_users_who_repeat_a_query():
    table = pd.DataFrame({"user_id": np.arange(6) // 3, "query": "a", "doc_id": np.arange(6) % 3, "label": 1, "f": 1.0})
    with pytest.warns(UserWarning, match=r"pass query=\['user_id', 'query'\]"):
        ltrlib.load(table)


@pytest.mark.parametrize("query", [None, "query_id"])
def test_two_ids_with_one_text_are_two_queries(cases, query):
    data = ltrlib.load(cases / "same_text_two_sessions.csv", query=query)
    assert (data.queries.ids.tolist(), data.feature_names) == (["s1", "s2"], ["bm25"])


def test_free_text_is_left_out_and_listed(cases):
    data = ltrlib.load(cases / "keywords_column.csv")
    assert (data.feature_names, data.doc_id.tolist()) == (["f0", "f1"], ["501", "502"])
    assert re.search("keywords +left out +free text", repr(data.schema))


@pytest.mark.parametrize("form", [None, "%d/%m/%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"])
def test_dates_are_no_category(shop, form):
    days = pd.Timestamp("2026-03-01") + pd.to_timedelta(shop.index % 5, "D")
    data = ltrlib.load(shop.assign(added=days.strftime(form) if form else days))
    assert re.search("added +left out +dates", repr(data.schema))


def test_an_empty_column_is_no_feature_that_new_rows_must_have(shop):
    model = ltrlib.train(ltrlib.RankSVM(1), shop.assign(title=None), tune=False)
    assert "title" not in model.feature_names and len(model.predict(shop)) == len(shop)


def test_one_typo_does_not_make_numbers_a_category(shop, tmp_path):
    shop.astype({"price": object}).replace({"price": {shop["price"][7]: "12.5O"}}).to_csv(tmp_path / "a.csv")
    with pytest.raises(ltrlib.FormatError, match="line 9: column 'price' holds '12.5O', not a number"):
        ltrlib.load(tmp_path / "a.csv")


def test_numbers_can_be_categories(shop):
    data = ltrlib.load(shop.assign(seller_id=(shop.index % 3).where(shop.index > 0)), categories="seller_id")
    assert data.feature_names[-3:] == ["seller_id=0", "seller_id=1", "seller_id=2"]
    assert data.X[:3, -3:].tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_letter_grades(cases):
    with pytest.raises(ltrlib.FormatError, match=r"line 2: .* Map the grades \['E', 'I', 'S'\] to numbers"):
        ltrlib.load(cases / "esci_letters.csv", label="esci_label")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("mark", [1.79769313486e308, -1.79769313486e308, 3.4028235e38])
def test_the_largest_float_marks_a_gap(cases, write, dtype, mark):
    letor = write("a.txt", (cases / "sentinel.txt").read_text("utf-8").replace("1.79769313486e+308", str(mark)))
    for source in (letor, pd.DataFrame({"qid": 1, "label": [2, 1, 0, 0], "f": [1, 5, 9, mark]})):
        assert ltrlib.load(source, dtype=dtype).normalized().X[:, 0].tolist() == [0, 0.5, 1, 0]


def test_integer_column_names():
    data = ltrlib.load(pd.DataFrame([[2, 7, 0.5, 9], [0, 7, 0.1, 9]]), query=1, label=0, ignore=[3])
    assert (data.y.tolist(), data.qid.tolist(), data.X.tolist()) == ([2, 0], ["7", "7"], [[0.5], [0.1]])


def test_ignore_drops_a_letor_feature(write):
    path = write("a.txt", "1 qid:1 1:5 2:6 3:7")
    data = ltrlib.load(path, ignore=["2"])
    assert (data.X.tolist(), roles(data)) == ([[5, 7]], {"1": "number", "2": "left out", "3": "number"})
    with pytest.raises(ltrlib.FormatError, match="no feature '4' to ignore"):
        ltrlib.load(path, ignore="4")


def test_a_folders_files_share_one_schema(shop, tmp_path):
    shop[shop["search_id"] > 1].to_csv(tmp_path / "train.csv")
    test = shop[shop["search_id"] == 1].assign(brand=lambda rows: ["Alder", *map("new {}".format, rows.index[1:])])
    test.to_csv(tmp_path / "test.csv")
    alder = ltrlib.load(tmp_path).select([1]).with_features(["brand=Alder"]).X[:, 0]
    assert alder.tolist() == [1] + [0] * (len(test) - 1)


def copies_of(data, n):
    qid = np.concatenate([f"{copy}-" + data.qid for copy in range(n)])
    return ltrlib.RankingData(np.tile(data.X, (n, 1)), np.tile(data.y, n), qid)


def test_copies_of_a_query_stay_in_one_part():
    data = copies_of(ltrlib.simulate(20), 5)
    for fold in data.take(np.random.default_rng(0).permutation(len(data))).fold_ids():
        originals = [{qid.split("-")[1] for qid in part} for part in fold]
        assert sum(map(len, originals)) == 20 and sum(map(len, fold)) == 100


def test_a_test_file_that_is_the_training_file_renumbered(tmp_path):
    data = ltrlib.simulate(20)
    ltrlib.write_letor(tmp_path / "train.txt", data)
    ltrlib.write_letor(tmp_path / "test.txt", replace(data, qid="9" + data.qid + "0"))
    with pytest.raises(ValueError, match="every test query is a copy .* a leak"):
        ltrlib.compare({"": ltrlib.RankBoost()}, tmp_path)
