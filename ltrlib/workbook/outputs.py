"""What a cell shows: tables, pictures, messages with links, and sliders."""

import base64
import html
import io
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from ltrlib.core.table import Table

DPI = 160
# A figure's numbers are all in its CSV. A notebook shows this many rows of them.
N_ROWS_SHOWN = 120
# More verdicts than this open on a click.
N_VERDICTS_SHOWN = 12


def show_table(table: Table, folded: str = "") -> None:
    plain = table.caption if folded else f"{table.caption}\n{table.text()}"
    display({"text/html": table.captioned(folded), "text/plain": plain}, raw=True)


def show_verdicts(rows: list[dict[str, Any]]) -> None:
    if len(rows) == 1:
        show_message("{claim} ({data}): {verdict}; {evidence}.".format_map(rows[0]))
    else:
        caption = "Brackets hold 95% intervals over queries, and p is after Holm's correction."
        table = Table(pd.DataFrame(rows, columns=["claim", "data", "verdict", "evidence"]), caption)
        show_table(table, folded="The verdicts" if len(rows) > N_VERDICTS_SHOWN else "")


def show_message(text: str, *paths: Path) -> None:
    """Some words, and then a link to each path."""
    places = [path.as_posix() for path in paths]
    links = ", ".join(f'<a href="{quote(place)}">{html.escape(place)}</a>' for place in places)
    markup = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)} {links}</p>'
    display({"text/html": markup, "text/plain": f"{text} {', '.join(places)}".rstrip()}, raw=True)


def rendered(figure: Figure, suffix: str) -> bytes:
    """A PNG or a PDF, which holds no date or version. A PNG has 256 colours, which makes it a third of the size."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, dpi=DPI, metadata={"CreationDate": None} if suffix == "pdf" else None)
    figure.set_layout_engine("none")  # The next format reuses this layout.
    if suffix == "png":
        picture = (
            Image.open(buffer).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        )
        buffer = io.BytesIO()
        picture.save(buffer, "png")
    return buffer.getvalue()


def show_figure(png: bytes, table: pd.DataFrame, caption: str) -> None:
    """A picture, its caption, and its numbers, which open on a click."""
    _show_picture(png)
    shown = table.head(N_ROWS_SHOWN)
    heading = "The numbers" if len(shown) == len(table) else f"The first {len(shown)} of {len(table):,} rows"
    show_table(Table(shown, caption), folded=heading)


def _show_picture(png: bytes, **other_forms: Any) -> None:
    bundle = {"image/png": base64.b64encode(png).decode()} | other_forms
    display(bundle, metadata={"image/png": {"width": width_of(png)}}, raw=True)


def width_of(png: bytes, pixels_an_inch: int = 100) -> int:
    """How many pixels wide a figure is on the screen."""
    return round(pixels_an_inch * Image.open(io.BytesIO(png)).width / DPI)


def has_reader() -> bool:
    """Whether a person is running the cell. Batch tools tell the kernel that nobody can answer a prompt."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and bool(kernel.get_parent().get("content", {}).get("allow_stdin"))


def show_sliders(png: bytes, draw: Callable[..., Figure], sliders: Mapping[str, tuple[Any, Sequence]]) -> None:
    """A picture that `draw(**positions)` replaces when a slider moves. Each slider has a start and its values."""
    import ipywidgets

    controls = {
        name: ipywidgets.SelectionSlider(
            options=sorted({start, *values}),
            value=start,
            description=name.replace("_", " "),
            continuous_update=False,
            style={"description_width": "8.5em"},
            layout={"width": "28em", "max_width": "95%"},
        )
        for name, (start, values) in sliders.items()
    }
    # The picture is a widget too, since only widgets find their kernel again after the browser is reloaded.
    picture = ipywidgets.Image(value=png, width=width_of(png))
    problem = ipywidgets.Label()

    def redraw(_: Any) -> None:
        try:
            picture.value = rendered(draw(**{name: control.value for name, control in controls.items()}), "png")
            problem.value = ""
        except ValueError as error:
            problem.value = f"There is no picture for these values: {error}."
        picture.layout.visibility = "hidden" if problem.value else "visible"

    for control in controls.values():
        control.observe(redraw, "value")
    # A viewer that has no widgets, such as GitHub, shows the picture at the start.
    _show_picture(png, **ipywidgets.VBox([*controls.values(), problem, picture])._repr_mimebundle_())


def show_mistakes_plainly() -> None:
    """From now on, when ltrlib refuses a value or a file, a cell shows the message alone. `%tb` has the traceback."""
    if shell := get_ipython():
        shell.set_custom_exc((ValueError, OSError), _show_mistake)


def _show_mistake(shell: Any, kind: type, error: Any, trace: TracebackType, tb_offset: int | None = None) -> None:
    *_, (raised_in, _) = traceback.walk_tb(trace)
    if raised_in.f_globals.get("__name__", "").startswith("ltrlib."):
        error._render_traceback_ = lambda: [f"{kind.__name__}: {error}"]  # IPython shows this in a traceback's place.
    shell.showtraceback((kind, error, trace), tb_offset=tb_offset)
    vars(error).pop("_render_traceback_", None)
