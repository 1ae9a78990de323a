"""Tables with a row a document: which column is which, and the numbers in them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ltrlib.core import limits
from ltrlib.core.files import FormatError
from ltrlib.data.ranking_data import RankingData, fill_missing

USUAL_NAMES = {
    "query": {"qid", "queryid", "query", "queryno", "querytext", "topic", "topicid", "searchid", "srchid"},
    "doc": {"docid", "doc", "docno", "did", "document", "documentid", "corpusid", "passageid", "pid", "itemid",
            "productid"},
    "label": {"label", "labels", "relevance", "rel", "relevant", "grade", "y", "target", "judgment", "judgement",
              "relevancelabel", "relevancegrade", "rating"},
}  # fmt: skip
ID_OR_INDEX = re.compile(
    r"(?i:(.*[\W_])?id|index|idx|row|level_0|unnamed: \d+(\.\d+)?|__index_level_\d+__)|.*[a-z]I[dD]"
)
MISSING = ["", "null", "na", "n/a", "#n/a", "nan", "none"]
# Numbers such as 1,234 and 1.234, in which the mark could be either a decimal or a thousands separator.
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


class Columns(NamedTuple):
    """What the user said outright about a table."""

    query: str | None = None
    doc: str | None = None
    label: str | None = None
    ignore: Sequence[str] = ()
    decimal: str | None = None
    labelled: bool = True

    def matches(self, role: str, header: Sequence[str]) -> list[str]:
        if (given := getattr(self, role)) is not None:
            return _named(given, header)
        taken = [
            name
            for other in (self.query, self.doc, self.label, *self.ignore)
            if other
            for name in _named(other, header)
        ]
        return [name for name in header if _plain(name) in USUAL_NAMES[role] and name not in taken]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _named(wanted: str, header: Sequence[str]) -> list[str]:
    return [wanted] if wanted in header else [name for name in header if _plain(name) == _plain(wanted)]


def from_table(
    table: pd.DataFrame, name: str, dtype: np.dtype | None, columns: Columns, place: Callable[[int], str] | None = None
) -> RankingData:
    """`place` says where a row, counted from 0, is in the user's file."""
    if any(level is not None and level not in table.columns for level in table.index.names):
        table = table.reset_index()
    header = [str(column).strip() for column in table.columns]
    cells = _Cells(table.reset_index(drop=True), header, place or (lambda row: f"{name}, row {row}"))
    header = list(cells.table.columns)

    needed = (columns.query, columns.doc, *((columns.label, *columns.ignore) if columns.labelled else ()))
    for given in filter(None, needed):
        if not _named(given, header):
            raise FormatError(f"{name}: there is no column {given!r}. The columns are {header}")
    found = {role: columns.matches(role, header) for role in USUAL_NAMES}
    if not found["query"]:
        raise FormatError(f"{name}: none of the columns {header} is a query id. Call it qid, or pass query=")
    for role, names in found.items():
        # A query's id and its text may both be there. If they group the rows alike, either will do.
        if len(names) > 1 and (role == "label" or not cells.agree(names)):
            raise FormatError(
                f"{name}: {' and '.join(map(repr, names))} could each be the {role} column. Pass {role}= and ignore="
            )
        names.sort(key=lambda column: not _plain(column).endswith(("id", "no")))
    if not found["doc"] and "id" not in map(_plain, columns.ignore):
        found["doc"] = _named("id", [column for column in header if column not in found["query"]])

    other = {n for names in found.values() for n in names} | {n for i in columns.ignore for n in _named(i, header)}
    if columns.label:  # Another column of labels must not become a feature unasked.
        other |= set(Columns().matches("label", header)) - {"rating"}
    features = [column for column in header if column not in other and not ID_OR_INDEX.fullmatch(column)]
    if not features:
        raise FormatError(f"{name}: none of the columns {header} is a feature")
    if dtype is None:
        dtype = np.dtype("float32" if (cells.table.dtypes[features] == np.float32).all() else "float64")
    limits.check_matrix(name, len(cells.table), len(features), dtype.itemsize)

    qid, doc_id = cells.ids(found["query"][0]), cells.ids(found["doc"][0]) if found["doc"] else None
    numbers = cells.numbers(features + found["label"], dtype, columns.decimal)
    X, y = np.column_stack([numbers[column].astype(dtype, copy=False) for column in features]), None
    if found["label"] and not np.isnan(labels := numbers[found["label"][0]]).all():
        cells.refuse(found["label"][0], ~(labels >= 0), "a label of 0 or more")
        y = labels
    return fill_missing(RankingData(X, y, qid, doc_id, features, name))


class _Cells:
    """A table without its empty rows and columns. Its errors name the cell."""

    def __init__(self, table: pd.DataFrame, header: list[str], place: Callable[[int], str]) -> None:
        self.place, empty = place, np.ones(len(table), dtype=bool)
        for position in range(len(header)):
            empty[empty] = _blank(table.iloc[:, position][empty])
        table = table[~empty] if empty.any() else table
        if table.empty:
            raise FormatError(f"{place(0)}: the table has no rows")
        for position, name in enumerate(header):
            if name and header.index(name) < position:
                raise FormatError(f"{place(-1)}: two columns are named {name!r}")
            if not name and any(header[:position]) and not _blank(table.iloc[:, position]).all():
                raise FormatError(f"{place(-1)}: column {position + 1} has values but no name")
        named = [position for position, name in enumerate(header) if name]
        self.table = table.iloc[:, named].set_axis([header[position] for position in named], axis=1)

    def refuse(self, column: str, wrong: np.ndarray, expected: str) -> None:
        if wrong.any():
            at = int(np.argmax(wrong))
            cell = str(self.table[column].iloc[at])[:40]
            raise FormatError(f"{self.place(self.table.index[at])}: column {column!r} holds {cell!r}, not {expected}")

    def agree(self, columns: list[str]) -> bool:
        return (self.table[columns].nunique() == len(self.table[columns].drop_duplicates())).all()

    def ids(self, column: str) -> np.ndarray:
        values = self.table[column]
        self.refuse(column, _blank(values), "an id")
        if pd.api.types.is_float_dtype(values) and (values % 1 == 0).all():
            self.refuse(column, (values.abs() >= 2**53).to_numpy(), "an exact id. Store ids as text or integers")
            values = values.astype("int64")
        text = _text(values)
        self.refuse(column, text.str.contains("[\r\n]").to_numpy(bool), "an id. Is a quote left open?")
        codes, distinct = pd.factorize(text)
        return distinct.to_numpy(object)[codes]

    def numbers(self, columns: list[str], dtype: np.dtype, decimal: str | None) -> dict[str, np.ndarray]:
        found = {column: _plain_numbers(self.table[column]) for column in columns}
        numbers = {column: values for column, values in found.items() if values is not None}
        if len(numbers) < len(columns) or decimal == ",":
            texts = {
                c: _text(self.table[c]).str.lower() for c in columns if not pd.api.types.is_numeric_dtype(self.table[c])
            }
            decimal = decimal or self._decimal_mark(texts)
            numbers |= {
                c: self._spelled(c, text, decimal) for c, text in texts.items() if decimal == "," or c not in numbers
            }
        for column, values in numbers.items():
            self.refuse(column, np.abs(values) > np.finfo(dtype).max, "a finite number")
        return numbers

    def _decimal_mark(self, texts: dict[str, pd.Series]) -> str:
        """The mark that the table's unambiguous numbers use."""
        votes = {".": 0, ",": 0}
        for text in texts.values():
            clear = text[~text.str.fullmatch(EITHER_WAY)]
            for mark, other in (".,", ",."):
                votes[mark] += clear.str.fullmatch(
                    rf"[^{mark}]*[{mark}]\d+(e[+-]?\d+)? ?%?|[+-]?\d+([{other}]\d{{3}}){{2,}}"
                ).sum()
        if not any(votes.values()):
            for column, text in texts.items():
                wrong = (text.str.fullmatch(EITHER_WAY) & text.str.contains(",")).to_numpy(bool)
                self.refuse(column, wrong, "clearly a decimal or thousands. Pass decimal=',' or decimal='.'")
        return "," if votes[","] > votes["."] else "."

    def _spelled(self, column: str, text: pd.Series, decimal: str) -> np.ndarray:
        """Numbers as spreadsheets and people write them."""
        group = "[%s '’\u00a0\u202f]" % ("." if decimal == "," else ",")
        text = text.str.replace("−", "-").replace({"true": "1", "false": "0"})
        missing = text.isin(MISSING).to_numpy(bool)
        pattern = rf"[+-]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+| ?%)?"
        wrong = ~(missing | text.str.fullmatch(pattern).to_numpy(bool))
        self.refuse(
            column,
            wrong,
            "a number" + f". If it is no feature, pass ignore=[{column!r}]" * bool((wrong | missing).all()),
        )
        plain = text.str.replace(group, "", regex=True).str.replace(",", ".").str.replace("%", "e-2").mask(missing)
        return np.asarray(pa.array(plain).cast(pa.float64()))


def _text(values: pd.Series) -> pd.Series:
    return values.astype("string[pyarrow]").fillna("").str.strip()


def _blank(values: pd.Series) -> np.ndarray:
    return (values.isna() if pd.api.types.is_numeric_dtype(values) else _text(values) == "").to_numpy(bool)


def _plain_numbers(values: pd.Series) -> np.ndarray | None:
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(np.float64, na_value=np.nan)
    try:
        return np.asarray(pa.array(values.astype("string[pyarrow]")).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
