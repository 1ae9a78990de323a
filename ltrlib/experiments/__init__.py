"""Splits, tuning, comparison and significance. Results are tidy DataFrames."""
