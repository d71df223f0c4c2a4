"""Exact search on arrays: metrics, threads and the index."""

from knnx.errors import NotFiniteError
from knnx.search.finite import require_finite
from knnx.search.index import StaticIndex
from knnx.search.metrics import Metric, effective_metric, metric_names, resolve_metric
from knnx.search.pairwise import pairwise
from knnx.search.request import SelfJoin, Transformed
from knnx.search.results import Neighborhoods
from knnx.search.sparse import Rows, SparseRows, as_csr, is_sparse
from knnx.search.threads import for_each_range, thread_count

__all__ = [
    "Metric",
    "Neighborhoods",
    "NotFiniteError",
    "Rows",
    "SelfJoin",
    "SparseRows",
    "StaticIndex",
    "Transformed",
    "as_csr",
    "effective_metric",
    "for_each_range",
    "is_sparse",
    "metric_names",
    "pairwise",
    "require_finite",
    "resolve_metric",
    "thread_count",
]
