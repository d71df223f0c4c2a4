"""Search by calling a Python function on every pair of rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from knnx.errors import InputError, InputTypeError, Place
from knnx.search.backends.precomputed import PrecomputedBackend
from knnx.search.metrics import Metric
from knnx.search.metrics.function import Function
from knnx.search.prepare import OwnRows


class FunctionBackend(PrecomputedBackend):
    """Selects as from a precomputed matrix, whose blocks are computed as they are read."""

    paths = ("function",)
    path = "function"
    is_threaded = False  # The function may not be safe on threads, and it holds the GIL anyway.

    @staticmethod
    def accepts(rows: Any, metric: Metric) -> bool:
        return isinstance(metric, Function)

    @staticmethod
    def pairwise(queries: Any, rows: Any, metric: Any, n_jobs: int | None) -> np.ndarray:
        return _Distances(queries, rows, metric)[:]

    def _matrix(self, queries: Any) -> Any:
        if queries is None:
            queries = OwnRows(self._rows)
        ready = queries.values if isinstance(queries, OwnRows) else self.metric.transform(queries)
        return _Distances(ready, self._rows, self.metric)


@dataclass
class _Distances:
    queries: Any
    rows: Any
    metric: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.queries.shape[0], self.rows.shape[0]

    def __getitem__(self, place: slice) -> np.ndarray:
        function, keywords = self.metric.function, self.metric.keywords
        measure = partial(function, **keywords) if keywords else function
        numbers, rows = range(self.shape[0])[place], _each_row(self.rows)
        block = np.empty((len(numbers), len(rows)))
        for at, query in enumerate(_each_row(self.queries[place])):
            answers = [measure(query, row) for row in rows]
            try:
                block[at] = np.fromiter(answers, np.float64, len(rows))
            except (TypeError, ValueError) as error:
                raise InputTypeError(
                    f"The metric must return one number for two rows ({error})."
                ) from None
        if np.isnan(block).any() and not self.metric.allows_nan:
            query, row = np.argwhere(np.isnan(block))[0].tolist()
            raise InputError(
                "The metric returned NaN or None for ",
                Place(numbers[query], unit="query"),
                f" and training row {row}.",
            )
        return block


def _each_row(rows: Any) -> list[Any]:
    """1-D arrays, or sparse matrices of one row."""
    if isinstance(rows, np.ndarray):
        return list(rows)
    return [rows[at : at + 1] for at in range(rows.shape[0])]
