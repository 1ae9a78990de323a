"""Figures from tidy tables. Each function takes a DataFrame or a saved CSV, and computes no result.

`x`, `y`, `by` (a colour each) and `panel` (a plot each) name columns. Columns called low and high are drawn
as intervals. `labels` renames columns and values for display, and `note` is printed under the figure.
`width` is in inches. Whatever you have set in Matplotlib's rcParams, such as the font's size, is followed.
"""

from ltrlib.plots.charts import bars, forest, heat_map, intervals, lines, scatter

__all__ = ["bars", "forest", "heat_map", "intervals", "lines", "scatter"]
