"""What `StaticIndex` asks of a way to store and search rows."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighborhoods, Neighbors, owners
from knnx.search.sparse import Rows

# In place of a path: the rows are in a file and may not fit in memory, so avoid a copy of them.
IN_PLACE = "in place"


class Backend:
    """Training rows, searched in keys. Once built it is read-only, so threads may share it.

    Rows arrive transformed by the metric. Queries arrive as the caller gave them, and the backend
    passes each batch through `metric.transform`, unless they are `Transformed`. Neighbours are
    ordered by (key, row number).

    For a cell or a key that is not finite, a backend raises one of `finite.NOT_FINITE`.
    It need not know the place or the message: the index finds both in the caller's rows.
    """

    # What it can do
    paths: ClassVar[Sequence[str]] = ()  # its ways to search, which tests and benchmarks may force
    holds_sparse_rows: ClassVar[bool] = False
    takes_sparse_queries = False  # If not, the index makes them dense.
    # The compiled module that searches several of these as one. Without it, an index cannot grow
    # by segments, and indexes all its rows again.
    module: ClassVar[str | None] = None
    # Its keys are the tree's sums, which a tail of new rows or a list of chosen ones can give too.
    sums_plain_rows: ClassVar[bool] = False

    metric: Metric
    n_rows: int
    path: str  # the one in use
    nbytes: int

    @staticmethod
    @abstractmethod
    def accepts(rows: Rows, metric: Metric) -> bool:
        """Whether this backend is the one for these rows and this metric."""

    @classmethod
    def can_hold(cls, rows: Rows, metric: Metric) -> bool:
        """Whether it gives these rows the right keys, even if another backend would be quicker."""
        return cls.accepts(rows, metric)

    @abstractmethod
    def __init__(
        self, rows: Rows, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        """With `may_keep`, nobody else holds `rows`, so they need not be copied."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that it holds besides its rows, by name, if `from_arrays` can take that over."""
        return {}

    @classmethod
    def from_arrays(
        cls, rows: Rows, metric: Metric, arrays: Mapping[str, np.ndarray], n_jobs: int | None
    ) -> "Backend":
        """It keeps the rows and the arrays, which may be views of a file, and never writes to them.

        Anyone may have written that file: arrays that are not safe to search are a `ValueError`.
        """
        return cls(rows, metric, n_jobs, None, True)

    @abstractmethod
    def rows(self) -> Rows:
        """The rows, from which an equal backend can be built. A copy, unless precomputed."""

    @abstractmethod
    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        """Keys and row numbers, each (queries, k). An empty place holds row -1 at infinity."""

    @abstractmethod
    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        """The keys and row numbers of all the rows up to each query's limit."""

    def count_within(self, queries: Queries, request: Request) -> np.ndarray:
        """The size of each neighbourhood. A backend that can count without storing does so."""
        return np.diff(self.within(queries, request).offsets)

    @abstractmethod
    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        """`nearest`, with the training rows as the queries."""

    def join_within(self, request: Request) -> Neighborhoods:
        """`within`, with the training rows as the queries. A row may find itself."""
        return self.within(Transformed(self.rows()), request)

    def pairs_within(self, request: Request) -> np.ndarray:
        """The (n, 2) pairs of training rows within one limit, with i < j, in any order."""
        return self.pair_keys_within(request)[1]

    def pair_keys_within(self, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """The keys of `pairs_within`, and those pairs."""
        keys, second, offsets = self.join_within(request)
        first = owners(offsets)
        is_pair = first < second
        if request.allowed is not None:
            is_pair &= request.allowed[first]
        return keys[is_pair], np.column_stack([first[is_pair], second[is_pair]])

    @staticmethod
    @abstractmethod
    def pairwise(queries: Rows, rows: Rows, metric: Metric, n_jobs: int | None) -> np.ndarray:
        """The matrix of distances, not keys. Both sides are transformed, and neither is empty."""
