"""The executed copy of a notebook that is kept beside its results, for readers who run nothing."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat

from ltrlib.workbook.study import Run

# A Markdown link to a file, and not to an address or to a place on the same page.
LOCAL_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\((?!\w+:|[#/])([^\s()#]+\.\w+)(#[^\s()]*)?\)")


def as_kept(notebook: nbformat.NotebookNode, run: Run, stage: Path, folder: Path, study: Sequence[Run]) -> bytes:
    """A notebook that ran in `stage`, as a file for `folder`. It has no timings and no path of the stage."""
    _drop_timings(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LOCAL_LINK.sub(lambda link: _relinked(link, run, folder, study), cell.source)
    text = nbformat.writes(notebook)
    # Jupyter runs a notebook in its own folder, so there "." is where its results are.
    text = text.replace(_in_json(f'href="{quote(stage.as_posix())}'), _in_json('href=".'))
    text = text.replace(_in_json(f'out = "{stage.as_posix()}"'), _in_json('out = ""'))
    shown = folder if not folder.is_absolute() else Path(*folder.parts[-2:])
    return text.replace(_in_json(stage.as_posix()), _in_json(shown.as_posix())).encode() + b"\n"


def _relinked(link: re.Match, run: Run, folder: Path, study: Sequence[Run]) -> str:
    """A link as it must read from `folder`. One that would leave the project becomes plain text."""
    text, address, place = link.groups("")
    target = (run.notebook.parent / unquote(address)).resolve()
    out = folder.resolve().parent
    copies = [out / other.label / target.name for other in study if other.notebook == target]
    copies += sorted(copy for copy in out.glob("*/*.ipynb") if copy.name == target.name and copy.parent.name[0] != ".")
    if copies:
        target = copies[0]
    elif not (target.exists() and out.is_relative_to(run.notebook.parents[1])):
        return text
    return f"[{text}]({quote(Path(os.path.relpath(target, folder.resolve())).as_posix())}{place})"


def title_of(notebook: nbformat.NotebookNode) -> str:
    """The first heading, or nothing."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"(?m)^# +(.+)", prose)
    return heading[1].strip() if heading else ""


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _drop_timings(notebook: nbformat.NotebookNode) -> None:
    """Drop what differs between two executions with the same results: times, and random cell ids."""
    notebook.metadata.pop("papermill", None)
    for position, cell in enumerate(notebook.cells):
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "id" in cell:
            cell.id = f"cell-{position}"
