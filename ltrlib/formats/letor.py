"""Reading LETOR, SVMlight and RankLib files: `label qid:ID 1:value 2:value ... # comment`."""

import codecs
import re
import sys
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ltrlib.core import limits
from ltrlib.core.checks import FormatError
from ltrlib.core.compute import THREADED_CELLS, in_threads, progress, thread_count
from ltrlib.data.hints import Hints
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.unjudged import judged_rows, refuse_unjudged
from ltrlib.formats import comments
from ltrlib.formats.files import decode, read_blocks, read_text
from ltrlib.formats.letor_block import Block, parse_block
from ltrlib.formats.letor_scanner import LF

# Joined files have byte order marks inside, and text from a web page has no-break spaces.
REPLACEMENTS = {codecs.BOM_UTF8: b"", "\N{NO-BREAK SPACE}".encode(): b" ", b"\r\n": b"\n", b"\r": b"\n"}


def read_letor(path: Path, hints: Hints, group_prefix: str = "") -> RankingData:
    """Read a file. Queries that come from a `.query` file are numbered from 1, after `group_prefix`."""
    blocks = _read_blocks(path, np.dtype(hints.dtype))
    if not blocks:
        raise FormatError(f"{path}: found no row, such as '2 qid:1 1:0.5'")
    if not any(block.X.size for block in blocks):
        raise FormatError(f"{path}: it has no features, only judgments. Add them to each row, as in '2 qid:1 1:0.5'")
    y = np.concatenate([block.y for block in blocks])
    lines = np.concatenate([block.lines for block in blocks])
    ids = decode(b"".join(block.qid for block in blocks)).split("\n")
    # Interned, the rows of a query share one string.
    qid = np.fromiter(map(sys.intern, map(str.strip, ids)), object, len(y))
    text = decode(b"".join(block.comments for block in blocks))

    def refuse(is_wrong: np.ndarray, expected: str) -> None:
        if is_wrong.any():
            raise FormatError.at(path, lines[is_wrong.argmax()], f"expected {expected}")

    refuse_unjudged(y, hints, refuse)
    if any(qid):
        refuse(qid == "", "a qid:, as other rows have")
    else:
        qid = _groups(path, len(y), group_prefix)
    doc_id = None
    if "#" in text:
        qid = comments.query_ids(text, qid)
        doc_id = comments.document_ids(text, qid, path)

    if unused := [file.name for suffix in (".weight", ".position") if (file := Path(f"{path}{suffix}")).exists()]:
        warnings.warn(
            f"{path}: {' and '.join(unused)} beside it will not be used. Weights and positions are read from the "
            "columns of a table",
            stacklevel=2,
        )
    X, feature_ids = _matrix(blocks, len(y))
    return judged_rows(RankingData(X, None, qid, doc_id, feature_ids, path.name, sparse=True), y, hints)


def _matrix(blocks: list[Block], n_rows: int) -> tuple[np.ndarray, range]:
    """The features and their ids. This empties `blocks`, so that each is freed once it is copied."""
    first_id = 0 if any(block.uses_id_0 for block in blocks) else 1
    ids = range(first_id, max(block.X.shape[1] for block in blocks))
    X = np.zeros((n_rows, len(ids)), blocks[0].X.dtype)
    while blocks:
        values = blocks.pop().X[:, first_id:]
        X[n_rows - len(values) : n_rows, : values.shape[1]] = values
        n_rows -= len(values)
    return X, ids


def _pieces(path: Path) -> Iterator[tuple[range, bytes]]:
    """The text in pieces of whole lines, each after the numbers of its lines."""
    lines = range(1)
    rest = b""
    for block in chain(read_blocks(path), [b"\n"]):
        if lines.stop == 1 and b"\0" in block[:4096]:
            raise FormatError.at(path, 1, "this is a binary or UTF-16 file. Save it as UTF-8 text")
        cut = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        if cut:
            text = rest + memoryview(block)[:cut]
            rest = b""
            for old, new in REPLACEMENTS.items():
                if old[:1] in text:  # The search for one byte is many times faster.
                    text = text.replace(old, new)
            lines = range(lines.stop, lines.stop + np.count_nonzero(np.frombuffer(text, np.uint8) == LF))
            yield lines, text
        rest += block[cut:]
        if len(rest) > limits.MAX_LINE_BYTES:
            raise FormatError(f"{path}: a line is above the limit of {limits.MAX_LINE_BYTES / 2**20:g} MiB")


def _read_blocks(path: Path, dtype: np.dtype) -> list[Block]:
    blocks = []
    pieces = progress(_pieces(path), f"Reading {path.name}")
    n_rows = width = comment_bytes = 0
    while batch := list(islice(pieces, 2 * thread_count())):
        for block in filter(None, in_threads(lambda piece: parse_block(path, dtype, *piece), batch, THREADED_CELLS)):
            n_rows += len(block.y)
            width = max(width, block.X.shape[1])
            comment_bytes += len(block.comments)
            limits.check_matrix(path, n_rows, width, dtype.itemsize)
            limits.check_text(path, comment_bytes)
            blocks.append(block)
    return blocks


def _groups(path: Path, n_rows: int, prefix: str) -> np.ndarray:
    """The query ids, from the file beside `path` that gives each query's number of rows, as LightGBM has it."""
    stems = (path.name, path.name.removesuffix(".gz"), path.stem)
    candidates = (path.with_name(stem + suffix) for stem in stems for suffix in (".query", ".group"))
    beside = next(filter(Path.is_file, candidates), None)
    if beside is None:
        raise FormatError(
            f"{path}: the rows have no qid:, and there is no {path.name}.query or {path.name}.group beside it"
        )
    sizes: list[int] = []
    for number, line in enumerate(read_text(beside).splitlines(), 1):
        if not re.fullmatch(r"\s*\d*\s*", line):
            raise FormatError.at(beside, number, f"expected a query's number of rows, not {line[:40]!r}")
        sizes += map(int, line.split())
    if sum(sizes) != n_rows:
        raise FormatError(f"{beside}: the queries add up to {sum(sizes):,} rows, but {path.name} has {n_rows:,}")
    return np.array([f"{prefix}{q + 1}" for q in range(len(sizes))]).astype(object).repeat(sizes)
