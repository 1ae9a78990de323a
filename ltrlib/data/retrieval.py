"""What the rows of a text collection leave out: documents that were not retrieved, and queries that found none."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd


class Judgments(NamedTuple):
    """The labels and ids of some rows, followed by those of `n_missed` judged documents that have no row."""

    y: np.ndarray
    qid: np.ndarray
    doc_id: np.ndarray
    n_missed: int


@dataclass(frozen=True, eq=False)
class Retrieval:
    """The id of every query that was asked, and all their judgments, with the columns qid, doc_id and label."""

    asked: tuple[str, ...]
    judgments: pd.DataFrame

    @cached_property
    def judged(self) -> np.ndarray:
        """The queries that have a judgment, in the order asked. A mean is over these."""
        asked = pd.Index(self.asked, dtype=object)
        return asked[asked.isin(self.judgments["qid"].unique())].to_numpy()

    def only(self, ids: Iterable[str]) -> "Retrieval":
        wanted = set(ids)
        asked = tuple(qid for qid in self.asked if qid in wanted)
        return Retrieval(asked, self.judgments[self.judgments["qid"].isin(wanted)])

    def _judgment_of(self, qid: np.ndarray, doc_id: np.ndarray) -> np.ndarray:
        """Each row's position among the judgments, or -1."""
        pairs = pd.MultiIndex.from_frame(self.judgments[["qid", "doc_id"]])
        return pairs.get_indexer(pd.MultiIndex.from_arrays((qid, doc_id)))

    def labels(self, qid: np.ndarray, doc_id: np.ndarray) -> np.ndarray | None:
        """These rows' labels, with 0 for an unjudged one, or None if nothing at all is judged."""
        if self.judgments.empty:
            return None
        return np.append(self.judgments["label"], 0.0)[self._judgment_of(qid, doc_id)]

    def missed(self, qid: np.ndarray, doc_id: np.ndarray) -> pd.DataFrame:
        """The judgments of documents that are not among these rows."""
        return self.judgments[~np.isin(np.arange(len(self.judgments)), self._judgment_of(qid, doc_id))]

    def recall(self, qid: np.ndarray, doc_id: np.ndarray) -> float:
        """The mean share of a query's relevant documents that are among these rows."""
        relevant = self.judgments.query("label > 0")["qid"].value_counts()
        missed = self.missed(qid, doc_id).query("label > 0")["qid"].value_counts()
        return float(1 - (missed.reindex(relevant.index, fill_value=0) / relevant).mean())
