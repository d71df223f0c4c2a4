"""What `StaticIndex` asks of a way to store and search rows."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from knnx.search.metrics import Metric
from knnx.search.results import Neighborhoods, pairs_of


class Backend(Protocol):
    """Training rows, searched in keys. Once built it is read-only, so threads may share it.

    Rows arrive transformed by the metric. Queries arrive as the caller gave them, and the backend
    passes each batch through `metric.transform`, unless they are `OwnRows`. `queries=None` means
    the training rows, each left out of its own answer unless `keep_self`.

    Neighbours are ordered by (key, row number). `allowed` is a contiguous boolean for each
    training row. `max_keys` is inclusive: a float, or a contiguous float64 for each query.

    For a cell or a key that is not finite, a backend raises one of `finite.NOT_FINITE`.
    It need not know the place or the message: the index finds both in the caller's rows.
    """

    paths: ClassVar[Sequence[str]]  # its ways to search, which tests and benchmarks may force
    takes_sparse_queries: bool = False  # If not, the index makes them dense.
    path: str  # the one in use
    nbytes: int
    span: float = 0.0  # of the widest column, where the metric has a `min_span`

    @staticmethod
    @abstractmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        """Whether this backend can search these rows with this metric."""

    @abstractmethod
    def __init__(
        self, rows: Any, metric: Metric, n_jobs: int | None, path: str | None, may_keep: bool
    ) -> None:
        """With `may_keep`, nobody else holds `rows`, so they need not be copied."""

    @abstractmethod
    def rows(self) -> Any:
        """The rows, from which an equal backend can be built. A copy, unless precomputed."""

    @abstractmethod
    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
        max_keys: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keys and row numbers, each (queries, k). An empty place holds row -1 at infinity."""

    @abstractmethod
    def within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> Neighborhoods:
        """The keys and row numbers of all the rows up to each query's limit."""

    def count_within(
        self,
        queries: Any,
        max_keys: float | np.ndarray,
        n_jobs: int | None,
        keep_self: bool,
        allowed: np.ndarray | None,
    ) -> np.ndarray:
        """The size of each neighbourhood. A backend that can count without storing does so."""
        return np.diff(self.within(queries, max_keys, n_jobs, keep_self, allowed).offsets)

    def pairs_within(self, max_key: float, n_jobs: int | None) -> np.ndarray:
        """The (n, 2) pairs of training rows with i < j, in any order."""
        return pairs_of(self.within(None, max_key, n_jobs, True, None))

    @staticmethod
    @abstractmethod
    def pairwise(queries: Any, rows: Any, metric: Metric, n_jobs: int | None) -> np.ndarray:
        """The matrix of distances, not keys. Both sides are transformed, and neither is empty."""
