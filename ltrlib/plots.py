"""Figures from tidy tables. Each function takes a DataFrame or a saved CSV, and computes no result.

`x`, `y`, `by` (a colour each) and `panel` (a plot each) name columns. Columns called low and high are drawn
as intervals. `labels` renames columns and values for display, and `note` is printed under the figure.
"""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from ltrlib.core.files import PathLike
from ltrlib.core.spreadsheet import read_csv

Table: TypeAlias = pd.DataFrame | PathLike
Labels = Mapping[str, str] | None

COLOURS = [*(sns.color_palette("colorblind")[i] for i in (0, 3, 2, 1, 4, 7, 9, 5)), "black", "#5d3a9b", "#8a8a00"]
MARKERS = "soD^vXP<oD^"
# A method's place in those lists. "RankSVM, query level" is RankSVM with a hollow marker and a dashed line.
METHODS = {
    "RankSVM": 0, "RankCosine": 1, "RankBoost": 2, "RankNet": 3, "Pointwise": 4, "BM25": 5, "Best feature": 5,
    "ListNet": 6, "AdaRank": 7, "Target only": 0, "Source only": 5, "AdaptRank": 8, "TransRank": 9,
    "Directly Mix": 10, "Fusion": 3, "Encoder alone": 2,
}  # fmt: skip
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "font.size": 9,
    "grid.color": "0.92",
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def _styles(names: Sequence) -> dict[Any, dict[str, Any]]:
    families = {name: str(name).split(", ")[0] for name in names}
    taken = {METHODS[family] for family in families.values() if family in METHODS}
    free = (i for i in count() if i not in taken)
    places = dict(METHODS)
    styles = {}
    for name, family in families.items():
        if family not in places:
            places[family] = next(free) % len(COLOURS)
        variants = [family, *(other for other in names if families[other] == family != str(other))]
        variant = variants.index(name) if name in variants else 0
        colour = COLOURS[places[family]]
        styles[name] = {
            "color": colour,
            "marker": MARKERS[places[family]],
            "markerfacecolor": "white" if variant else colour,
            "markersize": 4.5,
            "linestyle": DASHES[variant % len(DASHES)],
        }
    return styles


class _Sheet:
    """A table laid out as a grid of panels that share one legend."""

    def __init__(self, table: Table, by: str | None, panel: str | None, labels: Labels) -> None:
        self.table = table if isinstance(table, pd.DataFrame) else read_csv(table)
        self.by = by
        self.panel = panel
        self.labels = labels or {}
        self.styles = _styles(list(self.table[by].unique()) if by else [""])
        self.handles: dict[Any, Any] = {}
        self.figure = Figure(layout="constrained")

    def text(self, value: Any) -> str:
        text = self.labels.get(value, str(value))
        if text.startswith(("ndcg@", "p@")) or text in ("map", "mrr"):
            text = text.upper()
        return text.replace("$", r"\$")

    @contextmanager
    def panels(
        self, x: str, y: str, note: str, height: float = 2.7, share_y: bool = True
    ) -> Iterator[list[tuple[Axes, pd.DataFrame]]]:
        parts = list(self.table.groupby(self.panel, sort=False)) if self.panel else [("", self.table)]
        columns = 2 if len(parts) == 4 else min(len(parts), 3)
        rows = -(-len(parts) // columns)
        width = 4.8 if columns == 1 else 7.0
        with sns.axes_style("ticks"), sns.plotting_context("paper"), rc_context(STYLE):
            axes = self.figure.subplots(rows, columns, sharey=share_y, squeeze=False).ravel()
            for ax in axes[len(parts) :]:
                ax.remove()
            for i, (ax, (title, _)) in enumerate(zip(axes, parts, strict=False)):
                ax.set_title(self.text(title))
                ax.set_xlabel(self.text(x) if i >= len(parts) - columns else "")
                ax.set_ylabel("" if i % columns else self.text(y))
            yield [(ax, part) for ax, (_, part) in zip(axes, parts, strict=False)]
            names = [self.text(name) for name in self.handles] if len(self.handles) > 1 else []
            across = max(1, int(width * 15 / (max(map(len, names), default=0) + 7)))
            if names:
                self.figure.legend(
                    self.handles.values(), names, loc="outside upper center", ncols=across, frameon=False
                )
            self.figure.supxlabel(textwrap.fill(self.text(note), int(width * 16)), fontsize=7.5, color="0.35")
        self.figure.set_size_inches(width, rows * height + 0.3 + 0.2 * -(-len(names) // across))

    def series(self, part: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame, dict[str, Any]]]:
        groups = part.groupby(self.by, sort=False) if self.by else [("", part)]
        return ((name, rows, self.styles[name]) for name, rows in groups)

    def categories(self, column: str) -> dict[Any, int]:
        return {value: place for place, value in enumerate(self.table[column].unique())}


def lines(
    table: Table,
    x: str,
    y: str,
    by: str | None = "system",
    panel: str | None = None,
    log: str = "",
    share_y: bool = True,
    zero: bool = False,
    labels: Labels = None,
    note: str = "",
) -> Figure:
    """Curves. `log` names the logarithmic axes, "x", "y" or "xy", and `zero` marks y = 0."""
    sheet = _Sheet(table, by, panel, labels)
    with sheet.panels(x, y, note, share_y=share_y) as panels:
        for ax, part in panels:
            if zero:
                ax.axhline(0, color="0.3", linewidth=0.8)
            series = list(sheet.series(part))
            for i, (name, rows, style) in enumerate(series):
                spacing = 0.1 if len(rows) > 25 else 1
                [line] = ax.plot(rows[x], rows[y], markevery=spacing, linewidth=1.1, **style)
                sheet.handles[name] = line
                if "low" in rows:  # Each series moves a little sideways, so that no interval hides another.
                    whiskers = ax.vlines(rows[x], rows["low"], rows["high"], style["color"], linewidth=0.7)
                    beside = offset_copy(ax.transData, sheet.figure, 1.7 * i - 0.85 * (len(series) - 1), 0, "points")
                    line.set_transform(beside)
                    whiskers.set_transform(beside)
            for letter in log:
                axis = getattr(ax, f"{letter}axis")
                values = sheet.table[x if letter == "x" else y]
                if (values == 0).any():  # The axis is linear from 0 to the smallest other value.
                    smallest = values[values > 0].min()
                    getattr(ax, f"set_{letter}scale")("symlog", linthresh=smallest, linscale=0.35)
                    getattr(ax, f"set_{letter}lim")(-smallest / 3, 1.35 * part[values.name].max())
                else:
                    getattr(ax, f"set_{letter}scale")("log")
                axis.set_major_formatter(FuncFormatter(lambda v, _: f"{v:.3g}" if v < 1000 else f"{v:,.0f}"))
                axis.set_major_locator(LogLocator(2 if values.max() < 50 * values.min() else 10))
                axis.set_minor_locator(NullLocator())
            if part[x].nunique() <= 10:
                ax.set_xticks(part[x].unique())
            elif "x" not in log:
                ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    return sheet.figure


def intervals(
    table: Table,
    x: str,
    y: str = "system",
    by: str | None = None,
    panel: str | None = None,
    zero: bool = False,
    labels: Labels = None,
    note: str = "",
) -> Figure:
    """A point and its interval for each category `y`. `zero` marks x = 0."""
    sheet = _Sheet(table, by or (y if y == "system" else None), panel, labels)
    places = sheet.categories(y)
    n = len(sheet.styles) if by else 1
    with sheet.panels(x, "" if y == "system" else y, note, 0.8 + (0.17 + 0.06 * n) * len(places)) as panels:
        for ax, part in panels:
            if zero:
                ax.axvline(0, color="0.3", linewidth=0.8)
            for name, rows, style in sheet.series(part):
                at = rows[y].map(places) + (0.5 * (list(sheet.styles).index(name) - (n - 1) / 2) / n if by else 0)
                if "low" in rows:
                    ax.hlines(at, rows["low"], rows["high"], color=style["color"])
                style.update(linestyle="", markersize=5.5)
                [point] = ax.plot(rows[x], at, **style)
                sheet.handles |= {name: point} if by else {}
            ax.set_yticks(range(len(places)), [sheet.text(place) for place in places])
            ax.set_ylim(len(places) - 0.5, -0.5)
            ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return sheet.figure


def bars(
    table: Table, x: str, y: str, by: str | None = None, panel: str | None = None, labels: Labels = None, note: str = ""
) -> Figure:
    """Bars from zero for each category `x`."""
    sheet = _Sheet(table, by, panel, labels)
    places = sheet.categories(x)
    n = len(sheet.styles)
    with sheet.panels(x, y, note) as panels:
        for ax, part in panels:
            for name, rows, style in sheet.series(part):
                i = list(sheet.styles).index(name)
                at = rows[x].map(places) + 0.8 * (i - (n - 1) / 2) / n
                hatch = ("", "////", "....")[i % 3] if len(places) < 9 else ""
                look = {"color": style["color"], "hatch": hatch, "edgecolor": "white", "linewidth": 0}
                sheet.handles[name] = ax.bar(at, rows[y], 0.8 / n, **look)
            shown = list(places)[:: -(-len(places) // (13 if panel is None else 7))]
            ax.set_xticks([places[place] for place in shown], [sheet.text(place) for place in shown])
            ax.grid(axis="x", visible=False)
    return sheet.figure


def scatter(
    table: Table,
    x: str,
    y: str,
    by: str | None = None,
    panel: str | None = None,
    arrow: str | None = None,
    labels: Labels = None,
    note: str = "",
) -> Figure:
    """Points. The rows whose `by` is `arrow` are drawn as arrows from the origin, on equal scales."""
    sheet = _Sheet(table, by, panel, labels)
    with sheet.panels(x, y, note, 2.9, share_y=not arrow) as panels:
        for ax, part in panels:
            for name, rows, style in sheet.series(part):
                if arrow and name == arrow:
                    for tip in np.column_stack((rows[x], rows[y])):
                        ax.arrow(
                            0, 0, *tip, width=0.008, head_width=0.06, length_includes_head=True, color="black", zorder=3
                        )
                    ax.set_aspect("equal", "datalim")
                else:
                    style.update(linestyle="", markeredgewidth=0, alpha=0.9 if len(rows) < 30 else 0.5)
                    [sheet.handles[name]] = ax.plot(rows[x], rows[y], **style)
    return sheet.figure
