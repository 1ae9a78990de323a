"""Tables as text, HTML and LaTeX. Users' text stays text in each."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.origin import origins_of, stamped

# pandas' own LaTeX escaping misses <, >, | and the characters that would join a neighbour.
LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "-": "-{}", "`": r"\`{}", "\n": " "}
)


def _as_text(cell: Any, digits: int) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if not isinstance(cell, float):
        return str(cell)
    if np.isnan(cell):
        return ""
    # Rounding twice keeps a value that ends in 5 from tipping either way with the processor.
    rounded = round(round(cell, 10), digits)
    return f"{rounded:z.{digits}f}"


def _as_label(level: Any) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _escape_latex(cell: str) -> str:
    is_negative_number = cell.startswith("-") and cell[1:].replace(".", "").isdigit()
    return f"$-${cell[1:]}" if is_negative_number else cell.translate(LATEX)


class Table:
    """A frame as rounded text. In the columns `best` the highest value is bold, and `marked` cells get a star.

    Rows that agree in the columns `blocks` are a block, which has its own best and is labelled once.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        digits: int = 4,
        best: Sequence[str] = (),
        marked: pd.DataFrame | None = None,
        blocks: Sequence[str] = (),
    ) -> None:
        def for_every_cell(flags: pd.DataFrame) -> np.ndarray:
            return flags.reindex(index=frame.index, columns=frame.columns, fill_value=False).to_numpy(bool)

        self.frame = frame
        self.caption = caption
        self.header = list(map(str, frame.columns))
        labels = frame[list(blocks)].map(_as_label)
        if "fraction" in blocks:
            labels["fraction"] = [f"{100 * share:.3g}%" for share in frame["fraction"]]
        self.starts_block = (labels != labels.shift()).any(axis=1).to_numpy()
        shown = frame.copy()
        shown[list(blocks)] = labels.where(pd.Series(self.starts_block, frame.index), "", axis=0)
        self.cells = [[_as_text(cell, digits) for cell in row] for row in shown.itertuples(index=False)]
        self.is_numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        rounded = frame[list(best)].round(digits)
        self.is_best = for_every_cell(rounded == rounded.groupby(self.starts_block.cumsum()).transform("max"))
        self.is_marked = for_every_cell(pd.DataFrame() if marked is None else marked)

    def _rows(self, escape: Callable[[str], str] = str, bold: str = "%s", star: str = "*") -> list[list[str]]:
        """The header, and then each row."""

        def decorated(cell: str, is_best: bool, is_marked: bool) -> str:
            return (bold if is_best else "%s") % escape(cell) + (star if is_marked else "")

        rows = zip(self.cells, self.is_best, self.is_marked, strict=True)
        return [list(map(escape, self.header)), *(list(map(decorated, *row)) for row in rows)]

    def text(self) -> str:
        """In columns of even width."""
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def html(self) -> str:
        header, *rows = self._rows(html.escape, bold="<b>%s</b>")
        sides = ["" if is_numeric else ' style="text-align:left"' for is_numeric in self.is_numeric]
        head = "".join(map("<th{}>{}</th>".format, sides, header))
        body = "".join(f"<tr>{''.join(map('<td{}>{}</td>'.format, sides, row))}</tr>" for row in rows)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def captioned(self, folded: str = "") -> str:
        """HTML for a notebook, in which MathJax leaves a user's dollar signs alone.

        If `folded` has a text, the table opens on a click on it.
        """
        body = f"<details><summary>{folded}</summary>{self.html()}</details>" if folded else self.html()
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><i>{html.escape(self.caption)}</i></p>{body}</div>'

    def latex(self) -> str:
        """A table environment that needs the booktabs package."""
        header, *rows = (" & ".join(row) + r" \\" for row in self._rows(_escape_latex, r"\textbf{%s}", r"\rlap{$^*$}"))
        sides = "".join("r" if is_numeric else "l" for is_numeric in self.is_numeric)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_escape_latex(self.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header]
        for number, row in enumerate(rows):
            lines += [r"\midrule", row] if number == 0 or self.starts_block[number] else [row]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def stack(tables: Mapping[Any, pd.DataFrame], column: str) -> pd.DataFrame:
    """Tables one under another, with their keys in a new first column."""
    stacked = pd.concat(tables.values(), ignore_index=True)
    stacked.insert(0, column, [key for key, table in tables.items() for _ in range(len(table))])
    return stamped(stacked, [origin for table in tables.values() for origin in origins_of(table)])
