"""CSV and TSV files: finding the header, and the line of a cell."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ltrlib.core.files import FormatError, read_text
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.roles import Hints
from ltrlib.data.tables import from_table

SEPARATORS = ",;\t|"
TITLE_LINES = 50


def find_header(text: str, hints: Hints) -> tuple[int, str, list[str]] | None:
    """The offset, separator and names of the widest early line that names a query column."""
    candidates = []
    for line in islice(re.finditer(r"[^\r\n]+", text), TITLE_LINES):
        for separator in SEPARATORS:
            names = next(csv.reader([line[0][:100_000]], delimiter=separator, skipinitialspace=True))
            if len(names) > 1 and hints.query_columns(names):
                candidates.append((line.start(), separator, names))
    return max(candidates, key=lambda header: sum(map(bool, header[2])), default=None)


def read_delimited(path: Path, dtype: np.dtype | None, hints: Hints) -> RankingData:
    text = read_text(path)
    if (header := find_header(text, hints)) is None:
        wanted = f"the column {hints.query[0]!r}" if hints.query else "a query column. Call it qid, or pass query="
        raise FormatError.at(path, 1, f"found no header with {wanted}. The file starts {text[:80]!r}")
    start, separator, names = header
    title_lines, body = len(re.findall(r"\r\n?|\n", text[:start])), text[start:].encode()
    del text

    def is_filler(line: str) -> bool:
        return not line.strip(separator + " \t\x1a") or line.startswith("#")

    def records() -> Iterator[tuple[int, list[str]]]:
        """Only an error needs line numbers, so they are counted only then."""
        reader, line = (csv.reader(io.StringIO(body.decode(), newline=""), delimiter=separator), title_lines + 1)
        try:
            for cells in reader:
                yield line, cells
                line = title_lines + reader.line_num + 1
        except csv.Error as error:
            raise FormatError.at(path, line, f"{error}. Is a quote left open?") from None

    def place(row: int) -> str:
        lines = (line for line, cells in records() if len(cells) == len(names))
        return f"{path}, line {next(islice(lines, row + 1, None), title_lines + 1)}"

    positions = list(map(str, range(len(names))))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=positions, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if is_filler(row.text) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        for line, cells in records():
            if len(cells) != len(names) and not is_filler(separator.join(cells)):
                raise FormatError.at(
                    path, line, f"this row has {len(cells)} cells, and the header {len(names)}"
                ) from None
        raise FormatError(f"{path}: {error}") from None
    frame = table.slice(1).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).set_axis(names, axis=1)
    return from_table(frame, path.name, dtype, hints, place)
