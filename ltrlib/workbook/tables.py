"""Result tables as text, HTML and LaTeX. Users' text stays text in each."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "-": "-{}", "`": r"\`{}", "\n": " "}
)


def _text(cell: Any, digits: int) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        # Rounding twice keeps a value that ends in 5 from tipping either way with the processor.
        return "" if np.isnan(cell) else f"{round(round(cell, 10), digits) + 0.0:.{digits}f}"
    return str(cell)


class Table:
    """A frame as rounded text. In the columns `best` the highest value is bold, and `marked` cells get a star."""

    def __init__(
        self, frame: pd.DataFrame, digits: int = 4, best: Sequence[str] = (), marked: pd.DataFrame | None = None
    ) -> None:
        self.header = list(map(str, frame.columns))
        self.cells = [[_text(cell, digits) for cell in row] for row in frame.itertuples(index=False)]
        self.numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        rounded = frame[list(best)].round(digits)
        self.bold, self.marked = (
            flags.reindex(index=frame.index, columns=frame.columns, fill_value=False).to_numpy(bool)
            for flags in (rounded == rounded.max(), pd.DataFrame() if marked is None else marked)
        )

    def _rows(self, escape: Any, bold: str, star: str) -> list[list[str]]:
        return [
            [
                (bold if self.bold[i, j] else "%s") % escape(cell, self.numeric[j]) + star * self.marked[i, j].item()
                for j, cell in enumerate(row)
            ]
            for i, row in enumerate(self.cells)
        ]

    def text(self) -> str:
        return "\n".join(" | ".join(row) for row in (self.header, *self._rows(lambda cell, _: cell, "%s", "*")))

    def html(self) -> str:
        sides = ["" if numeric else ' style="text-align:left"' for numeric in self.numeric]
        header, body = (
            list(map(html.escape, self.header)),
            self._rows(lambda cell, _: html.escape(cell), "<b>%s</b>", "*"),
        )
        head, *rows = (
            "<tr>" + "".join(f"<{tag}{side}>{cell}</{tag}>" for cell, side in zip(row, sides, strict=True)) + "</tr>"
            for tag, row in (("th", header), *(("td", row) for row in body))
        )
        return f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"

    def latex(self, caption: str) -> str:
        """A table environment that needs the booktabs package."""

        def escape(cell: str, numeric: bool) -> str:
            return cell.replace("-", "$-$") if numeric else cell.translate(LATEX)

        rows = [[escape(name, False) for name in self.header], *self._rows(escape, r"\textbf{%s}", r"\rlap{$^*$}")]
        head, *body = (" & ".join(row) + r" \\" for row in rows)
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{escape(caption, False)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])
