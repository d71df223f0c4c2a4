"""The sharded search behind every estimator here, and `NearestNeighbors`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask
import numpy as np

from knnx.distributed.blocks import call_each
from knnx.distributed.candidates import Candidates, nearest
from knnx.distributed.inputs import allowing_large_graphs, as_rows, is_lazy
from knnx.distributed.shards import finish_shards, start_shards
from knnx.distributed.training import Held, hold
from knnx.estimators.checks import as_matrix, require_k, require_rows
from knnx.estimators.neighbors import WITH_SELF, KSearch
from knnx.estimators.targets import as_targets
from knnx.search import Metric, resolve_metric


class Output(NamedTuple):
    """One array of a result: `function(candidates, *arguments)` gives a block of its rows."""

    function: Callable[..., np.ndarray]
    arguments: Sequence[Any]
    row_shape: tuple[int, ...]
    dtype: Any


class ShardedSearch(KSearch):
    """A search whose index is spread over Dask's workers."""

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The (distances, indices) of each query's k nearest training rows, nearest first.

        Indices are positions in the whole training table. Dask queries give lazy Dask arrays.
        """
        k = self._checked_k(n_neighbors)
        indices = Output(getattr, ["indices"], (k,), np.intp)
        if not return_distance:
            return self._answer(X, k, [indices])[0]
        return self._answer(X, k, [Output(distances_of, [self._metric], (k,), float), indices])

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` of queries in memory, as a SciPy CSR matrix."""
        if is_lazy(X):
            raise TypeError("A SciPy graph cannot be lazy. Pass X.compute(), or use kneighbors.")
        return super().kneighbors_graph(X, n_neighbors, mode)

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "_shards"):
            raise TypeError(
                "A model fitted on Dask lives in its cluster's memory, so it cannot be saved or "
                "copied. Fit it again on the new cluster."
            )
        return self.__dict__

    def _fit(
        self, X: Any, y: Any = None, encode: Callable[[Held], tuple[Held, Any]] | None = None
    ) -> Any:
        """Build the shards. `encode` gives the targets to store, and a summary that is returned."""
        if self.metric == "precomputed":
            raise ValueError("knnx.distributed needs rows of features, not metric='precomputed'.")
        metric = resolve_metric(self.metric, self.p, self.metric_params)
        rows, *targets = hold(as_rows(X, as_matrix), *([as_rows(y, as_targets)] if encode else []))
        n_rows, n_columns = rows.n_rows, rows.sample.shape[1]
        require_rows(n_rows)
        self._check_settings(n_rows)
        if targets and targets[0].n_rows != n_rows:
            raise ValueError(f"y has {targets[0].n_rows} rows and X has {n_rows}; they must match.")
        stored, summary = encode(targets[0]) if encode else (None, None)
        shards = start_shards(rows, stored, metric, self.n_jobs)
        del rows, targets, stored  # Or the workers would hold the table twice by the end.
        finish_shards(shards, metric)

        self._shards, self._metric, self.n_samples_fit_ = shards, metric, n_rows
        self.effective_metric_, self.effective_metric_params_ = self._describe(metric)
        self._record_columns(X, n_columns)
        return summary

    def _checked_k(self, k: int | None = None) -> int:
        self._require_fitted()
        k = self.n_neighbors if k is None else k
        require_k(k, self.n_samples_fit_)
        return int(k)

    def _answer(self, X: Any, k: int, outputs: Sequence[Output]) -> tuple[Any, ...]:
        """The outputs from one search: Dask arrays for Dask queries, else NumPy arrays."""
        if X is None or X is WITH_SELF:
            raise ValueError(
                "knnx.distributed needs queries: pass X. To find the neighbours of the training "
                "rows, pass them, and ask for one more, since each row will find itself."
            )
        queries = as_rows(X, as_matrix, result_cells=3 * k)
        self._check_columns(X, queries.sample.shape[1])
        found = nearest(self._shards, queries, k, self.n_jobs)
        arrays = []
        for function, arguments, row_shape, dtype in outputs:
            blocks = call_each(function, [(block, *arguments) for block in found.refs], [found])
            arrays.append(queries.stack(blocks, row_shape, dtype))
        if is_lazy(X):
            return tuple(arrays)
        with allowing_large_graphs():
            return dask.compute(*arrays)


def distances_of(found: Candidates, metric: Metric) -> np.ndarray:
    return metric.distances(found.keys.copy())  # Other tasks may read the same keys.


class NearestNeighbors(ShardedSearch):
    """`knnx.NearestNeighbors` on a Dask array or DataFrame, without the radius search."""

    def fit(self, X: Any, y: Any = None) -> "NearestNeighbors":
        """StaticIndex the rows of `X` on the workers that hold them. `y` is ignored."""
        self._fit(X)
        return self
