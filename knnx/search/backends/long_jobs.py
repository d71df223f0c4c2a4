"""How the tree takes a job that is long enough to plan: on which axes, and each pair how often."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from knnx.core.errors import KeyOverflow
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.principal_axes import Job, may_repay_rotation, rotated_if_quicker
from knnx.search.backends.self_join import can_join_once, join_once, joining_once_pays
from knnx.search.backends.trial import TRIAL_QUERIES, Trial, run_trial, spread_over
from knnx.search.limits import require_results
from knnx.search.prepare import CHUNK_CELLS
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighbors
from knnx.search.threads import for_each_range

if TYPE_CHECKING:
    from knnx.search.backends.tree import TreeBackend

MIN_QUERIES = 32 * TRIAL_QUERIES
MIN_TERMS = 1 << 31  # in all of a job's pairs. A smaller job is over in some milliseconds.


def is_long(backend: "TreeBackend", n_queries: int) -> bool:
    return n_queries >= MIN_QUERIES and n_queries * backend.n_rows * backend.shape[1] >= MIN_TERMS


def best_for_queries(backend: "TreeBackend", queries: Queries, request: Request) -> "TreeBackend":
    """The backend, or a rotated copy of it."""
    n_queries = queries.shape[0]
    if not is_long(backend, n_queries):
        return backend
    job = Job(n_queries * backend.n_rows, n_queries + backend.n_rows)
    if not may_repay_rotation(backend, job):
        return backend
    chosen = spread_over(n_queries)
    sampled = request._replace(max_keys=request.max_keys_of(chosen))
    trial = run_trial(backend.searcher, backend.read(queries[chosen]), sampled)
    return rotated_if_quicker(backend, job, trial, request.n_jobs)


def best_for_own_rows(backend: "TreeBackend", request: Request) -> "TreeBackend":
    """As `best_for_queries`, for a self-join."""
    job = Job(backend.n_rows**2 / 2, backend.n_rows)
    if not (is_long(backend, backend.n_rows) and may_repay_rotation(backend, job)):
        return backend
    return rotated_if_quicker(backend, job, _own_trial(backend, request), request.n_jobs)


def long_join(backend: "TreeBackend", request: Request, without_self: bool) -> Neighbors:
    require_results(backend.n_rows, request.k)
    with_self = request._replace(k=request.k + without_self)
    best = best_for_own_rows(backend, with_self)
    if can_join_once(backend.formula, request) and joining_once_pays(_own_trial(best, with_self)):
        max_batch = best.plan(best.n_rows, request.k, 1)[0]
        with suppress(KeyOverflow):  # Perhaps only within one group
            return join_once(best.searcher, best.order, request, without_self, max_batch)
    return BatchedBackend.join_nearest(best, request, without_self)


def are_own_rows(backend: "TreeBackend", queries: Queries, n_jobs: int | None) -> bool:
    """Whether the queries are the training rows again, in their order."""
    if queries.shape[0] != backend.n_rows or not isinstance(queries, np.ndarray | Transformed):
        return False
    are_same = [True]

    def compare(start: int, stop: int) -> None:
        if all(are_same):
            given = backend.transformed(queries[backend.order[start:stop]])
            are_same.append(
                np.array_equal(np.asarray(given), backend.rows_in_tree_order(start, stop))
            )

    for_each_range(compare, backend.n_rows, CHUNK_CELLS // backend.shape[1] + 1, n_jobs)
    return all(are_same)


def _own_trial(backend: "TreeBackend", request: Request) -> Trial:
    positions = spread_over(backend.n_rows)
    request = request._replace(max_keys=request.max_keys_of(backend.order[positions]))
    return run_trial(backend.searcher, backend.own_sample(positions), request)
