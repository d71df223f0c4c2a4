"""Sparse rows, searched through an inverted index."""

from typing import Any, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import MagnitudeError
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.pairwise import for_each_block
from knnx.search.finite import require_span
from knnx.search.metrics import Metric
from knnx.search.prepare import DOUBLE, chunk_height
from knnx.search.sparse import as_csr, is_sparse
from knnx.search.threads import for_each_range, thread_count

# The metrics that have a sparse form, and what the kernel calls each.
KINDS = {
    "euclidean": "square",
    "sqeuclidean": "square",
    "manhattan": "absolute",
    "chebyshev": "largest",
    "hamming": "different",
    "cosine": "cosine",
    "inner_product": "product",
    "jaccard": "jaccard",
}
SHIFTABLE = "square", "absolute"  # Adding one row to all the others changes none of their keys.
ORIGIN_SAMPLE = 9  # Odd, so that a median is one of the cells.
# With at most this many cells for each stored one, rows are searched faster held densely.
DENSE_CELLS_PER_STORED = 4
MAX_COLUMNS_PER_STORED = 4  # Above this, only the columns in use get a place in the index.
MIN_BAND_CELLS = 50_000  # Below this, waking a thread costs more than it saves.
MAX_BAND_CELLS = 1 << 23  # Some tens of milliseconds, so that Ctrl-C gets through.


class Compressed(NamedTuple):
    """The arrays of a CSR matrix, in the types that the kernel reads. They need no SciPy."""

    starts: np.ndarray
    columns: np.ndarray
    cells: np.ndarray
    n_columns: int

    def compiled(self) -> Any:
        """Raises CellNotFinite."""
        return kernels("sparse").SparseRows(*self)


class SparseBackend(BatchedBackend):
    paths = ("inverted",)
    path = "inverted"
    takes_sparse_queries = True

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return is_sparse(rows) and metric.name in KINDS

    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows, self.row_type = metric, rows.shape[0], type(rows)
        # A metric's transform may leave some of the caller's arrays in its result.
        self.stored = stored = compress(rows, n_jobs, copy=True)
        self.searcher = build_index(stored, metric, n_jobs)
        self.nbytes = self.searcher.nbytes + sum(part.nbytes for part in stored[:3])
        if metric.min_span:
            self.span = widest_span(stored)

    def convert(self, batch: Any) -> Any:
        return compress(batch).compiled()

    def rows(self) -> Any:
        starts, columns, cells, n_columns = self.stored
        return self.row_type((cells, columns, starts), (self.n_rows, n_columns), copy=True)

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        sides = compress(queries, n_jobs), compress(rows, n_jobs)
        left, right = (side.compiled() for side in sides)
        if metric.min_span:
            require_span(widest_span(*sides), metric)
        measure = _measure(metric, rows.shape[1])
        distances = np.empty((len(left), len(right)))

        def fill(down: slice, across: slice) -> None:
            block = distances[down, across]
            kernels("sparse").pairwise_keys(measure, left, right, down.start, across.start, block)
            if not np.isfinite(block).all():
                raise MagnitudeError
            metric.distances(block)

        cells_per_pair = sum(len(side.cells) // (len(side.starts) - 1) for side in sides) + 1
        for_each_block(fill, len(left), len(right), cells_per_pair, n_jobs)
        return distances


def fastest_form(rows: Any, metric: Metric, may_densify: bool = True) -> Any:
    """Sparse rows as a clean CSR matrix, or as an array if few of their cells are 0."""
    if not is_sparse(rows) or metric.is_precomputed:
        return rows
    rows = as_csr(rows)
    is_filled = rows.shape[0] * rows.shape[1] <= DENSE_CELLS_PER_STORED * rows.nnz
    return rows.toarray() if may_densify and is_filled and has_dense_bits(metric) else rows


def has_dense_bits(metric: Metric) -> bool:
    """Whether sparse and dense rows get the same keys. Only sparse cosine is ever exactly 1."""
    return KINDS.get(metric.name, "cosine") != "cosine"


def compress(rows: Any, n_jobs: int | None = 1, copy: bool = False) -> Compressed:
    """From a clean CSR matrix or an array."""
    if isinstance(rows, np.ndarray):
        return _compress_array(rows, n_jobs)
    return Compressed(
        rows.indptr.astype(np.int64, "C", copy=copy),
        rows.indices.astype(np.int32, "C", copy=copy),
        rows.data.astype(_float_type(rows), "C", copy=copy),
        rows.shape[1],
    )


def _float_type(rows: Any) -> type[np.floating]:
    """float32 where it holds every value exactly."""
    return np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64


def _compress_array(rows: np.ndarray, n_jobs: int | None) -> Compressed:
    n_rows, n_columns = rows.shape
    dtype = _float_type(rows)
    chunks = {}

    def compress_chunk(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):  # A long double may be too large.
            chunk = np.ravel(rows[start:stop].astype(dtype, copy=False))
        places = np.flatnonzero(chunk != 0)
        chunks[start] = places + start * n_columns, chunk[places]

    for_each_range(compress_chunk, n_rows, 4 * chunk_height(rows), n_jobs)
    places, cells = map(np.concatenate, zip(*map(chunks.get, sorted(chunks)), strict=True))
    starts = places.searchsorted(np.arange(n_rows + 1) * n_columns)
    return Compressed(starts, (places % n_columns).astype(np.int32), cells, n_columns)


def build_index(rows: Compressed, metric: Metric, n_jobs: int | None) -> Any:
    checked, n_cells = rows.compiled(), len(rows.cells)
    slot_columns, n_slots = None, rows.n_columns
    if n_slots > MAX_COLUMNS_PER_STORED * n_cells:
        slot_columns = np.union1d(rows.columns, np.zeros(1, np.int32))  # never empty
        n_slots = len(slot_columns)
    n_bands = max(thread_count(n_jobs), n_cells // MAX_BAND_CELLS)
    # Each band counts every slot, and all of those counts should not outnumber the cells.
    n_bands = max(min(n_bands, n_cells // max(MIN_BAND_CELLS, n_slots)), 1)
    origin = _origin(rows, metric).compiled()
    measure = _measure(metric, rows.n_columns)
    index = kernels("sparse").InvertedIndex(checked, measure, origin, slot_columns, n_bands)
    for_each_range(lambda band, _: index.count(band), n_bands, 1, n_jobs)
    index.allocate()
    for_each_range(lambda band, _: index.post(band), n_bands, 1, n_jobs)
    index.finish()
    return index


def _measure(metric: Metric, n_columns: int) -> Any:
    formula = metric.formula(n_columns)
    return kernels("sparse").Measure(KINDS[metric.name], formula.weights, formula.divisor)


def _origin(rows: Compressed, metric: Metric) -> Compressed:
    """One row to subtract from all: the median of each column that every sampled row stores."""
    starts, columns, cells, n_columns = rows
    n_rows = len(starts) - 1
    full, medians = columns[:0], cells[:0]
    if KINDS[metric.name] in SHIFTABLE and n_rows >= ORIGIN_SAMPLE:
        sample = np.arange(ORIGIN_SAMPLE) * n_rows // ORIGIN_SAMPLE
        places = np.concatenate([np.arange(starts[row], starts[row + 1]) for row in sample])
        used, counts = np.unique(columns[places], return_counts=True)
        # A sample may mislead, and the origin's columns will be in every row.
        full = used[counts == ORIGIN_SAMPLE][: len(cells) // n_rows]
        table = cells[places[np.isin(columns[places], full)]].reshape(ORIGIN_SAMPLE, -1)
        medians = np.sort(table, axis=0)[ORIGIN_SAMPLE // 2]
    return Compressed(np.array([0, len(full)], np.int64), full, medians.astype(DOUBLE), n_columns)


def widest_span(*tables: Compressed) -> float:
    """Of any column. Or any span that `require_span` accepts, if the first rows show one."""
    span = _span_of_first_rows(tables, 4)
    return span if span > 1e-100 else _span_of_first_rows(tables, None)


def _span_of_first_rows(tables: tuple[Compressed, ...], count: int | None) -> float:
    heads = [(table, table.starts[:count]) for table in tables]
    columns = np.concatenate([table.columns[: starts[-1]] for table, starts in heads])
    cells = np.concatenate([table.cells[: starts[-1]] for table, starts in heads], dtype=DOUBLE)
    _, slots, counts = np.unique(columns, return_inverse=True, return_counts=True)
    has_zeros = counts < sum(len(starts) - 1 for _, starts in heads)
    lows, highs = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
    np.minimum.at(lows, slots, cells)
    np.maximum.at(highs, slots, cells)
    with np.errstate(over="ignore"):
        return float((highs - lows).max(initial=0))
