"""How time and memory grow, and the time of everything that has no peer: `python benchmarks/scale.py [--web]`."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from speed import timed

import ltrlib

FIRST_FIT = "import ltrlib; d = ltrlib.load('simulated'); ltrlib.RankCosine().fit(d.X, d.y, d.qid)"
EVERYTHING = """
import ltrlib, sys
d = ltrlib.load("simulated")
names = "RankCosine RankSVM RankBoost RankNet ListNet AdaRank Pointwise".split()
ltrlib.compare({n: getattr(ltrlib, n)() for n in names}, d, workers=1)
ltrlib.write_letor(sys.argv[1], d), ltrlib.load(sys.argv[1])
"""


def core_rankers():
    return {"RankCosine": ltrlib.RankCosine(), "RankBoost": ltrlib.RankBoost(), "RankSVM": ltrlib.RankSVM()}


def fit_time(ranker, data):
    return timed(lambda: ranker.fit(data.X, data.y, data.qid))[0]


def web_like(n_queries, **options):
    return ltrlib.simulate(n_queries, 136, 120, n_grades=5, **options).normalized()


def growth():
    few, many, short = web_like(400, seed=5), web_like(4000, seed=5), web_like(417, seed=6)
    long = replace(short, qid=np.zeros(len(short)))
    for name, ranker in core_rankers().items():
        yield f"{name}: ten times the rows, times as long", fit_time(ranker, many) / fit_time(ranker, few)
        yield (f"{name}: 50,000 rows in one query, times as long", fit_time(ranker, long) / fit_time(ranker, short))


def start_up(folder):
    def run(code, **variables):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code, folder / "a.txt"], env=os.environ | variables, check=True)
        return time.perf_counter() - start

    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    yield "import and compile everything, cold (s)", run(EVERYTHING, **cache)
    yield "import and a first fit, warm (s)", min(run(FIRST_FIT, **cache) for _ in range(3))


def other_jobs(folder):
    data, source = web_like(2000), web_like(500, seed=1, shift=0.3)
    for ranker in (
        ltrlib.IRSVM(),
        ltrlib.AdaRank(),
        ltrlib.Pointwise(),
        ltrlib.SingleFeature(),
        ltrlib.AdaptRank(source),
    ):
        yield f"{type(ranker).__name__} (s)", fit_time(ranker, data)
    start = time.perf_counter()
    ltrlib.TransRank(source).fit(data.X, data.y, data.qid)
    yield "TransRank, with 2,500 new directions (s)", time.perf_counter() - start
    for ranker in (ltrlib.RankCosine(), ltrlib.RankBoost(), ltrlib.RankNet(n_epochs=1)):
        model = ltrlib.train(ranker, source, tune=False)
        yield f"Model.predict, {type(ranker).__name__} (s)", timed(lambda model=model: model.predict(data))[0]
    report = ltrlib.compare({str(f): ltrlib.SingleFeature(f) for f in range(10)}, data)
    yield (
        "significance, nine pairs and two metrics (s)",
        timed(lambda: report.test([(str(f), "0") for f in range(1, 10)]))[0],
    )
    table = pd.DataFrame(data.X.round(6)).add_prefix("f").assign(qid=data.qid, label=data.y)
    table.to_csv(folder / "a.csv", index=False)
    table.to_parquet(folder / "a.parquet")
    scores = data.X[:, 0]
    for name, job in {
        "load CSV": lambda: ltrlib.load(folder / "a.csv"),
        "load Parquet": lambda: ltrlib.load(folder / "a.parquet"),
        "write_letor": lambda: ltrlib.write_letor(folder / "a.txt", data),
        "write_run and write_qrels": lambda: (
            ltrlib.write_run(folder / "run", data, scores),
            ltrlib.write_qrels(folder / "qrels", data),
        ),
        "evaluate_run": lambda: ltrlib.evaluate_run(folder / "qrels", folder / "run"),
    }.items():
        yield f"{name} (s)", timed(job)[0]


def web_scale():
    """MSLR-WEB30K's size, in float32."""
    data, source = web_like(31_531, dtype="float32"), web_like(500, seed=1, shift=0.3, dtype="float32")
    for name, ranker in (core_rankers() | {"TransRank": ltrlib.TransRank(source)}).items():
        tracemalloc.start()
        start = time.perf_counter()
        ranker.fit(data.X, data.y, data.qid)
        yield f"{name} on {len(data):,} rows (s)", time.perf_counter() - start
        yield (f"{name}: peak memory, in feature matrices", 1 + tracemalloc.get_traced_memory()[1] / data.X.nbytes)
        tracemalloc.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = [web_scale()] if "--web" in sys.argv else [start_up(Path(scratch)), growth(), other_jobs(Path(scratch))]
        for part in parts:
            for label, value in part:
                print(f"{label:60} {value:8.2f}", flush=True)
