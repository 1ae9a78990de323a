"""A model is a schema, a scaling and a scorer. Nothing here knows how a scorer was fitted."""

from ltrlib.core.lazy import modules_on_demand

__getattr__, __dir__ = modules_on_demand(__name__, __path__)
