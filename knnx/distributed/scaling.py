"""Min-max scaling, a block at a time."""

from copy import copy
from typing import Any

import dask
import numpy as np

from knnx import estimators
from knnx.distributed.blocks import call_each
from knnx.distributed.inputs import Rows, as_block, as_rows, is_frame, is_lazy
from knnx.distributed.places import Start, counting_from
from knnx.estimators.checks import as_matrix, require_rows
from knnx.estimators.intervals import column_extremes, map_columns


class MinMaxScaler(estimators.MinMaxScaler):
    """`knnx.MinMaxScaler` that also takes Dask arrays and DataFrames, and scales those lazily."""

    def fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Learn each column's minimum and maximum, in one pass. `y` is ignored."""
        if not is_lazy(X):
            super().fit(X)
            return self
        rows = as_rows(X, as_matrix)
        self._take_in(rows, [], 0)
        self._record_columns(X, rows.sample.shape[1])
        return self

    def partial_fit(self, X: Any, y: Any = None) -> "MinMaxScaler":
        """Widen the fitted ranges to take in more rows. `y` is ignored."""
        if is_lazy(X) and self.__sklearn_is_fitted__():
            self._take_in(self._lazy_rows(X), [self._data_intervals()], self.n_samples_seen_)
        else:
            super().partial_fit(X)
        return self

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows, back in their own units."""
        if not is_lazy(X):
            return super().inverse_transform(X)
        self._require_fitted()
        rows = as_rows(X, as_matrix)
        self._check_width(rows.sample.shape[1])
        return _mapped(rows, self._scaled_intervals(self.n_features_in_), self._data_intervals())

    def _transform(self, X: Any) -> Any:
        if not is_lazy(X):
            return super()._transform(X)
        rows = self._lazy_rows(X)
        scaled = self._scaled_intervals(self.n_features_in_)
        return _mapped(rows, self._data_intervals(), scaled, self.clip)

    def _lazy_rows(self, X: Any) -> Rows:
        self._require_fitted()
        rows = as_rows(X, as_matrix)
        self._check_columns(X, rows.sample.shape[1])
        return rows

    def _take_in(self, rows: Rows, earlier: list[np.ndarray], n_earlier: int) -> None:
        calls = [(block, rows.sample) for block in rows.blocks.refs]
        extremes, n_rows = list(earlier), 0
        for found, length in call_each(_survey, calls, [rows.blocks]).compute():
            if isinstance(found, Exception):
                with counting_from(n_rows):
                    raise found
            extremes.append(found)
            n_rows += length
        require_rows(n_earlier + n_rows)
        low, high = column_extremes(np.vstack(extremes))
        self._learn(low, high, n_earlier + n_rows)

    def _as_frame(self, result: Any, X: Any, container: str) -> Any:
        if not is_lazy(result):
            return super()._as_frame(result, X, container)
        if container != "pandas":
            raise ValueError(f"Dask has no {container} frames. Use set_output(transform='pandas').")
        import dask.dataframe as dd

        blocks = result.to_delayed().ravel()
        originals = X.to_delayed() if is_frame(X) else [None] * len(blocks)
        as_frame = dask.delayed(copy(self)._as_frame)
        parts = [as_frame(*pair, container) for pair in zip(blocks, originals, strict=True)]
        no_rows = np.empty((0, self.n_features_in_), result.dtype)
        return dd.from_delayed(parts, self._as_frame(no_rows, X._meta, container))


def _survey(block: Any, sample: np.ndarray) -> tuple[np.ndarray | Exception, int]:
    """A block's extremes and length. An error is returned, to be raised once rows are counted."""
    try:
        return column_extremes(as_block(block, sample)), block.shape[0]
    except (TypeError, ValueError) as error:
        return error, block.shape[0]


def _mapped(rows: Rows, *settings: Any) -> Any:
    """`map_columns(rows, *settings)` as a Dask array."""
    blocks = rows.map(_scale, rows.sample, *settings)
    return rows.stack(blocks, rows.sample.shape[1:], map_columns(rows.sample, *settings).dtype)


def _scale(block: Any, start: Start, sample: np.ndarray, *settings: Any) -> np.ndarray:
    with counting_from(start):
        return map_columns(as_block(block, sample), *settings)
