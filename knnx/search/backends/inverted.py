"""Building the inverted index of compressed rows."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.compressed import Compressed
from knnx.search.metrics import Metric
from knnx.search.threads import for_each_range, thread_count

SHIFTABLE = "square", "absolute", "cosine"  # Their keys follow from differences between cells.
MIN_COSINE_ORIGIN = 0.9  # squared length. Only nearly parallel rows need an origin.
ORIGIN_SAMPLE = 9  # Odd, so that a median is one of the cells.
MAX_COLUMNS_PER_STORED = 4  # Above this, only the columns in use get a place in the index.
MIN_BAND_CELLS = 50_000  # Below this, waking a thread costs more than it saves.
MAX_BAND_CELLS = 1 << 23  # Some tens of milliseconds, so that Ctrl-C gets through.


def build_index(rows: Compressed, metric: Metric, measure: Any, n_jobs: int | None) -> Any:
    checked, n_cells = rows.compiled(), len(rows.cells)
    slot_columns, n_slots = None, rows.n_columns
    if n_slots > MAX_COLUMNS_PER_STORED * n_cells:
        slot_columns = np.union1d(rows.columns, np.zeros(1, np.int32))  # never empty
        n_slots = len(slot_columns)
    n_bands = max(thread_count(n_jobs), n_cells // MAX_BAND_CELLS)
    # Each band counts every slot, and all of those counts should not outnumber the cells.
    n_bands = max(min(n_bands, n_cells // max(MIN_BAND_CELLS, n_slots)), 1)
    origin = _origin(rows, metric).compiled()
    index = kernels("sparse").InvertedIndex(checked, measure, origin, slot_columns, n_bands)
    for_each_range(lambda band, _: index.count(band), n_bands, 1, n_jobs)
    index.allocate()
    for_each_range(lambda band, _: index.post(band), n_bands, 1, n_jobs)
    index.finish()
    return index


def sparse_measure(metric: Metric, n_columns: int, dense_bits: bool) -> Any:
    """With `dense_bits`, even cosine's keys have the bits that the tree gives."""
    formula = metric.formula(n_columns)
    kind = formula.term if dense_bits else metric.sparse_kind
    return kernels("sparse").SparseMeasure(
        kind, formula.weights, formula.divisor, formula.unit_rows
    )


def _origin(rows: Compressed, metric: Metric) -> Compressed:
    """A row that is subtracted before bounding. It changes no answer, and is usually empty."""
    kind = metric.sparse_kind
    columns, medians = np.empty(0, np.int32), np.empty(0)
    if kind in SHIFTABLE:
        columns, medians = _full_columns(rows, as_unit_rows=kind == "cosine")
    if kind == "cosine" and medians @ medians < MIN_COSINE_ORIGIN:
        columns, medians = columns[:0], medians[:0]
    return Compressed(np.array([0, len(columns)], np.int64), columns, medians, rows.n_columns)


def _full_columns(rows: Compressed, as_unit_rows: bool) -> tuple[np.ndarray, np.ndarray]:
    """The columns that every row of a sample stores, and their medians."""
    starts, columns, cells, _ = rows
    n_rows = len(starts) - 1
    numbers = (at * n_rows // ORIGIN_SAMPLE for at in range(ORIGIN_SAMPLE))
    sample = [slice(starts[number], starts[number + 1]) for number in numbers]
    shared = set.intersection(*(set(columns[row].tolist()) for row in sample))
    # A sample may mislead, and the origin's columns will be in every row.
    full = np.array(sorted(shared)[: len(cells) // n_rows], np.int32)
    if len(full) == 0:
        return full, np.empty(0)
    table = np.array([cells[row][columns[row].searchsorted(full)] for row in sample], float)
    if as_unit_rows:
        with np.errstate(over="ignore"):
            table /= [[np.hypot.reduce(cells[row], dtype=float, initial=0)] for row in sample]
    return full, np.sort(table, axis=0)[ORIGIN_SAMPLE // 2]
