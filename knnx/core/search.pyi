"""search.pyx, which is compiled as search_<target>. `dispatch.kernels()` returns the module."""

from collections.abc import Callable
from typing import Any, Protocol, type_check_only

import numpy as np

class Measure:
    def __init__(
        self,
        term: str | None,
        weights: np.ndarray | None = None,
        key: str = "sum",
        key_weights: np.ndarray | None = None,
        p: float = 0.0,
        stretch: float = 1.0,
    ) -> None: ...

class Partition:
    n_bands: int
    def __init__(self, array: np.ndarray, measure: Measure, n_bands: int) -> None: ...
    def survey(self, first: int, last: int) -> list[tuple[Any, ...]]: ...
    def divide(self, start: int, stop: int, depth: int, grain: int) -> list[tuple[Any, ...]]: ...
    def widest_span(self) -> float: ...

@type_check_only
class Searchable(Protocol):
    def rows(self) -> np.ndarray: ...
    def scratch_bytes(self, n_queries: int, k: int) -> int: ...
    def nanoseconds_per_query(self, k: int) -> float: ...
    def nearest(
        self,
        queries: np.ndarray,
        keys: np.ndarray,
        indices: np.ndarray,
        checkpoint: Callable[[], None],
        /,
    ) -> None: ...
    def within(
        self,
        queries: np.ndarray,
        max_key: float,
        counts: np.ndarray,
        max_found: int,
        checkpoint: Callable[[], None],
        /,
    ) -> tuple[np.ndarray, np.ndarray]: ...

class Tree(Searchable):
    n_nodes: int
    coded: bool
    nbytes: int
    def __init__(
        self, partition: Partition, measure: Measure, coded: bool | None, may_adopt: bool
    ) -> None: ...
    def pack(self, first: int, last: int) -> None: ...
    def link(self) -> None: ...

@type_check_only
class Kernels(Protocol):
    Measure: type[Measure]
    Partition: type[Partition]
    Tree: type[Tree]
    def normalize(self, rows: np.ndarray, units: np.ndarray) -> None: ...
    def is_zero(self, units: np.ndarray) -> np.ndarray: ...
    def pairwise_keys(
        self, measure: Any, queries: np.ndarray, array: np.ndarray, keys: np.ndarray, rooted: bool
    ) -> bool: ...
