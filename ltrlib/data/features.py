"""The 25 features of LETOR's OHSUMED, for any text collection. docs/data.md has the formulas."""

import string
from array import array
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import Stemmer

from ltrlib.core import checks
from ltrlib.core.compute import progress
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.text import TextCollection

K1, B, K3, DIRICHLET_PRIOR = 1.2, 0.75, 7, 50
TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation + "‘’“”–—…", " "))


class Field(NamedTuple):
    """Counts in one field: `tf` by document and query term, `length` by document, `df` and `cf` by term."""

    tf: np.ndarray
    length: np.ndarray
    df: np.ndarray
    cf: np.ndarray


def field_features(field: Field, n_documents: int) -> np.ndarray:
    """Features 1 to 10 of the title, or 11 to 20 of the abstract."""
    known = field.df > 0
    tf, idf = field.tf[:, known], np.log(n_documents / field.df[known])
    share, each = tf / np.maximum(field.length, 1)[:, None], np.ones((len(tf), 1))
    summands = (
        tf,
        np.log1p(tf),
        share,
        np.log1p(share),
        each * idf,
        each * np.log(idf[idf > 0]),
        each * np.log1p(n_documents / (field.cf + 1)),
        np.log1p(share * idf),
        tf * idf,
        np.log1p(share * n_documents / field.cf[known]),
    )
    return np.column_stack([summand.sum(axis=1) for summand in summands])


def bm25_terms(
    tf: np.ndarray, relative_length: np.ndarray, df: np.ndarray, qtf: np.ndarray, n_documents: int
) -> np.ndarray:
    idf = np.log((n_documents - df + 0.5) / (df + 0.5))
    return idf * tf * (K1 + 1) / (tf + K1 * (1 - B + B * relative_length)) * (K3 + 1) * qtf / (K3 + qtf)


def whole_features(both: Field, distinct: np.ndarray, qtf: np.ndarray, n_documents: int, n_tokens: int) -> np.ndarray:
    """Features 21 to 25, of title and abstract together."""
    known = both.df > 0
    tf, p, w = both.tf[:, known], both.cf[known] / n_tokens, qtf[known] / qtf.sum()
    length, distinct = np.maximum(both.length, 1)[:, None], np.maximum(distinct, 1)[:, None]
    bm25 = bm25_terms(tf, length * n_documents / n_tokens, both.df[known], qtf[known], n_documents).sum(axis=1)
    floor = bm25[bm25 > 0].min() if (bm25 > 0).any() else 1.0
    models = (
        (tf + DIRICHLET_PRIOR * p) / (length + DIRICHLET_PRIOR),
        (tf / length + p) / 2,
        (np.maximum(tf - 0.5, 0) + 0.5 * distinct * p) / length,
    )
    return np.column_stack((bm25, np.log(np.maximum(bm25, floor)), *((w * np.log(P / w)).sum(axis=1) for P in models)))


class _Stems(dict):
    """Each word's Porter stem, found once. A stop word's is empty."""

    def __init__(self) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        super().__init__(dict.fromkeys(ENGLISH_STOP_WORDS, ""))
        self.stemmer = Stemmer.Stemmer("porter")

    def __missing__(self, word: str) -> str:
        stem = self[word] = self.stemmer.stemWord(word)
        return stem

    def count(self, text: str) -> Counter:
        counts = Counter(map(self.__getitem__, text.lower().translate(TO_SPACES).split()))
        del counts[""]
        return counts


class _Index:
    """One pass over the documents. It keeps their lengths and their counts of query terms, and no text."""

    def __init__(self, collection: TextCollection, stems: _Stems, terms: dict[str, int]) -> None:
        ids, sizes = [], array("q")
        postings = [(array("i"), array("i"), array("q", [0])) for _ in ("title", "body")]
        for doc_id, *texts in progress(collection.documents, f"Indexing {collection.name}"):
            title, body = fields = [stems.count(text) for text in texts]
            for counts, (tf, columns, stops) in zip(fields, postings, strict=True):
                wanted = list(filter(terms.__contains__, counts))
                tf.extend(map(counts.__getitem__, wanted))
                columns.extend(map(terms.__getitem__, wanted))
                stops.append(len(tf))
            ids.append(doc_id)
            sizes.extend((title.total(), body.total(), len(body) + sum(term not in body for term in title)))
        self.ids = pd.Index(ids, dtype=object)
        if self.ids.empty or self.ids.has_duplicates:
            cause = f"holds document {self.ids[self.ids.duplicated()][0]!r} twice" if ids else "has no documents"
            raise ValueError(f"{collection.name} {cause}")
        in_title, in_body = (
            scipy.sparse.csr_array(tuple(map(np.asarray, p)), (len(ids), len(terms))).tocsc() for p in postings
        )
        title_length, body_length, self.distinct = np.reshape(sizes, (-1, 3)).T
        self.counts = in_title, in_body, in_title + in_body
        self.lengths = title_length, body_length, title_length + body_length
        self.n_tokens = int(self.lengths[2].sum())

    def rows(
        self, columns: list[int], qtf: np.ndarray, depth: int, left_out: str | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A query's best documents by BM25, among those that hold one of its terms, and their features."""
        n, postings = len(self.ids), [counts[:, columns] for counts in self.counts]
        documents, df = postings[2].indices, np.diff(postings[2].indptr)
        relative_length = self.lengths[2][documents] * n / self.n_tokens
        terms = bm25_terms(postings[2].data, relative_length, np.repeat(df, df), np.repeat(qtf, df), n)
        matching = np.flatnonzero(np.bincount(documents))
        if left_out in self.ids:
            matching = matching[matching != self.ids.get_loc(left_out)]
        best = matching[np.argsort(-np.bincount(documents, terms)[matching].round(9), kind="stable")[:depth]]
        title, body, both = (
            Field(counts[best].toarray(), lengths[best], np.diff(counts.indptr), counts.sum(axis=0))
            for counts, lengths in zip(postings, self.lengths, strict=True)
        )
        whole = whole_features(both, self.distinct[best], qtf, n, self.n_tokens)
        return best, np.hstack((field_features(title, n), field_features(body, n), whole))


def extract_features(collection: TextCollection, depth: int = 150) -> RankingData:
    """The OHSUMED features of each judged query's top `depth` documents by BM25. Unjudged ones get label 0."""
    checks.whole_number("depth", depth)
    grades = collection.judgments.groupby(["qid", "doc_id"])["label"].max().clip(lower=0)
    stems, judged = _Stems(), set(collection.judgments["qid"])
    queries = {
        qid: counts for qid, text in collection.queries.items() if qid in judged and (counts := stems.count(text))
    }
    if not queries:
        raise ValueError(f"{collection.name}: no query has both words to search for and judgments under its id")
    terms = {term: column for column, term in enumerate(sorted(set().union(*queries.values())))}
    index = _Index(collection, stems, terms)
    found = [
        index.rows(
            [terms[term] for term in counts], np.array(list(counts.values())), depth, collection.left_out.get(qid)
        )
        for qid, counts in progress(queries.items(), f"Ranking {collection.name}")
    ]
    best, X = map(np.concatenate, zip(*found, strict=True))
    qid = np.repeat(np.array(list(queries), dtype=object), [len(rows) for rows, _ in found])
    doc_id = index.ids.to_numpy()[best]
    y = grades.reindex(pd.MultiIndex.from_arrays((qid, doc_id)))
    if y.isna().all():
        raise ValueError(
            f"{collection.name}: no retrieved document is judged. Do the judgments use the documents' ids?"
        )
    # Six decimals, as in LETOR, give every processor the same bits.
    return RankingData(X.round(6), y.fillna(0), qid, doc_id, name=collection.name, bm25="21")
