"""scikit-learn's `KDTree` and `BallTree`."""

import math
import sys
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from knnx.errors import InputError, Option, OptionName
from knnx.estimators.left_out import LeftOut
from knnx.estimators.ragged import split_by_query
from knnx.inputs.checks import as_radius, is_whole, radius_of_queries, require_choice
from knnx.inputs.columns import are_reordered
from knnx.inputs.features import as_matrix, column_labels, require_rows
from knnx.inputs.targets import as_row_weights
from knnx.predict.density import KERNELS, KernelSums
from knnx.search import StaticIndex, require_size, resolve_metric, thread_count
from knnx.search.metrics.base import FAMILIES
from knnx.search.pair_counts import count_pairs

NO_NODES = "Its nodes are private; scikit-learn's class shows its own."


class BinaryTree:
    """Exact search of the rows of `data`, which are copied.

    Parameters
    ----------
    metric : any that `NearestNeighbors` takes but "precomputed". Its options, such as `p`, `w` or
        `V`, are further keywords.
    n_jobs : the number of threads. The default is every core that the process may use.
    sample_weight : how much each row counts in `kernel_density`.
    leaf_size : accepted for scikit-learn's sake; it changes nothing.
    """

    valid_metrics = sorted(name for name, family in FAMILIES.items() if not family.is_precomputed)

    get_tree_stats, get_n_calls, reset_n_calls = (LeftOut(NO_NODES) for _ in range(3))
    idx_array, node_data, node_bounds = (LeftOut(NO_NODES) for _ in range(3))

    def __init__(
        self,
        data: Any,
        leaf_size: int = 40,
        metric: Any = "minkowski",
        sample_weight: Any = None,
        *,
        n_jobs: int | None = None,
        **options: Any,
    ) -> None:
        rows = as_matrix(data)
        require_size(*rows.shape)
        self._rows = rows.copy()
        self._labels = column_labels(data)
        require_rows(len(self._rows))
        require_leaf_size("leaf_size", leaf_size)
        thread_count(n_jobs)
        self.sample_weight, self.sum_weight = None, float(len(self._rows))
        if sample_weight is not None:
            self.sample_weight = as_row_weights(sample_weight, len(self._rows)).copy()
            self.sum_weight = float(self.sample_weight.sum())
        self._metric = resolve_metric(metric, 2, options)
        if self._metric.is_precomputed:
            raise InputError(
                "A tree holds features, not distances. NearestNeighbors takes ",
                Option("metric", "precomputed"),
                ".",
            )
        self.n_jobs = n_jobs
        self._index = StaticIndex(self._rows, self._metric, n_jobs)

    @cached_property
    def data(self) -> np.ndarray:
        """The training rows, as a read-only float64 array."""
        rows = self._rows.astype(np.float64, copy=False).view()
        rows.flags.writeable = False
        return rows

    def get_arrays(self) -> tuple[Any, ...]:
        """`data` and the row numbers. The two arrays of nodes after them raise if they are read."""
        return self.data, np.arange(len(self._rows)), _NoNodes(), _NoNodes()

    def query(
        self,
        X: Any,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """The (distances, indices) of each query's k nearest rows, always nearest first."""
        n_rows = len(self._rows)
        if not is_whole(k) or not 0 < k <= n_rows:
            raise InputError(
                OptionName("k"), f" must be a whole number from 1 to the {n_rows} rows, not {k!r}."
            )
        found = self._index.nearest(self._queries(X), int(k), self.n_jobs)
        return found if return_distance else found[1]

    def query_radius(
        self,
        X: Any,
        r: Any,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """For each query, an array of the rows at most `r` away, always nearest first.

        `r` is a number, or one a query. With `return_distance` the result is (indices, distances),
        and with `count_only` it is the number of rows.
        """
        if count_only and return_distance:
            raise InputError(
                Option("count_only", True), " excludes ", Option("return_distance", True), "."
            )
        queries = self._queries(X)
        radius = radius_of_queries(r, len(queries), self._metric, "r")
        if count_only:
            return self._index.count_within(queries, radius, self.n_jobs)
        found = self._index.within(queries, radius, self.n_jobs)
        indices = split_by_query(found.indices, found.offsets)
        if return_distance:
            return indices, split_by_query(found.distances, found.offsets)
        return indices

    def two_point_correlation(self, X: Any, r: Any, dualtree: bool = False) -> np.ndarray:
        """For each radius of `r`, the number of (query, row) pairs at most that far apart."""
        queries = self._queries(X)
        self._metric.check_cells(queries)  # Later batches would number a bad row differently.
        radii = as_radius(r, self._metric, "r").ravel()
        return count_pairs(self._index, queries, radii, self.n_jobs)

    def kernel_density(
        self,
        X: Any,
        h: float,
        kernel: str = "gaussian",
        atol: float = 0,
        rtol: float = 1e-8,
        breadth_first: bool = True,
        return_log: bool = False,
    ) -> np.ndarray:
        """At each query, the exact sum of a kernel of width `h` around each row.

        `KernelDensity` lists the kernels. Each integrates to its row's weight.
        """
        require_density_options("h", h, kernel, atol, rtol)
        self._require_distances()
        sums = KernelSums(
            self._index, self._rows, self.sample_weight, KERNELS[kernel], float(h), self.n_jobs
        )
        logs = sums.log_densities(self._queries(X))
        return logs if return_log else np.exp(logs)

    def _require_distances(self) -> None:
        if self._metric.allows_nan or self._metric.allows_negative_keys:
            raise InputError(
                "A density needs distances of at least 0, and ",
                Option("metric", self._metric.name),
                " may give others.",
            )

    def _queries(self, X: Any) -> np.ndarray:
        queries = as_matrix(X)
        if queries.shape[1] != self._index.n_columns:
            raise InputError(
                f"X has {queries.shape[1]} columns, but the tree has {self._index.n_columns}."
            )
        if self._labels and are_reordered(column_labels(X), self._labels):
            raise InputError(f"X must have its columns in the tree's order, {self._labels}.")
        return queries

    def _shared_index(self) -> StaticIndex:
        """The index, for an estimator that is fitted on this tree."""
        return self._index

    def __getstate__(self) -> dict[str, Any]:
        # The index and `data` would each store the rows a second time.
        return {name: value for name, value in vars(self).items() if name not in ("_index", "data")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._index = StaticIndex(self._rows, self._metric, self.n_jobs)


class KDTree(BinaryTree):
    """scikit-learn's `KDTree`, with every metric. `BinaryTree` describes the parameters."""


class BallTree(BinaryTree):
    """scikit-learn's `BallTree`. It searches just as `KDTree` does."""


def require_leaf_size(name: str, size: Any) -> None:
    if not isinstance(size, Real) or not 1 <= float(size) < math.inf:
        raise InputError(OptionName(name), f" must be a number from 1, not {size!r}.")


def require_density_options(name: str, bandwidth: Any, kernel: Any, atol: Any, rtol: Any) -> None:
    if not isinstance(bandwidth, Real) or not sys.float_info.min <= float(bandwidth) < math.inf:
        raise InputError(OptionName(name), f" must be a number above 0, not {bandwidth!r}.")
    require_choice("kernel", kernel, tuple(KERNELS))
    as_radius(atol, name="atol")
    as_radius(rtol, name="rtol")


class _NoNodes:
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"knnx's get_arrays has no node_data or node_bounds. {NO_NODES}")

    __array__ = __getitem__ = __len__ = _refuse
