"""compare, train, predict, evaluate and export, against the library and against arithmetic."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import ltrlib
from ltrlib.cli import learning, main

pytestmark = pytest.mark.filterwarnings("default::UserWarning")
SHOP = ltrlib.simulate_shop(20)
LTRLIB = [sys.executable, "-m", "ltrlib"]


@pytest.fixture(scope="module")
def saved_model():
    return ltrlib.train(ltrlib.RankSVM(0.01), SHOP, scaling="query")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, saved_model):
    monkeypatch.chdir(tmp_path)
    SHOP.to_csv("shop.csv", index=False)
    saved_model.save("model.json")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        try:
            found = main(line.split())
        except SystemExit as stop:
            found = stop.code
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return run


def table_of(output):
    return pd.read_csv(io.StringIO(output.out), converters={"score": float})


def test_train_then_predict_in_the_order_of_the_input(run):
    said = run("train shop.csv -o m.json --ranker rankboost --scaling global --ignore position")
    assert said.out == "" and "The label is 'grade'" in said.err and "--categories title" in said.err
    rows = SHOP.sample(frac=1, random_state=0).drop(columns=["grade", "position"])
    rows.to_csv("new.csv", index=False)
    model = ltrlib.train(ltrlib.RankBoost(), ltrlib.load(SHOP, ignore="position"), scaling="global")
    expected = {"qid": rows["search_id"], "doc_id": rows["product_id"], "score": model.predict(rows)}
    assert table_of(run("predict m.json new.csv")).to_dict("list") == {key: list(one) for key, one in expected.items()}


def test_train_picks_without_the_test_queries(run, monkeypatch):
    monkeypatch.setattr(learning, "USUAL", ("SingleFeature", "Pointwise", "RankSVM"))
    test = SHOP[SHOP["search_id"] > 14]
    Path("split").mkdir()
    SHOP.drop(test.index).to_csv("split/train.csv", index=False)
    outcomes = []
    for grades in (test["grade"], 4 - test["grade"]):
        test.assign(grade=grades).to_csv("split/test.csv", index=False)
        outcomes.append((run("train split -o m.json").err, Path("m.json").read_bytes()))
    assert outcomes[0] == outcomes[1]
    picked, listed = re.search(r"Picked (\w+), by ndcg@10 on the validation queries: (.*)\.", outcomes[0][0]).groups()
    means = dict(pair.split() for pair in listed.split(", "))
    assert picked == max(means, key=means.get) == ltrlib.load_model("m.json").training["method"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("ignore", [[], ["position"]])
def test_compare_gives_the_gain_over_a_column(run, sign, ignore):
    # Today's system shows each query's best products first, and has no position for those after the tenth.
    place = (-SHOP["grade"] + SHOP["position"] / 9).groupby(SHOP["search_id"]).rank(method="first")
    table = SHOP.assign(position=sign * place.where(place <= 10))
    table.to_csv("log.csv", index=False)
    flags = "--ignore position" if ignore else ""
    found = table_of(run(f"compare log.csv --baseline position --ranker Pointwise -m map --format csv {flags}"))
    assert list(found)[:4] == ["system", "metric", "mean", "difference"]
    found = found.set_index("system")

    today = ltrlib.evaluate(table["grade"], -place.clip(upper=11), table["search_id"].astype(str), "map")["map"]
    systems = {"position": ltrlib.SingleFeature("position"), "ours": ltrlib.Pointwise()}
    test = ltrlib.compare(systems, ltrlib.load(table, ignore=ignore), "map").tests.iloc[0]
    assert found.loc["position", "mean"] == pytest.approx(today.mean())
    assert list(found.loc["Pointwise", ["low", "high"]]) == pytest.approx([test["low"], test["high"]])


def test_a_logs_queries_are_counted_and_not_its_lists(run):
    log = ltrlib.simulate_clicks(ltrlib.simulate(8, 3), 200, skew=None)
    log.assign(is_phone=log["session_id"] % 3 == 0).to_csv("log.csv", index=False)
    data = ltrlib.load("log.csv", label="clicked")
    assert len(data.queries) > 8 and "queries=8," in repr(data)
    assert "has 8 queries" in run("train log.csv --label clicked --ranker Pointwise -o m.json").err


def test_evaluate_tests_later_runs_against_the_first(run, write):
    write("qrels", "".join(f"{q} 0 good 1\n{q} 0 bad 0\n" for q in "abc"))
    write("old", "".join(f"{q} Q0 bad 1 2 x\n{q} Q0 good 2 1 x\n" for q in "abc"))
    write("new", "a Q0 good 1 1 x\nb Q0 good 1 1 x\n")
    assert run("evaluate qrels old -m mrr").out.split() == ["system", "metric", "mean", "old", "mrr", "0.5000"]
    row = table_of(run("evaluate qrels old new -m mrr --format csv")).iloc[1]
    test = scipy.stats.ttest_rel([1, 1, 0], [0.5, 0.5, 0.5])
    expected = [2 / 3, 1 / 6, *test.confidence_interval(), 2, 0, 1, test.pvalue]
    assert list(row["mean":]) == pytest.approx(expected)


def test_evaluate_reads_judgments_with_unusual_names(run, write):
    write("judged.csv", "visit,words,article,stars\n1,tent,a,0\n1,tent,b,2\n")
    write("run", "1/tent Q0 a 1 2 x\n1/tent Q0 b 2 1 x\n")
    assert "0.5000" in run("evaluate judged.csv run -m mrr --query visit words --doc article --label stars").out


def test_export_says_what_the_engine_must_supply(run):
    run("train shop.csv -o m.json --ranker Pointwise --scaling global")
    output = run("export m.json --to solr --name shop --features features.json")
    names = [feature["name"] for feature in json.loads(output.out)["features"]]
    assert names == [feature["name"] for feature in json.loads(Path("features.json").read_bytes())]
    assert "brand=Alder" in names and all(name in output.err for name in names)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("train {cases}/rating_is_feature.csv -o m.json", "Name the label with --label,"),
        ("train {cases}/unrated.csv -o m.json --label rating", "set --drop-unjudged"),
        ("train typo.csv -o m.json", "line 2: .* in --categories or --ignore"),
        ("train sessions.csv -o m.json", "pass --query session_id query. To merge them, pass --query query"),
        ("train shop.csv -o m.json --ranker Best", "--ranker must be one of .*CosineMART"),
        ("train shop.csv -o shop.csv", "also an input"),
        ("train shop.csv -o shop.csv/m.json", "cannot be written"),
        ("compare shop.csv --ranker Pointwise -m map --relevant 9", "set --relevant"),
        ("compare shop.csv --baseline brand", "one of the columns of numbers"),
        ("predict model.json absent.csv", "absent.csv"),
        ("predict shop.csv model.json", "shop.csv, line 1"),
        ("predict model.json shop.csv -o .", "is a folder"),
        ("predict model.json no_query.csv", "pass --query"),
        ("evaluate shop.csv model.json", "model.json, line 1"),
        ("evaluate {cases}/hotel_clicks.csv shop.csv --label booking_bool", "Name it with --doc"),
        ("train shop.csv -o m.json --seed -1", "--seed must be"),
        ("export model.json --to solr", "Train it again with --scaling global$"),
    ],
)
def test_bad_input_gets_one_line_in_the_commands_own_flags(run, cases, line, advice):
    SHOP.astype({"price": str}).replace({"price": {str(SHOP["price"][0]): "1o"}}).to_csv("typo.csv", index=False)
    SHOP.rename(columns={"search_id": "session_id"}).to_csv("sessions.csv", index=False)
    SHOP.drop(columns=["search_id", "query"]).to_csv("no_query.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    output = run(line.format(cases=cases), status=1)
    [complaint] = [line for line in output.err.splitlines() if line.startswith("ltrlib: ")]
    assert re.search(advice, complaint) and output.err.endswith(f"{complaint}\n")
    assert not re.search(r"\w=", output.err)
    assert output.out == "" and before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_wrong_flag_and_a_warning_are_one_line_each(run):
    assert run("predict model.json", status=2).err.count("\n") == 1
    SHOP.assign(extra=1).to_csv("new.csv", index=False)
    assert re.fullmatch(r"ltrlib: warning: new.csv: .*\['extra'\].*\n", run("predict model.json new.csv").err)


def test_an_id_is_changed_only_if_a_spreadsheet_would_run_it(run):
    SHOP[:2].assign(product_id=["-5", "=1+1"]).to_csv("new.csv", index=False)
    output = run("predict model.json new.csv")
    assert list(table_of(output)["doc_id"]) == ["-5", "'=1+1"] and "--format trec" in output.err


def test_evaluate_matches_the_ids_that_predict_has_guarded(run):
    SHOP.assign(product_id="-p" + SHOP["product_id"].astype(str)).to_csv("new.csv", index=False)
    run("predict model.json new.csv -o csv")
    run("predict model.json new.csv -o trec --format trec")
    assert "'-p" in Path("csv").read_text("utf-8")
    means = [table_of(run(f"evaluate new.csv {name} -m map --format csv"))["mean"][0] for name in ("csv", "trec")]
    assert means[0] == means[1] > 0.3


def piped(arguments, text):
    return subprocess.run([*LTRLIB, *arguments.split()], input=text, capture_output=True, encoding="utf-8")


def test_pipes():
    ranked = piped("predict model.json - --format trec", SHOP.to_json(orient="records", lines=True))
    measured = piped("evaluate shop.csv - -m map --format csv", ranked.stdout)
    scores = ltrlib.load_model("model.json").predict(SHOP)
    expected = ltrlib.evaluate(SHOP["grade"], scores, SHOP["search_id"], "map", "trec")["map"].mean()
    assert np.isclose(pd.read_csv(io.StringIO(measured.stdout))["mean"][0], expected)
    assert piped("predict model.json -", "a,b\n1,2\n").stderr.startswith("ltrlib: standard input, line 1:")


def test_a_reader_that_stops_early_is_no_error_to_report():
    command = [*LTRLIB, "predict", "model.json", "shop.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_predict_imports_nothing_that_only_fitting_needs():
    # An empty stand-in for the package's front page leaves only what the command itself asks for.
    code = (
        "import sys, types; sys.modules['ltrlib'] = front = types.ModuleType('ltrlib'); "
        f"front.__path__ = {list(ltrlib.__path__)}; from ltrlib.cli import main; "
        "main('predict model.json shop.csv -o scores.csv'.split()); print(*sys.modules)"
    )
    modules = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "ltrlib.models.model" in modules and Path("scores.csv").exists()
    assert not modules & {"sklearn", "lightgbm", "scipy.optimize", "ltrlib.rankers"}
    # Numba imports scipy.linalg, which in older SciPy brings scipy.sparse with it.
    brought = subprocess.check_output(
        [sys.executable, "-c", "import sys, scipy.linalg; print(*sys.modules)"], text=True
    )
    assert "scipy.sparse" not in modules - set(brought.split())
