"""What `compare` and `train` share: rankers by name, and judgments with an account of their columns."""

import argparse
from collections.abc import Sequence
from typing import Any

import ltrlib
from ltrlib.cli import options
from ltrlib.core import checks
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.schema import DOCUMENT, LABEL, LEFT_OUT, QUERY
from ltrlib.metrics.evaluator import parse_metric

# Simplest first, since a tie goes to the first. All of them can be exported.
USUAL = ("SingleFeature", "RankSVM", "RankCosine", "RankBoost", "CosineMART", "LambdaMART")
RANKERS = {name.lower(): name for name in (*USUAL, "AdaRank", "IRSVM", "ListNet", "Pointwise", "RankNet")}


def named_rankers(names: Sequence[str] | None, metric: str, seed: int) -> dict[str, Any]:
    """The rankers with these names, in any case, or else the usual ones."""
    parse_metric(metric)
    checks.whole_number("--seed", seed, 0)
    systems = {}
    for given in names or USUAL:
        if not (name := RANKERS.get(given.lower())):
            raise ValueError(f"--ranker must be one of {', '.join(RANKERS.values())}, not {given!r}")
        ranker = getattr(ltrlib, name)()
        wanted = {"metric": metric, "random_state": seed}
        systems[name] = ranker.set_params(**{key: wanted[key] for key in wanted.keys() & ranker.get_params()})
    return systems


def load_judgments(source: str, arguments: argparse.Namespace) -> RankingData:
    """Read the data, and say what became of its columns."""
    data = ltrlib.load(source, **options.given(arguments, options.TABLE | options.JUDGMENTS))
    counts = f"{data.n_queries:,} queries, {len(data.labels):,} rows and {len(data.feature_names):,} features"
    roles = [f" The {role} is {name!r}." for role in (QUERY, DOCUMENT, LABEL) for name in data.schema.names(role)]
    arguments.console.say(f"{data.name} has {counts}.{''.join(roles)}")
    if data.sessions is not None:
        arguments.console.say(" ".join(f"{key.capitalize()}: {fact}." for key, fact in data.sessions.facts().items()))
    for column in data.schema.columns:
        if column.role == LEFT_OUT:
            arguments.console.say(f"Left out {column.name!r}: {column.reason}")
    return data
