"""One compiled pass over LETOR text. It reads plain decimals, and hands every other token on as a word.

The text must end in a line feed. Every inner loop stops at one, so none can read past the text.
"""

import numpy as np

from ltrlib.core.compute import kernel

DONE, TOO_NARROW, BAD_NAME, ID_TOO_LARGE, REPEATED_ID, BAD_QID, WEIGHTED = range(7)
# A feature's token has that feature's id. These stand for the other tokens, and index an array from its end.
LABEL, QID, COMMENT = -1, -2, -3
TAB, LF, SPACE, HASH, MINUS, POINT, ZERO, COLON = b"\t\n #-.0:"
QID_NAME = np.frombuffer(b"qid:", np.uint8)
CASE_BIT = 32
# Up to this many digits, they and their power of ten are exact floats, so one division rounds rightly.
EXACT_DIGITS = 15
POWERS = 10.0 ** np.arange(EXACT_DIGITS + 1)
ONE = np.uint64(1)  # Unsigned positions skip Numba's check for negative ones.


@kernel
def _ends_token(byte: int) -> bool:
    return (byte == SPACE) | (byte == LF) | (byte == TAB) | (byte == HASH)


@kernel
def _digits(text: np.ndarray, at: np.uint64, number: int) -> tuple[int, np.uint64]:
    """`number` with the digits at `at` appended, and where they end."""
    while np.uint8(text[at] - ZERO) < 10:
        number = number * 10 + (text[at] - ZERO)
        at += ONE
    return number, at


@kernel
def _name(text: np.ndarray, start: np.uint64, too_large: int) -> tuple[int, np.uint64]:
    """The id of the token at `start`, and where its value starts."""
    number, at = _digits(text, start, 0)
    if text[at] == COLON and at > start:
        return too_large if at - start > EXACT_DIGITS else min(number, too_large), at + ONE
    at = start
    for letter in QID_NAME:
        if text[at] | CASE_BIT != letter:
            return COMMENT if text[start] == HASH else LABEL, start
        at += ONE
    return QID, at


@kernel
def _plain_number(text: np.ndarray, start: np.uint64) -> tuple[float, np.uint64]:
    """A number such as -12.5 and where it ends, or else NaN and `start`."""
    first = start + np.uint64(text[start] == MINUS)
    digits, point = _digits(text, first, 0)
    end = point
    if text[point] == POINT:
        digits, end = _digits(text, point + ONE, digits)
    if point == first or end - first > EXACT_DIGITS or not _ends_token(text[end]):
        return np.nan, start
    value = digits / POWERS[end - point - np.uint64(end > point)]
    return -value if first > start else value, end


@kernel
def scan(
    text: np.ndarray, X: np.ndarray, lines: np.ndarray, words: np.ndarray, letters: np.ndarray, last_row_of: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill each row of X by id, with the label last, and note that row's line in `lines`.

    `words` gets three rows: each word's row, its id, and where it starts in `letters`.
    `last_row_of` has an entry for each id. Returns a status, its place in the text, and the numbers of rows and words.
    """
    too_large = len(last_row_of) + COMMENT
    at = n_letters = np.uint64(0)
    n_rows = n_words = line = 0
    status = DONE
    while at < np.uint64(len(text)) and status == DONE:
        row = n_rows
        while True:
            while text[at] == SPACE or text[at] == TAB:
                at += ONE
            if text[at] == LF:
                break
            start = at
            name, at = _name(text, at, too_large)
            is_first = row == n_rows
            if name < 0:
                if name == LABEL and not is_first:
                    return BAD_NAME, np.int64(start), 0, 0
                if name == QID and (_ends_token(text[at]) or last_row_of[QID] == row):
                    return BAD_QID, np.int64(start), 0, 0
                if name == QID and not is_first and last_row_of[LABEL] != row:
                    return WEIGHTED, np.int64(start), 0, 0
            elif name == too_large or last_row_of[name] == row:
                return ID_TOO_LARGE if name == too_large else REPEATED_ID, np.int64(start), 0, 0
            last_row_of[name] = row
            if name != COMMENT:
                n_rows = row + 1
            if name >= X.shape[1] - 1:
                status = TOO_NARROW
            elif name >= LABEL:
                X[row, name], end = _plain_number(text, at)
                if end > at:
                    at = end
                    continue
            words[0, n_words] = row
            words[1, n_words] = name
            words[2, n_words] = n_letters
            n_words += row < n_rows
            while text[at] != LF and (name == COMMENT or not _ends_token(text[at])):
                letters[n_letters] = text[at]
                n_letters += np.uint64(row < n_rows)
                at += ONE
        lines[row] = line
        line += 1
        at += ONE
    words[2, n_words] = n_letters
    return status, 0, n_rows, n_words
