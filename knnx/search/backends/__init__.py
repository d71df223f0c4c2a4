"""The ways to store and search rows. protocol.py has the interface."""

from knnx.errors import InputError, Option
from knnx.search.backends.bits import BitsBackend
from knnx.search.backends.blocks import BlocksBackend
from knnx.search.backends.function import FunctionBackend
from knnx.search.backends.mostly_zeros import MostlyZerosBackend
from knnx.search.backends.precomputed import PrecomputedBackend
from knnx.search.backends.protocol import IN_PLACE, Backend, Searchable
from knnx.search.backends.sparse import SparseBackend
from knnx.search.backends.tree import TreeBackend
from knnx.search.metrics import Metric
from knnx.search.metrics.registry import sparse_metric_names
from knnx.search.sparse import Rows

__all__ = ["BACKENDS", "IN_PLACE", "Backend", "Searchable", "choose_backend"]

# The first that accepts the rows and the metric gets them.
BACKENDS: list[type[Backend]] = [
    PrecomputedBackend,
    FunctionBackend,
    BlocksBackend,
    BitsBackend,
    SparseBackend,
    MostlyZerosBackend,
    TreeBackend,
]


def choose_backend(rows: Rows, metric: Metric, path: str | None = None) -> type[Backend]:
    for backend in BACKENDS:
        if (path is None or path in backend.paths) and backend.accepts(rows, metric):
            return backend
    named = Option("metric", metric.name)
    if path is not None:
        raise InputError(f"The {path} path cannot search a {type(rows).__name__} with ", named, ".")
    raise InputError(
        "With ",
        named,
        ", knnx needs dense rows, as from X.toarray(). Sparse rows work with "
        f"{', '.join(sparse_metric_names())}, a function, and minkowski at p = 1, 2 or infinity.",
    )
