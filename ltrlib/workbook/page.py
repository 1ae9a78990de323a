"""One notebook's results: shown as it runs, and saved together at its end."""

import base64
import hashlib
import io
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from ltrlib.core.spreadsheet import csv_text
from ltrlib.core.table import Table, captioned
from ltrlib.data.loading import load
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.trec import write_run
from ltrlib.experiments.comparison import Report
from ltrlib.experiments.significance import ALPHA, verdict
from ltrlib.workbook import results
from ltrlib.workbook.inputs import NEUTRAL_PARAMETERS, versions
from ltrlib.workbook.parameters import check_namespace

SCRATCH = Path("figures", "scratch")
DPI = 160


def _show(table: Table, caption: str, folded: bool = False) -> None:
    body = f"<details><summary>The numbers</summary>{table.html()}</details>" if folded else table.html()
    plain = caption if folded else f"{caption}\n{table.text()}"
    display({"text/html": captioned(caption, body), "text/plain": plain}, raw=True)


class Page:
    """Checks a notebook's parameters, then collects its figures, tables and verdicts.

    Parameters
    ----------
    name
        The notebook's name. Unless the parameter `out` names a folder, results go to figures/scratch/NAME.
    namespace
        The notebook's `globals()`.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.parameters = check_namespace(namespace, namespace.get("In", []))
        self.name = name
        self.out = Path(namespace.get("out") or SCRATCH / name).expanduser()
        results.check_writable(self.out)
        self.files: dict[str, bytes] = {}
        self.items: dict[str, dict[str, Any]] = {}
        self.claims: dict[tuple[str, str], dict[str, Any]] = {}
        self.hashes: dict[str, str] = {}
        self.subject = ""

    def load(self, source: Any, **options: Any) -> RankingData:
        """`ltrlib.load`, with the data's hash recorded. The first data set is the page's subject."""
        data = load(source, **options)
        digest = hashlib.sha256(data.X.data)
        digest.update(b"" if data.y is None else data.y)
        digest.update("\n".join(data.qid).encode())
        self.hashes[data.name], self.subject = digest.hexdigest(), self.subject or data.name
        return data

    def figure(
        self, name: str, plot: Callable, table: pd.DataFrame, caption: str, note: str = "", **options: Any
    ) -> None:
        """Show `plot(table, **options)` over its numbers, and keep it as PNG, PDF and CSV.

        `note` is printed on the figure. By default it names the data and the metric convention.
        """
        options["note"] = note or f"{self.subject}; default metric convention"
        figure = plot(table, **options)
        for suffix, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
            figure.savefig(buffer := io.BytesIO(), format=suffix, dpi=DPI, metadata=metadata)
            self.files[f"{name}.{suffix}"] = buffer.getvalue()
            figure.set_layout_engine("none")  # The second format reuses the first one's layout.
        self.files[f"{name}.csv"] = csv_text(table).encode()
        self.items[name] = {"caption": caption, "plot": plot.__name__, "options": options}
        image = {"image/png": base64.b64encode(self.files[f"{name}.png"]).decode()}
        display(image, metadata={"image/png": {"width": round(100 * figure.get_figwidth())}}, raw=True)
        _show(Table(table.head(2000)), caption, folded=True)

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        caption: str,
        digits: int = 4,
        best: Sequence[str] = (),
        marked: Any = None,
    ) -> None:
        """Show a table, and keep it as CSV and LaTeX. `best` columns have their highest value in bold."""
        if any(frame.index.names):
            marked = None if marked is None else marked.reindex(frame.index, fill_value=False).reset_index(drop=True)
            frame = frame.reset_index()
        table = Table(frame, digits, best, marked)
        self.files |= {f"{name}.csv": csv_text(frame).encode(), f"{name}.tex": table.latex(caption).encode()}
        self.items[name] = {"caption": caption, "html": table.html()}
        _show(table, caption)

    def comparison(self, name: str, report: Report, metrics: Sequence[str] = ()) -> None:
        """A report's means as a table, with the best in bold and significant differences marked."""
        shown = list(metrics or report.metrics)
        marked = report.tests.pivot(index="system", columns="metric", values="p_holm") < ALPHA
        caption = (
            f"{report.conditions()} A star marks a significant difference from {report.baseline} "
            f"(paired t test, Holm's correction, p < {ALPHA})."
        )
        self.table(name, report.summary[shown], caption, best=shown, marked=marked)

    def attach(self, name: str, write: Callable[[Path], object]) -> None:
        """Keep the file that `write(path)` makes."""
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name))
            self.files[name] = Path(folder, name).read_bytes()

    def scores(self, data: RankingData, scores: np.ndarray) -> None:
        """Keep each row's score as scores.csv, and as the TREC run run.txt unless its ids rule that out."""
        table = pd.DataFrame({"qid": data.qid, "doc_id": data.doc_id, "score": scores})
        self.files["scores.csv"] = csv_text(table, exact=True).encode()
        _show(Table(table.head()), f"The first of {len(table):,} scored rows.")
        try:
            self.attach("run.txt", lambda path: write_run(path, data, scores))
        except ValueError as error:
            self.items["scores"] = {"caption": f"There is no run.txt: {error}.", "html": ""}
            print(self.items["scores"]["caption"])

    def fact(self, work: str, claim: str, holds: Any, evidence: str, shown_in: str, data: str = "") -> None:
        """A claim that needs no test. `holds` is a truth value, and `shown_in` names a figure or a table."""
        self._claim(work, claim, "supported" if holds else "contradicted", evidence, shown_in, data)

    def goal(self, work: str, goal: str, is_met: Any, evidence: str, shown_in: str, data: str = "") -> None:
        """As `fact`, for a figure that we set out to reach. Meeting it says nothing about significance."""
        self._claim(work, goal, "met" if is_met else "missed", evidence, shown_in, data)

    def claim(self, work: str, claim: str, tests: pd.DataFrame, shown_in: str, data: str = "") -> None:
        """For each row of paired tests, the claim that its difference is above 0. `{column}` fills it in."""
        for test in tests.to_dict("records"):
            p = "p < 0.001" if test["p_holm"] < 0.001 else f"p = {test['p_holm']:.3f}"
            evidence = "{0} {difference:+.4f} [{low:+.4f}, {high:+.4f}], {1}".format(test["metric"].upper(), p, **test)
            outcome = verdict(test["difference"], test["p_holm"])
            self._claim(work, claim.format(**test), outcome, evidence, shown_in, data)

    def _claim(self, work: str, claim: str, outcome: str, evidence: str, shown_in: str, data: str) -> None:
        if shown_in not in self.items:
            raise ValueError(f"the page has no figure or table {shown_in!r}")
        data = data or self.subject
        row = {
            "work": work,
            "claim": claim,
            "data": data,
            "verdict": outcome,
            "evidence": evidence,
            "shown in": shown_in,
        }
        self.claims[claim, data] = row

    def finish(self) -> None:
        """Show the verdicts, and save everything. Until now, earlier results were untouched."""
        if self.claims:
            verdicts = pd.DataFrame(self.claims.values())
            self.files["verdicts.csv"] = csv_text(verdicts).encode()
            caption = "Verdicts. Brackets hold 95% intervals over queries, and p is after Holm's correction."
            _show(Table(verdicts[["claim", "data", "verdict", "evidence"]]), caption)
        record = {
            "notebook": self.name,
            "subject": self.subject,
            "parameters": {name: value for name, value in self.parameters.items() if name not in NEUTRAL_PARAMETERS},
            "data sha256": self.hashes,
            "versions": versions(),
            "items": self.items,
            "claims": list(self.claims.values()),
        }
        # A folder that the user named may be any of theirs, so it is never swapped for another.
        write = results.publish if self.out.parent == SCRATCH else results.save
        write(self.out, self.files, record)
