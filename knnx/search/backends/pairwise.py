"""Every distance between two sets of dense rows, by the same sums as the tree."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import MagnitudeError
from knnx.search.backends.unit_rows import unit_rows
from knnx.search.metrics import Formula, Metric
from knnx.search.prepare import cell_type, row_major
from knnx.search.sparse import DOUBLE
from knnx.search.threads import for_each_range, thread_count

if TYPE_CHECKING:
    from knnx.core.tree_search import Measure

# A task is a block of the result: a few milliseconds, or some tens where libm is called.
TASK_TERMS = 1 << 21
TASK_QUERIES = 128  # enough to repay laying the rows out by column
MIN_TASK_ROWS = 64
OVERHEAD = 8  # Reading a row or a query costs about as much as this many of its distances.
UNIT_ROW_OVERHEAD = 24  # It is also measured and divided.


def compiled_measure(formula: Formula) -> "Measure":
    return kernels().Measure(*formula)


def pairwise_distances(
    queries: np.ndarray, rows: np.ndarray, metric: Metric, n_jobs: int | None
) -> np.ndarray:
    formula = metric.formula(rows.shape[1])
    left = unit_rows(queries, n_jobs) if formula.unit_rows else row_major(queries, DOUBLE, n_jobs)
    right = row_major(rows, cell_type(rows.dtype), n_jobs)
    measure = compiled_measure(formula)
    distances = np.empty((len(queries), len(rows)))

    def fill(down: slice, across: slice) -> None:
        block = distances[down, across]
        if not kernels().pairwise_keys(measure, left[down], right[across], block, metric.is_rooted):
            raise MagnitudeError

    min_height = 1 if formula.key == "minkowski" else TASK_QUERIES  # libm outweighs the layout
    overhead = UNIT_ROW_OVERHEAD if formula.unit_rows else OVERHEAD
    for_each_block(fill, len(left), len(right), right.shape[1], n_jobs, min_height, overhead)
    return distances


def for_each_block(
    fill: Callable[[slice, slice], None],
    n_queries: int,
    n_rows: int,
    n_columns: int,
    n_jobs: int | None,
    min_height: int = TASK_QUERIES,
    row_overhead: int = OVERHEAD,
    width_factor: int = 1,
) -> None:
    """Call `fill(queries, rows)` on blocks that cover the matrix, on several threads."""
    query_terms = (n_rows + OVERHEAD) * n_columns
    if (n_queries + row_overhead) * query_terms <= TASK_TERMS:
        fill(slice(0, n_queries), slice(0, n_rows))
        return
    height = min(n_queries, max(min_height, TASK_TERMS // query_terms))
    width = max(MIN_TASK_ROWS, width_factor * TASK_TERMS // ((height + row_overhead) * n_columns))
    n_down, n_threads = -(-n_queries // height), thread_count(n_jobs)
    # The blocks are evened out, so that the threads finish together.
    n_rounds = -(-n_down * -(-n_rows // width) // n_threads)
    height = -(-n_queries // n_down)
    width = max(MIN_TASK_ROWS, -(-n_rows // (n_rounds * n_threads // n_down)))
    n_across = -(-n_rows // width)

    def fill_block(block: int, _: int) -> None:
        top, left = block // n_across * height, block % n_across * width
        fill(slice(top, top + height), slice(left, left + width))

    for_each_range(fill_block, n_down * n_across, 1, n_threads)
