"""The JSON file of a saved model. docs/data.md describes the format."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from ltrlib.core.files import FormatError, read_text, write_text
from ltrlib.rankers.base import Ranker, Settings

FORMAT, VERSION, SCALING = "ltrlib model", 1, "min-max within each query"
# These hold data or code, and scoring does not need them.
UNSAVED = ("source", "utility")


def _rankers(base: type[Ranker] = Ranker) -> dict[str, type[Ranker]]:
    """The library's own rankers, by name."""
    found = {base.__name__: base} if base.__module__.startswith("ltrlib.") else {}
    for subclass in base.__subclasses__():
        found |= _rankers(subclass)
    return found


def _plain(value: np.ndarray | np.generic) -> Any:
    return value.tolist()


def _checksum(model: dict) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True, default=_plain).encode()).hexdigest()


def write(path: Path, ranker: Any, feature_names: list[str], chosen: Settings) -> None:
    name = type(ranker).__name__
    if _rankers().get(name) is not type(ranker):
        raise ValueError(f"only ltrlib's own rankers can be saved as JSON, and {name} is not one")
    model = {
        "ranker": name,
        "parameters": {key: value for key, value in ranker.get_params(deep=False).items() if key not in UNSAVED},
        "chosen": chosen,
        "scaling": SCALING,
        "feature_names": feature_names,
        "fitted": {key: getattr(ranker, key) for key in ranker.saved},
    }
    contents = {"format": FORMAT, "version": VERSION, "sha256": _checksum(model), "model": model}
    write_text(path, json.dumps(contents, indent=1, default=_plain, allow_nan=False) + "\n")


def read(path: Path) -> tuple[Ranker, list[str], Settings]:
    try:
        contents = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise FormatError.at(path, error.lineno, f"the model file is damaged, or is not JSON ({error.msg})") from None
    if not isinstance(contents, dict) or contents.get("format") != FORMAT:
        raise FormatError(f"{path}: this is not an ltrlib model")
    if isinstance(version := contents.get("version"), int) and version > VERSION:
        raise FormatError(
            f"{path}: format version {version} is newer than this ltrlib reads ({VERSION}). Upgrade ltrlib"
        )
    if version != VERSION or contents.get("sha256") != _checksum(model := contents.get("model", {})):
        raise FormatError(f"{path}: the model file is damaged: its contents do not match its version and checksum")
    try:
        ranker, names = _rankers()[model["ranker"]](**model["parameters"]), model["feature_names"]
        ranker.__dict__.update({key: np.array(model["fitted"][key]) for key in ranker.saved}, n_features_in_=len(names))
        ranker.predict(np.zeros((1, len(names))))
        return ranker, names, model["chosen"]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FormatError(f"{path}: the model file is damaged ({error!r})") from None
