"""Verdicts on claims, and the words for their evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ltrlib.experiments.significance import ALPHA


@dataclass
class Claim:
    """One verdict.

    `call` is the claim with its blanks unfilled, and the item that the notebook named. It stays the same when a cell
    runs again.
    """

    work: str
    call: tuple[str, str]
    text: str
    data: str
    verdict: str
    evidence: str
    shown_in: str
    parameters: dict[str, Any]
    is_saved: bool = False

    def row(self) -> dict[str, str]:
        return {
            "work": self.work,
            "claim": self.text,
            "data": self.data,
            "verdict": self.verdict,
            "evidence": self.evidence,
            "shown in": self.shown_in,
        }

    def is_outdated_by(self, new: "Claim") -> bool:
        """Whether `new` says the same again, or comes from running this one's cell again."""
        if (self.text, self.data) == (new.text, new.data):
            return True
        is_about_old_parameters = self.call[1] == new.call[1] and self.parameters != new.parameters
        return self.is_saved and (self.call == new.call or is_about_old_parameters)


def evidence_of(test: Mapping[str, Any]) -> str:
    """A paired test in words. A null result says how large a gain it rules out."""
    p = "p < 0.001" if test["p_holm"] < 0.001 else f"p = {test['p_holm']:.3f}"
    text = "{0} {difference:+.4f} [{low:+.4f}, {high:+.4f}], {1}".format(test["metric"].upper(), p, **test)
    if test["p_holm"] >= ALPHA and pd.notna(test["high"]):
        text += f"; rules out a gain above {test['high']:.4f}" if test["high"] > 0 else "; rules out any gain"
    return text


def shows(table: pd.DataFrame, tests: pd.DataFrame) -> bool:
    """Whether a figure's table holds these very tests: the same differences, corrected in the same family."""
    columns = ["difference", "low", "high", "p_holm"]
    if not set(columns) <= set(table.columns):
        return False
    return len(tests[columns].merge(table[columns].drop_duplicates())) == len(tests)
