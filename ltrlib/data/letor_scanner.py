"""One compiled pass over LETOR text.

The text must end in a line feed. Every inner loop stops at a line end, so none can read past the text.
"""

import numpy as np

from ltrlib.core.compute import kernel

DONE, TOO_NARROW, BAD_NAME, ID_TOO_LARGE, REPEATED_ID, BAD_QID = range(6)
# The columns of `lines`. QID is -1 where a row has none, and QID_END is 0 where it repeats the row above.
LINE, QID, QID_END, HAS_LABEL = range(4)
LABEL_COLUMN = -1
TAB, LF, CR, SPACE, HASH, PLUS, MINUS, POINT, ZERO, NINE, COLON = b"\t\n\r #+-.09:"
LOWER_D, LOWER_E, LOWER_I, LOWER_Q, CASE_BIT = *b"deiq", 32
POWERS = np.array([float(10**k) for k in range(23)])
ONE = np.uint64(1)  # Unsigned positions skip Numba's check for negative ones.


@kernel
def count_rows(text: np.ndarray) -> int:
    """How many lines are not empty."""
    count = 0
    for i in range(len(text) - 1):
        here, after = text[i], text[i + 1]
        count += (here != LF) & (here != CR) & ((after == LF) | (after == CR))
    return count


@kernel
def _ends_token(byte: int) -> bool:
    return (byte == SPACE) | (byte == LF) | (byte == TAB) | (byte == CR) | (byte == HASH)


@kernel
def _halves(x: float) -> tuple[float, float]:
    high = 134217729.0 * x - (134217729.0 * x - x)
    return high, x - high


@kernel
def _to_float(digits: int, exponent: int) -> float:
    """digits × 10^exponent, correctly rounded, or NaN where that is not certain."""
    if digits <= 2**53 and -22 <= exponent <= 22:  # Both are exact, so there is one rounding.
        return digits / POWERS[-exponent] if exponent < 0 else digits * POWERS[exponent]
    if not -22 <= exponent <= 0:
        return np.nan
    # Divide, then correct by the remainder, which Dekker's product gives exactly.
    power, rounded = POWERS[-exponent], float(digits)
    quotient = rounded / power
    (a, b), (c, d), product = _halves(quotient), _halves(power), quotient * power
    remainder = (rounded - product) - (a * c - product + a * d + b * c + b * d) + (digits - np.int64(rounded))
    below, above = quotient + remainder / power * (1 - 1e-9), quotient + remainder / power * (1 + 1e-9)
    return below if below == above else np.nan


@kernel
def scan(
    text: np.ndarray,
    max_id: int,
    X: np.ndarray,
    y: np.ndarray,
    lines: np.ndarray,
    comments: np.ndarray,
    hard: np.ndarray,
    last_row_of: np.ndarray,
) -> tuple[int, int, int, int, int, int, int]:
    """Fill X (by feature id), y, `lines`, and `comments` with a line for each row.

    Values that are not plain numbers go to `hard` as (row, column, start, stop), for Python to read.
    Returns a status, the rows, lines, hard values and comment bytes so far, the largest id, and a position.
    """
    at, row, line, n_hard, n_comment, top_id = np.uint64(0), 0, 0, 0, 0, -1
    last_qid = last_qid_end = np.uint64(0)
    while at < np.uint64(len(text)):
        n_tokens = 0
        while True:
            while text[at] == SPACE or text[at] == TAB:
                at += ONE
            if _ends_token(text[at]):
                break
            if not n_tokens:
                lines[row, LINE], lines[row, QID], lines[row, QID_END], lines[row, HAS_LABEL] = line, -1, 0, 0
            n_tokens += 1
            token, column = at, 0
            while ZERO <= text[at] <= NINE:
                column = min(column * 10 + (text[at] - ZERO), max_id + 1)
                at += ONE
            if text[at] == COLON and at > token:
                if column > max_id or last_row_of[column] == row:
                    return (
                        ID_TOO_LARGE if column > max_id else REPEATED_ID,
                        row,
                        line,
                        0,
                        0,
                        0,
                        np.int64(token),
                    )
                last_row_of[column], top_id = row, max(top_id, column)
                at += ONE
            elif (
                text[token] | CASE_BIT == LOWER_Q
                and text[token + ONE] | CASE_BIT == LOWER_I
                and text[token + np.uint64(2)] | CASE_BIT == LOWER_D
                and text[token + np.uint64(3)] == COLON
            ):
                at = start = token + np.uint64(4)
                same = True
                while not _ends_token(text[at]):
                    same &= text[at] == text[last_qid + (at - start)]
                    at += ONE
                if at == start or lines[row, QID] >= 0:
                    return BAD_QID, row, line, 0, 0, 0, np.int64(token)
                same &= at - start == last_qid_end - last_qid
                lines[row, QID], lines[row, QID_END] = np.int64(start), 0 if same else np.int64(at)
                last_qid, last_qid_end = start, at
                continue
            elif n_tokens == 1:
                at, column, lines[row, HAS_LABEL] = token, LABEL_COLUMN, 1
            else:
                return BAD_NAME, row, line, 0, 0, 0, np.int64(token)

            start, negative = at, text[at] == MINUS
            at += np.uint64(negative or text[at] == PLUS)
            first, digits, exponent, fits = at, 0, 0, True
            while ZERO <= text[at] <= NINE:
                fits &= digits < 9 * 10**17
                digits = digits * 10 + (text[at] - ZERO)
                at += ONE
            n_digits = np.int64(at - first)
            if text[at] == POINT:
                at += ONE
                first = at
                while ZERO <= text[at] <= NINE:
                    fits &= digits < 9 * 10**17
                    digits = digits * 10 + (text[at] - ZERO)
                    at += ONE
                exponent = -np.int64(at - first)
                n_digits -= exponent
            if text[at] | CASE_BIT == LOWER_E:
                at += ONE
                sign, power = -1 if text[at] == MINUS else 1, 0
                at += np.uint64(text[at] == MINUS or text[at] == PLUS)
                fits &= ZERO <= text[at] <= NINE
                while ZERO <= text[at] <= NINE:
                    fits &= power < 1000
                    power = power * 10 + (text[at] - ZERO)
                    at += ONE
                exponent += sign * power
            value = _to_float(digits, exponent) if fits and n_digits and _ends_token(text[at]) else np.nan
            if not value < 1e38:  # Also what float32 might not hold.
                while not _ends_token(text[at]):
                    at += ONE
                hard[n_hard, 0], hard[n_hard, 1], hard[n_hard, 2], hard[n_hard, 3] = row, column, start, at
                n_hard += 1
            elif column == LABEL_COLUMN:
                y[row] = -value if negative else value
            elif column < X.shape[1]:
                X[row, column] = -value if negative else value

        if top_id >= X.shape[1]:
            return TOO_NARROW, row, line, 0, 0, top_id, 0
        while text[at] != LF and text[at] != CR:
            comments[n_comment] = text[at]
            n_comment += n_tokens > 0
            at += ONE
        if n_tokens:
            comments[n_comment] = LF
            n_comment, row = n_comment + 1, row + 1
        at += np.uint64(2 if text[at] == CR and text[at + ONE] == LF else 1)
        line += 1
    return DONE, row, line, n_hard, n_comment, top_id, 0
