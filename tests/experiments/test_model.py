import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest

import ltrlib

STORED = Path(__file__).with_name("models_v1")


@pytest.mark.parametrize("name", naive.NAMES)
def test_save_and_load(name, small, tmp_path):
    model = ltrlib.train(naive.every_ranker(ltrlib.simulate(12, 5, seed=1))[name], small)
    model.save(tmp_path / "m.json")
    again = ltrlib.load_model(tmp_path / "m.json")
    assert (again.predict(small) == model.predict(small)).all() and again.chosen == model.chosen
    again.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "m.json").read_text()


@pytest.mark.parametrize("name", naive.NAMES)
def test_version_1_files_open(name):
    rows = pd.read_csv(STORED / "rows.csv")
    scores = ltrlib.load_model(STORED / f"{name}.json").predict(rows[["qid", "a", "b", "c"]])
    assert scores == pytest.approx(rows[name].to_numpy(), rel=1e-12, abs=1e-12)


def test_an_early_round_scores_the_same_in_a_new_process(tmp_path):
    data = ltrlib.load("simulated")
    full = ltrlib.train(ltrlib.RankBoost(5), data)
    model = replace(full, ranker=full.ranker.after(2))
    model.save(tmp_path / "m.json")
    code = "import ltrlib; ltrlib.load_model('m.json').predict('simulated').tofile('scores')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert np.fromfile(tmp_path / "scores").tolist() == model.predict(data).tolist() != full.predict(data).tolist()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "line .*damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "not an ltrlib model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2 is newer"),
        (lambda text: text.replace('"a"', '"z"'), "checksum"),
    ],
)
def test_damaged_files(write, damage, cause):
    with pytest.raises(ltrlib.FormatError, match=cause):
        ltrlib.load_model(write("m.json", damage((STORED / "RankSVM.json").read_text())))


def test_a_failed_save_keeps_the_old_file(write, monkeypatch):
    def disk_full(_):
        raise OSError("disk full")

    path, model = write("m.json", "old"), ltrlib.load_model(STORED / "RankSVM.json")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        model.save(path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_no_source_data_is_saved():
    assert "source" not in json.loads((STORED / "TransRank.json").read_text())["model"]["parameters"]


def test_features_line_up_by_id(write):
    model = ltrlib.train(ltrlib.RankSVM(), write("train", "1 qid:1 0:0 1:1 3:1\n0 qid:1 0:1 1:0 3:0"))
    assert model.predict(write("a", "qid:5 1:4\nqid:5 1:2")).tolist() == [model.ranker.coef_[1], 0]
    with pytest.warns(UserWarning, match=r"never saw the features \['4'\]"):
        model.predict(write("b", "0 qid:5 1:4 4:1"))


def test_columns_line_up_by_name(write):
    model, rows = ltrlib.load_model(STORED / "RankSVM.json"), pd.read_csv(STORED / "rows.csv")
    assert model.predict(rows[["c", "a", "qid", "b"]]) == pytest.approx(rows["RankSVM"].to_numpy())
    with pytest.raises(ValueError, match=r"lacks the features \['b'\]"):
        model.predict(rows[["qid", "a", "c"]])
    with pytest.raises(ValueError, match="lacks the features"):
        model.predict(write("numbered", "0 qid:1 1:1 2:1 3:1"))


def test_train_never_sees_a_fixed_test_part(small):
    data = replace(small, official_folds=small.fold_ids()[:1])
    y = np.where(np.isin(data.qid, data.official_folds[0].test), 3 - data.y, data.y)
    first, second = (ltrlib.train(ltrlib.RankSVM(), one) for one in (data, replace(data, y=y)))
    assert "C" in first.chosen and (first.ranker.coef_ == second.ranker.coef_).all()
