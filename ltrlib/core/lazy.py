"""Modules that are imported on first use."""

import pkgutil
from collections.abc import Callable, Iterable

import lazy_loader


def modules_on_demand(package: str, path: Iterable[str]) -> tuple[Callable, Callable]:
    """A package's `__getattr__` and `__dir__`, with which `import ltrlib` is enough to reach `ltrlib.core.limits`."""
    get, names, _ = lazy_loader.attach(package, [module.name for module in pkgutil.iter_modules(path)])
    return get, names
