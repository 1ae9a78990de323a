"""The cells of a table, read as ids, text or numbers. Every error names its cell."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ltrlib.core.files import FormatError
from ltrlib.core.matrix import is_missing_mark

MISSING = ["", "null", "na", "n/a", "#n/a", "nan", "none"]
# Numbers such as 1,234 and 1.234, in which the mark could be either a decimal or a thousands separator.
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# What someone meant as a number, whether or not we can read it.
MEANT_AS_NUMBER = "[-+−$€£¥ ]*[\\d.,'’ \u00a0\u202f]*\\d[.,]?(e[+-]?\\d+)? ?[%$€£¥]?|true|false|[+-]?inf"
SAMPLE_SIZE = 2000


class Cells:
    """A table without its empty rows and columns. `place` says where a row, counted from 0, is in the user's file."""

    def __init__(self, table: pd.DataFrame, place: Callable[[int], str]) -> None:
        if any(level is not None and level not in table.columns for level in table.index.names):
            table = table.reset_index()
        table = _without_empty_rows(table.reset_index(drop=True))
        if table.empty:
            raise FormatError(f"{place(0)}: the table has no rows")

        header = [str(column).strip() for column in table.columns]
        for position, name in enumerate(header):
            if name and header.index(name) < position:
                raise FormatError(f"{place(-1)}: two columns are named {name!r}")
            if not name and any(header[:position]) and not _is_blank(table.iloc[:, position]).all():
                raise FormatError(f"{place(-1)}: column {position + 1} has values but no name")
        named = [position for position, name in enumerate(header) if name]
        self.header = [header[position] for position in named]
        self.table = table.iloc[:, named].set_axis(self.header, axis=1)
        self.place = place
        self._plain: dict[str, np.ndarray | None] = {}

    def __len__(self) -> int:
        return len(self.table)

    def refuse(self, column: str, is_wrong: np.ndarray, expected: str) -> None:
        """Raise an error for the first wrong cell, if there is one."""
        if is_wrong.any():
            at = int(np.argmax(is_wrong))
            cell = str(self.table[column].iloc[at])[:40]
            raise FormatError(f"{self.place(self.table.index[at])}: column {column!r} holds {cell!r}, not {expected}")

    def n_distinct(self, columns: Sequence[str]) -> int:
        """How many different combinations of values these columns hold."""
        return len(pd.DataFrame({column: self.text(column) for column in columns}).drop_duplicates())

    def text(self, column: str) -> pd.Series:
        return as_text(self.table[column])

    def ids(self, column: str) -> np.ndarray:
        values = self.table[column]
        self.refuse(column, _is_blank(values), "an id")
        if pd.api.types.is_float_dtype(values):
            self.refuse(column, (values.abs() >= 2**53).to_numpy(), "an exact id. Store ids as text or integers")
        text = self.text(column)
        self.refuse(column, text.str.contains("[\r\n]").to_numpy(bool), "an id. Is a quote left open?")
        codes, distinct = pd.factorize(text)
        return distinct.to_numpy(object)[codes]

    def holds_numbers(self, column: str) -> bool:
        """Whether at least half of the cells look like numbers. The rest are then typos, and not text."""
        if isinstance(self.table[column].dtype, pd.CategoricalDtype):
            return False
        if self._plain_numbers(column) is not None:
            return True
        text = self.text(column).str.lower()
        filled = text[~text.isin(MISSING)]
        sample = filled.iloc[:: max(1, len(filled) // SAMPLE_SIZE)]
        return sample.empty or sample.str.fullmatch(MEANT_AS_NUMBER).mean() >= 0.5

    def decimal_mark(self, columns: Sequence[str], otherwise: str | None = None) -> str:
        """The mark that these columns' unambiguous numbers use. Where there are none, it is `otherwise`."""
        if otherwise != "," and all(self._plain_numbers(column) is not None for column in columns):
            return "."
        written = [column for column in columns if not pd.api.types.is_numeric_dtype(self.table[column])]
        texts = {column: self.text(column).str.lower() for column in written}
        votes = {".": 0, ",": 0}
        for text in texts.values():
            unambiguous = text[~text.str.fullmatch(EITHER_WAY)]
            for mark, other in (".,", ",."):
                has_decimals = rf"[^{mark}]*[{mark}]\d+(e[+-]?\d+)? ?%?"
                has_millions = rf"[+-]?\d+([{other}]\d{{3}}){{2,}}"
                votes[mark] += unambiguous.str.fullmatch(f"{has_decimals}|{has_millions}").sum()
        if any(votes.values()):
            return "," if votes[","] > votes["."] else "."
        if otherwise:
            return otherwise
        for column, text in texts.items():
            is_ambiguous = (text.str.fullmatch(EITHER_WAY) & text.str.contains(",")).to_numpy(bool)
            self.refuse(column, is_ambiguous, "clearly a decimal or thousands. Pass decimal=',' or decimal='.'")
        return "."

    def numbers(self, column: str, decimal: str, dtype: np.dtype, advice: str = "") -> np.ndarray:
        """A column's numbers, with NaN where one is missing. `advice` follows the error for a cell that is not one."""
        is_typed = pd.api.types.is_numeric_dtype(self.table[column])
        values = self._plain_numbers(column) if is_typed or decimal == "." else None
        if values is None:
            values = self._spelled_numbers(column, decimal, advice)
        if (np.abs(values) > 1e38).any():
            values = np.where(is_missing_mark(values), np.nan, values)
            self.refuse(column, np.abs(values) > np.finfo(dtype).max, "a finite number")
        return values

    def _plain_numbers(self, column: str) -> np.ndarray | None:
        """Numbers as programs write them, or None if the column holds anything else."""
        if column not in self._plain:
            values = self.table[column]
            if pd.api.types.is_numeric_dtype(values):
                self._plain[column] = values.to_numpy(np.float64, na_value=np.nan)
            else:
                try:
                    self._plain[column] = np.asarray(pa.array(values.astype("string[pyarrow]")).cast(pa.float64()))
                except pa.ArrowInvalid:
                    self._plain[column] = None
        return self._plain[column]

    def _spelled_numbers(self, column: str, decimal: str, advice: str) -> np.ndarray:
        """Numbers as spreadsheets and people write them."""
        thousands = "[%s '’\u00a0\u202f]" % ("." if decimal == "," else ",")
        whole_part = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
        pattern = rf"[+-]?({whole_part}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+| ?%)?"
        text = self.text(column).str.lower().str.replace("−", "-").replace({"true": "1", "false": "0"})
        is_missing = text.isin(MISSING).to_numpy(bool)
        self.refuse(column, ~(is_missing | text.str.fullmatch(pattern).to_numpy(bool)), f"a number{advice}")
        plain = text.str.replace(thousands, "", regex=True).str.replace(",", ".").str.replace("%", "e-2")
        return np.asarray(pa.array(plain.mask(is_missing)).cast(pa.float64()))


def as_text(values: pd.Series) -> pd.Series:
    """Stripped text, in which a gap is empty. 7.0 is "7", since one gap turns a column of integers into floats."""
    if pd.api.types.is_float_dtype(values):
        return values.astype("string[pyarrow]").str.removesuffix(".0").fillna("")
    return values.astype("string[pyarrow]").fillna("").str.strip()


def _is_blank(values: pd.Series) -> np.ndarray:
    return (values.isna() if pd.api.types.is_numeric_dtype(values) else as_text(values) == "").to_numpy(bool)


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    is_empty = np.ones(len(table), dtype=bool)
    for position in range(table.shape[1]):
        is_empty[is_empty] = _is_blank(table.iloc[:, position][is_empty])
        if not is_empty.any():
            return table
    return table[~is_empty]
