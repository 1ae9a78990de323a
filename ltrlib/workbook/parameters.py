"""A notebook's parameters: declared with a type in one cell, and checked in the next."""

import ast
import difflib
import math
import os
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin

import yaml


class Parameter(NamedTuple):
    kind: str
    default: Any
    help: str


def declared(cell: str) -> dict[str, Parameter]:
    """The lines of the form `name: type = default  # help`."""
    found = {}
    for node in ast.parse(cell).body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
            rest = cell.splitlines()[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :].decode()
            found[node.target.id] = Parameter(ast.unparse(node.annotation), ast.unparse(node.value), rest.strip(" #"))
    return found


def unknown(kind: str, name: str, known: Collection[str]) -> ValueError:
    close = difflib.get_close_matches(name, known, 1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(f"unknown {kind} {name!r}.{guess} The choices are {', '.join(known)}")


def checked(name: str, value: Any, parameters: dict[str, Parameter]) -> Any:
    """`value` as its declared type. From a command line, any value may arrive as text."""
    if name not in parameters:
        raise unknown("parameter", name, parameters)
    try:
        return _convert(value, eval(parameters[name].kind, {}))
    except (ValueError, TypeError, RecursionError, yaml.YAMLError):
        raise ValueError(f"the parameter {name} must be {parameters[name].kind}, not {value!r:.200}") from None


def _convert(value: Any, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        for option in sorted(get_args(kind), key=lambda option: option is str):
            with suppress(ValueError, TypeError, yaml.YAMLError):
                return _convert(value, option)
        raise ValueError
    if get_origin(kind) is list:
        if isinstance(value, str) and not os.path.lexists(value):
            value = yaml.load(value if value.lstrip().startswith("[") else f"[{value}]", yaml.BaseLoader)
        return [_convert(item, *get_args(kind)) for item in (value if isinstance(value, list | tuple) else [value])]
    word = str(value).strip().lower()
    if kind is NoneType and word in ("none", "null"):
        return None
    if kind is bool and word in ("true", "false"):
        return word == "true"
    if kind is int and re.fullmatch(r"[+-]?\d+", word):
        return int(word)
    if kind is float and math.isfinite(float(word)):
        return float(word)
    if kind is str and isinstance(value, str | int | float | Path) and not isinstance(value, bool):
        return str(value)
    if kind is str and hasattr(value, "__len__") and not isinstance(value, list | tuple | dict):
        return value  # In Jupyter, a DataFrame or a RankingData may stand for a name.
    raise ValueError


def check_namespace(namespace: dict[str, Any]) -> dict[str, Any]:
    """Check and convert a running notebook's parameters: its variables that were declared with a plain type."""
    kinds = {name: kind for name, kind in namespace.get("__annotations__", {}).items() if _is_plain(kind)}
    # A namespace keeps its names in order: the parameters, any more that papermill passed, and then the imports.
    names = [name for name in namespace if not name.startswith("_")]
    at = names.index("out") if "out" in names else 0
    before = list(takewhile(lambda name: _is_value(namespace[name]), reversed(names[:at])))[::-1]
    after = list(takewhile(lambda name: _is_value(namespace[name]), names[at:]))
    if "out" not in kinds:  # From Python 3.14 on, a namespace does not keep the types.
        return {name: namespace[name] for name in [*before, *after]}
    for name in after:
        if name not in kinds and difflib.get_close_matches(name, kinds):
            raise unknown("parameter", name, kinds)
    parameters = {
        name: Parameter(kind.__name__ if isinstance(kind, type) else str(kind), None, "")
        for name, kind in kinds.items()
        if name in namespace
    }
    values = {name: checked(name, namespace[name], parameters) for name in parameters}
    namespace.update(values)
    return values


def _is_plain(kind: Any) -> bool:
    if get_origin(kind) in (list, UnionType):
        return all(map(_is_plain, get_args(kind)))
    return kind in (str, int, float, bool, NoneType)


def _is_value(value: Any) -> bool:
    return isinstance(value, str | int | float | list | NoneType)
