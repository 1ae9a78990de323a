"""`load`: from a name, a path or a table to RankingData."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.core.files import FormatError, PathLike, decode, extension, read_blocks
from ltrlib.data.delimited import find_header, read_delimited
from ltrlib.data.features import extract_features
from ltrlib.data.folders import read_folder
from ltrlib.data.letor import read_letor
from ltrlib.data.named import COLLECTIONS
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.tables import Columns, from_table
from ltrlib.data.text import read_beir, read_ir_dataset, read_trec


def load(
    source: Any,
    *,
    query: str | None = None,
    doc: str | None = None,
    label: str | None = None,
    ignore: str | Sequence[str] = (),
    decimal: str | None = None,
    dtype: str | None = None,
    labelled: bool = True,
) -> RankingData:
    """Read judged rows, in the order of their file.

    Parameters
    ----------
    source
        A collection's name, such as "ohsumed" or "simulated"; a LETOR, CSV, TSV or Parquet file; a DataFrame;
        a folder of parts, of folds, or of train, validation and test files; a BEIR folder or zip; a folder
        with TREC's docs, topics and qrels; or an ir_datasets collection, as an object or as "irds:ID".
    query, doc, label
        A table's columns, where they do not have their usual names.
    ignore
        A table's columns that are not features.
    decimal
        "." or ",", where a table's own numbers do not tell.
    dtype
        "float32" halves the memory. Unset, it is "float64" unless the features already are float32.
    labelled
        If false, a table need not have the columns that `label` and `ignore` name.

    Examples
    --------
    >>> load(pd.DataFrame({"QID": [1, 1], "Relevance": [2, 0], "bm25": [7.1, 3.4]}))
    <RankingData DataFrame: queries=1, rows=2, features=1>
    """
    checks.one_of("decimal", decimal, (None, ".", ","))
    kind = None if dtype is None else np.dtype(checks.one_of("dtype", np.dtype(dtype).name, ("float32", "float64")))
    columns = Columns(query, doc, label, [ignore] if isinstance(ignore, str) else list(ignore), decimal, labelled)
    if isinstance(source, RankingData):
        data = source
    elif isinstance(source, pd.DataFrame):
        data = from_table(source, "DataFrame", kind, columns)
    elif hasattr(source, "docs_iter"):
        data = extract_features(read_ir_dataset(source))
    elif isinstance(source, str) and source.startswith("irds:"):
        data = extract_features(read_ir_dataset(source.removeprefix("irds:")))
    elif isinstance(source, str) and source in COLLECTIONS:
        data = COLLECTIONS[source]()
    else:
        data = _read_path(Path(source).expanduser(), kind, columns)
    return data if kind is None or data.X.dtype == kind else replace(data, X=data.X.astype(kind))


def load_trec(documents: PathLike, topics: PathLike, qrels: PathLike, depth: int = 150) -> RankingData:
    """The 25 OHSUMED features for a TREC collection, such as WSJ or AP. It needs the `trec` extra.

    Parameters
    ----------
    documents, topics, qrels
        An SGML file or a folder of them, compressed or not; the topics, whose titles are the queries; the judgments.
    depth
        How many documents each query keeps, by BM25.
    """
    return extract_features(read_trec(documents, topics, qrels), depth)


def _read_path(path: Path, dtype: np.dtype | None, columns: Columns) -> RankingData:
    if not path.exists():
        raise FileNotFoundError(f"{str(path)!r} is not a file, a folder or a collection ({', '.join(COLLECTIONS)})")
    if extension(path) == ".zip" or (path / "corpus.jsonl").exists():
        return extract_features(read_beir(path))
    if not path.is_dir():
        return _read_file(path, dtype, columns)
    trec = [sorted(path.glob(pattern)) for pattern in ("docs*", "topics*", "qrels*")]
    if all(len(found) == 1 for found in trec):
        return load_trec(trec[0][0], trec[1][0], trec[2][0])
    return read_folder(path, partial(_read_file, dtype=dtype, columns=columns, among_others=True))


def _read_file(path: Path, dtype: np.dtype | None, columns: Columns, among_others: bool = False) -> RankingData:
    if extension(path) in (".parquet", ".pq"):
        try:
            table = pd.read_parquet(path)
        except (ValueError, OSError) as error:
            raise FormatError(f"{path}: not a readable Parquet file ({error})") from None
        return from_table(table, path.name, dtype, columns)
    if extension(path) in (".xlsx", ".xls", ".ods"):
        raise FormatError(f"{path}: save the sheet as CSV, or pass load a DataFrame from pandas.read_excel")
    start = next(read_blocks(path, 2**16), b"")
    has_qid_tags = re.search(rb"(?i)\bqid:\S+[ \t]+\d+:", start)
    if not has_qid_tags and (extension(path) in (".csv", ".tsv") or find_header(decode(start), columns)):
        return read_delimited(path, dtype, columns)
    return read_letor(path, dtype or np.dtype("float64"), f"{path.name}-" if among_others else "")
