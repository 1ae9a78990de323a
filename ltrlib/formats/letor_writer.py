"""Writing LETOR files."""

import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltrlib.core.compute import progress
from ltrlib.core.matrix import row_blocks
from ltrlib.data.ranking_data import RankingData
from ltrlib.formats import comments
from ltrlib.formats.files import PathLike, replacing
from ltrlib.formats.trec import require_one_word


def write_letor(path: PathLike, data: RankingData) -> None:
    """Write `data` as a LETOR file that reads back exactly, with each query's rows together.

    Named features are numbered from 1. So are the queries, unless their ids are plain whole numbers, which is all
    that other tools read. Their own ids then go in the comments, where `load` finds them.
    """
    require_one_word("document id", data.doc_id)
    tags, notes = _query_tags(data.queries.ids)
    are_numbered = all(re.fullmatch(r"0|[1-9]\d{0,3}", name) for name in data.feature_names)
    ids = np.array(data.feature_names, dtype=int) if are_numbered else np.arange(1, data.X.shape[1] + 1)
    with replacing(path) as file:
        for block in progress(row_blocks(len(data), 2048), f"Writing {Path(path).name}"):
            rows = data.queries.order[block]
            labels = [""] * len(rows) if data.y is None else [f"{y:.17g} " for y in data.y[rows]]
            features = _feature_text(data.X[rows], ids)
            parts = zip(labels, data.queries.codes[rows], features, data.doc_id[rows], strict=True)
            file.write("".join(f"{y}{tags[q]}{x} #docid = {doc}{notes[q]}\n" for y, q, x, doc in parts).encode())


def _query_tags(ids: np.ndarray) -> tuple[list[str], list[str]]:
    """For each query, its `qid:` and the end of its rows' comments."""
    if all(re.fullmatch(r"0|[1-9][0-9]{0,8}", qid) for qid in ids):  # XGBoost keeps ids in 32 bits.
        return [f"qid:{qid}" for qid in ids], [""] * len(ids)
    tags = [f"qid:{number}" for number in range(1, len(ids) + 1)]
    return tags, [f" {comments.QUERY_KEY} = {quote(qid)}" for qid in ids]


def _feature_text(X: np.ndarray, ids: np.ndarray) -> list[str]:
    """Each row as ` id:value` pairs. Arrow prints the shortest exact digits, several times faster than Python."""
    numbers = X[:, np.argsort(ids)].astype(np.float64).ravel()
    values = pa.array(numbers, from_pandas=True).cast(pa.string()).fill_null("NULL")
    names = pa.concat_arrays([pa.array([f" {i}:" for i in sorted(ids)])] * len(X))
    pairs = pc.binary_join_element_wise(names, values, "")
    return pc.binary_join(pa.ListArray.from_arrays(np.arange(len(X) + 1) * len(ids), pairs), "").to_pylist()
