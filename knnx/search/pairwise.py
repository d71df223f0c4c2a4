"""Every distance between two sets of rows, with the bits that a search gives."""

import numpy as np

from knnx.search import limits
from knnx.search.backends import choose_backend
from knnx.search.backends.sparse import fastest_form
from knnx.search.finite import NOT_FINITE, overflow_error
from knnx.search.metrics import Metric
from knnx.search.prepare import prepare
from knnx.search.sparse import Rows, is_sparse

FEW_ROWS = 6  # The kernels give each row a vector lane, so the many must be the rows.


def pairwise(queries: Rows, rows: Rows, metric: Metric, n_jobs: int | None = None) -> np.ndarray:
    """The (queries, rows) matrix of distances. A metric that learns does so from `rows`."""
    limits.require_size(*rows.shape)
    n_queries, n_rows = queries.shape[0], rows.shape[0]
    if n_queries * n_rows > limits.MAX_RESULTS:
        raise limits.too_many_results(f"{n_queries:,} by {n_rows:,} distances")
    if n_queries == 0 or n_rows == 0:
        metric.check_cells(queries)
        metric.check_cells(rows)
        return np.empty((n_queries, n_rows))
    is_square = rows is queries
    rows = fastest_form(rows, metric)
    queries = rows if is_square else fastest_form(queries, metric)
    if not isinstance(queries, np.ndarray) and not is_sparse(rows) and metric.sparse_kind is None:
        queries = queries.toarray()  # as a search of those rows would
    metric = metric.fit(rows)
    try:
        left = prepare(queries, metric, n_jobs)
        right = left if is_square else prepare(rows, metric, n_jobs)
        is_swapped = n_rows <= FEW_ROWS < n_queries and metric.is_symmetric
        if is_swapped:
            left, right = right, left
        # If either side is sparse, that side chooses.
        backend = choose_backend(right if isinstance(left, np.ndarray) else left, metric)
        distances = backend.pairwise(left, right, metric, n_jobs)
        return np.ascontiguousarray(distances.T) if is_swapped else distances
    except NOT_FINITE:
        metric.check_cells(queries)
        metric.check_cells(rows)
        raise overflow_error(metric, queries, rows) from None
