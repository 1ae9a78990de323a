"""Learning to rank: RankCosine, TransRank and their baselines. docs/api.md lists these names.

Each name in __init__.pyi is imported on first use, so that a command loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `from ltrlib import *` must not replace a user's `metrics` with a part of the package.
__all__ = sorted(set(_names) - {"core", "metrics", "transfer"})
