"""A model: rows -> schema -> scaling -> scorer -> scores."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.files import FormatError, PathLike
from ltrlib.core.labels import Relevance
from ltrlib.core.matrix import require_finite
from ltrlib.core.queries import Queries
from ltrlib.data.loading import load
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.schema import NUMBER, Schema
from ltrlib.models import file
from ltrlib.models.scaling import Scaling
from ltrlib.models.scorers import SCORERS, Scorer


@dataclass(eq=False, repr=False)
class Model:
    """What `train` makes and `load_model` opens.

    Attributes
    ----------
    schema, scaling
        Which columns it reads, and how their numbers reach the scorer.
    scorer
        A linear, tree or network scorer. A ranker that yields none stands in for it, and cannot be saved.
    training
        Notes on how it was made: the method, its parameters, and the settings that tuning has chosen.
    ranker
        The fitted ranker, with attributes such as `coef_`. A model that was opened from a file has none.
    """

    schema: Schema
    scaling: Scaling
    scorer: Any
    training: dict[str, Any] = field(default_factory=dict)
    ranker: Any = None

    @property
    def feature_names(self) -> list[str]:
        return list(self.schema.feature_names)

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that tuning chose."""
        return self.training.get("chosen", {})

    def read(self, source: Any, **options: Any) -> RankingData:
        """New rows with the model's features, read by its schema. The arguments are `load`'s."""
        data = load(source, schema=self.schema, labelled=False, **options)
        if self.schema.text and data.schema.text:
            self.schema.text.check_same_features(data.schema.text, data.name)
        aligned = data.with_features(self.feature_names)
        if set(data.feature_names).isdisjoint(self.feature_names) and data.sparse:
            raise ValueError(f"{data.name} has the features {data.feature_names}, and the model {self.feature_names}")
        known = {column.name for column in self.schema.columns}
        if unseen := [name for name in data.schema.names(NUMBER) if name not in known]:
            warnings.warn(f"{data.name}: the model never saw the features {unseen}, and ignores them", stacklevel=3)
        return aligned

    def predict(self, rows: Any) -> np.ndarray:
        """A score for each row, in the order given. Higher ranks first.

        Parameters
        ----------
        rows
            A RankingData, or anything that `load` takes. It needs no labels, and features are matched by name.
            Unless the scaling is "global", pass all of a query's rows together.
        """
        data = self.read(rows)
        require_finite(data.X, allow_missing=True)
        return self.predict_matrix(data.X, data.queries)

    def predict_matrix(self, X: np.ndarray, queries: Queries) -> np.ndarray:
        """As `predict`, for an unscaled matrix of the model's features."""
        return self.scorer.predict(self.scaling.apply(X, queries))

    def save(self, path: PathLike) -> None:
        """Write JSON that `load_model` opens. The file is replaced whole or not at all."""
        if not isinstance(self.scorer, Scorer):
            raise ValueError(
                f"{self.training['method']} cannot be saved as JSON: its scores are not those of a linear, tree or "
                "network scorer. A ranker yields one by setting coef_, or from its method to_scorer"
            )
        contents = {
            "schema": self.schema.to_json(),
            "scaling": self.scaling.to_json(),
            "scorer": {"kind": self.scorer.kind, **self.scorer.to_json()},
            "training": self.training,
        }
        file.write(Path(path), contents)

    def summary(self) -> pd.Series:
        """How the model was made."""
        facts = {
            "method": self.training["method"],
            "tuned": ", ".join(f"{name} = {value}" for name, value in self.chosen.items()) or "nothing",
            "features": f"{len(self.feature_names):,}",
            "scaling": self.scaling.kind,
        }
        if "gain" in self.training:
            relevance = Relevance(self.training["relevant"], self.training["gain"])
            facts["judged by"] = f"{self.training['metric']}, where {relevance}"
        return pd.Series(facts, name="value").rename_axis("fact")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.chosen.items())
        method = f"{self.training.get('method', '')}({settings})"
        return f"<Model {method}: {len(self.feature_names)} features, {self.scaling.kind} scaling>"


def load_model(path: PathLike) -> Model:
    """Open a file that `Model.save` wrote, in this release or an earlier one."""
    try:
        saved = file.read(Path(path))
        scorer = SCORERS[saved["scorer"]["kind"]].from_json(saved["scorer"])
        model = Model(Schema.from_json(saved["schema"]), Scaling.from_json(saved["scaling"]), scorer, saved["training"])
        model.predict_matrix(np.zeros((1, len(model.feature_names))), Queries([0]))  # Do the parts fit together?
    except FormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FormatError(f"{path}: the model file is damaged ({error!r})") from None
    return model
