"""Models in the formats of search engines and of LightGBM, which read raw features. docs/solr.md is the guide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ltrlib.core import checks
from ltrlib.data.schema import Schema
from ltrlib.formats.files import PathLike, write_text
from ltrlib.models.export import elasticsearch, lightgbm, solr
from ltrlib.models.export.raw import RawModel, unscaled
from ltrlib.models.scaling import Scaling
from ltrlib.models.scorers import Linear
from ltrlib.models.trees import Trees

ENGINES = {"solr": solr, "elasticsearch": elasticsearch, "opensearch": elasticsearch, "lightgbm": lightgbm}


@dataclass(frozen=True, eq=False, repr=False)
class Requirements:
    """What an engine must do for an exported model to rank as it does here.

    Attributes
    ----------
    features
        A row for each feature to supply: its name, its value, and what stands in where there is none.
    notes
        What else to know about this engine.
    """

    features: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        table = self.features.to_string(index=False, float_format=lambda value: str(np.float32(value)))
        return "\n".join(["The engine must supply these features, unscaled:", table, *self.notes])


def export(
    schema: Schema, scaling: Scaling, scorer: object, path: PathLike, to: str, name: str, features: PathLike | None
) -> Requirements:
    """The arguments are a model's three parts, and those of `Model.export`."""
    engine = ENGINES[checks.one_of("to", to, ENGINES)]
    if not isinstance(scorer, Linear | Trees):
        raise ValueError(
            "only linear and tree models can be exported. Train one such as RankSVM or CosineMART with scaling='global'"
        )
    if scaling.kind != "global":
        raise ValueError(
            "this model scales features within each query, and an exported model sees one row at a time. "
            "Train it again with scaling='global'"
        )
    if features is not None and engine is not solr:
        raise ValueError("a file of features can be written only for Solr. Leave out features=")
    if features is not None and Path(features).resolve() == Path(path).resolve():
        raise ValueError(f"the model and its features cannot both go to {path}. Name two files")

    model = unscaled(schema, scaling, scorer, keep_unused=engine is lightgbm)
    write_text(path, engine.model_text(model, name) + "\n")
    if features is not None:
        write_text(features, solr.features_text(model, name) + "\n")
    return Requirements(_feature_table(model), engine.notes(model, name))


def _feature_table(model: RawModel) -> pd.DataFrame:
    rows = []
    for feature in model.features.values():
        value = "the number" if feature.category is None else f"1 if {feature.column} is {feature.category!r}"
        rows.append((feature.name, value, feature.default))
    return pd.DataFrame(rows, columns=["feature", "value", "otherwise"])
