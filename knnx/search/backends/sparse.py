"""Sparse rows as a backend, searched through an inverted index."""

from collections.abc import Callable
from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import MagnitudeError
from knnx.search.backends.batches import BatchedBackend
from knnx.search.backends.compressed import compress
from knnx.search.backends.inverted import build_index, sparse_measure
from knnx.search.backends.pairwise import for_each_block
from knnx.search.metrics import Metric
from knnx.search.sparse import Rows, as_csr, is_sparse

# With at most this many cells for each stored one, rows are searched faster held densely.
DENSE_CELLS_PER_STORED = 10
PAIRWISE_QUERIES = 512  # enough to repay sorting a block of rows by column
FEW_QUERIES = 64
# `for_each_block` counts work in the terms of dense rows.
MIN_PAIR_TERMS = 5  # With fewer, a block's sums would outgrow the first-level cache.
CELLS_PER_TERM = 8  # A pair costs one more for this many cells that a row stores.
QUERY_CELL_TERMS = 8  # Looking up a query's cell costs this many, however few the rows are.
# A product reads only shared columns, so looking them up in each block is much of its work.
PRODUCT_WIDTH_FACTOR = 4


class SparseBackend(BatchedBackend[Rows]):
    paths = ("inverted",)
    path = "inverted"
    module = "sparse"
    holds_sparse_rows = takes_sparse_queries = True

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return is_sparse(rows) and metric.sparse_kind is not None

    def __init__(
        self, rows: Rows, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        self.metric, self.n_rows = metric, rows.shape[0]
        self.row_type: Callable[..., Rows] = type(rows)
        self.stored = stored = compress(rows, n_jobs)
        measure = sparse_measure(metric, rows.shape[1], dense_bits=not is_sparse(rows))
        self.searcher = build_index(stored, metric, measure, n_jobs)
        self.nbytes = self.searcher.nbytes + sum(part.nbytes for part in stored[:3])

    def convert(self, batch: Rows) -> Any:
        return compress(batch).compiled()

    def rows(self) -> Rows:
        starts, columns, cells, n_columns = self.stored
        return self.row_type((cells, columns, starts), (self.n_rows, n_columns), copy=True)

    @staticmethod
    def pairwise(queries: Rows, rows: Rows, metric: Metric, n_jobs: int | None) -> np.ndarray:
        sides = compress(queries, n_jobs), compress(rows, n_jobs)
        left, right = (side.compiled() for side in sides)
        measure = sparse_measure(metric, rows.shape[1], not (is_sparse(rows) or is_sparse(queries)))
        pairwise_keys = kernels("sparse").pairwise_keys
        distances = blocks = np.empty((len(left), len(right)))
        if len(left) < min(len(right), FEW_QUERIES):  # Sorting the queries is cheaper.
            left, right, blocks = right, left, distances.T

        def fill(down: slice, across: slice) -> None:
            block = blocks[down, across]
            corner = down.start, across.start
            if not pairwise_keys(measure, left, right, *corner, block, metric.is_rooted):
                raise MagnitudeError

        row_cells = max(len(side.cells) // (len(side.starts) - 1) for side in sides)
        query_terms = row_cells * QUERY_CELL_TERMS
        n_terms = MIN_PAIR_TERMS + row_cells // CELLS_PER_TERM + query_terms // len(right)
        factor = PRODUCT_WIDTH_FACTOR if metric.sparse_kind in ("cosine", "product") else 1
        shape = len(left), len(right), n_terms
        for_each_block(fill, *shape, n_jobs, PAIRWISE_QUERIES, width_factor=factor)
        return distances


def fastest_form(rows: Rows, metric: Metric, may_densify: bool = True) -> Rows:
    """Sparse rows as a clean CSR matrix, or as an array if few of their cells are 0."""
    if not is_sparse(rows) or metric.is_precomputed:
        return rows
    rows = as_csr(rows)
    is_filled = rows.shape[0] * rows.shape[1] <= DENSE_CELLS_PER_STORED * rows.size
    # Cosine stays sparse, since only then are rows that share no column at exactly 1.
    has_dense_bits = metric.sparse_kind not in (None, "cosine")
    return rows.toarray() if may_densify and is_filled and has_dense_bits else rows
