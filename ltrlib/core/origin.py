"""What made a result. It travels in a table's `attrs`, which pandas keeps when rows or columns are picked."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

# Plain JSON, since pandas writes `attrs` into Parquet files.
Origin = dict[str, Any]


def new_origin(data: str, systems: Mapping[str, Any], **settings: Any) -> Origin:
    """One experiment: its data's name, its systems and its settings. The id tells it from a repeat."""
    described = {str(name): _describe(system) for name, system in systems.items()}
    return {"id": uuid.uuid4().hex, "data": data, "systems": described, **settings}


def _describe(system: Any) -> str:
    """A ranker's class and its plain parameters. Data and functions go by their names."""
    parameters = system.get_params(deep=False) if hasattr(system, "get_params") else {}
    given = [f"{name}={plain(value)}" for name, value in parameters.items() if value is not None]
    return f"{type(system).__name__}({', '.join(given)})"


def plain(value: Any) -> Any:
    """A value as JSON can hold it, with no address in memory."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if pd.api.types.is_scalar(value) and hasattr(value, "item"):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    name = getattr(value, "name", getattr(value, "__name__", None))
    return name if isinstance(name, str) else type(value).__name__


def origins_of(table: pd.DataFrame) -> list[Origin]:
    return table.attrs.get("origins", [])


def stamped(table: pd.DataFrame, origins: Iterable[Origin]) -> pd.DataFrame:
    """The table, which now says that these experiments made it."""
    table.attrs["origins"] = list({origin["id"]: origin for origin in origins}.values())
    return table
