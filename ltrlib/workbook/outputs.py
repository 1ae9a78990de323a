"""What a cell shows: tables, pictures, messages with links, and sliders."""

import base64
import html
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from ltrlib.core.table import Table, captioned

DPI = 160
# A figure's numbers are all in its CSV. A notebook shows this many rows of them.
N_ROWS_SHOWN = 120


def show_table(table: Table, caption: str, folded: str = "") -> None:
    """If `folded` has a text, the table opens on a click on it."""
    body = f"<details><summary>{folded}</summary>{table.html()}</details>" if folded else table.html()
    plain = caption if folded else f"{caption}\n{table.text()}"
    display({"text/html": captioned(caption, body), "text/plain": plain}, raw=True)


def show_message(text: str, folder: Path | None = None, names: Sequence[str] = ()) -> None:
    """A sentence, and then links to a folder and to some of its files."""
    markup = html.escape(text)
    if folder is not None:
        place = folder.as_posix()
        links = [f'<a href="{quote(place)}/{quote(name)}">{html.escape(name or place)}</a>' for name in ("", *names)]
        markup += f" {links[0]}" + (f": {', '.join(links[1:])}." if names else ".")
        text += f" {place}" + (f": {', '.join(names)}." if names else ".")
    display({"text/html": f'<p class="tex2jax_ignore mathjax_ignore">{markup}</p>', "text/plain": text}, raw=True)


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


def show_picture(png: bytes, show: Callable[..., Any] = display, **options: Any) -> Any:
    width = round(100 * Image.open(io.BytesIO(png)).width / DPI)
    bundle = {"image/png": base64.b64encode(png).decode()}
    return show(bundle, metadata={"image/png": {"width": width}}, raw=True, **options)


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
    display(ipywidgets.VBox(list(controls.values())))
    # The picture is an ordinary output, so it is still there when the notebook is opened with no kernel.
    picture = show_picture(png, display_id=True)

    def redraw(_: Any) -> None:
        try:
            figure = draw(**{name: control.value for name, control in controls.items()})
        except ValueError as error:
            picture.update({"text/plain": f"There is no picture for these values: {error}."}, raw=True)
        else:
            show_picture(rendered(figure, "png"), picture.update)

    for control in controls.values():
        control.observe(redraw, "value")
