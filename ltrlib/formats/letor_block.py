"""From some lines of LETOR text to their rows: the scanner reads most values, and Arrow the rest."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltrlib.core import limits
from ltrlib.core.checks import FormatError
from ltrlib.core.matrix import is_missing_mark
from ltrlib.data.values import FAILED_FORMULAS
from ltrlib.formats import letor_scanner as scanner
from ltrlib.formats.files import decode
from ltrlib.formats.letor_scanner import COMMENT, LABEL, QID

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
LOST_LABEL = re.compile(rf"({'|'.join(map(re.escape, FAILED_FORMULAS))})[ \t]+(?i:qid:|\d+:)".encode())
CAUSES = {
    scanner.BAD_NAME: "expected a feature as id:value, not {token!r}",
    scanner.ID_TOO_LARGE: "the feature id in {token!r} is above the limit of {limit:,}",
    scanner.REPEATED_ID: "the feature id in {token!r} is repeated",
    scanner.BAD_QID: "{token!r} is an empty or second query id",
    scanner.WEIGHTED: "what comes before {token!r} must be a plain label. If it is label:weight, remove the weights",
}


class Block(NamedTuple):
    """Some rows, with X indexed by feature id. A row with no label has NaN. `qid` and `comments` have a line a row."""

    X: np.ndarray
    y: np.ndarray
    lines: np.ndarray
    qid: bytes
    comments: bytes
    uses_id_0: bool


def parse_block(path: Path, dtype: np.dtype, all_lines: range, text: bytes) -> Block | None:
    """The rows in a piece of text, if it has any."""
    lines = np.empty(len(all_lines), np.int64)
    word_table = np.empty((3, len(text)), np.int32)
    letters = np.empty(len(text), np.uint8)

    def error(place: int, cause: str) -> FormatError:
        return FormatError.at(path, all_lines[text.count(b"\n", 0, place)], cause)

    # The first row that has a higher id stops the scan, which starts again with room for it.
    room = 0
    status = scanner.TOO_NARROW
    while status == scanner.TOO_NARROW:
        X = np.zeros((len(lines), room + 1))
        X[:, LABEL] = np.nan
        last_row_of = np.full(limits.MAX_FEATURE_ID + 1 - COMMENT, -1)
        found = scanner.scan(np.frombuffer(text, np.uint8), X, lines, word_table, letters, last_row_of)
        status, at, n_rows, n_words = found
        width = np.flatnonzero(last_row_of[:COMMENT] >= 0).max(initial=-1) + 1
        limits.check_matrix(path, len(lines), width, dtype.itemsize)
        room = max(width, room + room // 4)
    if status != scanner.DONE:
        raise error(at, CAUSES[status].format(token=decode(text[at : at + 40].split()[0]), limit=limits.MAX_FEATURE_ID))
    # A row whose label is a spreadsheet's error looks like a comment.
    if n_rows < len(lines) and (lost := LOST_LABEL.search(text)):
        raise error(lost.start(), f"the label must be a finite number, not {lost[1].decode()!r}")
    if not n_rows:
        return None

    lines = all_lines.start + lines[:n_rows]
    rows, ids, _ = word_table[:, :n_words]
    words = pa.Array.from_buffers(pa.binary(), n_words, [None, pa.py_buffer(word_table[2]), pa.py_buffer(letters)])
    qid, notes = (_a_line_a_row(words.filter(ids == name), rows[ids == name], n_rows) for name in (QID, COMMENT))

    # The other words are numbers that are long or unusual, gaps, or mistakes.
    is_value = ids >= LABEL
    rows, ids, words = rows[is_value], ids[is_value], words.filter(is_value)
    X[rows, ids] = values = _as_floats(words)
    for at in np.flatnonzero(~(np.abs(values) < 1e38)).tolist():
        word = decode(words[at].as_py()[:40])
        if ids[at] != LABEL and (word.upper() == "NULL" or is_missing_mark(values[at])):
            X[rows[at], ids[at]] = np.nan
        elif not abs(values[at]) <= np.finfo(dtype).max:
            what = "the label" if ids[at] == LABEL else f"feature {ids[at]}"
            raise FormatError.at(path, lines[rows[at]], f"{what} must be a finite number, not {word!r}")
    features = X[:n_rows, :width].astype(dtype, copy=False)
    return Block(features, X[:n_rows, LABEL].copy(), lines, qid, notes, last_row_of[0] >= 0)


def _a_line_a_row(words: pa.Array, rows: np.ndarray, n_rows: int) -> bytes:
    """The line of a row that has no such word is empty."""
    lines = np.full(n_rows + 1, b"", dtype=object)
    lines[rows] = words.to_numpy(zero_copy_only=False)
    return b"\n".join(lines)


def _as_floats(words: pa.Array) -> np.ndarray:
    """NaN for a word that is no number."""
    try:
        return np.asarray(words.cast(pa.float64()))
    except pa.ArrowInvalid:
        return np.asarray(pc.if_else(pc.match_substring_regex(words, NUMBER), words, b"nan").cast(pa.float64()))
