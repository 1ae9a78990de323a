"""One file of documents, queries or judgments, in any format but TREC's SGML."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from ltrlib.core.files import FormatError, PathLike, decode, extension, read_text
from ltrlib.data.trec import parse_qrels
from ltrlib.text import sgml
from ltrlib.text.collection import Document

# A line's number, and what it holds.
Numbered = Iterator[tuple[int, Document]]
_ID_HEADING = re.compile(r"(?i)(q|query|topic|doc|document|p|corpus)?[ _-]?(id|no|number)")


def contents(file: Any) -> str:
    """The text of a file, which may be inside a zip."""
    return read_text(file) if isinstance(file, Path) else decode(file.read_bytes())


def read_json_lines(file: Any) -> Numbered:
    """BEIR's records, with _id, text and perhaps title."""
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                    fields = [_as_text(value) for value in (record["_id"], record.get("title"), record["text"])]
                except (ValueError, KeyError, TypeError, RecursionError) as error:
                    cause = f"expected a JSON object in UTF-8, with _id and text ({error})"
                    raise FormatError.at(file, number, cause) from None
                yield number, Document(fields[0].strip(), fields[1], fields[2])


def _as_text(value: Any) -> str:
    """pandas writes a missing title as NaN, and the title 1984 as a number."""
    if isinstance(value, list | dict):
        raise TypeError(f"{value!r:.30} is not text")
    return "" if value is None or value != value else str(value)


def parse_rows(text: str, file: Path) -> Numbered:
    """Rows of an id, perhaps a title, and a text. They may have a header."""
    rows: Iterable[list[str]] = (line.split("\t") for line in io.StringIO(text, newline=None))
    if extension(file) == ".csv":
        rows = csv.reader(io.StringIO(text, newline=None))
    filled = ((number, cells) for number, cells in enumerate(rows, 1) if "".join(cells).strip())
    width = None
    for position, (number, cells) in enumerate(filled):
        width = width or len(cells)
        if len(cells) != width or width not in (2, 3):
            separator = "a comma" if extension(file) == ".csv" else "a tab"
            raise FormatError.at(file, number, f"every row needs an id, {separator} and a text, not {cells!r:.60}")
        if position or not _ID_HEADING.fullmatch(cells[0].strip()):
            yield number, Document(cells[0].strip(), cells[1] if width == 3 else "", cells[-1])


def _parse_queries(text: str, file: Path) -> Numbered:
    if sgml.is_topics(text):
        return ((line, Document(qid, "", title)) for line, qid, title in sgml.parse_topics(text, file))
    if "\t" in text.strip() or extension(file) in (".csv", ".tsv"):
        return parse_rows(text, file)
    if text.lstrip().startswith(("<", "{", ".I ")):
        raise FormatError(f"{file}: queries are TREC's <top> topics, a .jsonl, or lines of an id, a tab and a text")
    lines = [(number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()]
    if len(lines) > 1 and all(re.match(r"\s*[A-Za-z]?\d+[\s,;:.)]", line) for _, line in lines):
        raise FormatError(f"{file}: every line starts with a number, which may be its id. Put a tab after each id")
    return ((number, Document(str(number), "", line)) for number, line in lines)


def read_queries(file: Any) -> dict[str, str]:
    """JSON Lines; TREC's topics; rows of an id and a text; or a query a line, whose id is the line's number."""
    is_json = file.name.lower().endswith(".jsonl")
    queries: dict[str, str] = {}
    for line, query in read_json_lines(file) if is_json else _parse_queries(read_text(file), file):
        text = query.text.strip()
        if queries.setdefault(query.id, text) != text:
            raise FormatError.at(file, line, f"the id {query.id!r} already belongs to another query")
    if not queries:
        raise FormatError(f"{file}: the file has no queries")
    return queries


def read_judgments(file: Any) -> pd.DataFrame:
    """TREC's qrels, or BEIR's with or without their header."""
    text = contents(file)
    if re.match(r"\s*\S+[ \t]+\S+[ \t]+[-\d.]+\s*(\n|$)", text):
        text = f"query-id\tcorpus-id\tscore\n{text}"
    return parse_qrels(text, file)


def read_text_files(folder: Path, files: Iterable[Path]) -> Iterator[Document]:
    """A document a file. Its id is its path in the folder, less the suffix, with %20 for a space."""
    for file in files:
        name = file.relative_to(folder).with_suffix("").as_posix()
        yield Document(re.sub(r"\s", lambda space: quote(space[0]), name), "", read_text(file))


def read_smart(path: PathLike) -> Iterator[Document]:
    """The id, title (.T) and body (.W) of each record (.I) in a SMART file."""
    for record in re.split(r"(?m)^\.I[ \t]+(?=\d)", read_text(path))[1:]:
        number, *tagged = re.split(r"(?m)^\.([A-Z])[ \t]*\r?$", record)
        fields = list(zip(tagged[::2], tagged[1::2], strict=True))
        title = " ".join(text for tag, text in fields if tag == "T")
        body = " ".join(text for tag, text in fields if tag == "W")
        yield Document(str(int(number)), title, body)
