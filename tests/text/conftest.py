import json
import zlib

import numpy as np
import pytest

from ltrlib.text import encoder


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("vectors")
    monkeypatch.setattr(encoder, "cache_folder", lambda: folder)
    return folder


@pytest.fixture
def beir(write, tmp_path):
    """Writes a BEIR folder. A document is a text or a title and a text, and a split is (query, document, label)s."""

    def beir(documents, queries, name="beir", **splits):
        fields = {doc: text if isinstance(text, tuple) else ("", text) for doc, text in documents.items()}
        records = [{"_id": doc, "title": title, "text": text} for doc, (title, text) in fields.items()]
        write(f"{name}/corpus.jsonl", "\n".join(map(json.dumps, records)))
        write(f"{name}/queries.jsonl", "\n".join(json.dumps({"_id": q, "text": text}) for q, text in queries.items()))
        for split, rows in splits.items():
            lines = "".join(f"{qid}\t{doc}\t{label}\n" for qid, doc, label in rows)
            write(f"{name}/qrels/{split}.tsv", "query-id\tcorpus-id\tscore\n" + lines)
        return tmp_path / name

    return beir


class BagOfWords:
    """A stand-in encoder that knows one pair of synonyms, and notes what it is asked."""

    def __init__(self, salt=""):
        self.salt = salt
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        vectors = np.zeros((len(texts), 64))
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.replace("boiler", "kettle").split():
                vector[zlib.crc32((word + self.salt * len(word)).encode()) % 64] += 1
        return vectors


@pytest.fixture
def bag_of_words():
    return BagOfWords
