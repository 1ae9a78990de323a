"""A sweep at every combination of some factors, such as k by the fraction of labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import clone

from ltrlib.core.origin import Origin, new_origin, plain, stamped
from ltrlib.data.ranking_data import RankingData
from ltrlib.experiments.significance import Pair, holm
from ltrlib.transfer.sources import load_source

# Each factor is a parameter of some of the systems, with the values to try.
Factors = Mapping[str, Sequence[Any]]


@dataclass(eq=False, repr=False)
class GridSweep:
    """What `sweep` found on a grid. `cells` has a `Sweep` for each combination of the levels of `names`.

    Its tables are a sweep's, with a column for each factor.
    """

    names: list[str]
    cells: dict[tuple, Any]
    metrics: list[str]
    origin: Origin

    @property
    def factors(self) -> list[str]:
        return [*self.names, "fraction"]

    @cached_property
    def per_query(self) -> pd.DataFrame:
        return self._stacked(lambda cell: cell.per_query)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._stacked(lambda cell: cell.summary)

    def test(self, pairs: Sequence[Pair] | None = None, metrics: str | Sequence[str] | None = None) -> pd.DataFrame:
        """As `Sweep.test`, but the whole grid is one Holm family for each metric, so no cell wins by luck."""
        tests = self._stacked(lambda cell: cell.test(pairs, metrics))
        return tests.assign(p_holm=tests.groupby("metric")["p"].transform(holm))

    def _stacked(self, table_of: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
        tables = [
            table_of(cell).assign(**dict(zip(self.names, levels, strict=True))) for levels, cell in self.cells.items()
        ]
        table = pd.concat(tables, ignore_index=True)
        return stamped(table[[*self.names, *table.columns.drop(self.names)]], [self.origin])

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="%.4f")


def on_grid(
    sweep: Callable[..., Any], systems: Mapping[str, Any], data: RankingData, grid: Factors, scaling: Any
) -> GridSweep:
    """Run one `sweep(systems, data)` for the whole grid. A system is fitted once for the factors that it lacks."""
    parameters: dict[str, dict] = {
        name: one.get_params() if hasattr(one, "get_params") else {} for name, one in systems.items()
    }
    levels = {factor: _levels(factor, values, data) for factor, values in grid.items()}
    for factor in levels:
        if not any(factor in known for known in parameters.values()):
            raise ValueError(f"the grid varies {factor!r}, but none of the systems has a parameter of that name")

    variants = {}
    family = {}
    members: dict[tuple, list[str]] = {}
    for cell in product(*levels.values()):
        members[cell] = []
        for name, system in systems.items():
            own = {factor: level for factor, level in zip(levels, cell, strict=True) if factor in parameters[name]}
            variant = f"{name} with {own}" if own else name
            settings = {factor: levels[factor][level] for factor, level in own.items()}
            variants[variant] = clone(system).set_params(**settings) if own else system
            family[variant] = name
            members[cell].append(variant)

    if isinstance(scaling, Mapping):  # It names systems, and each variant takes its system's.
        scaling = {variant: scaling.get(name) for variant, name in family.items()}
    whole = sweep(variants, data, scaling=scaling)
    settings = {name: value for name, value in whole.origin.items() if name not in ("id", "data", "systems")}
    origin = new_origin(data.name, systems, **settings, grid={factor: list(known) for factor, known in levels.items()})
    cells = {}
    for cell, names in members.items():
        values = whole.values[[whole.systems.index(name) for name in names]]
        cells[cell] = replace(whole, values=values, systems=list(systems), origin=origin)
    return GridSweep(list(levels), cells, whole.metrics, origin)


def _levels(factor: str, values: Sequence[Any], target: RankingData) -> dict[Any, Any]:
    """A factor's values, by the names that tables give them. A data set is never its own source."""
    if not pd.api.types.is_list_like(values):
        raise ValueError(f"the grid needs a list of values for {factor!r}, not {values!r:.60}")
    if factor == "source":
        values = [load_source(one, target.schema.text) if isinstance(one, str | PathLike) else one for one in values]
        values = [one for one in values if not _is_same(one, target)]
    levels: dict[Any, Any] = {}
    for value in values:
        name = str(plain(value)) if isinstance(value, list | tuple) else plain(value)
        if name in levels and levels[name] is not value and not pd.api.types.is_scalar(value):
            raise ValueError(f"two values of {factor!r} in the grid are both called {name!r}. Give each its own name")
        levels[name] = value
    if not levels:
        raise ValueError(f"the grid has no value for {factor!r} that can be used on {target.name}")
    return levels


def _is_same(source: Any, target: RankingData) -> bool:
    return isinstance(source, RankingData) and source.name == target.name and source.digests().equals(target.digests())
