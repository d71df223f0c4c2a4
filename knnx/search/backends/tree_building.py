"""Build the compiled tree on several threads."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.pairwise import compiled_measure
from knnx.search.backends.unit_rows import row_lengths
from knnx.search.metrics import Formula
from knnx.search.threads import for_each_range, run_tasks, thread_count

if TYPE_CHECKING:
    from knnx.core.tree_search import Axes, Partition, Tree

MIN_THREADED_CELLS = 40_000  # Below this, waking a thread costs more than it saves.
MIN_TASK_CELLS = 200_000  # Smaller tasks mostly queue for the GIL.
MAX_TASK_CELLS = 1 << 22  # Some tens of milliseconds, so that Ctrl-C gets through.
MIN_BANDS = 16  # The grid tells a wild value from a wide range by comparing bands of rows.
LAST_CACHE_BYTES = 20 << 20  # A table this large is mostly read from main memory.
ROWS_PER_BIN = 1 << 14
MIN_BIN_LEVELS, MAX_BIN_LEVELS = 4, 7
TASKS_PER_THREAD = 4  # Splits are uneven; spare tasks even the threads out.


def build_tree(
    rows: np.ndarray, formula: Formula, n_jobs: int | None, path: str | None, may_keep: bool
) -> tuple["Tree", np.ndarray]:
    """The tree of row-major rows, and their numbers in its order."""
    order, n_in_tree, lengths = np.arange(len(rows), dtype=np.int32), len(rows), None
    n_tasks, n_threads = _tasks_and_threads(rows.size, n_jobs)
    if formula.unit_rows:
        lengths = row_lengths(rows, n_threads)
        is_zero = lengths == 0
        if is_zero.any():  # These come last, and stay out of the tree.
            order = is_zero.argsort(kind="stable").astype(np.int32)
            n_in_tree -= int(is_zero.sum())

    core, n_bands = kernels(), min(max(MIN_BANDS, n_tasks), len(rows))
    partition = core.Partition(rows, compiled_measure(formula), n_bands, order, n_in_tree, lengths)
    _survey_and_divide(partition, n_in_tree, n_tasks, n_threads)
    return _filled(core.Tree(partition, path, may_keep), n_tasks, n_threads), order


def build_on_axes(axes: "Axes", order: np.ndarray, n_in_tree: int, n_jobs: int | None) -> "Tree":
    """The tree of these coordinates, which has no rows to verify yet. It rearranges `order`."""
    core, coordinates = kernels(), axes.coordinates
    n_tasks, n_threads = _tasks_and_threads(coordinates.size, n_jobs)
    n_bands = min(n_tasks, len(order))
    partition = core.Partition(coordinates, core.Measure("square"), n_bands, order, n_in_tree, None)
    _survey_and_divide(partition, n_in_tree, n_tasks, n_threads)
    return _filled(core.Tree(partition, "coded", True, axes), n_tasks, n_threads)


def _tasks_and_threads(n_cells: int, n_jobs: int | None) -> tuple[int, int]:
    n_threads = thread_count(n_jobs) if n_cells >= MIN_THREADED_CELLS else 1
    n_tasks = max(n_threads, n_cells // MAX_TASK_CELLS)
    if n_threads > 1:
        n_tasks *= min(n_cells // (n_tasks * MIN_TASK_CELLS) + 1, TASKS_PER_THREAD)
    return n_tasks, n_threads


def _filled(tree: "Tree", n_tasks: int, n_threads: int) -> "Tree":
    for_each_range(tree.pack, tree.n_nodes, -(-tree.n_nodes // n_tasks), n_threads)
    tree.link()
    return tree


def _survey_and_divide(partition: "Partition", n_rows: int, n_tasks: int, n_threads: int) -> None:
    if n_tasks == 1:
        partition.survey(0, partition.n_bands)
        partition.divide(0, n_rows, 0, n_rows)
        return
    # Splitting tolerates NaN and infinity, so the survey that refuses them can run meanwhile.
    runs = _top_runs(partition, n_rows, n_tasks, n_threads)
    runs.sort(key=lambda run: run[0] - run[1])  # the longest first
    step, grain = -(-partition.n_bands // n_tasks), n_rows * 3 // (2 * n_tasks)
    tasks: list[Any] = [(partition.divide, *run, grain) for run in runs]
    tasks += [(partition.survey, at, at + step) for at in range(0, partition.n_bands, step)]
    run_tasks(lambda method, *arguments: method(*arguments), tasks, n_threads)


def _top_runs(
    partition: "Partition", n_rows: int, n_chunks: int, n_threads: int
) -> list[tuple[int, int, int]]:
    """Make the first splits of a large table. Returns each run's start, stop and depth."""
    n_levels = min((n_rows // ROWS_PER_BIN).bit_length(), MAX_BIN_LEVELS)
    # One split at a time is less work, while it keeps the threads busy and the rows stay cached.
    if n_levels < MIN_BIN_LEVELS or (n_threads <= 2 and partition.table_bytes < LAST_CACHE_BYTES):
        return [(0, n_rows, 0)]
    return move_to_bins(partition, n_levels, n_chunks, n_threads)


def move_to_bins(
    partition: "Partition", n_levels: int, n_chunks: int, n_threads: int
) -> list[tuple[int, int, int]]:
    """Make `n_levels` of splits in one pass. Returns each bin's start, stop and depth."""
    bins = kernels().Bins(partition, n_levels, n_chunks)
    for_each_range(lambda chunk, _: bins.count(chunk), n_chunks, 1, n_threads)
    runs = bins.runs()
    for_each_range(lambda chunk, _: bins.move(chunk), n_chunks, 1, n_threads)
    return runs
