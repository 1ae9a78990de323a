"""One request of 100 candidates, as a list of dicts, scored by 200 trees: ltrlib beside LightGBM.

`make bench` runs it. It writes figures/benchmark/one_request.csv. The data is simulated.
"""

import argparse
import json
import time
from operator import itemgetter
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import ltrlib
from ltrlib.data.schema import CATEGORY, NUMBER

N_CANDIDATES = 100
N_TREES = 200
# Each call gets other candidates, as in a service. With one request, the processor would learn every branch.
N_REQUESTS = 50
N_REPEATS = 15


def tables():
    yield "shop: gaps and categories", ltrlib.simulate_shop(400)
    for n_features in (46, 136):
        data = ltrlib.simulate(300, n_features, 40, n_grades=5)
        table = pd.DataFrame(data.X).add_prefix("f").assign(qid=data.qid, label=data.y)
        yield f"{n_features} numbers", table


def requests_from(table, columns):
    """Lists of dicts as a JSON parser gives them, with None for a gap."""
    samples = (table[columns].sample(N_CANDIDATES, random_state=seed) for seed in range(N_REQUESTS))
    return [json.loads(sample.to_json(orient="records")) for sample in samples]


def lightgbm_ways(table, data, n_leaves):
    """From a list of dicts to LightGBM's scores: the usual way, and a hand-written one that avoids pandas."""
    numbers = data.schema.names(NUMBER)
    categories = {name: pd.CategoricalDtype(table[name].unique()) for name in data.schema.names(CATEGORY)}
    columns = [*numbers, *categories]
    settings = {"objective": "lambdarank", "num_leaves": n_leaves, "num_threads": 1, "verbose": -1}
    dataset = lightgbm.Dataset(table[columns].astype(categories), data.y, group=data.queries.sizes)
    booster = lightgbm.train(settings, dataset, N_TREES)
    types = dict.fromkeys(numbers, float) | categories
    codes = {name: {value: code for code, value in enumerate(kind.categories)} for name, kind in categories.items()}
    numbers_of = itemgetter(*numbers)

    def by_frame(rows):
        frame = pd.DataFrame(rows, columns=columns)
        return booster.predict(frame.astype(types) if categories else frame, num_threads=1)

    def by_array(rows):
        X = np.array(list(map(numbers_of, rows)), dtype=np.float64)
        coded = [[code_of.get(row[name], -1) for row in rows] for name, code_of in codes.items()]
        return booster.predict(np.column_stack((X, *coded)), num_threads=1)

    return {"LightGBM by DataFrame": by_frame, "LightGBM by array": by_array}


def microseconds(ways, requests):
    """Each way's CPU time for a request, at best. The ways take turns, so that a busy spell slows them alike."""
    best = dict.fromkeys(ways, np.inf)
    for _ in range(N_REPEATS):
        for name, score in ways.items():
            start = time.process_time()
            for rows in requests:
                score(rows)
            best[name] = min(best[name], 1e6 * (time.process_time() - start) / len(requests))
    return best


def measure(name, table):
    data = ltrlib.load(table)
    model = ltrlib.train(ltrlib.CosineMART(N_TREES), data)
    n_leaves = model.ranker.n_leaves_
    requests = requests_from(table, data.schema.names(NUMBER, CATEGORY))
    peers = lightgbm_ways(table, data, n_leaves)
    np.testing.assert_allclose(*(score(requests[0]) for score in peers.values()))
    times = microseconds({"ltrlib": model.predict, **peers}, requests)
    return {
        "input": name,
        "leaves": n_leaves,
        "our trees": len(model.scorer),
        **{f"{way} (µs)": round(value) for way, value in times.items()},
        **{f"times faster than {way}": round(times[way] / times["ltrlib"], 1) for way in peers},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("figures/benchmark"))
    out = parser.parse_args().out
    results = pd.DataFrame([measure(name, table) for name, table in tables()])
    out.mkdir(parents=True, exist_ok=True)
    results.to_csv(out / "one_request.csv", index=False)
    print(results.set_index("input").T.to_string())


if __name__ == "__main__":
    main()
