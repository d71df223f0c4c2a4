"""Build the core's tree on several threads."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.threads import for_each_range, run_tasks, thread_count

if TYPE_CHECKING:
    from knnx.core.search import Measure, Tree

MIN_THREADED_CELLS = 40_000  # Below this, waking a thread costs more than it saves.
MIN_TASK_CELLS = 200_000  # Smaller tasks mostly queue for the GIL.
MAX_TASK_CELLS = 1 << 22  # Some tens of milliseconds, so that Ctrl-C gets through.
MIN_BANDS = 16  # The grid tells a wild value from a wide range by comparing bands of rows.
TASKS_PER_THREAD = 4  # Cuts are uneven; spare tasks even the threads out.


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
