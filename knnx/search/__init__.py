"""Exact search on arrays: metrics, threads and the index."""

from knnx.errors import NotFiniteError
from knnx.search.finite import require_finite
from knnx.search.index import StaticIndex
from knnx.search.layout import Layout
from knnx.search.limits import require_size
from knnx.search.metrics import Metric, effective_metric, metric_names, resolve_metric
from knnx.search.pairwise import pairwise
from knnx.search.refitting import refitted_to
from knnx.search.request import SelfJoin, Transformed
from knnx.search.results import Neighborhoods
from knnx.search.saved import layout_from_arrays, layout_to_arrays
from knnx.search.sparse import Rows, SparseRows, as_csr, is_sparse, to_sparse
from knnx.search.threads import ProcessLock, for_each_range, thread_count

__all__ = [
    "Layout",
    "Metric",
    "Neighborhoods",
    "NotFiniteError",
    "ProcessLock",
    "Rows",
    "SelfJoin",
    "SparseRows",
    "StaticIndex",
    "Transformed",
    "as_csr",
    "effective_metric",
    "for_each_range",
    "is_sparse",
    "layout_from_arrays",
    "layout_to_arrays",
    "metric_names",
    "pairwise",
    "refitted_to",
    "require_finite",
    "require_size",
    "resolve_metric",
    "thread_count",
    "to_sparse",
]
