"""LETOR, SVMlight and RankLib files: `label qid:ID 1:value 2:value ... # comment`."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltrlib.core import limits
from ltrlib.core.compute import THREADED_CELLS, in_threads, progress, thread_count
from ltrlib.core.files import FormatError, PathLike, decode, read_blocks, read_text, replacing
from ltrlib.core.matrix import is_missing_mark, row_blocks
from ltrlib.data import letor_scanner as scanner
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.trec import require_one_word

CAUSES = {
    scanner.BAD_NAME: "expected a feature as id:value, not {token!r}",
    scanner.ID_TOO_LARGE: "the feature id in {token!r} is above the limit of {limit:,}",
    scanner.REPEATED_ID: "the feature id in {token!r} is repeated",
    scanner.BAD_QID: "{token!r} is an empty or second query id",
}


@dataclass
class _Block:
    """Some rows, with X indexed by feature id."""

    X: np.ndarray
    y: np.ndarray
    lines: np.ndarray
    qid: np.ndarray
    comments: bytes
    n_lines: int
    uses_id_0: bool


class _Fault(Exception):
    """A cause, at a line counted from the start of a block."""


def read_letor(path: Path, dtype: np.dtype, group_prefix: str = "", labelled: bool = True) -> RankingData:
    """Read a file. Queries that come from a `.query` file are numbered from 1, after `group_prefix`.

    Unless the rows must be `labelled`, labels that cannot be learned from are dropped and not refused.
    """
    blocks = _read_blocks(path, dtype)
    width = max((block.X.shape[1] for block in blocks), default=0)
    if not width:
        raise FormatError(f"{path}: found no row with a feature, such as '2 qid:1 1:0.5'")
    lines, y = (np.concatenate([block.lines for block in blocks]), np.concatenate([block.y for block in blocks]))
    has_qid, has_label = lines[:, scanner.QID] >= 0, lines[:, scanner.HAS_LABEL] > 0
    if not labelled and (not has_label.all() or (y < 0).any()):
        has_label[:] = False
    for wrong, cause in (
        (has_qid.any() & ~has_qid, "this row has no qid:, though others do"),
        (has_label.any() & ~has_label, "this row has no label, though others do"),
        (has_label & (y < 0), "labels must not be negative"),
    ):
        if wrong.any():
            raise FormatError.at(path, lines[wrong.argmax(), scanner.LINE], cause)
    qid = np.concatenate([block.qid for block in blocks]) if has_qid[0] else _groups(path, len(y), group_prefix)
    doc_id = _document_ids(b"".join(block.comments for block in blocks), qid)

    first_id = 0 if any(block.uses_id_0 for block in blocks) else 1
    X, row = np.zeros((len(y), width - first_id), dtype), len(y)
    while blocks:  # Each block is freed once it is copied.
        values = blocks.pop().X[:, first_id:]
        row -= len(values)
        X[row : row + len(values), : values.shape[1]] = values
    return RankingData(X, y if has_label[0] else None, qid, doc_id, range(first_id, width), path.name, sparse=True)


def _whole_lines(path: Path) -> Iterator[bytes]:
    rest: list[bytes] = []
    for number, block in enumerate(read_blocks(path)):
        if number == 0:
            if b"\0" in block[:4096]:
                raise FormatError.at(path, 1, "this is a binary or UTF-16 file. Save it as UTF-8 text")
            block = block.removeprefix(codecs.BOM_UTF8)
        if cut := block.rfind(b"\n") + 1:
            yield b"".join((*rest, memoryview(block)[:cut]))
            rest = []
        rest.append(block[cut:])
    if any(rest):
        yield b"".join((*rest, b"\n"))


def _read_blocks(path: Path, dtype: np.dtype) -> list[_Block]:
    def parse(text: bytes) -> _Block | _Fault:
        try:
            return _parse(text, path, dtype)
        except _Fault as fault:
            return fault

    blocks: list[_Block] = []
    texts, line, n_rows, width = iter(progress(_whole_lines(path), f"Reading {path.name}")), 1, 0, 0
    while batch := list(islice(texts, 2 * thread_count())):
        for block in in_threads(parse, batch, THREADED_CELLS):
            if isinstance(block, _Fault):
                raise FormatError.at(path, line + block.args[0], block.args[1])
            block.lines[:, scanner.LINE] += line
            line, n_rows, width = line + block.n_lines, n_rows + len(block.y), max(width, block.X.shape[1])
            limits.check_matrix(path, n_rows, width, dtype.itemsize)
            blocks.append(block)
    return blocks


def _parse(raw: bytes, path: Path, dtype: np.dtype) -> _Block:
    text = np.frombuffer(raw, np.uint8)
    room, width, status = scanner.count_rows(text), 0, scanner.TOO_NARROW
    y, lines = np.zeros(room), np.empty((room, 4), np.int64)
    comments, hard = np.empty(len(raw), np.uint8), np.empty((len(raw) // 2 + 1, 4), np.int64)
    while status == scanner.TOO_NARROW:
        X, last_row_of = np.zeros((room, width)), np.full(limits.MAX_FEATURE_ID + 1, -1)
        status, n_rows, line, n_hard, n_comment, top_id, at = scanner.scan(
            text, X, y, lines, comments, hard, last_row_of
        )
        limits.check_matrix(path, room, top_id + 1, dtype.itemsize)
        width = max(top_id + 1, width + width // 4)
    if status != scanner.DONE:
        token = decode(raw[at : at + 40].split()[0])
        raise _Fault(line, CAUSES[status].format(token=token, limit=limits.MAX_FEATURE_ID))

    largest = float(np.finfo(dtype).max)
    for row, column, start, stop in hard[:n_hard].tolist():
        word, is_label = raw[start:stop], column == scanner.LABEL_COLUMN
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not is_label and (word.upper() == b"NULL" or (abs(value) > 1e38 and is_missing_mark(value))):
            value = math.nan
        elif not abs(value) <= largest:
            what = "the label" if is_label else f"feature {column}"
            raise _Fault(lines[row, scanner.LINE], f"{what} must be a finite number, not {decode(word[:40])!r}")
        if is_label:
            y[row] = value
        else:
            X[row, column] = value

    lines = lines[:n_rows]
    new = lines[:, scanner.QID_END] > 0
    ids = decode(b"".join(b"\n" + raw[a:b] for a, b in lines[new, scanner.QID : scanner.QID_END + 1].tolist()))
    qid = np.array(ids.split("\n"), dtype=object)[new.cumsum()]
    X = X[:n_rows, : top_id + 1].astype(dtype, copy=False)
    return _Block(X, y[:n_rows], lines, qid, comments[:n_comment].tobytes(), line, last_row_of[0] >= 0)


def _document_ids(comments: bytes, qid: np.ndarray) -> np.ndarray | None:
    """LETOR's `docid = ID`, or else RankLib's first word, if every row has one."""
    if len(comments) == len(qid):
        return None
    text = decode(comments)
    for pattern in (r"#docid = (\S+)", r"#(?:.*?\b)??(?i:docid)[ \t]*[=:][ \t]*(\S+).*", r"#[ \t]*(\S+).*"):
        ids = re.findall(pattern, text)
        if len(ids) == len(qid) and ("docid" in pattern or not pd.MultiIndex.from_arrays((qid, ids)).has_duplicates):
            return np.array(ids, dtype=object)
    return None


def group_file(path: Path) -> Path | None:
    """The file beside `path` that gives each query's number of rows, as LightGBM and XGBoost have it."""
    stems = (path.name, path.name.removesuffix(".gz"), path.stem)
    candidates = (path.with_name(stem + suffix) for stem in stems for suffix in (".query", ".group"))
    return next((file for file in candidates if file.is_file()), None)


def _groups(path: Path, n_rows: int, prefix: str) -> np.ndarray:
    beside = group_file(path)
    if beside is None:
        raise FormatError(f"{path}: the rows have no qid:, and there is no {path.name}.query or .group beside it")
    sizes: list[int] = []
    for number, line in enumerate(read_text(beside).splitlines(), 1):
        if not re.fullmatch(r"\s*\d*\s*", line):
            raise FormatError.at(beside, number, f"expected a query's number of rows, not {line[:40]!r}")
        sizes += map(int, line.split())
    if sum(sizes) != n_rows:
        raise FormatError(f"{beside}: the queries add up to {sum(sizes):,} rows, but {path.name} has {n_rows:,}")
    return np.array([f"{prefix}{q + 1}" for q in range(len(sizes))]).astype(object).repeat(sizes)


def write_letor(path: PathLike, data: RankingData) -> None:
    """Write `data` as a LETOR file that reads back exactly. Named features are numbered from 1."""
    require_one_word("query id", data.queries.ids, also="#")
    require_one_word("document id", data.doc_id)
    numbered = all(re.fullmatch(r"0|[1-9]\d{0,3}", name) for name in data.feature_names)
    ids = list(map(int, data.feature_names)) if numbered else list(range(1, data.X.shape[1] + 1))
    order, tags = np.argsort(ids), pa.array([f" {i}:" for i in sorted(ids)])
    with replacing(path) as file:
        for block in progress(row_blocks(len(data), 2048), f"Writing {Path(path).name}"):
            X = data.X[block][:, order].astype(np.float64)
            # Arrow prints the shortest exact digits, several times faster than Python does.
            values = pa.array(X.ravel(), from_pandas=True).cast(pa.string()).fill_null("NULL")
            tagged = pa.concat_arrays([tags] * len(X))
            cells = pc.binary_join_element_wise(tagged, values, "")
            features = pc.binary_join(pa.ListArray.from_arrays(np.arange(len(X) + 1) * len(ids), cells), "")
            labels = [""] * len(X) if data.y is None else [f"{y:.17g} " for y in data.y[block]]
            rows = zip(labels, data.qid[block], features.to_pylist(), data.doc_id[block], strict=True)
            file.write("".join(f"{y}qid:{qid}{x} #docid = {doc}\n" for y, qid, x, doc in rows).encode())
