"""`load`: from a name, a path or a table to RankingData."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.core.checks import FormatError
from ltrlib.data.cells import frame_cells
from ltrlib.data.clicks import merge_sessions
from ltrlib.data.hints import Hints, nearest
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.schema import POSITION, SESSION, Schema, lacking, named
from ltrlib.data.tables import from_cells
from ltrlib.data.text_settings import TextSettings
from ltrlib.formats.files import PathLike, note_read
from ltrlib.formats.folders import read_folder
from ltrlib.formats.readers import read_file
from ltrlib.loading.collections import COLLECTIONS
from ltrlib.loading.text import is_text, read_text_source, text_rows
from ltrlib.text.read import read_trec

Name = str | int


def load(
    source: Any,
    *,
    query: Name | Sequence[Name] | None = None,
    doc: Name | None = None,
    label: Name | None = None,
    weight: Name | None = None,
    position: Name | None = None,
    session: Name | None = None,
    propensities: Any = None,
    ignore: Name | Sequence[Name] = (),
    keep: Name | Sequence[Name] = (),
    categories: Name | Sequence[Name] = (),
    decimal: str | None = None,
    dtype: str | None = None,
    drop_unjudged: bool = False,
    labelled: bool = True,
    schema: Schema | None = None,
    features: str | None = None,
    encoder: Any = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    language: str | None = None,
    depth: int | None = None,
    split: str | None = None,
    queries: Any = None,
) -> RankingData:
    """Read judged rows, in the order of their file. The result's `schema` shows what became of each column.

    Parameters
    ----------
    source
        A collection's name, such as "ohsumed" or "simulated"; a DataFrame or a list of dicts;
        a LETOR, CSV, TSV, Parquet, Excel or JSON Lines file;
        a folder of parts, of folds, or of train, validation and test files; a text collection, as a BEIR folder or
        zip, or a folder of TREC's files or of text files; or an ir_datasets collection, as an object or as "irds:ID".
    query, doc, label
        A table's columns, where they do not have their usual names. A query id may take several columns.
    weight
        A table's column that says how many times each query counts, such as its traffic. It is no feature.
    position, session
        A click log's columns, where they do not have their usual names. A log gives a row for each query and document.
    propensities
        How much each position of a log is looked at, as a list from the top down. Unset, it is found from the log.
    ignore
        Columns or features to leave out.
    keep, categories
        A table's columns to use although they would be left out, and those to use as categories.
    decimal
        "." or ",", where a table's own numbers do not tell.
    dtype
        "float32" halves the memory. Unset, it is "float64" unless the features already are float32.
    drop_unjudged
        Leave out the rows whose label is absent or negative, which are otherwise refused.
        Rows that are only to be scored are never left out.
    labelled
        False for rows that are only to be scored. They need no labels, nor the columns that `ignore` names.
    schema
        Read a table as an earlier one was read, such as by `model.schema`, and work nothing out anew.
    features
        For text: "ohsumed", the default, is the papers' 25 features. "modern" ranks better, and AdaptRank has a prior
        for it.
    encoder
        For text: a sentence-transformers name or folder, or any object with `encode`. It adds candidates and features.
    query_prompt, document_prompt
        For text: what an encoder reads before each query and each document, in place of its own. E5's are known.
    language, depth
        For text: the stemmer's language ("english"), or "none"; and how many candidates a query keeps (150).
    split, queries
        For text: only the queries of one split, such as "test"; or other queries, as a file, a list or a dict by id.

    Examples
    --------
    >>> load(pd.DataFrame({"QID": [1, 1], "Relevance": [2, 0], "bm25": [7.1, 3.4]})).schema
    column     role    reason
    QID        query   a usual name for it
    Relevance  label   a usual name for it
    bm25       number  it holds numbers
    """
    checks.one_of("decimal", decimal, (None, ".", ","))
    if dtype is not None:
        dtype = checks.one_of("dtype", np.dtype(dtype).name, ("float32", "float64"))
    columns: Any = map(_as_names, (query, doc, label, weight, position, session, ignore, keep, categories))
    hints = Hints._make((*columns, decimal, dtype, labelled, drop_unjudged, schema))
    text_options = {"features": features, "encoder": encoder, "language": language, "depth": depth}
    text_options |= {"query_prompt": query_prompt, "document_prompt": document_prompt}
    if is_text(source) or any(option is not None for option in (*text_options.values(), split, queries)):
        settings = (schema and schema.text or TextSettings()).changed(**text_options)
        collection, asked = read_text_source(source, split, queries)
        source = text_rows(collection.only(asked), settings)
    data = _without_ignored(_read(source, hints), hints)
    if weight is not None and labelled and data.weights is None:
        raise ValueError(f"{data.name} has no column {weight!r}: only a table takes weight=")
    if labelled and data.y is not None and data.sessions is None and data.schema.names(POSITION, SESSION):
        data = merge_sessions(data, propensities)
    elif labelled and (position, session, propensities is None) != (None, None, True):
        raise ValueError(
            f"{data.name}: position=, session= and propensities= are for a table of clicks and their label"
        )
    return data if dtype in (None, data.X.dtype.name) else replace(data, X=data.X.astype(dtype))


def _as_names(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(name) for name in given] if pd.api.types.is_list_like(given) else [str(given)]


def _read(source: Any, hints: Hints) -> RankingData:
    name = "DataFrame"
    if isinstance(source, str) and source in COLLECTIONS:
        name = source
        source = COLLECTIONS[name]()
    if isinstance(source, RankingData):
        return source
    if isinstance(source, list):
        source = pd.DataFrame(source, dtype=object)
    if isinstance(source, pd.DataFrame):
        cells = frame_cells(source, name, keeps_all=not hints.labelled)  # Each row that is to be scored gets a score.
        cells.unpack(hints.known_columns)
        return from_cells(cells, hints)
    return _read_path(Path(source).expanduser(), hints)


def _without_ignored(data: RankingData, hints: Hints) -> RankingData:
    """Apply `ignore` to features that did not come from a table, which has applied it already."""
    if not hints.ignore:
        return data
    columns = {column.name: column for column in data.schema.columns}
    if hints.labelled and (absent := lacking(hints.ignore, columns)):
        raise FormatError(f"{data.name}: there is no feature {absent[0]!r} to ignore. It has {data.feature_names}")
    ignored = [feature for name in named(hints.ignore, columns) for feature in columns[name].feature_names]
    kept = data.with_features([name for name in data.feature_names if name not in ignored])
    others = data.other_columns.assign(**{name: data.column(name).to_numpy() for name in ignored})
    return replace(kept, other_columns=others, bm25=None if data.bm25 in ignored else data.bm25)


def load_trec(documents: PathLike, topics: PathLike, qrels: PathLike, depth: int = 150) -> RankingData:
    """The 25 OHSUMED features for a TREC collection, such as WSJ or AP.

    Parameters
    ----------
    documents, topics, qrels
        An SGML file or a folder of them, compressed or not; the topics, whose titles are the queries; the judgments.
    depth
        How many documents each query keeps, by BM25.
    """
    return text_rows(read_trec(Path(documents), Path(topics), Path(qrels)), TextSettings(depth=depth))


def check_source(source: PathLike) -> None:
    """Refuse a name that `load` would not find."""
    path = Path(source).expanduser()
    if source not in COLLECTIONS and not str(source).startswith("irds:") and not path.exists():
        close = nearest(path.name, [*COLLECTIONS, *(other.name for other in path.parent.glob("*"))])
        raise FileNotFoundError(
            f"{str(source)!r} is not a file, a folder or a collection.{close} Looked in {path.parent.resolve()}, "
            f"and among the collections {', '.join(COLLECTIONS)}"
        )


def _read_path(path: Path, hints: Hints) -> RankingData:
    check_source(path)
    if not path.is_dir():
        return read_file(path, hints)

    def read_like_the_first(file: Path) -> RankingData:
        nonlocal hints
        data = read_file(file, hints, group_prefix=f"{file.name}-")
        if hints.labelled and data.y is None:
            raise FormatError(f"{file} has no labels. For a table, name their column with label=")
        if hints.schema is None and data.read_as.columns:
            hints = hints._replace(schema=data.read_as)
        return data

    note_read(path)  # A file that is added to the folder may change what is read.
    return read_folder(path, read_like_the_first)
