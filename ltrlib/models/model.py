"""A model: rows -> schema -> scaling -> scorer -> scores."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltrlib.core.checks import FormatError, finite_column
from ltrlib.core.labels import Relevance
from ltrlib.core.matrix import require_finite
from ltrlib.core.queries import Queries
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.schema import NUMBER, Schema
from ltrlib.formats.files import PathLike
from ltrlib.loading import load
from ltrlib.models import file
from ltrlib.models.export import Requirements, export
from ltrlib.models.request import OneQuery, RequestReader
from ltrlib.models.scaling import Scaling
from ltrlib.models.scorers import SCORERS, Scorer

CONSTANT = "(constant)"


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

    def predict(self, rows: Any, **options: Any) -> np.ndarray:
        """A score for each row, in the order given. Higher ranks first. Several threads may call it at once.

        Parameters
        ----------
        rows
            A list of dicts, a RankingData, or anything that `load` takes, with features matched by name; or an
            array in the order of `feature_names`. None and NaN are gaps, and so is a key that a dict lacks.
            Rows in memory with no query column are one query. Unless the scaling is "global", pass all of a
            query's rows together.
        options
            How to read a file or a DataFrame, as in `load`: for example `query=` or `decimal=`.
        """
        X, queries = self._matrix(self.read(rows, **options) if options else rows)
        # In a search of text, a lone row is all that its query found.
        if len(X) == len(queries) and self.scaling.kind != "global" and not self.schema.text:
            warnings.warn(
                "a query has a single row, and this model scales each feature within its query, so the score says "
                "little or nothing. Pass all of a query's rows together, or train with scaling='global'",
                stacklevel=2,
            )
        return self.predict_matrix(X, queries) if len(X) else np.empty(0)

    def explain(self, rows: Any) -> pd.DataFrame:
        """Each feature's share of each row's score, and a last column "(constant)". A row adds up to its score.

        `rows` are as in `predict`. To see why one row ranks above another, subtract their shares.
        """
        X, queries = self._matrix(rows)
        scorer = self.faithful_scorer(X, queries)
        if not isinstance(scorer, Scorer):
            raise ValueError(
                f"{self.training.get('method')} cannot be explained: it is not a linear, tree or network scorer"
            )
        shares, constant = scorer.explain(self.scaling.apply(X, queries))
        by_feature = shares.reshape(len(X), self.scaling.n_copies, X.shape[1]).sum(axis=1)
        index = rows.index if isinstance(rows, pd.DataFrame) and len(rows) == len(X) else None
        table = pd.DataFrame(by_feature, index, self.feature_names)
        table.insert(X.shape[1], CONSTANT, float(constant), allow_duplicates=True)
        return table

    def faithful_scorer(self, X: np.ndarray, queries: Queries) -> Any:
        """Where a ranker stands in as the scorer, the one that it yields, if that scores these rows as it does."""
        with suppress(AttributeError, ValueError):
            scorer = self.scorer.to_scorer()
            scaled = self.scaling.apply(X, queries)
            expected = self.scorer.predict(scaled)
            if np.allclose(scorer.predict(scaled), expected, rtol=0, atol=1e-5 * np.abs(expected).max()):
                return scorer
        return self.scorer

    @cached_property
    def _requests(self) -> RequestReader:
        return RequestReader(self.schema)

    def _matrix(self, rows: Any) -> tuple[np.ndarray, Queries]:
        """The unscaled features of any rows that `predict` takes, and their queries."""
        if isinstance(rows, Mapping):
            raise ValueError("rows must be a list with a dict for each candidate, and not one dict")
        if isinstance(rows, list | tuple | np.ndarray):
            are_dicts = len(rows) and isinstance(rows[0], Mapping)
            X = self._requests.from_dicts(list(rows)) if are_dicts else self._requests.from_array(rows)
            if X is not None:
                return X, OneQuery(len(X))
            rows = self._requests.as_table(list(rows))
        data = self.read(rows)
        require_finite(data.X, allow_missing=True)
        return data.X, data.queries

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

    def export(self, path: PathLike, to: str, name: str = "ltrlib", features: PathLike | None = None) -> Requirements:
        """Write the model for a search engine or for LightGBM, and return what that program must supply.

        Only a linear or tree model with "global" scaling can be exported. LightGBM gives this model's scores, and a
        search engine gives them plus one constant. A model that is too large for SolrCloud gets a warning.

        Parameters
        ----------
        path, to
            The file to write, and its reader: "solr", "elasticsearch", "opensearch" or "lightgbm".
        name
            The model's name in a search engine, and in Solr also its feature store's.
        features
            For Solr, a second file to write: a feature store that reads each column from the field of its name.
        """
        return export(self.schema, self.scaling, self.scorer, path, to, name, features)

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
        scorer = SCORERS[saved["scorer"].pop("kind")].from_json(saved["scorer"])
        model = Model(Schema.from_json(saved["schema"]), Scaling.from_json(saved["scaling"]), scorer, saved["training"])
        # The parts must fit together, and hold only finite numbers.
        finite_column("scores", model.predict_matrix(np.zeros((1, len(model.feature_names))), OneQuery(1)))
    except FormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FormatError(f"{path}: the model file is damaged ({error!r})") from None
    return model
