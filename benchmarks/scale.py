"""How time and memory grow, and the time of everything that has no peer: `python benchmarks/scale.py`."""

import argparse
import os
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from timing import add_job_names, fit_time, python_time, timed

import ltrlib

FIRST_FIT = "import ltrlib; d = ltrlib.load('simulated'); ltrlib.RankCosine().fit(d.X, d.y, d.qid)"
EVERYTHING = """
import ltrlib, sys
d = ltrlib.load("simulated")
names = "RankCosine RankSVM RankBoost RankNet ListNet AdaRank Pointwise".split()
ltrlib.compare({n: getattr(ltrlib, n)() for n in names}, d, workers=1)
ltrlib.write_letor(sys.argv[1], d)
ltrlib.load(sys.argv[1])
"""


def core_rankers():
    return {"RankCosine": ltrlib.RankCosine(), "RankBoost": ltrlib.RankBoost(), "RankSVM": ltrlib.RankSVM()}


def web_like(n_queries, **options):
    return ltrlib.simulate(n_queries, 136, 120, n_grades=5, **options).normalized()


def compiling(folder):
    """A first run, with and without compiled code to load."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    cold = python_time("-c", EVERYTHING, folder / "a.txt", compiles=False, env=environment)
    yield "import and compile everything, cold (s)", cold
    yield "import and a first fit, warm (s)", python_time("-c", FIRST_FIT, env=environment)


def rows(folder):
    """Ten times the rows, and one very long query."""
    few = web_like(400, seed=5)
    many = web_like(4000, seed=5)
    short = web_like(417, seed=6)
    long = replace(short, qid=np.zeros(len(short)))
    for name, ranker in core_rankers().items():
        yield f"{name}: ten times the rows, times as long", fit_time(ranker, many) / fit_time(ranker, few)
        yield f"{name}: 50,000 rows in one query, times as long", fit_time(ranker, long) / fit_time(ranker, short)


def features(folder):
    """Four times the features, on 300 rows. Growth with their cube would take 64 times as long."""

    def times(n_features):
        data, source = (ltrlib.simulate(10, n_features, 30, seed=seed).normalized() for seed in (0, 1))
        rankers = ltrlib.RankSVM(1), ltrlib.Pointwise(), ltrlib.TransRank(source), ltrlib.AdaptRank(source)
        return {type(ranker).__name__: fit_time(ranker, data) for ranker in rankers}

    narrow = times(500)
    for name, seconds in times(2000).items():
        yield f"{name}: four times the features, times as long", seconds / narrow[name]


def others(folder):
    """The other rankers, scoring, tests and files, on 240,000 rows."""
    data = web_like(2000)
    source = web_like(500, seed=1, shift=0.3)
    for ranker in (
        ltrlib.IRSVM(),
        ltrlib.AdaRank(),
        ltrlib.Pointwise(),
        ltrlib.SingleFeature(),
        ltrlib.AdaptRank(source),
        ltrlib.TransRank(source),
    ):
        yield f"{type(ranker).__name__} (s)", fit_time(ranker, data)
    for ranker in (ltrlib.RankCosine(), ltrlib.RankBoost(), ltrlib.RankNet(n_epochs=1)):
        model = ltrlib.train(ranker, source, tune=False)
        yield f"Model.predict, {type(ranker).__name__} (s)", timed(lambda model=model: model.predict(data))[0]

    ten_features = data.with_features(data.feature_names[:10])
    report = ltrlib.compare({str(f): ltrlib.SingleFeature(f) for f in range(10)}, ten_features)
    for name, job in {
        "significance, nine pairs and two metrics": lambda: report.test([(str(f), "0") for f in range(1, 10)]),
        "write_letor": lambda: ltrlib.write_letor(folder / "a.txt", data),
        "write_run": lambda: ltrlib.write_run(folder / "run", data, data.X[:, 0]),
        "write_qrels": lambda: ltrlib.write_qrels(folder / "qrels", data),
    }.items():
        yield f"{name} (s)", timed(job, compiles=False)[0]


def web_scale(folder):
    """MSLR-WEB30K's size, in float32."""
    data = web_like(31_531, dtype="float32")
    source = web_like(500, seed=1, shift=0.3, dtype="float32")
    for name, ranker in (core_rankers() | {"TransRank": ltrlib.TransRank(source)}).items():
        ranker.fit(source.X, source.y, source.qid)  # It compiles here, so one timed run will do.
        yield (
            f"{name} on {len(data):,} rows (s)",
            timed(partial(ranker.fit, data.X, data.y, data.qid), compiles=False)[0],
        )
        tracemalloc.start()  # It slows Python down, so it has a run of its own.
        ranker.fit(data.X, data.y, data.qid)
        yield f"{name}: peak memory, in feature matrices", 1 + tracemalloc.get_traced_memory()[1] / data.X.nbytes
        tracemalloc.stop()


def main():
    jobs = {job.__name__: job for job in (compiling, rows, features, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    add_job_names(parser, jobs)
    parser.add_argument("--web", action="store_true", help="run the rankers on 3.8 million rows instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for job in [web_scale] if options.web else [jobs[name] for name in options.jobs or jobs]:
            for label, value in job(Path(folder)):
                print(f"{label:60} {value:8.2f}", flush=True)


if __name__ == "__main__":
    main()
