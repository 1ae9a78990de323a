"""Judged rows, and the files, collections and simulations that they come from."""

from ltrlib.core.lazy import modules_on_demand

__getattr__, __dir__ = modules_on_demand(__name__, __path__)
