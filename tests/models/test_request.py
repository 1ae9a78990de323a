"""Requests as dicts and arrays, against the same rows read as a table."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ltrlib
from ltrlib.models.trees import Trees

SHOP = ltrlib.simulate_shop(30)
QUERY = SHOP[SHOP["search_id"] == 3]
RANKERS = [ltrlib.RankSVM(0.01), ltrlib.CosineMART(20), ltrlib.RankNet(n_epochs=3)]


@pytest.fixture(scope="module", params=RANKERS, ids=lambda ranker: type(ranker).__name__)
def model(request):
    return ltrlib.train(request.param, SHOP)


def dicts(table):
    return table.to_dict("records")


def test_every_form_of_a_request_scores_as_the_table(model):
    rows = dicts(QUERY.drop(columns=["search_id", "query", "grade"]))
    forms = [
        dicts(QUERY),
        tuple(rows),
        [{key: None if pd.isna(value) else value for key, value in row.items()} for row in rows],
        [{key: value for key, value in reversed(row.items()) if pd.notna(value)} for row in rows],
        [{key.upper(): value for key, value in row.items()} for row in rows],
        [{key: "" if pd.isna(value) else f" {value}" for key, value in row.items()} for row in rows],
        [{key: 1.7976931348623157e308 if pd.isna(value) else value for key, value in row.items()} for row in rows],
        model.read(QUERY).X,
        model.read(QUERY).X.tolist(),
    ]
    assert QUERY["click_rate"].isna().any()
    for form in forms:
        assert model.predict(form) == pytest.approx(model.predict(SHOP)[QUERY.index], rel=1e-12)


def test_dicts_keep_their_queries_apart(model):
    shuffled = SHOP.sample(frac=1, random_state=0)
    assert model.predict(dicts(shuffled)) == pytest.approx(model.predict(SHOP)[shuffled.index], rel=1e-12)


def test_an_unseen_category_is_none_of_the_known_ones(model):
    unseen, absent = (model.predict(dicts(QUERY.assign(brand=brand))) for brand in ("Unseen", None))
    assert unseen.tolist() == absent.tolist() == model.predict(QUERY.assign(brand="")).tolist()


def test_a_category_that_is_a_number():
    table = SHOP.assign(seller=SHOP["delivery_days"] + 100)
    model = ltrlib.train(ltrlib.RankSVM(0.01), ltrlib.load(table, categories="seller"), scaling="global")
    for kind in (int, float, str):
        assert model.predict(dicts(table[:9].astype({"seller": kind}))).tolist() == model.predict(table[:9]).tolist()


def test_every_candidate_gets_a_score(model):
    rows = [*dicts(QUERY.drop(columns=["search_id", "query", "product_id"])), {}]
    assert len(model.predict(rows)) == len(model.predict(pd.DataFrame(rows))) == len(rows)
    assert model.predict([]).shape == (0,)
    assert model.explain([]).empty


def test_a_feature_that_no_candidate_has(model):
    with pytest.warns(UserWarning, match=r"no row has \['rating'\]"):
        scores = model.predict(dicts(QUERY.drop(columns="rating")))
    assert scores.tolist() == model.predict(dicts(QUERY.assign(rating=None))).tolist()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (dicts(QUERY.rename(columns={"rating": "ratings"})), "'ratings' and no 'rating'"),
        (dicts(QUERY.assign(price="cheap")), "row 0: column 'price' holds 'cheap'"),
        (dicts(QUERY.assign(price=np.inf)), "row 0: column 'price' holds 'inf'"),
        ([{"colour": "red"}], "none of the features"),
        ([*dicts(QUERY[:1]), None], "row 1 is None"),
        (dicts(QUERY)[0], "not one dict"),
        (np.zeros((4, 2)), "it has 2 columns"),
        (np.zeros(4), "a row for each candidate"),
    ],
)
def test_bad_requests(model, rows, cause):
    with pytest.raises(ValueError, match=cause):
        model.predict(rows)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_without_query_ids_is_not_one_query(model, suffix, tmp_path):
    table = SHOP.drop(columns=["search_id", "query"])
    table.to_csv(tmp_path / "rows.csv", index=False)
    table.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "rows.parquet")
    with pytest.raises(ltrlib.FormatError, match="query column"):
        model.predict(tmp_path / f"rows.{suffix}")


def test_threads_get_their_own_scores_and_leave_blas_as_it_was(model):
    requests = [dicts(rows) for _, rows in SHOP.groupby("search_id")] * 20
    expected = [model.predict(rows).tolist() for rows in requests]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(8) as pool:
        before = threadpool_info()
        assert [scores.tolist() for scores in pool.map(model.predict, requests)] == expected
        assert threadpool_info() == before


@pytest.mark.parametrize("threshold", [0.1, 0.7, -0.1, 1e-50, -1e-50, 0.5])
def test_float32_rows_take_the_branch_that_their_exact_values_do(threshold):
    nearest = np.float32(threshold)
    values = np.array([nearest, *np.nextafter(nearest, np.float32([-1, 1]))])
    trees = Trees.of_stumps([0, 0], [threshold, 1e300], [1, 10])
    assert trees.predict(values[:, None]).tolist() == [float(value) > threshold for value in values]


def test_a_counter_that_lacks_a_key_changes_no_other_row():
    data = ltrlib.simulate(20, 2, 10)
    table = pd.DataFrame(data.X, columns=["a", "b"]).assign(qid=data.qid, label=data.y)
    model = ltrlib.train(ltrlib.RankSVM(1), table, scaling="global")
    whole = {"a": 1, "b": 9}
    assert model.predict([Counter(a=1), Counter(whole)])[1] == pytest.approx(model.predict([whole])[0], rel=1e-12)
