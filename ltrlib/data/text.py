"""Text collections: documents, queries and judgments in BEIR, SMART, TREC or ir_datasets form."""

import html
import json
import re
import zipfile
from collections import namedtuple
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from ltrlib.core import limits
from ltrlib.core.files import FormatError, PathLike, decode, read_text
from ltrlib.data.trec import parse_qrels, read_qrels


@dataclass
class TextCollection:
    """`documents` yields (id, title, body), and is read once. `judgments` has qid, doc_id and label.

    `left_out` gives, for a query's id, a document that must not be among its candidates.
    """

    name: str
    documents: Iterable[tuple[str, str, str]]
    queries: dict[str, str]
    judgments: pd.DataFrame
    left_out: dict[str, str] = field(default_factory=dict)


def read_beir(path: Path, splits: Iterable[str] | None = None) -> TextCollection:
    """A BEIR folder or zip, with the judgments of `splits`, or of all."""
    root: Any = path
    if path.is_file():
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise FormatError(f"{path}: the zip file is damaged ({error})") from None
        limits.check_bytes(path, sum(member.file_size for member in archive.infolist()))
        root = zipfile.Path(archive)
        root = next((inner for inner in root.iterdir() if inner.is_dir() and (inner / "corpus.jsonl").exists()), root)
    absent = [name for name in ("corpus.jsonl", "queries.jsonl") if not (root / name).exists()]
    files = (
        [file for file in (root / "qrels").iterdir() if file.name.endswith(".tsv")] if (root / "qrels").is_dir() else []
    )
    if absent or not files:
        raise FormatError(f"{path}: a BEIR collection needs {(*absent, 'qrels/*.tsv')[0]}")
    files = sorted((file for file in files if splits is None or file.stem in splits), key=str)
    judgments = pd.concat(parse_qrels(decode(file.read_bytes()), file) for file in files)
    queries = {qid: text for qid, _, text in _json_lines(root / "queries.jsonl")}
    return TextCollection(path.stem, _json_lines(root / "corpus.jsonl"), queries, judgments)


def _json_lines(path: Any) -> Iterator[tuple[str, str, str]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                    yield str(record["_id"]), record.get("title") or "", record["text"] or ""
                except (ValueError, KeyError, TypeError) as error:
                    raise FormatError.at(path, number, f"expected a JSON object with _id and text ({error})") from None


def read_smart(path: PathLike) -> Iterator[tuple[str, str, str]]:
    """The id, title (.T) and body (.W) of each record (.I) in a SMART file."""
    for record in re.split(r"(?m)^\.I[ \t]+(?=\d)", read_text(path))[1:]:
        number, *tagged = re.split(r"(?m)^\.([A-Z])[ \t]*\r?$", record)
        fields = list(zip(tagged[::2], tagged[1::2], strict=True))
        title, body = (" ".join(text for tag, text in fields if tag == wanted) for wanted in "TW")
        yield str(int(number)), title, body


def _ir_datasets() -> ModuleType:
    try:
        import ir_datasets
    except ImportError:
        raise ImportError('TREC and ir_datasets collections need the trec extra: pip install ".[trec]"') from None
    return ir_datasets


def read_ir_dataset(dataset: Any) -> TextCollection:
    """An ir_datasets collection, or its id."""
    if isinstance(dataset, str):
        dataset = _ir_datasets().load(dataset)
    name = dataset.dataset_id() if hasattr(dataset, "dataset_id") else "ir_datasets"
    if not (dataset.has_docs() and dataset.has_queries() and dataset.has_qrels()):
        raise ValueError(f"{name} needs documents, queries and qrels. Name one of its judged subsets")
    judged = [(qrel.query_id, qrel.doc_id, qrel.relevance) for qrel in dataset.qrels_iter()]
    queries = {query.query_id: query.default_text() for query in dataset.queries_iter()}
    documents = map(_fields, dataset.docs_iter())
    return TextCollection(name, documents, queries, pd.DataFrame(judged, columns=["qid", "doc_id", "label"]))


def _fields(document: Any) -> tuple[str, str, str]:
    if markup := getattr(document, "marked_up_doc", None):
        # ir_datasets does not take WSJ's <HL> or AP's <HEAD> for titles.
        markup = markup if isinstance(markup, str) else markup.decode(errors="replace")
        title, body = (
            html.unescape(
                re.sub(r"<[^<>]*>", " ", " ".join(m[2] for m in re.finditer(rf"(?s)<({tags})>(.*?)</\1>", markup)))
            )
            for tags in ("HL|HEAD|HEADLINE|TITLE|TTL|TI", "TEXT|LP|LEADPARA")
        )
        return document.doc_id, title, body
    plain = next(
        (text for name in ("text", "body", "abstract") if isinstance(text := getattr(document, name, None), str)), None
    )
    return (
        document.doc_id,
        getattr(document, "title", None) or "",
        document.default_text() if plain is None else plain,
    )


def read_trec(documents: PathLike, topics: PathLike, qrels: PathLike) -> TextCollection:
    """TREC's SGML documents (a file or a folder, compressed or not), topics and qrels. Queries are titles."""
    library, documents = _ir_datasets(), Path(documents)
    local, formats = library.util.LocalDownload, library.formats
    tags = {"<num> *(Number:)?": "query_id", "<title> *(Topic:)?": "title", "<(?!top>)": "rest"}
    topic = namedtuple("topic", "query_id title rest")  # type: ignore[name-match]
    reader = formats.TrecQueries(local(topics, mkdir=False), topic, tags, "latin-1", remove_tags=("</title>", "</num>"))
    try:
        queries = {_unpadded(query.query_id): query.title for query in reader.queries_iter()}
    except AssertionError as error:
        raise FormatError(f"{topics}: a topic lacks its <num> or <title>. It has {error}") from None
    judgments = read_qrels(qrels)
    judgments["qid"] = judgments["qid"].map(_unpadded)
    # Given a folder and a pattern, ir_datasets streams its files in order and unpacks each.
    folder, pattern = (documents, "**/*") if documents.is_dir() else (documents.parent, documents.name)
    files = sorted(file for file in folder.glob(pattern) if file.is_file())
    if not files:
        raise FileNotFoundError(f"there are no documents at {documents}")
    patterns = [re.sub(r"([*?[])", r"[\1]", str(file.relative_to(folder))) for file in files]
    parsed = formats.TrecDocs(local(folder, mkdir=False), path_globs=patterns, parser="sax")
    return TextCollection(documents.resolve().parent.name, map(_fields, parsed.docs_iter()), queries, judgments)


def _unpadded(topic: str) -> str:
    """Topics say 051 where their qrels say 51."""
    return str(int(topic)) if topic.isdigit() else topic
