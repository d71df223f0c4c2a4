"""The sharded search behind every estimator here, and `NearestNeighbors`."""

from collections.abc import Sequence
from operator import getitem
from typing import Any

import numpy as np

from knnx.distributed.blocks import Blocks, call_each
from knnx.distributed.candidates import Candidates, as_queries, nearest
from knnx.distributed.inputs import RowBlocks, allowing_large_graphs, as_row_blocks, is_lazy
from knnx.distributed.shards import finish_shards, fitted_to_table, start_shards
from knnx.distributed.training import PersistedRows, persist
from knnx.errors import InputError, Option
from knnx.estimators.neighbors import FittedState, KSearch
from knnx.inputs.columns import Columns
from knnx.inputs.features import as_features, require_rows
from knnx.inputs.targets import as_targets
from knnx.search import Metric, SelfJoin, effective_metric, resolve_metric


class ShardedSearch(KSearch):
    """A search whose index is spread over Dask's workers.

    Indices are positions in the whole training table. Dask queries give lazy Dask arrays.
    """

    _has_targets = False

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` of queries in memory, as a SciPy CSR matrix."""
        if is_lazy(X):
            raise TypeError("A SciPy graph cannot be lazy. Pass X.compute(), or use kneighbors.")
        return super().kneighbors_graph(X, n_neighbors, mode)

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "_state"):
            self._shared_index()
        return self.__dict__

    def _shared_index(self) -> Any:
        raise TypeError(
            "A model fitted on Dask lives in its cluster's memory, so it cannot be saved or "
            "copied. Fit it again on the new cluster."
        )

    def _learn(self, X: Any, y: Any) -> FittedState:
        metric = resolve_metric(self.metric, self.p, self.metric_params)
        if metric.needs_whole_table:
            raise InputError(
                Option("metric", metric.name),
                " needs all the training rows in one index. On Dask, give rows of features, and "
                "any variances or covariances in ",
                Option("metric_params"),
                ".",
            )
        tables = [
            as_row_blocks(X, as_features),
            *([as_row_blocks(y, as_targets)] if self._has_targets else []),
        ]
        metric, columns = metric.fit(tables[0].sample), Columns.of(X, tables[0].sample)
        rows, *targets = persist(*tables)
        n_rows = rows.n_rows
        require_rows(n_rows)
        self._check_settings(n_rows, metric)
        if targets and targets[0].n_rows != n_rows:
            raise ValueError(f"y has {targets[0].n_rows} rows and X has {n_rows}; they must match.")
        metric = fitted_to_table(metric, rows)
        stored, learned = self._encode_targets(targets[0]) if targets else (None, {})
        started = start_shards(rows, stored, metric, self.n_jobs)
        del tables, rows, targets, stored  # Or the workers would hold the table twice by the end.
        effective = effective_metric(metric, self.metric, self.p, self.metric_params)
        shards = finish_shards(started, metric)
        return FittedState(shards, n_rows, columns, metric, effective, **learned)

    def _encode_targets(self, targets: PersistedRows) -> tuple[PersistedRows, dict[str, Any]]:
        """The targets for the shards, and the fields of the `FittedState` that come from them."""
        raise NotImplementedError

    def _nearest(
        self, state: FittedState, X: Any, k: int | None, needs_distances: bool
    ) -> tuple[Any, Any]:
        rows, k = self._query_rows(state, X, k)
        found = nearest(state.search, as_queries(rows), rows.shape[0], k, self.n_jobs)
        pairs = call_each(_neighbors, [(block, state.metric) for block in found.refs], [found])
        samples = np.empty((0, k)), np.empty((0, k), np.intp)
        distances, indices = as_results(X, rows, pairs, samples)
        return distances, indices

    def _query_rows(
        self, state: FittedState, X: Any, k: int | None = None
    ) -> tuple[RowBlocks, int]:
        if X is None or isinstance(X, SelfJoin):
            raise ValueError(
                "knnx.distributed needs queries: pass X. To find the neighbours of the training "
                "rows, pass them, and ask for one more, since each row will find itself."
            )
        k = self._checked_k(state, X, k)
        rows = as_row_blocks(X, as_features, result_cells=3 * k)
        state.columns.check(X, rows.sample, self)
        return rows, k


def _neighbors(found: Candidates, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    return metric.distances(found.keys.copy()), found.indices  # Other tasks may read the keys.


def as_results(X: Any, rows: RowBlocks, answers: Blocks, samples: Sequence[np.ndarray]) -> tuple:
    """From a tuple of arrays for each block, a tuple of whole ones, which are lazy if `X` is.

    `samples` are those arrays without rows.
    """
    if not is_lazy(X):
        with allowing_large_graphs():
            return tuple(map(np.concatenate, zip(*answers.compute(), strict=True)))
    arrays = []
    for at, sample in enumerate(samples):
        blocks = call_each(getitem, [(answer, at) for answer in answers.refs], [answers])
        arrays.append(rows.stack(blocks, sample.shape[1:], sample.dtype))
    return tuple(arrays)


class NearestNeighbors(ShardedSearch):
    """`knnx.NearestNeighbors` on a Dask array or DataFrame, without the radius search."""
