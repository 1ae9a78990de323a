"""Ranking metrics, per query."""

from ltrlib.metrics.evaluation import evaluate, evaluate_run, scorer
from ltrlib.metrics.judge import CONVENTIONS, Judge

__all__ = ["CONVENTIONS", "Judge", "evaluate", "evaluate_run", "scorer"]
