"""What every other part stands on: argument checks, files, threads and grouping by query."""

from ltrlib.core.lazy import modules_on_demand

__getattr__, __dir__ = modules_on_demand(__name__, __path__)
