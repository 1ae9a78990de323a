"""One notebook's results. Each call shows its result, and writes its own files at once.

A page remembers nothing and deletes nothing, so cells may run again in any order.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ltrlib.core.origin import describe, facts, origins_of, plain
from ltrlib.core.table import Table
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.significance import POOLED, verdict
from ltrlib.formats.files import check_output
from ltrlib.formats.spreadsheet import csv_text
from ltrlib.formats.trec import write_run
from ltrlib.loading import load
from ltrlib.workbook import outputs
from ltrlib.workbook.claims import evidence_of
from ltrlib.workbook.inputs import NEUTRAL_PARAMETERS, versions
from ltrlib.workbook.parameters import check_namespace, declared_in
from ltrlib.workbook.record import RECORD, Record, hash_of, record_in, save

if TYPE_CHECKING:  # It imports scikit-learn, which takes a second.
    from ltrlib.experiments.results import Results

SCRATCH = Path("figures", "scratch")
# A verdict on a paired test keeps these numbers of it.
TEST_NUMBERS = ("difference", "low", "high", "p_holm")


class Page:
    """Checks a notebook's parameters, then shows and saves its figures, tables, verdicts and conclusion.

    In a caption, `{data}`, `{draws}` and factors such as `{fraction:.0%}` are filled in from its own table.

    Parameters
    ----------
    name
        The notebook's name. Unless the parameter `out` names a folder, results go to figures/scratch/NAME.
    namespace
        The notebook's `globals()`, which hold its parameters.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.name = name
        self._namespace = namespace
        outputs.show_mistakes_plainly()
        check_namespace(namespace)
        check_output(self.out / RECORD)

    @property
    def out(self) -> Path:
        return Path(self._namespace.get("out") or SCRATCH / self.name).expanduser()

    def load(self, source: Any, **options: Any) -> RankingData:
        """`ltrlib.load`, with the data's hash recorded."""
        record = self._record()
        data = load(source, **options)
        digest = hashlib.sha256(data.X.data)
        digest.update(b"" if data.y is None else data.y)
        digest.update("\n".join(data.qid).encode())
        record["data sha256"][data.name] = digest.hexdigest()
        save(self.out, record, {})
        return data

    def figure(
        self, name: str, plot: Callable, table: pd.DataFrame, caption: str, note: str = "", **options: Any
    ) -> None:
        """Show `plot(table, **options)` over its numbers, and save it as PNG, PDF and CSV.

        `note` is printed on the figure. By default it names the table's data and metric convention.
        """
        self.explore(name, plot, lambda: table, {}, caption, note, **options)

    def explore(
        self,
        name: str,
        plot: Callable,
        table_for: Callable[..., pd.DataFrame],
        sliders: Mapping[str, tuple[Any, Sequence]],
        caption: str,
        note: str = "",
        **options: Any,
    ) -> None:
        """As `figure`, for `table_for(**positions)`. In Jupyter, each of its arguments gets a slider.

        `sliders` gives each argument's start and its other values. What is saved is the figure at the start.
        """

        def draw(**positions: Any) -> Figure:
            table = table_for(**positions)
            return plot(table, **options, note=note or describe(table))

        table = table_for(**{argument: start for argument, (start, _) in sliders.items()})
        caption = _filled(caption, table)
        settings = options | {"note": note or describe(table)}
        figure = plot(table, **settings)
        png = outputs.rendered(figure, "png")
        files = {f"{name}.png": png, f"{name}.pdf": outputs.rendered(figure, "pdf")}
        self._save_item(name, table, {"caption": caption, "plot": plot.__name__, "options": settings}, files)
        if sliders and outputs.has_reader():
            outputs.show_sliders(png, draw, sliders)
            outputs.show_message(f"At the start: {caption}")
        else:
            outputs.show_figure(png, table, caption)

    def table(self, name: str, frame: pd.DataFrame, caption: str, digits: int = 4, best: Any = ()) -> None:
        """Show a table, and save it as CSV and LaTeX. `best` columns have their highest value in bold."""
        if any(frame.index.names):
            frame = frame.reset_index()
        self._table(name, Table(frame, _filled(caption, frame), digits, best))

    def comparison(self, name: str, results: "Results", metrics: Sequence[str] = ()) -> None:
        """The means as a table, with the best in bold and significant differences marked."""
        self._table(name, results.table(metrics))

    def attach(self, name: str, write: Callable[[Path], object]) -> None:
        """Save the file that `write(path)` makes."""
        save(self.out, self._record(), {name: _written(name, write)})
        outputs.show_message("Saved", self.out / name)

    def scores(self, data: RankingData, scores: np.ndarray) -> None:
        """Save each row's score in scores.csv, and in the TREC run run.txt unless its ids rule that out."""
        record = self._record()
        table = pd.DataFrame({"qid": data.qid, "doc_id": data.doc_id, "score": scores})
        files = {"scores.csv": csv_text(table, exact=True).encode()}
        caption = f"The first of {len(table):,} scored rows of {data.name}."
        try:
            files["run.txt"] = _written("run.txt", lambda path: write_run(path, data, scores))
        except ValueError as error:
            caption += f" There is no TREC run: {error}."
            if "run.txt" in record["files"]:  # An earlier run must not pass for one of these scores.
                files["run.txt"] = b""
        first = Table(table.head(), caption)
        record["items"]["scores"] = {"caption": caption, "html": first.html()}
        save(self.out, record, files)
        outputs.show_table(first)
        outputs.show_message("Saved", *(self.out / name for name in files if files[name]))

    def claim(self, work: str, claim: str, tests: pd.DataFrame, shown_in: str, data: str = "") -> None:
        """For each row of paired tests, a verdict on the claim that its difference is above 0. `{column}` fills it in.

        `shown_in` names a figure or a table. Each verdict also keeps the numbers of its own test.
        """
        all_data = facts(tests).get("data", "")
        rows = []
        for test in tests.to_dict("records"):
            about = data or test.get("data") or all_data
            rows.append(
                {
                    "claim": claim.format(**test),
                    "data": f"{POOLED}: {all_data}" if about == POOLED else str(about),
                    "verdict": verdict(test["difference"], test["p_holm"], test["high"]),
                    "evidence": evidence_of(test),
                    **{name: None if pd.isna(test[name]) else round(test[name], 6) for name in TEST_NUMBERS},
                }
            )
        self._save_verdicts(work, rows, shown_in)

    def fact(self, work: str, claim: str, holds: Any, evidence: str, shown_in: str, data: str = "") -> None:
        """A verdict on a claim that needs no test. `holds` is a truth value."""
        outcome = "supported" if holds else "contradicted"
        self._save_verdicts(work, [{"claim": claim, "data": data, "verdict": outcome, "evidence": evidence}], shown_in)

    def goal(self, work: str, goal: str, is_met: Any, evidence: str, shown_in: str, data: str = "") -> None:
        """As `fact`, for a target of your own. Meeting it says nothing about significance."""
        outcome = "met" if is_met else "missed"
        self._save_verdicts(work, [{"claim": goal, "data": data, "verdict": outcome, "evidence": evidence}], shown_in)

    def conclude(self, work: str, text: str, shown_in: str, headline: bool = False) -> None:
        """What the figure or table `shown_in` says, in sentences that a reader could quote.

        The findings page opens with a paragraph for each `work`, made of its `headline` conclusions.
        """
        record = self._record()
        _item(record, shown_in)
        record["conclusions"][shown_in] = {"work": work, "text": text, "headline": headline}
        save(self.out, record, {})
        outputs.show_message(text)

    def finish(self) -> None:
        """Say where the results are."""
        save(self.out, self._record(), {})
        outputs.show_message("The results are saved in", self.out)

    def _record(self) -> Record:
        """The folder's record, to which a call adds its own part."""
        names = [name for name in declared_in(self._namespace) if name not in NEUTRAL_PARAMETERS]
        parameters = {name: plain(self._namespace.get(name)) for name in names}
        now = {"notebook": self.name, "parameters": parameters, "versions": versions(), "inputs": {}}
        return record_in(self.out) | now

    def _table(self, name: str, table: Table) -> None:
        latex = {f"{name}.tex": table.latex().encode()}
        self._save_item(name, table.frame, {"caption": table.caption, "html": table.html()}, latex)
        outputs.show_table(table)

    def _save_item(self, name: str, table: pd.DataFrame, entry: dict[str, Any], files: dict[str, bytes]) -> None:
        record = self._record()
        record["items"][name] = entry | {"made by": origins_of(table)}
        numbers = csv_text(table).encode()
        if record["sha256"].get(f"{name}.csv") != hash_of(numbers):  # What was said of other numbers no longer holds.
            record["claims"] = [claim for claim in record["claims"] if claim["shown in"] != name]
            record["conclusions"].pop(name, None)
        save(self.out, record, files | {f"{name}.csv": numbers})

    def _save_verdicts(self, work: str, rows: list[dict[str, Any]], shown_in: str) -> None:
        """A verdict replaces an earlier one on the same claim and data."""
        record = self._record()
        shown_data = ", ".join(dict.fromkeys(one["data"] for one in _item(record, shown_in).get("made by", ())))
        new = [{"work": work} | row | {"data": row["data"] or shown_data, "shown in": shown_in} for row in rows]
        record["claims"] = list({(row["claim"], row["data"]): row for row in record["claims"] + new}.values())
        save(self.out, record, {"verdicts.csv": csv_text(pd.DataFrame(record["claims"])).encode()})
        outputs.show_verdicts(new)


def _item(record: Record, name: str) -> dict[str, Any]:
    if name not in record["items"]:
        raise ValueError(f"the page has no figure or table {name!r}. Run the cell that shows it first")
    return record["items"][name]


def _filled(caption: str, table: pd.DataFrame) -> str:
    """Only what the table knows is filled in, so any other braces stay as they are."""
    known = facts(table)
    return re.sub(r"\{(\w+)(:[^{}]*)?\}", lambda at: at[0].format(**known) if at[1] in known else at[0], caption)


def _written(name: str, write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return Path(folder, name).read_bytes()
