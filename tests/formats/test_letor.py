import gzip
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

import ltrlib
from ltrlib.core import limits
from ltrlib.core.matrix import is_missing_mark
from ltrlib.formats import files, letor

CLEAN = "2 qid:1 1:0.5 2:3 #docid = a\n0 qid:1 1:0.25 2:-1 #docid = b\n"


def contents(data):
    return (data.X.tolist(), None if data.y is None else data.y.tolist(), data.qid.tolist(), data.doc_id.tolist())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\t"),
        "# a comment\n\n" + CLEAN.replace("\n", "  \n \n"),
        CLEAN.strip(),
        CLEAN.replace("qid", "QID"),
        CLEAN.replace("docid = ", " "),
        CLEAN.replace("1:0.5 2:3", "2:3  1:.5"),
    ],
)
def test_forms_of_one_file(write, text):
    expected = [[0.5, 3], [0.25, -1]], [2, 0], ["1", "1"], ["a", "b"]
    assert contents(ltrlib.load(write("a.txt", text))) == expected
    assert contents(ltrlib.load(write("a.txt.gz", gzip.compress(text.encode())))) == expected


def test_ids_are_text(write):
    ids = ["9007199254740992", "9007199254740993", "007", "7", "q-a", "007"]
    data = ltrlib.load(write("a", "".join(f"1 qid:{q} 1:1 #docid = NA\n" for q in ids)))
    assert data.qid.tolist() == ids and len(data.queries) == 5 and data.doc_id[0] == "NA"
    assert contents(ltrlib.load(write("b", "2 qid:1 1:0.5 #docid = a:7 inc = 1"))) == ([[0.5]], [2], ["1"], ["a:7"])


def test_numbers_are_pythons(write):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=4000) * 10.0 ** rng.integers(-25, 25, 4000)).tolist()
    words = ["1e-3", "-.5", "+2", "5.", "0.10000000000000001", "9007199254740993", "4.9e-324", "1e308", "0" * 30 + "1"]
    words += [form % value for value in values for form in ("%r", "%.17g", "%.6f", "%.18f", "%.20e")]
    assert ltrlib.load(write("a", "".join(f"0 qid:1 1:{word}\n" for word in words))).X[:, 0].tolist() == list(
        map(float, words)
    )


def test_null_is_missing_until_it_is_filled_with_the_querys_minimum(write, tmp_path):
    data = ltrlib.load(write("a", "0 qid:1 1:NULL\n0 qid:1 1:-4\n1 qid:1 1:3\n1 qid:2 1:NULL"))
    assert data.summary()["missing values"] == "2"
    assert data.filled().X[:, 0].tolist() == [-4, -4, 3, 0]
    assert data.normalized().X[:, 0].tolist() == [0, 0, 1, 0]
    ltrlib.write_letor(tmp_path / "b", data)
    np.testing.assert_array_equal(ltrlib.load(tmp_path / "b").X[:, 0], [np.nan, -4, 3, np.nan])


@pytest.mark.parametrize(
    "line",
    ["0 qid:1 1:nan", "0 qid:1 1:inf", "0 qid:1 1:abc", "0 qid:1 1:1 1:2", "0 qid:1 1:1 2",
     "0 qid:1 1:", "0 qid:1 1:1e", "0 qid:1 1:0,5",
     "0 qid:1 4000000000:1", "-1 qid:1 1:1", "x qid:1 1:1", "0 1:1", "qid:1 1:1", "0 qid: 1:1", "0 qi"],
)  # fmt: skip
def test_bad_lines_are_located(write, line):
    with pytest.raises(ltrlib.FormatError, match=r"a\.txt, line 4: "):
        ltrlib.load(write("a.txt", f"{CLEAN}\n{line}"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_blocks_join_up(write, monkeypatch, line_end):
    text = (CLEAN * 30 + "1 qid:2 9:1 #docid = c\n").replace("\n", line_end)
    whole = contents(ltrlib.load(write("a", text)))
    monkeypatch.setattr(letor, "read_blocks", lambda path: files.read_blocks(path, 17))
    assert contents(ltrlib.load(write("a", text))) == whole
    with pytest.raises(ltrlib.FormatError, match="line 62"):
        ltrlib.load(write("a", text + "oops"))


@pytest.mark.parametrize("suffix", ["query", "group"])
def test_group_files(write, suffix):
    path = write("a.train", "1 1:1\n0 1:2\n0 1:3\n")
    with pytest.raises(ltrlib.FormatError, match="no a.train.query or a.train.group"):
        ltrlib.load(path)
    write(f"a.train.{suffix}", "2\n1\n")
    assert ltrlib.load(path).qid.tolist() == ["1", "1", "2"]
    write(f"a.train.{suffix}", "2\n2\n")
    with pytest.raises(ltrlib.FormatError, match="add up to 4 rows"):
        ltrlib.load(path)


def test_limits(write, monkeypatch):
    with pytest.raises(ltrlib.FormatError, match="cut short"):
        ltrlib.load(write("cut.gz", gzip.compress(CLEAN.encode() * 99)[:-9]))
    monkeypatch.setattr(limits, "MAX_MATRIX_BYTES", 10_000)
    with pytest.raises(ValueError, match="half of memory"):
        ltrlib.load(write("wide", "0 qid:1 9000:1"))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ValueError, match="decompressed"):
        ltrlib.load(write("big.gz", gzip.compress(CLEAN.encode() * 99)))


def test_lightgbms_example(reference):
    data, (X, y) = (ltrlib.load(reference / "lightgbm/rank.test"), load_svmlight_file(reference / "lightgbm/rank.test"))
    assert (data.X.tolist(), data.y.tolist()) == (X.toarray().tolist(), y.tolist())
    assert data.queries.sizes.tolist() == np.loadtxt(reference / "lightgbm/rank.test.query").tolist()


def test_microsofts_filled_nulls(reference):
    ours = ltrlib.load(reference / "ohsumed3_raw/S1.null.txt").filled()
    names = [str(f) for first in (13, 28, 43) for f in range(first, first + 3)]
    theirs = ltrlib.load(reference / "ohsumed3_raw/S1.min.txt")
    assert np.array_equal(ours.with_features(names).X, theirs.with_features(names).X)


def write_json_lines(path, table):
    path.write_text("".join(json.dumps(row) + "\n" for row in table.to_dict("records")), encoding="utf-8")


WORDS = st.text("abé0:7-NA_", min_size=1, max_size=5)
FLOATS = st.floats(allow_nan=False, allow_infinity=False).filter(lambda value: not is_missing_mark(value))


@given(st.lists(st.tuples(WORDS, WORDS, st.integers(0, 9), FLOATS, FLOATS), min_size=1, max_size=8))
@settings(max_examples=50)
def test_every_format_reads_back_exactly(rows):
    table = pd.DataFrame(sorted(rows), columns=["qid", "doc_id", "label", "1", "2"])
    data = ltrlib.RankingData(table[["1", "2"]], table["label"], table["qid"], table["doc_id"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ltrlib.write_letor(folder / "a.txt", data)
        ltrlib.write_letor(folder / "a.txt.gz", data)
        table.to_csv(folder / "a.csv")
        table.to_csv(folder / "a.tsv.gz", sep="\t", index=False)
        write_json_lines(folder / "a.jsonl", table)
        table.to_parquet(folder / "a.parquet")
        for source in (table, *folder.iterdir()):
            assert contents(ltrlib.load(source)) == contents(data)


def python_reading(text):
    """Each row's label, query and non-zero features. It raises on anything that is not well formed."""
    rows = []
    for line in re.split(r"\r\n|\r|\n", text):
        if words := re.findall(r"[^ \t]+", line.partition("#")[0]):
            label = None if ":" in words[0] else float(words.pop(0))
            [qid] = [word[4:] for word in words if word.lower().startswith("qid:")]
            cells = [word.split(":") for word in words if not word.lower().startswith("qid:")]
            features = {int(name): float(value) for name, value in cells}
            assert qid and len(features) == len(cells) and all(map(math.isfinite, features.values()))
            rows.append((label, qid, {name: value for name, value in features.items() if value}))
    return rows


@given(
    st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 3), st.text("0123456789:.eE+-# \t\r\nqid", max_size=3)),
        max_size=4,
    )
)
@settings(max_examples=600)
@pytest.mark.filterwarnings("ignore:.*document")
def test_mutated_text_is_read_as_python_does_or_located(edits):
    text = CLEAN + "1 qid:22 3:1.2345678901234e-2 10:7.123456789"
    for at, cut, new in edits:
        text = text[: at % len(text)] + new + text[at % len(text) + cut :]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.txt")).write_bytes(text.encode())
        try:
            data = ltrlib.load(path)
        except ltrlib.FormatError as error:
            assert re.search(r"a\.txt(, line \d|: found no row|: the rows have no qid)", str(error))
            return
    features = [{int(name): x for name, x in zip(data.feature_names, row, strict=True) if x} for row in data.X]
    labels = [None] * len(data) if data.y is None else data.y
    assert list(zip(labels, data.qid, features, strict=True)) == python_reading(text)


def test_compiled_code_stays_in_bounds():
    """The two tests of bad text again, with the reader compiled to check every index."""
    cache = Path(__file__).with_name("__pycache__") / "bounds"  # Kept between runs, and apart from the usual code.
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "mutated or bad_lines or blocks_join",
    ]
    result = subprocess.run(command, env=checking, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
