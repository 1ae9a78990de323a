"""Ranking metrics, per query."""

from ltrlib.metrics.evaluation import evaluate, evaluate_run, scorer
from ltrlib.metrics.evaluator import CONVENTIONS, Evaluator

__all__ = ["CONVENTIONS", "Evaluator", "evaluate", "evaluate_run", "scorer"]
