"""The metrics, one class for each family. base.py has the interface.

Every module of this package is imported, and a class registers the names that it lists, so a new
metric needs no entry elsewhere.
"""

from importlib import import_module
from pkgutil import iter_modules

from knnx.search.metrics.base import Formula, Metric
from knnx.search.metrics.registry import effective_metric, metric_names, resolve_metric

__all__ = ["Formula", "Metric", "effective_metric", "metric_names", "resolve_metric"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
