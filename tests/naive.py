"""Slow, plain versions to test against, and the rankers to test."""

import numpy as np

import ltrlib


def queries(qid):
    return [np.flatnonzero(qid == q) for q in dict.fromkeys(qid)]


def pairs(y, qid, query_level=False):
    """The better row, the worse row and the weight of every pair."""
    found = []
    for rows in queries(qid):
        own = [(i, j) for i in rows for j in rows if y[i] > y[j]]
        found += [(i, j, 1 / len(own) if query_level else 1) for i, j in own]
    better, worse, weights = zip(*found, strict=True)
    return np.array(better), np.array(worse), np.array(weights, dtype=float)


def gradient(function, at):
    return np.array([(function(at + step) - function(at - step)) / 2e-6 for step in 1e-6 * np.eye(len(at))])


def fit(ranker, data):
    return ranker.fit(data.X, data.y, qid=data.qid)


def every_ranker(source):
    plain = (
        "RankCosine",
        "RankSVM",
        "RankBoost",
        "RankNet",
        "IRSVM",
        "ListNet",
        "AdaRank",
        "Pointwise",
        "SingleFeature",
        "CosineMART",
        "LambdaMART",
    )
    transfer = ("TransRank", "DirectlyMix", "AdaptRank", "SourceOnly")
    return {name: getattr(ltrlib, name)() for name in plain} | {
        name: getattr(ltrlib, name)(source) for name in transfer
    }


NAMES = list(every_ranker(None))
