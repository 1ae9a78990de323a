"""How the benchmarks time a job, and how they are told which jobs to run."""

import subprocess
import sys
import time


def timed(job, compiles=True):
    """The best of up to ten runs or a second, and the job's result. A first run that `compiles` is not the last."""
    times = []
    while not times or (len(times) < 10 and sum(times) < 1) or (compiles and len(times) == 1 and times[0] < 15):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def fit_time(ranker, data):
    return timed(lambda: ranker.fit(data.X, data.y, data.qid))[0]


def python_time(*arguments, compiles=True, **options):
    """The time of a new Python process with these arguments."""
    command = [sys.executable, *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True, **options), compiles)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return seconds


def add_job_names(parser, jobs):
    described = "; ".join(f"{name}: {job.__doc__.splitlines()[0].rstrip('.')}" for name, job in jobs.items())
    parser.add_argument("--jobs", nargs="+", choices=jobs, metavar="JOB", help=f"by default all. {described}")
