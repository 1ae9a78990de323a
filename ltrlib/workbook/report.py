"""The pages that sum up a folder of results: report.html, and README.md with the findings."""

import base64
import re
from pathlib import Path
from urllib.parse import quote

import jinja2

from ltrlib.core.files import read_text, write_text
from ltrlib.core.spreadsheet import read_csv
from ltrlib.core.table import Table
from ltrlib.workbook.results import RECORD, read_record

MARK = "<!-- Written by `ltrlib run`, which replaces it. -->"
PAGES = ("report.html", "README.md")
TEMPLATES = Path(__file__).with_name("templates")


def check_destination(out: Path) -> None:
    if out.is_file():
        raise NotADirectoryError(f"{out} is a file. Give --out a folder")
    for page in (out / name for name in PAGES):
        if page.exists() and MARK not in read_text(page):
            raise FileExistsError(
                f"{page} was not written by ltrlib, and the run would replace it. Give --out another folder"
            )


def _markdown(text: object) -> str:
    return re.sub(r"([\\`*_<>|$&~]|\](?=[(\[:]))", r"\\\1", " ".join(str(text).split()))


def write(out: Path) -> None:
    """Write both pages from every result in `out`, earlier runs' included."""
    records = {file.parent.name: read_record(file.parent) for file in sorted(out.glob(f"*/{RECORD}"))}
    works: dict[str, dict] = {}
    for label, record in records.items():
        for claim in record["claims"]:
            works.setdefault(claim["work"], {}).setdefault((claim["claim"], claim["data"]), claim | {"label": label})
    published = [Table(read_csv(file)) for file in sorted(out.glob("05_*/beside_published.csv"))]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "md": _markdown,
        "url": quote,
        "base64": lambda file: base64.b64encode((out / file).read_bytes()).decode(),
    }
    for name in PAGES:
        contents = {
            "mark": MARK,
            "study": out.resolve().name,
            "records": records,
            "works": works,
            "published": published,
        }
        write_text(out / name, environment.get_template(name).render(contents))
