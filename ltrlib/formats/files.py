"""Reading users' files and replacing our own safely."""

import bz2
import glob
import gzip
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import yaml

from ltrlib.core import limits
from ltrlib.core.checks import FormatError

PathLike = str | os.PathLike
OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open}
_listeners: list[Callable[[Path], None]] = []


def note_read(path: PathLike) -> None:
    """Readers call this before they open a file. `read_blocks`, `read_bytes` and `read_text` do it for them."""
    for listener in tuple(_listeners):
        listener(Path(path).resolve())


@contextmanager
def on_each_read(listener: Callable[[Path], None]) -> Iterator[None]:
    """Within the block, `listener` gets the resolved path of every file that this process is about to read."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the `inputs` under any name."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file to write")
    if path.exists() and any(one.exists() and path.samefile(one) for one in inputs):
        raise ValueError(f"{path} is also an input, and would be lost. Name another file to write")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{path} cannot be written: {folder} is not a folder that you may write to")


@contextmanager
def parsing(file: object, line: int | None = None) -> Iterator[None]:
    """Turn a JSON or YAML parser's failure into a FormatError. Give `line` where only one line is parsed."""
    try:
        yield
    except RecursionError:
        place = f"{file}, line {line}" if line else file
        raise FormatError(f"{place}: its brackets are nested too deeply to be read") from None
    except json.JSONDecodeError as error:
        raise FormatError.at(file, line or error.lineno, f"this is damaged, or is not JSON ({error.msg})") from None
    except UnicodeDecodeError:
        raise FormatError.at(file, line or 1, "this is not UTF-8 text") from None
    except yaml.YAMLError as error:
        raise FormatError(f"{file}: {error}") from None


def extension(path: Path) -> str:
    """The lower-case suffix, ignoring `.gz` and `.bz2`."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix


def read_blocks(path: Path, size: int = 2**21, check: Callable = limits.check_bytes) -> Iterator[bytes]:
    """The bytes of a file, compressed or not. `check` refuses too many."""
    note_read(path)
    check(path, path.stat().st_size)
    total = 0
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            while block := file.read(size):
                total += len(block)
                check(path, total)
                yield block
        except (OSError, EOFError, zlib.error) as error:
            raise FormatError(f"{path}: the compressed file is damaged or cut short ({error})") from None


def read_bytes(path: PathLike) -> bytes:
    # A plain file is one block, which needs no joining.
    return b"".join(read_blocks(Path(path), max(Path(path).stat().st_size, 2**21), limits.check_text))


def decode(raw: bytes) -> str:
    """Text without byte order marks, of which files that were joined have several."""
    if raw.isascii():
        return raw.decode()
    from bs4 import UnicodeDammit  # It is slow to import, and most files never need it.

    return str(UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup).replace("\ufeff", "")


def read_text(path: PathLike) -> str:
    return decode(read_bytes(path))


def read_utf8(path: PathLike) -> bytes:
    """As `read_text`, for parsers that take bytes."""
    raw = read_bytes(path)
    return raw if raw.isascii() else decode(raw).encode()


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file whole or not at all, with the permissions that it had. A name that ends in `.gz` is gzipped."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile(path.name, "wb", 4, file, mtime=0) as zipped:
                    yield zipped  # type: ignore[misc]
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:50]}."


def remove_drafts(path: Path) -> None:
    """Remove what `replacing(path)` left behind when its process was killed."""
    for draft in path.parent.glob(glob.escape(_draft_prefix(path)) + "?" * 32 + ".tmp"):
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
