"""A few queries on a large index: the threads share out the rows, not the queries.

Each row is then read from memory once, and even a single query uses every core.
"""

from typing import TYPE_CHECKING

import numpy as np

from knnx.core.errors import KeyOverflow
from knnx.search.merging import nearest_places
from knnx.search.request import Request
from knnx.search.results import Neighbors
from knnx.search.threads import checkpoint, for_each_range, thread_count

if TYPE_CHECKING:
    from knnx.core.tree_search import Searcher

# Every thread verifies candidates for every query, which adds up. The float32 path converts each
# row that a thread reads, so there sharing pays for more queries.
MAX_QUERIES = {"exact": 32, "coded": 32, "fine": 32, "float32": 256}
MAX_K = 200
MIN_SHARED_WORK = 1 << 22  # terms for one query; about as long as it takes to wake a thread


class RowSharing:
    def __init__(self, n_cells: int, path: str) -> None:
        # Only a search can tell how many rows the boxes rule out, so each informs the next.
        self.work_per_query = n_cells
        self.max_queries = MAX_QUERIES[path]

    @staticmethod
    def may_pay(n_cells: int) -> bool:
        """Whether a query that reads so many cells can be worth a second thread."""
        return n_cells >= MIN_SHARED_WORK

    def suits(self, n_queries: int, k: int) -> bool:
        return 0 < n_queries <= self.max_queries and 0 < k <= MAX_K

    def nearest(self, searcher: "Searcher", queries: np.ndarray, request: Request) -> Neighbors:
        """As `Backend.nearest`, for queries in the searcher's form."""
        n_queries = len(queries)
        k, max_keys, allowed, n_jobs = request
        n_parts = n_queries * self.work_per_query // MIN_SHARED_WORK + 1
        if n_parts > 1:
            n_parts = min(n_parts, thread_count(n_jobs))
        shape = n_parts, n_queries, k
        keys, indices, work = np.empty(shape), np.empty(shape, np.intp), [0] * n_parts

        def search(part: int, _: int) -> None:
            work[part] = searcher.nearest(
                queries,
                keys[part],
                indices[part],
                checkpoint,
                allowed,
                max_keys,
                part=part,
                n_parts=n_parts,
            )

        try:
            for_each_range(search, n_parts, 1, n_parts)
        except KeyOverflow:
            if n_parts == 1:
                raise
            # One part's nearest rows may overflow although the whole table's do not.
            return self.nearest(searcher, queries, request._replace(n_jobs=1))
        self.work_per_query = sum(work) // n_queries
        if n_parts == 1:
            return keys[0], indices[0]
        all_keys, all_indices = np.concatenate(keys, axis=1), np.concatenate(indices, axis=1)
        places = nearest_places(all_keys, all_indices, request.k)
        return all_keys[places], all_indices[places]
