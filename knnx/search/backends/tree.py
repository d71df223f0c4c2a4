"""The compiled tree as a backend: dense rows, for the metrics that sum one term a column."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.pairwise import compiled_measure, pairwise_distances
from knnx.search.backends.zero_rows import ZeroRows, unit_rows
from knnx.search.metrics import Metric
from knnx.search.prepare import DOUBLE, narrowest_float, row_major
from knnx.search.threads import for_each_range, run_tasks, thread_count

if TYPE_CHECKING:
    from knnx.core.search import Measure, Tree

TERMS = "square", "absolute", "largest", "different"
MIN_THREADED_CELLS = 40_000  # Below this, waking a thread costs more than it saves.
MIN_TASK_CELLS = 200_000  # Smaller tasks mostly queue for the GIL.
MAX_TASK_CELLS = 1 << 22  # Some tens of milliseconds, so that Ctrl-C gets through.
MIN_BANDS = 16  # The grid tells a wild value from a wide range by comparing bands of rows.
TASKS_PER_THREAD = 4  # Cuts are uneven; spare tasks even the threads out.


class TreeBackend(BatchedBackend):
    paths = ("exact", "coded")
    pairwise = staticmethod(pairwise_distances)

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return isinstance(rows, np.ndarray) and metric.term in TERMS

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows = metric, len(rows)
        formula = metric.formula(rows.shape[1])
        given, zero_rows = rows, None
        self._rows_as_given = None
        if formula.unit_rows:
            self._rows_as_given = rows if may_keep else rows.copy()
            rows = unit_rows(rows, n_jobs)
            zero_rows = ZeroRows(rows)
            rows = zero_rows.others(rows)
        # The keys that need libm read float64.
        dtype = DOUBLE if formula.key == "minkowski" else narrowest_float(rows.dtype)
        rows = row_major(rows, dtype, n_jobs)
        coded = None if path is None else path == "coded"
        may_adopt = may_keep or rows is not given
        tree, self.span = build_tree(rows, compiled_measure(formula), n_jobs, coded, may_adopt)
        self.path = "coded" if tree.coded else "exact"
        self.nbytes = tree.nbytes
        self.searcher = tree if zero_rows is None else zero_rows.around(tree)

    def convert(self, batch: np.ndarray) -> np.ndarray:
        return row_major(batch) if self._rows_as_given is None else unit_rows(batch, 1)

    def rows(self) -> np.ndarray:
        return self.searcher.rows() if self._rows_as_given is None else self._rows_as_given.copy()


def build_tree(
    rows: np.ndarray, measure: "Measure", n_jobs: int | None, coded: bool | None, may_adopt: bool
) -> tuple["Tree", float]:
    """The tree of row-major float rows, and the span of their widest column.

    With `may_adopt`, nobody else holds `rows`, so the tree need not copy them.
    Raises FloatingPointError if a cell is not finite.
    """
    core = kernels()
    n_rows = len(rows)
    n_threads = thread_count(n_jobs) if rows.size >= MIN_THREADED_CELLS else 1
    n_tasks = max(n_threads, rows.size // MAX_TASK_CELLS)
    if n_threads > 1:
        n_tasks *= min(rows.size // (n_tasks * MIN_TASK_CELLS) + 1, TASKS_PER_THREAD)

    partition = core.Partition(rows, measure, min(max(MIN_BANDS, n_tasks), n_rows))
    if n_tasks == 1:
        partition.survey(0, partition.n_bands)
        partition.divide(0, n_rows, 0, n_rows)
    else:
        # Cutting copes with any value, so the survey can share its threads.
        step = -(-partition.n_bands // n_tasks)
        tasks: list[Any] = [(partition.divide, 0, n_rows, 0, n_rows * 3 // (2 * n_tasks))]
        tasks += [(partition.survey, at, at + step) for at in range(0, partition.n_bands, step)]
        run_tasks(lambda method, *arguments: method(*arguments), tasks, n_threads)

    tree = core.Tree(partition, measure, coded, may_adopt)
    for_each_range(tree.pack, tree.n_nodes, -(-tree.n_nodes // n_tasks), n_threads)
    tree.link()
    return tree, partition.widest_span()
