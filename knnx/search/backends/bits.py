"""Binary rows at one bit a cell: the boolean metrics, and Hamming on rows of 0 and 1."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.pairwise import for_each_block, pairwise_distances
from knnx.search.finite import require_finite
from knnx.search.metrics import Metric
from knnx.search.prepare import chunk_height, row_major
from knnx.search.sparse import Rows
from knnx.search.threads import for_each_range

if TYPE_CHECKING:
    from knnx.core.bits_search import BitIndex, PackedRows

TERMS = "matching", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"
TASK_CELLS = 1 << 22  # a fraction of a millisecond for booleans, and a few for float64
WORD_BITS = 64
BOOLEAN = np.dtype(bool)


class BitsBackend(BatchedBackend[np.ndarray]):
    paths = ("bits",)
    path = module = "bits"
    searcher: "BitIndex"

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        if not isinstance(rows, np.ndarray):
            return False
        return metric.term in TERMS or (
            metric.term == "different" and metric.weights is None and is_binary(rows)
        )

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric = metric
        self.n_rows, self.n_columns = rows.shape
        sort_keys = np.empty(self.n_rows, np.uint64)
        packed = pack(rows, n_jobs, sort_keys)
        sort_keys.sort()
        self.searcher = kernels("bits").BitIndex(metric.term, packed, sort_keys)
        self.nbytes = self.searcher.nbytes
        for_each_range(partial(self.searcher.fill, packed), *self._block_tasks(), n_jobs)

    def convert(self, batch: np.ndarray) -> np.ndarray:
        """Bytes. A cell that is neither 0 nor 1, as Hamming allows, becomes more than 1."""
        if batch.dtype in (BOOLEAN, np.uint8):
            return row_major(batch, batch.dtype)
        require_finite(batch)
        is_set = row_major(batch != 0, BOOLEAN)
        return np.add(is_set, is_set & (batch != 1), dtype=np.uint8, order="C")

    def rows(self) -> np.ndarray:
        packed = np.empty((self.n_rows, -(-self.n_columns // WORD_BITS)), np.uint64)
        for_each_range(partial(self.searcher.read, packed), *self._block_tasks(), 1)
        cells = np.empty((self.n_rows, self.n_columns), np.uint8)

        def unpack(start: int, stop: int) -> None:
            chunk = packed[start:stop].view(np.uint8)
            cells[start:stop] = np.unpackbits(chunk, 1, self.n_columns, "little")

        for_each_range(unpack, self.n_rows, chunk_height(cells), 1)
        return cells.view(bool)

    @staticmethod
    def pairwise(
        queries: np.ndarray, rows: np.ndarray, metric: Metric, n_jobs: int | None
    ) -> np.ndarray:
        if not is_binary(queries):
            return pairwise_distances(queries, rows, metric, n_jobs)
        left = pack(queries, n_jobs)
        right = left if rows is queries else pack(rows, n_jobs)
        distances = np.empty((len(queries), len(rows)))

        def fill(down: slice, across: slice) -> None:
            block = distances[down, across]
            kernels("bits").pairwise_keys(metric.term, left, right, down.start, across.start, block)

        terms = rows.shape[1] // WORD_BITS + 4  # The formula costs as much as a few words.
        for_each_block(fill, len(queries), len(rows), terms, n_jobs)
        return distances

    def _block_tasks(self) -> tuple[int, int]:
        """The number of blocks, and how many make a task."""
        n_blocks = self.searcher.n_blocks
        return n_blocks, n_blocks * TASK_CELLS // (self.n_rows * self.n_columns) + 1


def is_binary(rows: np.ndarray) -> bool:
    """Whether every cell is 0 or 1. Most other tables show it in their first row."""
    if rows.dtype == BOOLEAN:
        return True
    if not set(rows[:1, :WORD_BITS].ravel().tolist()) <= {0, 1}:
        return False
    height = chunk_height(rows)
    chunks = (rows[start : start + height] for start in range(0, len(rows), height))
    return all(((chunk == 0) | (chunk == 1)).all() for chunk in chunks)


def pack(rows: np.ndarray, n_jobs: int | None, sort_keys: np.ndarray | None = None) -> "PackedRows":
    packed = kernels("bits").PackedRows(*rows.shape)

    def pack_chunk(start: int, stop: int) -> None:
        packed.pack(start, row_major(rows[start:stop], BOOLEAN), sort_keys)

    for_each_range(pack_chunk, len(rows), TASK_CELLS // rows.shape[1] + 1, n_jobs)
    return packed
