"""What a single value means: a gap, a number or a category. Files, DataFrames and requests share these rules."""

import re
import unicodedata
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# pandas reads these as missing too, so a file and its DataFrame agree. Among numbers, their case does not count.
GAPS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaN", "nan", "NaT")
# What a spreadsheet leaves where a formula failed. It looks like a comment, but stands for a value that is lost.
FAILED_FORMULAS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
# What someone meant as a number, whether or not we can read it.
MEANT_AS_NUMBER = "[-+−$€£¥ ]*[\\d.,'’ \u00a0\u202f]*\\d[.,]?(e[+-]?\\d+)? ?[%$€£¥]?|true|false|[+-]?inf"
# Numbers such as 1,234 and 1.234, in which the mark could be either a decimal or a thousands separator.
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    r"\d{4}-\d\d-\d\d|\d{4}/\d\d?/\d\d?|\d\d?/\d\d?/\d{2,4}|\d\d?\.\d\d?\.(\d\d){1,2}\b"
    rf"|\d\d?[ -]{MONTH}[ -]\d\d|{MONTH} \d\d?, \d{{4}}"
)
FRACTION = re.compile(r"-?\d+[.,]\d+")
FIRST_ROWS = 100


def category_of(value: Any) -> str:
    """The one spelling of a category, however a program has typed or written it. A gap is "".

    >>> [category_of(value) for value in (2, 2.0, "2.0", "2,0", True, "TRUE", " Acme", "NA", None)]
    ['2', '2', '2', '2', 'true', 'true', 'Acme', '', '']
    """
    text = str(value.value if isinstance(value, Enum) else value).strip()
    if FRACTION.fullmatch(text):
        return text.replace(",", ".").removesuffix(".0")
    if text.lower() in ("true", "false"):
        return text.lower()
    return "" if text in GAPS else text


def as_categories(values: pd.Series) -> pd.Categorical:
    """`category_of` each value. A column has few distinct ones, so only those are looked at."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.Categorical(list(map(category_of, distinct.to_numpy())))[codes]


def folded(text: str) -> str:
    """What is left of a text less its case, Unicode form, kind of quotes, final full stop and padding zeros."""
    if re.fullmatch(r"\d{1,15}(\.\d+)?", text):
        return str(float(text))
    return unicodedata.normalize("NFKC", text).lower().rstrip(".").replace("'", '"')


def is_typed_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal | np.number | np.bool_)


def as_text(values: pd.Series) -> pd.Series:
    """Stripped text, in which a gap is empty. 7.0 is "7", since one gap turns a column of integers into floats."""
    text = values.astype("string[pyarrow]").fillna("")
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(values) else text.str.strip()


def as_floats(text: pd.Series, decimal: str = ".") -> np.ndarray:
    """Numbers as programs write them. Anything else raises ArrowInvalid."""
    cells = pa.array(text.array)
    cells = pc.if_else(pc.equal(cells, ""), "nan", cells)  # With None, Arrow before 24 garbles a sliced array.
    if decimal == ",":  # A point then marks thousands, which programs do not write.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    cells[:FIRST_ROWS].cast(pa.float64())  # Arrow goes on after a failure, and slowly. Words fail here, at once.
    return np.asarray(cells.cast(pa.float64()))


def usual_mark(text: pd.Series) -> str | None:
    """The decimal mark of most of the numbers that can be read in only one way, if there are any."""
    unambiguous = text[~text.str.fullmatch(EITHER_WAY)]
    votes = {}
    for mark, other in (".,", ",."):
        has_decimals = rf"[^{mark}]*[{mark}]\d+([eE][+-]?\d+)? ?%?"
        has_millions = rf"[+-]?\d+([{other}]\d{{3}}){{2,}}"
        votes[mark] = unambiguous.str.fullmatch(f"{has_decimals}|{has_millions}").sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
