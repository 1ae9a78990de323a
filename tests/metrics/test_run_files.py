import pytest

import ltrlib


def average_precision(qrels, run, **options):
    return ltrlib.evaluate_run(qrels, run, "map", **options)["map"].to_list()


@pytest.mark.parametrize("qrels", ["qrels.txt", "qrels.csv", "bom_qrels.txt"])
@pytest.mark.parametrize("run", ["plain.txt", "extra_words.txt", "three_columns.tsv", "minus_inf.txt"])
def test_forms_of_runs_and_qrels(cases, qrels, run):
    assert average_precision(cases / "runs" / qrels, cases / "runs" / run) == [0.5, 1]


@pytest.mark.parametrize(
    "qrels",
    [
        "7\ta\t1\n8\tc\t1",
        "7.0 0 a 1.0\n8.0 0 c 1.0",
        "qid,doc_id,label\n7.0,a,1.0\n8.0,c,1.0",
        "query-id\tcorpus-id\tscore\n7\ta\t1\n8\tc\t1",
        "query-id corpus-id score\n7 a 1\n8 c 1",
        "7\xa0 0 a\xa0 1\n8 0 c 1",
        "label;docid;docno;qid\n1;0;a;7\n;1;b;7\n1;2;c;8\n;3;d;9",
    ],
)
@pytest.mark.parametrize(
    "run",
    [
        "qid,doc_id,score\n7,a,-inf\n7,b,0.5\n8,c,1",
        "qid\tdocno\trank\n7\ta\t1\n7\tb\t0\n8\tc\t0",
        "# qid\tQ0\tdocid\trank\tscore\n7 Q0 b 1 2\n7 Q0 a 2 1\n8 Q0 c 1 1",
    ],
)
def test_more_forms(write, qrels, run):
    assert average_precision(write("qrels", qrels), write("run", run)) == [0.5, 1]


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("7 a 1\n7 b 0.5", "a rank is a whole number, not 0.5. If these are scores"),
        ("7 a 1\n7 b 1", "the rank 1 appears twice"),
        ("7 Q0 a 1 2 x\n7 Q0 my doc 2 1 x", "expected 6 words"),
        ("7 Q0 a 1 2 x\n7 Q0 b 2 1 x8 Q0 c 1 1 x", "expected 6 words"),
        ("qid,doc_id,score\n7,a,", "column 'score' holds ''"),
    ],
)
def test_a_run_that_could_be_misread_is_refused(cases, write, run, cause):
    with pytest.raises(ltrlib.FormatError, match=f"run, line 2: {cause}"):
        average_precision(cases / "runs/qrels.txt", write("run", run))


def test_a_run_with_other_document_ids_scores_0_with_a_warning(cases):
    with pytest.warns(UserWarning, match="no document that .* ranks is judged .* such as '1', .* such as 'a'"):
        assert average_precision(cases / "runs/qrels.txt", cases / "runs/other_doc_ids.txt") == [0, 0]


def test_mslr_counts_labels_from_2_as_relevant(write, tmp_path):
    """Microsoft's script for MSLR does so for MAP and P@k. NDCG still gains from a label of 1."""
    labels = [1, 4, 0, 2]
    data = ltrlib.load(write("a.txt", "".join(f"{y} qid:1 1:{-rank}\n" for rank, y in enumerate(labels))))
    metrics = ["map", "p@2", "ndcg@1"]
    expected = [(1 / 2 + 2 / 4) / 2, 1 / 2, 1 / 15]
    table = ltrlib.evaluate(data.y, data.X[:, 0], data.qid, metrics, "letor", relevant=2)
    assert table.iloc[0].to_list() == pytest.approx(expected)

    qrels = tmp_path / "qrels"
    run = tmp_path / "run"
    ltrlib.write_qrels(qrels, data)
    ltrlib.write_run(run, data, data.X[:, 0])
    assert ltrlib.evaluate_run(qrels, run, metrics, "letor", relevant=2).iloc[0].to_list() == pytest.approx(expected)
