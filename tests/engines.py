"""Models and rows that are hard for a search engine to score as ltrlib does. All of it is simulated."""

from functools import cache

import numpy as np
import pandas as pd

import ltrlib
from ltrlib.data.schema import NUMBER
from ltrlib.models.trees import LEAF, Trees

RANKERS = {"RankSVM": ltrlib.RankSVM(0.1), "RankBoost": ltrlib.RankBoost(150), "CosineMART": ltrlib.CosineMART(60)}
BRANDS = ["Acme", "Black & Decker", 'The "Best"', "Müller ${x}", None]


@cache
def judgments():
    """Features from 1e-7 to 1e9, some with gaps, zeros or both signs. The label depends on all of them."""
    rng = np.random.default_rng(0)
    n = 1200
    tiny, signed, plain, huge, date, mixed = rng.normal(size=(6, n))
    brand = rng.integers(len(BRANDS), size=n)
    has_gap = rng.random((2, n)) < 0.2
    table = pd.DataFrame(
        {
            "qid": np.arange(n) // 20,
            "tiny": np.where(has_gap[0], np.nan, 1e-7 * np.exp(tiny)),
            "signed": 1e-6 * signed.round(),
            "plain": np.where(has_gap[1], np.nan, 4 + plain.round(1)),
            "huge": 1e9 * np.maximum(huge, 0),
            "date": 1e9 + 3000 * date,
            "mixed": 10 ** np.clip(1 + 4 * mixed, -7, 9),
            "brand": np.array(BRANDS)[brand],
        }
    )
    merit = tiny + signed + plain + huge + date + mixed + brand % 2 * 2 + 3 * has_gap[0] - 3 * has_gap[1]
    return table.assign(label=pd.qcut(merit, 5, labels=False))


@cache
def model_and_rows(name):
    """The rows are the training rows, one of gaps alone, an unseen brand, and floats at and beside each threshold."""
    table = judgments()
    model = ltrlib.train(RANKERS[name], ltrlib.load(table, keep=["date"]), scaling="global", tune=False)
    numbers = model.schema.names(NUMBER)
    rows = table.drop(columns=["qid", "label"]).to_dict("records")
    rows += [dict.fromkeys(rows[0]), rows[0] | {"brand": "Unseen"}, rows[0] | dict.fromkeys(numbers, 0.0)]
    if isinstance(trees := model.scorer, Trees):
        splits = trees.nodes[trees.nodes["feature"] != LEAF]
        for at, (f, threshold) in enumerate(sorted(set(splits[["feature", "threshold"]].tolist()))):
            raw = threshold * model.scaling.spreads[f] + model.scaling.centres[f]
            if model.feature_names[f] in numbers and abs(raw) < 1e30:
                cut = np.float32(raw)
                beside = np.nextafter(cut, np.float32([-np.inf, np.inf]))
                values = [value for value in (cut, *beside) if value == 0 or abs(value) > 1e-38]  # No denormals.
                rows += [rows[at] | {model.feature_names[f]: float(value)} for value in values]
    return model, rows


def assert_same_up_to_a_constant(theirs, ours, roundings=10):
    """To within a few roundings of the largest score in float32. A wrong turn in a tree is far larger."""
    gaps = np.asarray(theirs, dtype=np.float64) - ours
    rounding = np.finfo(np.float32).eps * np.maximum(np.abs(theirs), np.median(np.abs(theirs)) + ours.std())
    assert (np.abs(gaps - np.median(gaps)) <= roundings * rounding).all()


def is_gap(value):
    return value is None or value != value
