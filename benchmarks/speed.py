"""Our speed beside the peers', in one run: `make bench`. It writes figures/benchmark/speed.{csv,png}."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from inputs import SHAPES
from jobs import JOBS, USUAL_SHAPES, Case, transrank
from timing import add_job_names

from ltrlib import plots
from ltrlib.core.compute import thread_count

OWN_INPUT = "its own"
COLUMNS = ["job", "ours (s)", "peer", "peer (s)", "quality", "ours", "peer's", "input", "threads"]


def shapes_of(job, options):
    if not USUAL_SHAPES[job]:
        return [OWN_INPUT]
    shapes = options.shapes or USUAL_SHAPES[job]
    return [*shapes, "web"] if options.web and job is transrank else shapes


def measure(options):
    """Add each result to the table's file as it comes, so that a run that is cut short loses nothing."""
    jobs = [JOBS[name] for name in options.jobs or JOBS]
    for shape in (*SHAPES, OWN_INPUT):
        with tempfile.TemporaryDirectory() as folder:
            case = Case(shape, options.seed, Path(folder))
            for job in (job for job in jobs if shape in shapes_of(job, options)):
                for result in job(case):
                    print(f"{shape}, {thread_count()} threads: {result.job}: {result.seconds:.3f} s", flush=True)
                    row = pd.DataFrame([(*result, shape, thread_count())])
                    row.to_csv(options.child, mode="a", header=False, index=False)


def draw(table, path):
    peer = table["peer"].mask(table["job"] == "evaluate", "the fastest")
    rows = table.assign(
        job=table["job"] + " / " + peer + " (" + table["input"] + ")",
        threads="threads: " + table["threads"].astype(str),
    )
    figure = plots.intervals(rows.sort_values("job"), "times faster", "job", "threads", labels={"job": "job / peer"})
    figure.set_figwidth(9)
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    for ax in figure.axes:
        ax.set_xscale("log")
        ax.set_xticks(ticks, map(str, ticks))
        ax.axvline(1, color="0.3", linewidth=0.8)
    figure.savefig(path, dpi=160)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_job_names(parser, JOBS)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, help="by default, each job's usual ones")
    parser.add_argument("--web", action="store_true", help="also run transrank on 3.8 million rows")
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, thread_count()}))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("figures/benchmark"))
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        measure(options)
        return

    options.out.mkdir(parents=True, exist_ok=True)
    csv = options.out / "speed.csv"
    pd.DataFrame(columns=COLUMNS).to_csv(csv, index=False)
    for threads in options.threads:  # Libraries read their thread count once, so each count needs a process.
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads))
        environment = os.environ | limits | {"TQDM_DISABLE": "1"}
        subprocess.run([sys.executable, *sys.argv, "--child", csv], env=environment, check=True)
    table = pd.read_csv(csv)
    table["times faster"] = table["peer (s)"] / table["ours (s)"]
    table.to_csv(csv, index=False, float_format="%.6g")
    print(table.round(4).to_string(index=False, na_rep=""))
    if len(with_peers := table.dropna(subset="peer")):
        draw(with_peers, options.out / "speed.png")


if __name__ == "__main__":
    main()
