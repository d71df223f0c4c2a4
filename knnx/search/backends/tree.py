"""The compiled tree as a backend: dense rows, for the metrics that sum one term a column."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.batches import BATCH_BYTES, BatchedBackend, Batches
from knnx.search.backends.long_jobs import (
    are_own_rows,
    best_for_own_rows,
    best_for_queries,
    is_long,
    long_join,
)
from knnx.search.backends.pairwise import compiled_measure, pairwise_distances
from knnx.search.backends.query_order import nearby_together, reordering_pays
from knnx.search.backends.radius import search_in_growing_batches
from knnx.search.backends.row_sharing import RowSharing
from knnx.search.backends.tree_building import build_tree
from knnx.search.backends.unit_rows import unit_rows
from knnx.search.metrics import Metric
from knnx.search.prepare import cell_type, chunk_height, row_major
from knnx.search.request import Queries, Request
from knnx.search.results import Neighborhoods, Neighbors
from knnx.search.sparse import Rows
from knnx.search.threads import checkpoint

if TYPE_CHECKING:
    from knnx.core.tree_search import Tree

TREE_TERMS = "square", "absolute", "largest", "different", "product"
# Queries in tree order share their leaves even in a batch small enough to stay in the cache.
CACHED_BYTES = 1 << 20


class TreeBackend(BatchedBackend[np.ndarray]):
    searcher: "Tree"
    paths = ("exact", "float32", "coded", "fine")
    module = "tree"
    sums_plain_rows = True
    pairwise = staticmethod(pairwise_distances)

    @staticmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        return isinstance(rows, np.ndarray) and metric.term in TREE_TERMS

    def __init__(
        self, rows: np.ndarray, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        cells = row_major(rows, cell_type(rows.dtype), n_jobs)
        may_keep = may_keep or cells is not rows
        formula = metric.formula(rows.shape[1])
        self.searcher, self.order = build_tree(cells, formula, n_jobs, path, may_keep)
        self._describe(cells, metric, may_keep)

    def arrays(self) -> dict[str, np.ndarray]:
        return kernels().tree_to_arrays(self.searcher)

    @classmethod
    def from_arrays(
        cls, rows: np.ndarray, metric: Metric, arrays: Mapping[str, np.ndarray], n_jobs: int | None
    ) -> "TreeBackend":
        backend, cells = object.__new__(cls), row_major(rows, cell_type(rows.dtype), n_jobs)
        measure = compiled_measure(metric.formula(rows.shape[1]))
        backend.searcher = kernels().tree_from_arrays(measure, cells, dict(arrays))
        backend.order = arrays["order"]
        backend._describe(cells, metric, may_keep=True)
        return backend

    def _describe(self, cells: np.ndarray, metric: Metric, may_keep: bool) -> None:
        """Set all that follows from the tree and its rows."""
        self.metric, self.n_rows = metric, len(cells)
        self.path, self.nbytes = self.searcher.path, self.searcher.nbytes
        # Each batch reads the leaves again, so a small tree needs no large batch to share that.
        leaf_bytes = cells.size if self.path == "coded" else self.nbytes
        self.batch_bytes = min(2 * max(leaf_bytes, CACHED_BYTES), BATCH_BYTES)
        if RowSharing.may_pay(cells.size):
            self._row_sharing = RowSharing(cells.size, self.path)
        self.shape, self._cell_type = cells.shape, cells.dtype
        self.formula = metric.formula(cells.shape[1])
        # The exact path stores unit rows, from which the rows as given cannot be had back.
        self._given_rows = None
        if self.formula.unit_rows and self.path == "exact":
            self._given_rows = cells if may_keep else cells.copy()
            self.nbytes += cells.nbytes

    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        if not is_long(self, queries.shape[0]):
            return super().nearest(queries, request)
        if are_own_rows(self, queries, request.n_jobs):
            return self.join_nearest(request, without_self=False)
        return BatchedBackend.nearest(best_for_queries(self, queries, request), queries, request)

    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        return BatchedBackend.within(best_for_queries(self, queries, request), queries, request)

    def count_within(self, queries: Queries, request: Request) -> np.ndarray:
        best = best_for_queries(self, queries, request)
        return BatchedBackend.count_within(best, queries, request)

    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        if request.k > 0 and is_long(self, self.n_rows):
            return long_join(self, request, without_self)
        return super().join_nearest(request, without_self)

    def pairs_within(self, request: Request) -> np.ndarray:
        return self._pairs(request, with_keys=False)[0]

    def pair_keys_within(self, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """The keys of `pairs_within`, and those pairs."""
        pairs, keys = self._pairs(request, with_keys=True)
        return keys, pairs

    def _pairs(self, request: Request, with_keys: bool) -> Sequence[np.ndarray]:
        tree = best_for_own_rows(self, request).searcher
        max_key, allowed = cast(float, request.max_keys), request.allowed

        def search(start: int, stop: int, max_found: int) -> Sequence[np.ndarray]:
            return kernels().later_pairs(
                tree, start, stop, max_key, allowed, with_keys, max_found, checkpoint
            )

        plan = self.plan(self.n_rows, 0, request.n_jobs, 2 * CACHED_BYTES)
        return search_in_growing_batches(search, self.n_rows, *plan)

    def own_sample(self, starts: np.ndarray, run: int = 1) -> np.ndarray:
        """As queries, a run of rows from each of these positions."""
        return self.convert(np.vstack([self.rows_in_tree_order(at, at + run) for at in starts]))

    def convert(self, batch: np.ndarray) -> np.ndarray:
        return unit_rows(batch) if self.formula.unit_rows else row_major(batch)

    def rows(self) -> np.ndarray:
        rows = np.empty(self.shape, self._cell_type)
        height = 16 * chunk_height(rows)
        # Leaves scatter their rows, so the first few would fault in every page at one go, and
        # hold up Ctrl-C.
        for start in range(0, self.n_rows, height):
            rows[start : start + height, 0] = 0
        for start in range(0, self.n_rows, height):
            stop = min(start + height, self.n_rows)
            rows[self.order[start:stop]] = self.rows_in_tree_order(start, stop)
        return rows

    def own_batches(self) -> Batches:
        """In tree order, so that each batch of them meets few leaves."""
        batch_bytes = CACHED_BYTES if self.path == "exact" else None
        return Batches(self.n_rows, kernels().OwnRows, self.order, batch_bytes)

    def given_batches(self, queries: Any, n_jobs: int | None) -> Batches:
        if not reordering_pays(queries, self.nbytes):
            return super().given_batches(queries, n_jobs)
        order = nearby_together(queries, n_jobs)

        def batch(start: int, stop: int) -> np.ndarray:
            return self.read(queries.take(order[start:stop], axis=0))

        return Batches(len(queries), batch, order, 2 * CACHED_BYTES)

    def rows_in_tree_order(self, start: int, stop: int) -> np.ndarray:
        if self._given_rows is not None:
            return self._given_rows[self.order[start:stop]]
        return self.searcher.stored_rows(start, stop)
