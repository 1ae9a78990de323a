"""The pages that sum up a folder of results: report.html, and README.md with the findings."""

import base64
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import jinja2

from ltrlib.core.files import read_text, remove_drafts, write_text
from ltrlib.core.spreadsheet import read_csv
from ltrlib.core.table import Table
from ltrlib.workbook.inputs import library_hash, versions
from ltrlib.workbook.results import check_writable, read_record

MARK = "<!-- Written by `ltrlib run`, which replaces it. -->"
PAGES = ("report.html", "README.md")
TEMPLATES = Path(__file__).with_name("templates")


def check_destination(out: Path) -> None:
    check_writable(out)
    for page in (out / name for name in PAGES):
        if page.exists() and MARK not in read_text(page):
            raise FileExistsError(
                f"{page} was not written by ltrlib, and the run would replace it. Give --out another folder"
            )


def set_problem(out: Path, label: str, problem: str | None) -> None:
    """Note why a notebook's results are missing or old. Every report says so, until it is set to None."""
    note = out / f".{label}.unfinished"
    remove_drafts(note)
    if problem:
        write_text(note, problem)
    else:
        note.unlink(missing_ok=True)


def write(out: Path) -> None:
    """Write both pages from every result in `out`, earlier runs' included."""
    folders = sorted(folder for folder in out.iterdir() if not folder.name.startswith("."))
    records = {folder.name: record for folder in folders if (record := read_record(folder))}
    published = [out / label / "beside_published.csv" for label in records if label.startswith("05_")]
    contents = {
        "mark": MARK,
        "study": out.resolve().name,
        "records": records,
        "problems": _problems(out, records),
        "works": _claims_by_work(records),
        "data_names": {name for record in records.values() for name in record.get("data sha256", ())},
        "published": [Table(read_csv(file)) for file in published if file.is_file()],
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": _markdown, "url": quote, "base64": lambda file: _base64(out / file)}
    for name in PAGES:
        remove_drafts(out / name)
        write_text(out / name, environment.get_template(name).render(contents))


def _problems(out: Path, records: dict[str, dict]) -> dict[str, str]:
    """What is wrong with the results of each notebook that are missing, old or incomplete."""
    problems = {}
    for label, record in records.items():
        # The executed notebook is no part of the report, and a checkout does not have it.
        lost = [name for name in record["files"] if not name.endswith(".ipynb") and not (out / label / name).is_file()]
        if lost:
            problems[label] = f"Incomplete. These files are gone: {', '.join(lost)}"
        elif not _is_from_this_library(record):
            problems[label] = "Old. Another version of ltrlib, or of a package that it uses, made these results"
    for note in out.glob(".*.unfinished"):
        label = note.stem.removeprefix(".")
        state = "Old, from an earlier run" if label in records else "Missing"
        problems[label] = f"{state}. {read_text(note)}"
    return dict(sorted(problems.items()))


def _is_from_this_library(record: dict) -> bool:
    if "inputs" in record:
        return record["inputs"].get("library") == library_hash()
    return record["versions"] == versions()


def _claims_by_work(records: dict[str, dict]) -> dict[str, list[dict]]:
    """Every verdict, with the label of its folder. Verdicts on the same claim and data say what sets them apart."""
    groups: dict[tuple, list[dict]] = defaultdict(list)
    for label, record in records.items():
        for claim in record["claims"]:
            group = groups[claim["work"], claim["claim"], claim["data"]]
            # An experiment that does not use the notebook's data gives the same verdict for every data set.
            is_aside = claim["data"] != record.get("subject")
            if not (is_aside and any(other["evidence"] == claim["evidence"] for other in group)):
                group.append(claim | {"label": label})
    works = defaultdict(list)
    for (work, _, data), group in groups.items():
        labels = [claim["label"] for claim in group]
        for claim, difference in zip(group, _differences(labels, records), strict=True):
            works[work].append(claim | {"data": f"{data} ({difference})" if len(group) > 1 else data})
    return {work: sorted(claims, key=lambda claim: claim["label"]) for work, claims in works.items()}


def _differences(labels: list[str], records: dict[str, dict]) -> list[str]:
    """For each folder, the parameters that differ among them, or else its label."""
    sets = [records[label]["parameters"] for label in labels]
    differing = [name for name in sets[0] if any(one.get(name) != sets[0][name] for one in sets)]
    described = [", ".join(f"{name} = {one.get(name)}" for name in differing) for one in sets]
    return described if len(set(described)) == len(labels) else labels


def _base64(file: Path) -> str:
    """Empty if the file is gone."""
    try:
        return base64.b64encode(file.read_bytes()).decode()
    except FileNotFoundError:
        return ""


def _markdown(text: object) -> str:
    return re.sub(r"([\\`*_<>|$&~]|\](?=[(\[:]))", r"\\\1", " ".join(str(text).split()))
