"""A folder of results: one notebook's files, and the record of what made them."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from ltrlib.core.files import replacing

RECORD = "record.json"


def read_record(folder: Path) -> dict:
    return json.loads((folder / RECORD).read_bytes())


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace a folder's results once all the new files are written. Files that we did not make stay."""
    outdated = set(read_record(folder)["files"]) - set(files) if (folder / RECORD).exists() else set()
    with ExitStack() as drafts:
        for name, contents in files.items():
            drafts.enter_context(replacing(folder / name)).write(contents)
    for file in folder.iterdir():
        if file.name in outdated:
            file.unlink()
