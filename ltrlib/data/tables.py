"""From a table with a row a document to RankingData."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltrlib.core import limits
from ltrlib.data.cells import Cells
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.roles import Hints, infer_schema, match_schema, named, query_ids
from ltrlib.data.schema import CATEGORY, DOCUMENT, LABEL, LEFT_OUT, NUMBER, QUERY, Schema
from ltrlib.data.unjudged import UNJUDGED_ADVICE, judged_rows


def from_table(table: pd.DataFrame, name: str, dtype: np.dtype | None, hints: Hints) -> RankingData:
    return from_cells(Cells(table, lambda row: f"{name}, row {row}"), name, dtype, hints)


def from_cells(cells: Cells, name: str, dtype: np.dtype | None, hints: Hints) -> RankingData:
    """Read a table by the schema in `hints`, or else by its own."""
    if hints.schema is None:
        schema = infer_schema(cells, name, hints)
        having = {role: schema.names(role) for role in (QUERY, DOCUMENT, LABEL)}
    else:
        schema = hints.schema
        having = match_schema(cells, name, hints, schema)

    numeric = dict(zip(schema.names(NUMBER), named(schema.names(NUMBER), cells.header), strict=True))
    if dtype is None:
        is_float32 = bool(numeric) and (cells.table.dtypes[list(numeric.values())] == np.float32).all()
        dtype = np.dtype("float32" if is_float32 else "float64")
    limits.check_matrix(name, len(cells), len(schema.feature_names), dtype.itemsize)

    for typed_in in (*having[QUERY], *named(schema.names(CATEGORY), cells.header)):
        cells.warn_of_spellings(typed_in)
    qid = query_ids(cells, having[QUERY])
    doc_id = cells.ids(having[DOCUMENT][0]) if having[DOCUMENT] else None
    decimal = hints.decimal or cells.decimal_mark([*numeric.values(), *having[LABEL]], schema.decimal)
    y = _labels(cells, having[LABEL][0], decimal, hints) if having[LABEL] else None

    features = {}
    for column in schema.columns:
        if column.role == NUMBER:
            advice = "" if hints.schema else f". Mend the cell, or list {column.name!r} in categories= or ignore="
            features[column.name] = cells.numbers(numeric[column.name], decimal, dtype, advice)
        elif column.role == CATEGORY:
            codes, values, _ = cells.coded(*named([column.name], cells.header))
            indicators = [codes == code for code in values.get_indexer(column.categories)]
            features |= dict(zip(column.feature_names, indicators, strict=True))
    X = np.stack([features[feature] for feature in schema.feature_names], axis=1, dtype=dtype)
    text = _text_columns(cells, schema, is_inferred=hints.schema is None)
    data = RankingData(
        X, None, qid, doc_id, schema.feature_names, name, read_as=replace(schema, decimal=decimal), text=text
    )
    return data if y is None else judged_rows(data, y)


def _labels(cells: Cells, column: str, decimal: str, hints: Hints) -> np.ndarray | None:
    """Rows that are only to be scored may hold anything in their label column."""
    advice = ""
    if not cells.holds_numbers(column):
        grades = list(cells.text(column).unique()[:8])
        advice = f". Map the grades {grades} to numbers, with the highest for the best"
    try:
        y = cells.numbers(column, decimal, np.dtype("float64"), advice)
        if np.isnan(y).all():
            return None
        if not (hints.labelled and hints.drop_unjudged):
            cells.refuse(column, ~(y >= 0), f"a label of 0 or more. {UNJUDGED_ADVICE}")
    except ValueError:
        if hints.labelled:
            raise
        return None
    return y


def _text_columns(cells: Cells, schema: Schema, is_inferred: bool) -> pd.DataFrame:
    """The categories, and any other column that a model trained elsewhere might read as one."""
    wanted = schema.names(CATEGORY, LEFT_OUT) if is_inferred else schema.names(CATEGORY)
    spelled = zip(wanted, named(wanted, cells.header), strict=True)
    return pd.DataFrame({name: cells.text(column) for name, column in spelled}, cells.table.index)
