"""TREC qrels and run files."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltrlib.core import checks
from ltrlib.core.files import FormatError, PathLike, read_text, write_text
from ltrlib.core.queries import sort_within
from ltrlib.data.ranking_data import RankingData


def parse_columns(text: str, file: object, layout: str, value: str) -> pd.DataFrame:
    """The qid, doc_id and `value` columns of lines whose words are named by `layout`."""
    names = layout.split()
    q, d, v = (names.index(name) for name in ("qid", "doc_id", value))
    qids, docs, values, numbers = [], [], [], []
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        if len(words) != len(names):
            raise FormatError.at(file, number, f"expected {len(names)} words ({layout}), not {line[:60]!r}")
        try:
            values.append(float(words[v]))
        except ValueError:
            raise FormatError.at(file, number, f"the {value} must be a number, not {words[v]!r}") from None
        qids.append(words[q])
        docs.append(words[d])
        numbers.append(number)
    if not numbers:
        raise FormatError(f"{file}: the file has no rows")
    table = pd.DataFrame({"qid": qids, "doc_id": docs, value: values}, np.array(numbers))
    if not (finite := np.isfinite(table[value])).all():
        raise FormatError.at(file, finite.idxmin(), f"the {value} must be finite")
    if value == "label":  # A judgment that is merely repeated does no harm.
        table = table.drop_duplicates()
    if (twice := table.duplicated(["qid", "doc_id"])).any():
        qid, doc, _ = table.loc[twice.idxmax()]
        raise FormatError.at(file, twice.idxmax(), f"document {doc!r} appears twice for query {qid!r}")
    return table


def parse_qrels(text: str, file: object) -> pd.DataFrame:
    """TREC's four columns, or BEIR's three under their header."""
    if re.match(r"(?i)query.id\s+corpus.id", text):
        return parse_columns("#" + text, file, "qid doc_id label", "label")
    return parse_columns(text, file, "qid iteration doc_id label", "label")


def read_qrels(path: PathLike) -> pd.DataFrame:
    return parse_qrels(read_text(path), path)


def read_run(path: PathLike) -> pd.DataFrame:
    return parse_columns(read_text(path), path, "qid Q0 doc_id rank score tag", "score")


def require_one_word(what: str, ids: Iterable[str], also: str = "") -> None:
    forbidden = re.compile(rf"[\s{also}]|^$")
    if (wrong := next(filter(forbidden.search, ids), None)) is not None:
        raise ValueError(
            f"the {what} {wrong!r} cannot be written: this format needs one word{also and ' with no ' + also}"
        )


def _require_trec_ids(data: RankingData) -> None:
    require_one_word("query id", data.queries.ids, also="#")
    require_one_word("document id", data.doc_id)
    if (twice := pd.MultiIndex.from_arrays((data.queries.codes, data.doc_id)).duplicated()).any():
        row = twice.argmax()
        raise ValueError(f"document {data.doc_id[row]!r} appears twice for query {data.qid[row]!r}")


def write_run(path: PathLike, data: RankingData, scores: ArrayLike, tag: str = "ltrlib") -> None:
    """Write a TREC run: the rows of `data`, ranked by `scores` within each query, under the name `tag`."""
    scores, queries = checks.finite_column("scores", scores), data.queries
    checks.same_length(data=data, scores=scores)
    require_one_word("tag", [tag])
    _require_trec_ids(data)
    rows = sort_within(-scores, queries.order, queries.starts)
    ranks = np.arange(1, len(rows) + 1) - queries.starts[queries.codes[rows]]
    lines = zip(data.qid[rows], data.doc_id[rows], ranks.tolist(), scores[rows].tolist(), strict=True)
    write_text(path, "".join(f"{qid} Q0 {doc} {rank} {score!r} {tag}\n" for qid, doc, rank, score in lines))


def write_qrels(path: PathLike, data: RankingData) -> None:
    """Write the labels of `data` as TREC qrels."""
    _require_trec_ids(data)
    if (fractional := data.labels % 1 > 0).any():
        raise ValueError(f"qrels need whole grades: row {fractional.argmax()} holds {data.y[fractional.argmax()]}")
    lines = zip(data.qid, data.doc_id, data.y.tolist(), strict=True)
    write_text(path, "".join(f"{qid} 0 {doc} {label:.0f}\n" for qid, doc, label in lines))
