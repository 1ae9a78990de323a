"""Folders, named collections and text."""

import gzip
import json
import shutil
from math import log
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import ltrlib
from ltrlib.data.features import Field, field_features, whole_features


def part(*ids):
    return "".join(f"1 qid:{q} 1:1\n0 qid:{q} {q}:0.5\n" for q in ids)


def test_parts_and_folds_give_letors_rotation(write, tmp_path):
    for i in range(5):
        write(f"parts/S{i + 1}.txt", part(i + 1))
        turn = [(i + j) % 5 + 1 for j in range(5)]
        for name, ids in {"train": turn[:3], "vali": turn[3:4], "test": turn[4:]}.items():
            write(f"folds/Fold{i + 1}/{name}.txt", part(*ids))
    for data in (ltrlib.load(tmp_path / "parts"), ltrlib.load(tmp_path / "folds")):
        assert [ids.tolist() for ids in data.fold_ids()[1]] == [["2", "3", "4"], ["5"], ["1"]]
        assert data.select(["3"]).X.tolist() == [[1, 0, 0, 0, 0], [0, 0, 0.5, 0, 0]]


def test_train_and_test_files(write, tmp_path):
    write("train.txt", part(1, 2, 3))
    write("test.txt", part(4))
    [fold] = ltrlib.load(tmp_path).fold_ids()
    assert (sorted([*fold.train, *fold.validation]), list(fold.test)) == (["1", "2", "3"], ["4"])
    write("test.txt", part(3))
    with pytest.raises(ltrlib.FormatError, match="query '3' is in both"):
        ltrlib.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "n_queries", "n_features", "top"),
    [("ohsumed", 106, 25, 2), ("ohsumed3", 106, 45, 2), ("mq2008", 784, 46, 2), ("cranfield", 225, 25, 2),
     ("cisi", 76, 25, 1), ("cacm", 52, 25, 1), ("nfcorpus", 611, 25, 2)],
)  # fmt: skip
def test_real_collections(real, name, n_queries, n_features, top):
    data = real(name)
    assert (len(data.queries), data.X.shape[1], data.y.max()) == (n_queries, n_features, top)
    bm25 = ltrlib.evaluate(data.y, data.with_features([data.bm25]).X[:, 0], data.qid)["ndcg@10"].mean()
    assert np.isfinite(data.X).all() and bm25 > 0.35  # Mismatched judgments would score near 0.


def test_cranfield_leaves_out_each_querys_source_paper(real):
    data = real("cranfield")
    lines = map(str.split, named.fetch("cranfield")["cranqrel"].read_text(encoding="utf-8").splitlines())
    sources = {(qid, doc) for qid, doc, grade in lines if grade == "-1"}
    assert len(sources) == 225
    assert sources.isdisjoint(zip(data.qid, data.doc_id, strict=True))


@pytest.mark.parametrize("qid", ["1", "10"])
def test_formulas_match_ohsumeds_rows(real, reference, qid):
    root = ElementTree.parse(reference / f"ohsumed_terms/query-{qid}.xml").getroot()

    def numbers(parent, tag):
        return np.array([[int(node.text) for node in item.iter(tag)] for item in root.iterfind(parent)])

    df, cf = (numbers("terminfo/term", tag) for tag in ("streamfrequency", "streamtermfrequency"))
    ids, length, distinct, tf = (
        numbers("docinfo/doc", tag) for tag in ("docid", "length", "uniquelength", "termfrequency")
    )
    title, body, both = (Field(tf.reshape(len(tf), 3, -1)[:, s], length[:, s], df[:, s], cf[:, s]) for s in range(3))
    query = real("ohsumed").select([qid])
    released = query.X[[query.doc_id.tolist().index(str(doc)) for doc in ids[:, 0]]]
    assert np.hstack([field_features(f, 348_566) for f in (title, body)]) == approx(released[:, :20], abs=1e-4)
    whole, real_rows = (
        whole_features(both, distinct[:, 2], np.ones(len(df)), 348_566, 26_451_015),
        released[:, 20:] > released[:, 20:].min(axis=0),
    )
    assert real_rows.mean() > 0.6
    assert (np.abs(whole - released[:, 20:]) * real_rows <= [0.061, 0.061, 0.007, 0.007, 0.007]).all()


DOCUMENTS = {
    "d1": ("Running cats", "The cat runs, and cats sleep. News"),
    "d2": ("", "Dogs chase a cat. News"),
    "d3": ("News", ""),
    "d4": ("Fish", "Fish swim. News"),
    "d5": ("Birds", "Birds sing. News"),
}


@pytest.fixture
def beir(write, tmp_path):
    write(
        "beir/corpus.jsonl", "\n".join(json.dumps({"_id": d, "title": t, "text": x}) for d, (t, x) in DOCUMENTS.items())
    )
    write("beir/queries.jsonl", '{"_id": "51", "text": "running CATS"}\n{"_id": "52", "text": "news"}')
    write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\n51\td1\t2\n52\td3\t1\n")
    return tmp_path / "beir"


def test_features_of_a_small_collection(beir):
    data = ltrlib.load(beir)
    assert (data.doc_id[:2].tolist(), data.y[:2].tolist(), len(data)) == (["d1", "d2"], [2, 0], 7)
    assert data.X[0, [0, 2, 4, 10, 12, 18]] == approx([2, 1, 2 * log(5), 3, 3 / 5, log(5) + 2 * log(5 / 2)])
    assert np.isfinite(data.X).all()  # "news" is in every document, so its BM25 is below 0.
    assert np.array_equal(ltrlib.load(shutil.make_archive(beir, "zip", beir.parent, "beir")).X, data.X)


def test_trec_and_ir_datasets_give_the_same_features(beir, write, tmp_path):
    import ir_datasets

    sgml = [
        f"<DOC>\n<DOCNO> {d} </DOCNO>\n<HL> {t} </HL>\n<TEXT>\n{x}\n</TEXT>\n</DOC>\n"
        for d, (t, x) in DOCUMENTS.items()
    ]
    write("wsj/docs/a", "".join(sgml[:2]))
    write("wsj/docs/b.gz", gzip.compress("".join(sgml[2:]).replace("HL>", "HEAD>").encode()))
    topic = "<top>\n<head> Tipster\n<num> Number: 0%s\n<title> Topic: %s\n\n<desc> Description:\nFish\n</top>\n"
    write("wsj/topics.txt", topic % (51, "running CATS") + topic % (52, "news"))
    qrels, expected = write("wsj/qrels.txt", "51 0 d1 2\n52 0 d3 1\n"), ltrlib.load(beir)
    trec = ltrlib.load(tmp_path / "wsj")
    assert (trec.X.tolist(), trec.y.tolist(), trec.qid.tolist()) == (
        expected.X.tolist(),
        expected.y.tolist(),
        expected.qid.tolist(),
    )

    documents = write("docs.tsv", "".join(f"{d}\t{t} {x}\n" for d, (t, x) in DOCUMENTS.items()))
    dataset = ir_datasets.create_dataset(
        str(documents), str(write("queries.tsv", "51\trunning CATS\n52\tnews\n")), str(qrels)
    )
    assert ltrlib.load(dataset).X[:, 20:] == approx(expected.X[:, 20:])
