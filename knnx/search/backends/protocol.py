"""What `StaticIndex` asks of a way to store and search rows."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.request import Queries, Request, Transformed
from knnx.search.results import Neighborhoods, Neighbors, owners, pairs_of
from knnx.search.sparse import Rows

# In place of a path: the rows are in a file and may not fit in memory, so avoid a copy of them.
IN_PLACE = "in place"


HeldRows = TypeVar("HeldRows", bound=Rows)


class Searchable:
    """Training rows, searched in keys. It is read-only, so threads may share it.

    Queries arrive as the caller gave them, and each batch is passed through `metric.transform`,
    unless they are `Transformed`. Neighbours are ordered by (key, row number).

    For a cell or a key that is not finite, it raises one of `finite.NOT_FINITE`. It need not know
    the place or the message: the index finds both in the caller's rows.
    """

    takes_sparse_queries = False  # If not, the index makes them dense.

    metric: Metric
    n_rows: int
    path: str  # its way to search
    nbytes: int

    @abstractmethod
    def nearest(self, queries: Queries, request: Request) -> Neighbors:
        """Keys and row numbers, each (queries, k). An empty place holds row -1 at infinity."""

    @abstractmethod
    def within(self, queries: Queries, request: Request) -> Neighborhoods:
        """The keys and row numbers of all the rows up to each query's limit."""

    def count_within(self, queries: Queries, request: Request) -> np.ndarray:
        """The size of each neighbourhood. A backend that can count without storing does so."""
        return np.diff(self.within(queries, request).offsets)


class Backend(Searchable, Generic[HeldRows]):
    """A way to store rows, which arrive transformed by the metric. It declares what it can do."""

    paths: ClassVar[Sequence[str]] = ()  # its ways to search, which tests and benchmarks may force
    holds_sparse_rows: ClassVar[bool] = False
    # The compiled module that searches several of these as one. Without it, an index cannot grow
    # by segments, and indexes all its rows again.
    module: ClassVar[str | None] = None
    # Its keys are the tree's sums, which a tail of new rows or a list of chosen ones can give too.
    sums_plain_rows: ClassVar[bool] = False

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
        self, rows: HeldRows, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        """With `may_keep`, nobody else holds `rows`, so they need not be copied."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that it holds besides its rows, by name, if `from_arrays` can take that over."""
        return {}

    @classmethod
    def from_arrays(
        cls, rows: HeldRows, metric: Metric, arrays: Mapping[str, np.ndarray], n_jobs: int | None
    ) -> "Backend":
        """It keeps the rows and the arrays, which may be views of a file, and never writes to them.

        Anyone may have written that file: arrays that are not safe to search are a `ValueError`.
        """
        return cls(rows, metric, n_jobs, None, True)

    @abstractmethod
    def rows(self) -> HeldRows:
        """The rows, from which an equal backend can be built. A copy, unless precomputed."""

    @abstractmethod
    def join_nearest(self, request: Request, without_self: bool) -> Neighbors:
        """`nearest`, with the training rows as the queries."""

    def join_within(self, request: Request) -> Neighborhoods:
        """`within`, with the training rows as the queries. A row may find itself."""
        return self.within(Transformed(self.rows()), request)

    def pairs_within(self, request: Request) -> np.ndarray:
        """The (n, 2) pairs of training rows within one limit, with i < j, in any order.

        The request allows every row.
        """
        return pairs_of(self.join_within(request))

    def pair_keys_within(self, request: Request) -> tuple[np.ndarray, np.ndarray]:
        """The keys of `pairs_within`, and those pairs."""
        found = self.join_within(request)
        return found.distances[owners(found.offsets) < found.indices], pairs_of(found)

    @staticmethod
    @abstractmethod
    def pairwise(
        queries: HeldRows, rows: HeldRows, metric: Metric, n_jobs: int | None
    ) -> np.ndarray:
        """The matrix of distances, not keys. Both sides are transformed, and neither is empty."""
