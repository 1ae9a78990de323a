"""Splits, tuning, comparison and significance. Results are tidy DataFrames."""

from ltrlib.core.lazy import modules_on_demand

__getattr__, __dir__ = modules_on_demand(__name__, __path__)
