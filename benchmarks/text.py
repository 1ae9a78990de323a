"""From a folder of documents to a ranking, beside bm25s: `python benchmarks/text.py [N_DOCUMENTS]`.

The text is simulated: words from a Zipf distribution, the commonest of them English stop words. Each job runs in a
fresh process on one thread, and reads the same files.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

N_WORDS = 400
N_QUERIES = 1000
DEPTH = 150
STOP_WORDS = "the of and a in to is for that with on as by are it this be".split()  # noqa: SIM905


def write_collection(folder, n_documents):
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcdefghiklmnoprstuvwy"), (300_000, 9))
    invented = ["".join(row[: 4 + number % 6]) for number, row in enumerate(letters)]
    words = np.array(STOP_WORDS + invented, dtype=object)
    cumulative = np.cumsum(1 / np.arange(1, len(words) + 1))

    def text(length):
        return " ".join(words[np.searchsorted(cumulative, rng.random(length) * cumulative[-1])])

    folder.mkdir()
    with (folder / "corpus.jsonl").open("w") as file:
        for number in range(n_documents):
            print(json.dumps({"_id": f"d{number}", "title": text(8), "text": text(N_WORDS - 8)}), file=file)
    with (folder / "queries.jsonl").open("w") as file:
        for number in range(N_QUERIES):
            print(json.dumps({"_id": f"q{number}", "text": text(8)}), file=file)


def with_ltrlib(folder):
    import ltrlib

    ltrlib.search(folder, depth=DEPTH)


def with_bm25s(folder):
    import bm25s
    import Stemmer

    def tokens(name):
        with (folder / name).open() as file:
            texts = [f"{record.get('title', '')} {record['text']}" for record in map(json.loads, file)]
        return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("porter"), show_progress=False)

    retriever = bm25s.BM25(k1=1.2)
    retriever.index(tokens("corpus.jsonl"), show_progress=False)
    retriever.retrieve(tokens("queries.jsonl"), k=DEPTH, show_progress=False)


JOBS = {"ltrlib": with_ltrlib, "bm25s": with_bm25s}


def run_job(job, folder):
    start = time.perf_counter()
    JOBS[job](Path(folder))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(time.perf_counter() - start, time.process_time(), peak_bytes / 1e9)


def measure(job, folder, n_documents):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    output = subprocess.check_output([sys.executable, __file__, job, folder], env=environment)
    seconds, cpu_seconds, gigabytes = map(float, output.split())
    print(f"{job:7}{n_documents:9,} documents {seconds:7.1f} s {cpu_seconds:7.1f} s of CPU {gigabytes:5.1f} GB")
    return seconds


def main(n_documents=250_000):
    with tempfile.TemporaryDirectory() as scratch:
        write_collection(Path(scratch, "tenth"), n_documents // 10)
        write_collection(Path(scratch, "whole"), n_documents)
        tenth = measure("ltrlib", Path(scratch, "tenth"), n_documents // 10)
        ours = measure("ltrlib", Path(scratch, "whole"), n_documents)
        theirs = measure("bm25s", Path(scratch, "whole"), n_documents)
    print(f"ltrlib takes {ours / theirs:.2f} of bm25s's time")
    print(f"Ten times the documents take {ours / tenth:.1f} times as long")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_job(*sys.argv[1:])
    else:
        main(*map(int, sys.argv[1:]))
