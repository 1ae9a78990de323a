"""Small made-up rankings that show how a measure or a loss behaves."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ltrlib import losses
from ltrlib.core import checks
from ltrlib.metrics.evaluation import evaluate

Loss = Callable[[np.ndarray, np.ndarray], float]
LOSSES: Mapping[str, Loss] = {
    "Pointwise": losses.pointwise,
    "RankSVM": losses.ranksvm,
    "RankBoost": losses.rankboost,
    "RankNet": losses.ranknet,
    "RankCosine": losses.rankcosine,
    "RankCosine, 2^y - 1": partial(losses.rankcosine, label_map="exponential"),
}
UPGRADES: Mapping[str, Loss] = {
    "RankSVM, query level": partial(losses.ranksvm, query_level=True),
    "RankBoost, query level": partial(losses.rankboost, query_level=True),
    "RankNet, query level": partial(losses.ranknet, query_level=True),
}


def ranking_with_errors(n_documents: int, n_wrong: int) -> np.ndarray:
    """The labels of a fully ordered list, as ranked by a system that gets exactly `n_wrong` pairs wrong.

    >>> ranking_with_errors(4, 2)
    array([1, 3, 2, 0])
    """
    n_pairs = checks.whole_number("a query's size", n_documents, 2) * (n_documents - 1) // 2
    if checks.whole_number("a number of errors", n_wrong, 0) > n_pairs:
        raise ValueError(f"{n_documents} documents make {n_pairs} pairs, so {n_wrong} cannot be wrong")
    waiting = list(range(n_documents - 1, -1, -1))
    ranked = []
    while waiting:
        skipped = min(n_wrong, len(waiting) - 1)
        ranked.append(waiting.pop(skipped))
        n_wrong -= skipped
    return np.array(ranked)


def accuracies(sizes: Sequence[int], cases: Sequence[Sequence[int]]) -> pd.DataFrame:
    """The paper's Table 2. Each case gives the number of wrong pairs in each query."""
    if len(sizes) < 2:
        raise ValueError(f"the table needs the sizes of at least two queries, not {list(sizes)}")
    qid = np.repeat(np.arange(len(sizes)), [checks.whole_number("a query's size", size, 2) for size in sizes])
    rows = {}
    for number, errors in enumerate(cases, 1):
        if len(errors) != len(sizes):
            raise ValueError(f"case {number} needs a number of errors for each of {len(sizes)} queries, not {errors}")
        y = np.concatenate([ranking_with_errors(n, wrong) for n, wrong in zip(sizes, errors, strict=True)])
        table = evaluate(y, -np.arange(len(y)), qid, ["pairs", "pair_accuracy", "query_accuracy"])
        right = (table["pairs"] * table["query_accuracy"]).round().astype(int)
        rows[f"Case {number}"] = {f"right in query {q + 1}": n for q, n in right.items()} | {
            "pair level (%)": 100 * table["pair_accuracy"].mean(),
            "query level (%)": 100 * table["query_accuracy"].mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("case")


def measure(functions: Mapping[str, Loss], x: str, lists: Mapping) -> pd.DataFrame:
    """Each loss on each list. `lists` maps a value of `x` to a list's labels and scores."""
    rows = [(name, at, loss(y, scores)) for name, loss in functions.items() for at, (y, scores) in lists.items()]
    return pd.DataFrame(rows, columns=["loss", x, "value"])


def by_length(functions: Mapping[str, Loss], copies: Sequence[int] = (1, 2, 4, 8, 16, 32)) -> pd.DataFrame:
    """Property 1. One flawed list of four, with each document repeated. Values are relative to the first."""
    y = np.array([2, 1, 0, 0])
    scores = np.array([0.5, 1.0, 0.7, 0.1])
    table = measure(functions, "documents", {4 * n: (y.repeat(n), scores.repeat(n)) for n in copies})
    return table.assign(value=table["value"] / table.groupby("loss")["value"].transform("first"))


def swapped(scores: np.ndarray, rank: int, other: int) -> np.ndarray:
    """The scores after the documents at two ranks, counted from 1, change places.

    >>> swapped(np.array([3, 2, 1, 0]), 1, 3)
    array([1, 2, 3, 0])
    """
    if max(rank, other) > len(scores):
        raise ValueError(f"a list of {len(scores)} documents has no rank {max(rank, other)}")
    changed = scores.copy()
    changed[[rank - 1, other - 1]] = scores[[other - 1, rank - 1]]
    return changed


def by_position(functions: Mapping[str, Loss], n_documents: int = 8) -> pd.DataFrame:
    """Property 2. The extra loss when a perfect ranking swaps two documents, relative to the largest."""
    y = np.arange(checks.whole_number("n_documents", n_documents, 3))[::-1]
    tables = []
    for error, last in (("swapped with the last", True), ("swapped with the next", False)):
        lists = {}
        for rank in range(1, n_documents):
            lists[rank] = y, swapped(y, rank, n_documents if last else rank + 1)
        table = measure(functions, "rank", lists)
        extra = table["value"] - table["loss"].map({name: loss(y, y) for name, loss in functions.items()})
        largest = extra.abs().groupby(table["loss"]).transform("max")
        tables.append(table.assign(value=(extra / largest).fillna(0).round(9), error=error))
    return pd.concat(tables, ignore_index=True)


def by_size(functions: Mapping[str, Loss], gaps: Sequence[float] = (0.5, 1, 2, 4, 8, 16)) -> pd.DataFrame:
    """Property 3. The best of three documents gets a score further and further below the worst."""
    return measure(functions, "gap", {gap: (np.array([2, 1, 0]), np.array([-gap, 1.0, 0.0])) for gap in gaps})


def properties(functions: Mapping[str, Loss], n_documents: int = 8) -> pd.DataFrame:
    """Whether each loss has each property, on the lists above."""
    longer = by_length(functions, (256, 512)).groupby("loss", sort=False)["value"].last()
    falls = by_position(functions, n_documents).groupby(["loss", "error"])["value"].agg(lambda v: (v.diff() < 0).sum())
    # A bounded loss gains less from each doubling of the error. A linear one gains twice as much.
    gains = (
        by_size(functions, (64, 128, 256)).groupby("loss")["value"].agg(lambda v: v.diff().iloc[2] - v.diff().iloc[1])
    )
    columns = {
        "ignores length": (longer - 1).abs() < 1e-9,
        "stresses the top": falls[:, "swapped with the last"] == n_documents - 2,
        "even for neighbours": falls[:, "swapped with the next"] == n_documents - 2,
        "bounded": gains <= 0,
    }
    return pd.DataFrame(columns).loc[list(functions)]
