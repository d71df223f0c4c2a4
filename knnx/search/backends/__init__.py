"""The ways to store and search rows. protocol.py has the interface."""

from typing import Any

from knnx.errors import InputError, Option
from knnx.search.backends.bits import BitsBackend
from knnx.search.backends.function import FunctionBackend
from knnx.search.backends.mostly_zeros import MostlyZerosBackend
from knnx.search.backends.precomputed import PrecomputedBackend
from knnx.search.backends.protocol import Backend
from knnx.search.backends.scan import ScanBackend
from knnx.search.backends.sparse import SparseBackend
from knnx.search.backends.tree import TreeBackend
from knnx.search.metrics import Metric

__all__ = ["BACKENDS", "Backend", "choose_backend"]

# The first that accepts the rows and the metric gets them.
BACKENDS: list[type[Backend]] = [
    PrecomputedBackend,
    FunctionBackend,
    ScanBackend,
    BitsBackend,
    SparseBackend,
    MostlyZerosBackend,
    TreeBackend,
]


def choose_backend(rows: Any, metric: Metric, path: str | None = None) -> type[Backend]:
    for backend in BACKENDS:
        if (path is None or path in backend.paths) and backend.accepts(rows, metric):
            return backend
    raise InputError(
        f"knnx cannot search a {type(rows).__name__} with ",
        Option("metric", metric.name),
        ". Pass dense rows, as from X.toarray()." if path is None else f" on the {path} path.",
    )
