"""A backend with more rows, which shares what it can with the one that it grew from."""

from typing import Any

import numpy as np

from knnx.search.backends import Backend, choose_backend
from knnx.search.backends.segments import SegmentedBackend, can_follow, first_to_merge
from knnx.search.backends.sparse import fastest_form
from knnx.search.metrics import Metric
from knnx.search.sparse import as_csr, is_sparse


def grown(backend: Backend, rows: Any, metric: Metric, n_jobs: int | None) -> Backend:
    """`backend`'s rows and then these, which are transformed. `backend` stays as it is."""
    if rows.shape[0] == 0:
        return backend
    parts: Any = backend.parts if isinstance(backend, SegmentedBackend) else [backend]
    start = 0
    if can_follow(parts[0], rows, metric):
        start = first_to_merge([part.n_rows for part in parts], *rows.shape)
    merged = _stacked([*(part.rows() for part in parts[start:]), rows], metric)
    kind = type(parts[0]) if start else choose_backend(merged, metric)
    last = kind(merged, metric, n_jobs, None, True)
    return SegmentedBackend([*parts[:start], last], rows.shape[1]) if start else last


def _stacked(tables: list[Any], metric: Metric) -> Any:
    if not any(map(is_sparse, tables)):
        return np.concatenate(tables)
    from scipy import sparse

    kind = type(as_csr(next(filter(is_sparse, tables))))
    # SciPy's matrices cannot hold float16.
    widened = (each.astype(np.float32) if each.dtype == np.float16 else each for each in tables)
    return fastest_form(sparse.vstack(list(map(kind, widened)), format="csr"), metric)
