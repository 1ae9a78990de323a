"""The schema: what each column of a table is, and why."""

import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from ltrlib.core.table import Table
from ltrlib.data.text_settings import TextSettings
from ltrlib.data.values import folded

QUERY = "query"
DOCUMENT = "document"
LABEL = "label"
WEIGHT = "weight"
POSITION = "position"
SESSION = "session"
NUMBER = "number"
CATEGORY = "category"
LEFT_OUT = "left out"


@lru_cache(maxsize=2**16)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def spellings(wanted: Iterable[str], header: Collection[str]) -> dict[str, str]:
    """The header's spelling of each wanted name that it has. Case and punctuation count only to break a tie."""
    loose = {plain(name): name for name in reversed(list(header))}
    exact = set(header)
    return {name: name if name in exact else loose[plain(name)] for name in wanted if plain(name) in loose}


def named(wanted: Iterable[str], header: Collection[str]) -> list[str]:
    return list(spellings(wanted, header).values())


def lacking(wanted: Collection[str], header: Collection[str]) -> list[str]:
    found = spellings(wanted, header)
    return [name for name in wanted if name not in found]


def indicator_name(column: str, value: str) -> str:
    """The feature that is 1 where a category column has this value, and 0 elsewhere."""
    return f"{column}={value}"


@dataclass(frozen=True)
class Column:
    """A column's role and the reason for it. A category column also has the values that became features."""

    name: str
    role: str
    reason: str
    categories: tuple[str, ...] = ()

    @property
    def feature_names(self) -> list[str]:
        if self.role == NUMBER:
            return [self.name]
        return [indicator_name(self.name, value) for value in self.categories]

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        return {folded(value): value for value in self.categories}

    def warn_of_near_misses(self, values: Iterable[str]) -> None:
        """An unseen category is none of the known ones, which is not what someone who types acme for Acme expects."""
        unseen = sorted(value for value in values if value and value not in self.categories)
        pairs = [f"{value!a} is not {known!a}" for value in unseen if (known := self._by_folded.get(folded(value)))]
        if pairs:
            warnings.warn(
                f"in column {self.name!r}, {', '.join(pairs[:10])}. A category that is spelled otherwise than in the "
                "training data counts as unseen",
                stacklevel=2,
            )


@dataclass(frozen=True, repr=False)
class Schema:
    """Each column's role. It is worked out once, when the data is loaded, and a model keeps it for new rows.

    Attributes
    ----------
    columns
        Every column, whether it is used or not.
    feature_names
        The features that the columns give, in the order of the matrix.
    label_is_place
        The label column holds places, of which 1 is the best.
    text
        For rows from a text collection: the feature set, the encoder, the language and the depth.
    """

    columns: tuple[Column, ...] = ()
    feature_names: tuple[str, ...] = ()
    label_is_place: bool = False
    text: TextSettings | None = None

    @classmethod
    def of(cls, columns: Collection[Column], label_is_place: bool = False) -> "Schema":
        features = (name for column in columns for name in column.feature_names)
        return cls(tuple(columns), tuple(features), label_is_place)

    def names(self, *roles: str) -> list[str]:
        """The columns that have one of these roles."""
        return [column.name for column in self.columns if column.role in roles]

    def with_features(self, names: Sequence[str]) -> "Schema":
        """The schema of the same rows with these features. One that no column gives is a number of its own."""
        if tuple(names) == self.feature_names:
            return self
        wanted = set(names)
        known = set(self.feature_names)
        added = {name: Column(name, NUMBER, "given as a feature") for name in names if name not in known}
        kept = [_narrowed(column, wanted) for column in self.columns if column.name not in added]
        return replace(self, columns=(*kept, *added.values()), feature_names=tuple(names))

    def to_frame(self) -> pd.DataFrame:
        """A row a column, with its role and the reason."""
        rows = [(column.name, column.role, column.reason) for column in self.columns]
        return pd.DataFrame(rows, columns=["column", "role", "reason"])

    def to_json(self) -> dict[str, Any]:
        return asdict(replace(self, text=None)) | {"text": self.text and self.text.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        columns = [Column(**column | {"categories": tuple(column["categories"])}) for column in saved["columns"]]
        text = TextSettings.from_json(saved["text"]) if saved.get("text") else None
        return cls(tuple(columns), tuple(saved["feature_names"]), saved["label_is_place"], text)

    def __repr__(self) -> str:
        return Table(self.to_frame()).text()

    def _repr_html_(self) -> str:
        return Table(self.to_frame(), f"The columns give {len(self.feature_names):,} features.").captioned()


def _narrowed(column: Column, wanted: set[str]) -> Column:
    if column.role not in (NUMBER, CATEGORY):
        return column
    if wanted.isdisjoint(column.feature_names):
        return Column(column.name, LEFT_OUT, "not among the chosen features")
    values = tuple(value for value in column.categories if indicator_name(column.name, value) in wanted)
    return replace(column, categories=values)
