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


def _escape_latex(cell: str) -> str:
    is_negative_number = cell.startswith("-") and cell[1:].replace(".", "").isdigit()
    return f"$-${cell[1:]}" if is_negative_number else cell.translate(LATEX)


def captioned(caption: str, body: str) -> str:
    """HTML for a notebook, in which MathJax leaves a user's dollar signs alone."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><i>{html.escape(caption)}</i></p>{body}</div>'


class Table:
    """A frame as rounded text. In the columns `best` the highest value is bold, and `marked` cells get a star."""

    def __init__(
        self, frame: pd.DataFrame, digits: int = 4, best: Sequence[str] = (), marked: pd.DataFrame | None = None
    ) -> None:
        def for_every_cell(flags: pd.DataFrame) -> np.ndarray:
            return flags.reindex(index=frame.index, columns=frame.columns, fill_value=False).to_numpy(bool)

        self.header = list(map(str, frame.columns))
        self.cells = [[_as_text(cell, digits) for cell in row] for row in frame.itertuples(index=False)]
        self.is_numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        rounded = frame[list(best)].round(digits)
        self.is_best = for_every_cell(rounded == rounded.max())
        self.is_marked = for_every_cell(pd.DataFrame() if marked is None else marked)

    def _decorated(self, escape: Callable[[str], str], bold: str, star: str) -> pd.DataFrame:
        cells = pd.DataFrame(self.cells, columns=list(map(escape, self.header)), dtype=object).map(escape)
        cells = cells.mask(self.is_best, cells.map(lambda cell: bold % cell))
        return cells.mask(self.is_marked, cells.map(lambda cell: cell + star))

    def text(self) -> str:
        rows = self._decorated(str, bold="%s", star="*").itertuples(index=False)
        return "\n".join(" | ".join(row) for row in (self.header, *rows))

    def html(self) -> str:
        cells = self._decorated(html.escape, bold="<b>%s</b>", star="*")
        sides = ["" if is_numeric else ' style="text-align:left"' for is_numeric in self.is_numeric]

        def line(tag: str, row: Sequence[str]) -> str:
            tagged = (f"<{tag}{side}>{cell}</{tag}>" for cell, side in zip(row, sides, strict=True))
            return f"<tr>{''.join(tagged)}</tr>"

        body = "".join(line("td", row) for row in cells.itertuples(index=False))
        return f"<table><thead>{line('th', cells.columns)}</thead><tbody>{body}</tbody></table>"

    def latex(self, caption: str) -> str:
        """A table environment that needs the booktabs package."""
        cells = self._decorated(_escape_latex, bold=r"\textbf{%s}", star=r"\rlap{$^*$}")
        return cells.style.hide().to_latex(
            caption=_escape_latex(caption),
            column_format="".join("r" if is_numeric else "l" for is_numeric in self.is_numeric),
            hrules=True,
            position_float="centering",
        )


def stack(tables: Mapping[Any, pd.DataFrame], column: str) -> pd.DataFrame:
    """Tables one under another, with their keys in a new first column."""
    stacked = pd.concat(tables.values(), ignore_index=True)
    stacked.insert(0, column, [key for key, table in tables.items() for _ in range(len(table))])
    return stamped(stacked, [origin for table in tables.values() for origin in origins_of(table)])
