"""Every distance between two sets of rows, by the same sums as the search."""

import math

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search import limits
from knnx.search.finite import overflow_error, require_finite, require_span
from knnx.search.metrics import Metric
from knnx.search.prepare import DOUBLE, prepare, row_major
from knnx.search.threads import for_each_range

# A task is a block of the result: a few milliseconds, or some tens where libm is called.
TASK_TERMS = 1 << 21
TASK_QUERIES = 128  # enough to repay laying the rows out by column
MIN_TASK_ROWS = 64
SPREAD_FAULTS = "euclidean", "sqeuclidean", "manhattan"


def pairwise(
    queries: np.ndarray, rows: np.ndarray, metric: Metric, n_jobs: int | None = None
) -> np.ndarray:
    """The (queries, rows) matrix of distances."""
    limits.require_size(*rows.shape)
    if len(queries) * len(rows) > limits.MAX_RESULTS:
        raise limits.too_many_results(f"{len(queries):,} by {len(rows):,} distances")
    measure = metric.measure(rows.shape[1])
    distances = np.empty((len(queries), len(rows)))
    # Otherwise such a cell spoils a distance, and the kernel tells.
    if distances.size == 0 or metric.name not in SPREAD_FAULTS:
        require_finite(queries)
        require_finite(rows)
    if distances.size == 0:
        return distances
    left, right = (row_major(prepare(x, metric, n_jobs), DOUBLE, n_jobs) for x in (queries, rows))
    require_span(_widest_span(left, right), metric)

    min_height = 1 if metric.name == "minkowski" else TASK_QUERIES  # libm outweighs the layout
    height = min(len(left), max(min_height, TASK_TERMS // right.size))
    width = max(MIN_TASK_ROWS, TASK_TERMS // (height * right.shape[1]))
    across = -(-len(right) // width)

    def fill(block: int, _: int) -> None:
        top, start = block // across * height, block % across * width
        keys = distances[top : top + height, start : start + width]
        if not kernels().pairwise_keys(
            measure, left[top : top + height], right[start : start + width], keys, metric.is_rooted
        ):
            require_finite(queries)
            require_finite(rows)
            raise overflow_error(metric, queries, rows)

    for_each_range(fill, -(-len(left) // height) * across, 1, n_jobs)
    if metric.name == "cosine":
        distances[kernels().is_zero(left)] = 1
        distances[:, kernels().is_zero(right)] = 1
    return distances


def _widest_span(left: np.ndarray, right: np.ndarray) -> float:
    """Or any span that `require_span` accepts, if two rows show one."""
    # Some column spans at least this distance over the root of the number of columns.
    if (sampled := math.dist(left[0].tolist(), right[-1].tolist())) > 1e-100:
        return sampled
    with np.errstate(all="ignore"):
        return np.ptp(np.vstack([left, right]), axis=0).max()
