"""What a search is asked: about which rows, and for which of their neighbours."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from knnx.search.sparse import Rows


class Request(NamedTuple):
    """Which neighbours each query wants. Arrays are contiguous, and of the right length."""

    k: int = 0  # 0 in a radius search
    # The inclusive limit on keys, a float64 for each query. A radius search also takes one float.
    max_keys: float | np.ndarray | None = None
    allowed: np.ndarray | None = None  # a boolean for each training row
    n_jobs: int | None = None

    def max_keys_of(self, queries: slice | np.ndarray) -> float | np.ndarray | None:
        return self.max_keys[queries] if isinstance(self.max_keys, np.ndarray) else self.max_keys


@dataclass(frozen=True)
class SelfJoin:
    """In place of queries: each of the training rows."""

    without_self: bool = True  # A row is left out of its own neighbours.


class Transformed:
    """Queries that the metric has transformed already, such as an index's own rows."""

    def __init__(self, values: Rows) -> None:
        self.values, self.shape = values, values.shape

    def __getitem__(self, chosen: slice | np.ndarray) -> "Transformed":
        return Transformed(self.values[chosen])


Queries: TypeAlias = Rows | Transformed
