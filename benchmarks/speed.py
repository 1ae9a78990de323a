"""Our speed beside the peers', in one run: `make bench`. It writes figures/benchmark/speed.{csv,png}."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ltrlib
from ltrlib import plots
from ltrlib.core.compute import thread_count

# Queries, features, mean length and grades. The last three shapes check that the speed holds elsewhere.
SHAPES = {
    "small": (63, 45, 146, 3),
    "large": (2000, 136, 120, 5),
    "wide": (300, 700, 60, 5),
    "tiny-queries": (5000, 46, 6, 3),
    "many-labels": (400, 46, 120, 100),
}
N_EPOCHS = 10


def timed(job):
    """The best of up to ten runs or two seconds, after a first run that may compile, and the job's result."""
    times = []
    while not times or (len(times) < 10 and sum(times) < 2) or (len(times) == 1 and times[0] < 15):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def inputs(shape, seed):
    """Training and test data."""
    if shape == "small" and os.environ.get("LTRLIB_DATA"):
        return next(ltrlib.load("ohsumed3").folds())[::2]
    n_queries, n_features, length, n_grades = SHAPES[shape]
    sets = (
        ltrlib.simulate(n, n_features, length, n_grades=n_grades, seed=seed + i) for i, n in enumerate((n_queries, 200))
    )
    return [data.normalized() for data in sets]


def measure(shape, seed):
    """Rows of (job, peer, our time, the peer's time, the measure of quality, ours, the peer's)."""
    import peers  # Only this function needs the peers installed.

    (train, test), threads, C = inputs(shape, seed), thread_count(), 0.01 if shape == "small" else 0.001

    def ndcg(predict):
        return ltrlib.evaluate(test.y, predict(test.X), test.qid, "ndcg@10").mean().iloc[0]

    def fit(ranker):
        return timed(lambda: ranker.fit(train.X, train.y, train.qid))

    theirs, predict = timed(peers.yardstick(train, threads))
    for job, ranker in {
        "RankCosine": ltrlib.RankCosine(300),
        "RankBoost": ltrlib.RankBoost(300),
        "RankSVM, squared hinge": ltrlib.RankSVM(C, "squared_hinge"),
        "RankSVM, hinge": ltrlib.RankSVM(C),
    }.items():
        ours, _ = fit(ranker)
        yield job, "LightGBM", ours, theirs, "test NDCG@10", ndcg(ranker.predict), ndcg(predict)

    if threads == 1:  # dlib has only one. It gets the loosest tolerance that is within 0.1% of the optimum, as we are.
        optimum = ltrlib.RankSVM(C, tol=1e-5).fit(train.X, train.y, train.qid).objective_
        for epsilon in (1e-2, 3e-3, 1e-3, 3e-4, 1e-4):
            theirs, w = timed(peers.dlib_svm(train, C, epsilon))
            objective = w @ w / 2 + C * ltrlib.losses.ranksvm(train.y, train.X @ w, train.qid)
            if objective < 1.001 * optimum:
                break
        yield job, "dlib", ours, theirs, "objective", ranker.objective_, objective

    for ranker in (ltrlib.RankNet(n_epochs=N_EPOCHS), ltrlib.ListNet(n_epochs=N_EPOCHS)):
        name = type(ranker).__name__
        theirs, predict = timed(peers.ptranking(train, name, ranker.hidden, N_EPOCHS, threads))
        yield name, "ptranking", fit(ranker)[0], theirs, "test NDCG@10", ndcg(ranker.predict), ndcg(predict)

    scores = train.y + np.random.default_rng(seed).normal(0, train.y.max(), len(train))
    ours, table = timed(lambda: ltrlib.evaluate(train.y, scores, train.qid, ["map", "ndcg@10"]))
    theirs, value, peer = min((*timed(job), peer) for peer, job in peers.evaluators(train, scores).items())
    yield "evaluate", peer, ours, theirs, "MAP", table["map"].mean(), value

    with tempfile.TemporaryDirectory() as folder:
        # Six decimals, as in the LETOR files.
        path = Path(folder, "train.txt")
        ltrlib.write_letor(path, ltrlib.RankingData(train.X.round(6), train.y, train.qid))
        (ours, n_ours), (theirs, n_theirs) = map(
            timed, (lambda: len(ltrlib.load(path)), peers.xgboost_reader(path, threads))
        )
    yield "load", "XGBoost", ours, theirs, "rows", n_ours, n_theirs

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.csv")
        pd.DataFrame(train.X.round(6)).assign(qid=train.qid, label=train.y).to_csv(path, index=False)
        ours, data = timed(lambda: ltrlib.load(path))
        theirs, frame = timed(lambda: pd.read_csv(path))
    yield "load CSV", "pandas", ours, theirs, "rows", len(data), len(frame)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=["small", "large"], choices=SHAPES)
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, thread_count()}))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("figures/benchmark"))
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        names = ["job", "peer", "ours (s)", "peer (s)", "quality", "ours", "peer's"]
        tables = [
            pd.DataFrame(measure(shape, options.seed), columns=names).assign(input=shape) for shape in options.shapes
        ]
        return pd.concat(tables).assign(threads=thread_count()).to_csv(options.child, index=False)

    options.out.mkdir(parents=True, exist_ok=True)
    tables, csv = [], options.out / "speed.csv"
    for threads in options.threads:  # Libraries read their thread count once, so each count needs a process.
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads))
        subprocess.run(
            [sys.executable, *sys.argv, "--child", csv], env=os.environ | limits | {"TQDM_DISABLE": "1"}, check=True
        )
        tables.append(pd.read_csv(csv))
    table = pd.concat(tables).assign(**{"times faster": lambda t: t["peer (s)"] / t["ours (s)"]})
    table.to_csv(csv, index=False, float_format="%.6g")
    print(table.round(4).to_string(index=False))
    table["peer"] = table["peer"].mask(table["job"] == "evaluate", "the fastest")
    table = table.assign(job=table["job"] + " / " + table["peer"], threads="threads: " + table["threads"].astype(str))
    figure = plots.intervals(table, "times faster", "job", "threads", "input", labels={"job": "job / peer"})
    for ax in figure.axes:
        ax.set_xscale("log")
        ax.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    figure.savefig(options.out / "speed.png", dpi=160)


if __name__ == "__main__":
    main()
