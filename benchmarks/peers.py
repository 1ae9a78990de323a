"""The other libraries' side of each job. Each function imports and prepares untimed, and returns what to time."""

import warnings

import numpy as np

warnings.simplefilter("ignore")


def _each_query(data):
    return np.split(data.queries.order, data.queries.starts[1:-1])


def yardstick(data, threads):
    """LightGBM's lambdarank with 100 trees."""
    import lightgbm

    settings = {"objective": "lambdarank", "num_threads": threads, "verbose": -1}
    settings["label_gain"] = list(2 ** np.linspace(0, min(data.y.max(), 4), int(data.y.max()) + 1) - 1)
    return lambda: lightgbm.train(settings, lightgbm.Dataset(data.X, data.y, group=data.queries.sizes), 100).predict


def dlib_svm(data, C, epsilon):
    """dlib takes two grades a group and averages over all pairs, so each grade gets a group against those below."""
    import dlib

    groups = dlib.ranking_pairs()
    n_pairs = 0
    for rows in _each_query(data):
        y = data.y[rows]
        vectors = [dlib.vector(x) for x in data.X[rows].tolist()]
        for grade in np.unique(y)[1:]:
            group = dlib.ranking_pair()
            group.relevant.extend([vectors[i] for i in np.flatnonzero(y == grade)])
            group.nonrelevant.extend([vectors[i] for i in np.flatnonzero(y < grade)])
            groups.append(group)
            n_pairs += (y == grade).sum() * (y < grade).sum()
    trainer = dlib.svm_rank_trainer()
    trainer.c = C * n_pairs
    trainer.epsilon = epsilon
    return lambda: np.array(trainer.train(groups).weights)


def ptranking(data, name, hidden, n_epochs, threads):
    import torch
    from ptranking.ltr_adhoc.listwise.listnet import ListNet
    from ptranking.ltr_adhoc.pairwise.ranknet import RankNet

    torch.set_num_threads(threads)
    lists = [rows for rows in _each_query(data) if np.ptp(data.y[rows])]
    batches = [[torch.tensor(a[rows][None], dtype=torch.float32) for a in (data.X, data.y)] for rows in lists]
    network = {"id": "ffnns", "ffnns": {"num_features": data.X.shape[1], "num_layers": 1, "FBN": False}}

    def fit():
        torch.manual_seed(0)
        ranker = RankNet(network, {"sigma": 1.0}) if name == "RankNet" else ListNet(network)
        first = torch.nn.Linear(data.X.shape[1], hidden or 1)
        ranker.sf = torch.nn.Sequential(first, torch.nn.Tanh(), torch.nn.Linear(hidden, 1)) if hidden else first
        ranker.config_optimizer()
        for _ in range(n_epochs):
            for X, y in batches:
                ranker.train(X, y)
        return lambda X: ranker.predict(torch.tensor(X[None], dtype=torch.float32))[0].detach().numpy()

    return fit


def evaluators(data, scores):
    """Mean AP, with NDCG@10 computed too. The peers get their own input forms ready-made."""
    import pytrec_eval
    import ranx
    from sklearn.metrics import average_precision_score, ndcg_score

    lists = dict(zip(data.queries.ids, _each_query(data), strict=True))
    qrels = {q: {str(i): int(data.y[i]) for i in rows} for q, rows in lists.items()}
    run = {q: {str(i): float(scores[i]) for i in rows} for q, rows in lists.items()}
    in_ranx = ranx.Qrels(qrels), ranx.Run(run)

    def trec():
        return np.mean(
            [q["map"] for q in pytrec_eval.RelevanceEvaluator(qrels, {"map", "ndcg_cut.10"}).evaluate(run).values()]
        )

    def scikit_learn():
        usable = [(data.y[rows], scores[rows]) for rows in lists.values() if data.y[rows].any()]
        values = [(average_precision_score(y > 0, s), ndcg_score([y], [s], k=10)) for y, s in usable]
        return np.sum(values, axis=0)[0] / len(lists)

    return {
        "pytrec_eval": trec,
        "ranx": lambda: ranx.evaluate(*in_ranx, ["map", "ndcg@10"])["map"],
        "scikit-learn": scikit_learn,
    }


def run_evaluator(qrels, run):
    import pytrec_eval

    def mean_ap():
        with qrels.open() as judged, run.open() as ranked:
            evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(judged), {"map", "ndcg_cut.10"})
            return np.mean([query["map"] for query in evaluator.evaluate(pytrec_eval.parse_run(ranked)).values()])

    return mean_ap


def logistic_regression(data, solver):
    from sklearn.linear_model import LogisticRegression

    return lambda: LogisticRegression(solver=solver, max_iter=1000).fit(data.X, data.y > 0).decision_function


def tree_model_jobs(data, few, path, threads):
    """Score, explain, save and open. LightGBM explains by Shapley values, which take more work than our shares."""
    import lightgbm

    settings = {"objective": "lambdarank", "num_leaves": 15, "num_threads": threads, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(data.X, data.y, group=data.queries.sizes), 200)
    return (
        lambda: booster.predict(data.X, num_threads=threads),
        lambda: booster.predict(few.X, pred_contrib=True, num_threads=threads),
        lambda: booster.save_model(path),
        lambda: lightgbm.Booster(model_file=path),
    )


def xgboost_reader(path, threads):
    import xgboost

    return lambda: xgboost.DMatrix(f"{path}?format=libsvm", nthread=threads).num_row()
