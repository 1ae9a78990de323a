"""`train`, and the model that it returns: a ranker with its feature names and scaling."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ltrlib.core.files import PathLike
from ltrlib.data.loading import load
from ltrlib.experiments import model_file
from ltrlib.experiments.parallel import Workers
from ltrlib.experiments.trial import Trial, best
from ltrlib.metrics.judge import parse_metric
from ltrlib.rankers.base import Settings

# Tuning goes through the folds until it has validated on this many queries.
ENOUGH_QUERIES = 500


@dataclass(eq=False)
class Model:
    """A fitted `ranker`, the `feature_names` that it reads, and the settings that tuning has `chosen`."""

    ranker: Any
    feature_names: list[str] = field(repr=False)
    chosen: Settings

    def predict(self, data: Any) -> np.ndarray:
        """A score for each row, in the order given. Higher ranks first.

        Parameters
        ----------
        data
            A RankingData, or anything that `load` takes. It needs no labels. Features are matched by name
            and scaled within each query, so pass all of a query's rows together.
        """
        data = load(data)
        aligned, known = data.with_features(self.feature_names), set(self.feature_names)
        if unseen := [name for name in data.feature_names if name not in known]:
            if len(unseen) == len(data.feature_names):
                raise ValueError(f"{data.name} has the features {unseen}, and the model needs {self.feature_names}")
            warnings.warn(f"{data.name}: the model never saw the features {unseen}, and ignores them", stacklevel=2)
        return self.ranker.predict(aligned.normalized().X)

    def save(self, path: PathLike) -> None:
        """Write JSON that `load_model` opens. The file is replaced whole or not at all."""
        model_file.write(Path(path), self.ranker, self.feature_names, self.chosen)


def load_model(path: PathLike) -> Model:
    """Open a file that `Model.save` wrote."""
    return Model(*model_file.read(Path(path)))


def train(
    ranker: Any, data: Any, metric: str = "ndcg@10", seed: int = 0, workers: Workers = None, tune: bool = True
) -> Model:
    """Scale features per query, tune what `ranker` leaves unset, and fit it on all queries.

    A test file that came with the data is left out. With under three queries, nothing is tuned.

    Parameters
    ----------
    ranker, data, seed, workers
        As in `compare`.
    metric
        What tuning raises on the validation queries.
    tune
        If false, unset parameters keep the ranker's own defaults.
    """
    parse_metric(metric)
    name = type(ranker).__name__
    trial = Trial({name: ranker}, data)
    folds = trial.data.fold_ids(seed=seed) if len(trial.data.queries) >= 3 or trial.data.official_folds else ()
    ids = np.concatenate((folds[0].train, folds[0].validation)) if len(folds) == 1 else trial.data.queries.ids
    grid, chosen = trial.grid(name, ids), {}
    usable = [fold for fold in folds if all(trial.lists.select(part).has_pairs.any() for part in fold[:2])]
    if tune and len(grid) > 1 and usable:
        usable = usable[: -(-ENOUGH_QUERIES // len(usable[0].validation))]
        found = trial.validate([(name, fold, grid) for fold in usable], metric, workers)
        chosen = grid[best(np.mean([[candidate.validation for candidate in fold] for fold in found], axis=0))]
    return Model(trial.fit(name, ids, [chosen])[0], trial.data.feature_names, chosen)
