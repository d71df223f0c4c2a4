"""Boxed blocks as a backend: dense rows, for the metrics that the tree cannot sum."""

from typing import TYPE_CHECKING

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.pairwise import for_each_block
from knnx.search.metrics import Metric
from knnx.search.prepare import cell_type, row_major
from knnx.search.sparse import DOUBLE, Rows
from knnx.search.threads import checkpoint

if TYPE_CHECKING:
    from knnx.core.blocks_search import BoxedBlocks

TERMS = "canberra", "braycurtis", "nan_euclidean"


class BlocksBackend(BatchedBackend[np.ndarray]):
    """The kernel trusts the cells, which these metrics check in `transform`."""

    paths = ("blocks",)
    path = module = "blocks"
    searcher: "BoxedBlocks"

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return isinstance(rows, np.ndarray) and metric.term in TERMS

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows = metric, len(rows)
        rows = row_major(rows, cell_type(rows.dtype), n_jobs)
        self.searcher = kernels("blocks").BoxedBlocks(
            rows, metric.term, metric.kept_weights, checkpoint
        )
        self.nbytes = self.searcher.nbytes

    def rows(self) -> np.ndarray:
        return self.searcher.rows(checkpoint)

    @staticmethod
    def pairwise(
        queries: np.ndarray, rows: np.ndarray, metric: Metric, n_jobs: int | None
    ) -> np.ndarray:
        queries = row_major(queries, DOUBLE, n_jobs)
        rows = row_major(rows, cell_type(rows.dtype), n_jobs)
        distances = np.empty((len(queries), len(rows)))

        def fill(down: slice, across: slice) -> None:
            block = distances[down, across]
            boxed = kernels("blocks").BoxedBlocks(
                rows[across], metric.term, metric.kept_weights, checkpoint, searchable=False
            )
            boxed.fill_keys(queries[down], block)
            metric.distances(block)

        for_each_block(fill, len(queries), len(rows), rows.shape[1], n_jobs)
        return distances
