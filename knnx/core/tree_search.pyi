"""tree_search.pyx, which is compiled for each target. `dispatch.kernels()` returns the module."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, type_check_only

import numpy as np

_Limits = float | np.ndarray | None

class Searcher:
    def scratch_bytes(self, n_queries: int, k: int) -> int: ...
    def nanoseconds_per_query(self, k: int) -> float: ...
    def nearest(
        self,
        queries: Any,
        keys: np.ndarray,
        indices: np.ndarray,
        checkpoint: Callable[[], None],
        allowed: np.ndarray | None = None,
        max_keys: _Limits = None,
        places: np.ndarray | None = None,
        without_self: bool = False,
        part: int = 0,
        n_parts: int = 1,
    ) -> int: ...
    def within(
        self,
        queries: Any,
        max_keys: _Limits,
        max_found: int,
        checkpoint: Callable[[], None],
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def count_within(
        self,
        queries: Any,
        max_keys: _Limits,
        counts: np.ndarray,
        checkpoint: Callable[[], None],
        allowed: np.ndarray | None = None,
    ) -> None: ...

class Measure:
    def __init__(
        self,
        term: str,
        weights: np.ndarray | None = None,
        key: str = "sum",
        divisor: float = 1.0,
        p: float = 0.0,
        key_weights: np.ndarray | None = None,
        norm_ratio: float = 1.0,
        unit_rows: bool = False,
    ) -> None: ...

class Partition:
    n_bands: int
    table_bytes: int
    def __init__(
        self,
        array: np.ndarray,
        measure: Measure,
        n_bands: int,
        order: np.ndarray,
        n_in_tree: int,
        lengths: np.ndarray | None,
    ) -> None: ...
    def survey(self, first: int, last: int) -> list[tuple[Any, ...]]: ...
    def divide(self, start: int, stop: int, depth: int, grain: int) -> list[tuple[Any, ...]]: ...

class Bins:
    def __init__(self, partition: Partition, n_levels: int, n_chunks: int) -> None: ...
    def count(self, chunk: int) -> None: ...
    def runs(self) -> list[tuple[int, int, int]]: ...
    def move(self, chunk: int) -> None: ...

class Axes:
    coordinates: np.ndarray
    row_error: float
    def __init__(
        self,
        measure: Measure,
        n_rows: int,
        origins: np.ndarray,
        axes: np.ndarray,
        scale: float,
        stage_stops: list[int],
        n_fine: int,
    ) -> None: ...

class Tree(Searcher):
    n_nodes: int
    path: str
    nbytes: int
    n_in_tree: int
    has_dense_regions: bool
    def __init__(
        self, partition: Partition, path: str | None, may_adopt: bool, axes: Axes | None = None
    ) -> None: ...
    def leaf_start(self, position: int) -> int: ...
    def pack(self, first: int, last: int) -> None: ...
    def link(self) -> None: ...
    def stored_rows(self, start: int, stop: int) -> np.ndarray: ...

class SharedGraph:
    def __init__(self, tree: Tree, keys: np.ndarray, indices: np.ndarray) -> None: ...
    def merge(self, start: int, keys: np.ndarray, indices: np.ndarray) -> None: ...

class OwnRows:
    def __init__(
        self,
        start: int,
        stop: int,
        first: int = 0,
        last: int = ...,
        graph: SharedGraph | None = None,
    ) -> None: ...

class Segments(Searcher):
    def __init__(self, placed_searchers: Sequence[tuple[Searcher, int, int]]) -> None: ...
    def with_last(self, searcher: Searcher, n_rows: int) -> Segments: ...

class Tail(Searcher):
    n_rows: int
    capacity: int
    @staticmethod
    def empty(measure: Measure, cells: np.ndarray, n_columns: int) -> Tail: ...
    def rows(self) -> np.ndarray: ...
    def extended(self, given: np.ndarray, as_queries: np.ndarray) -> Tail | None: ...

class ChosenRows(Searcher):
    def __init__(self, measure: Measure, table: np.ndarray, numbers: np.ndarray) -> None: ...

# In the class below, these names are attributes.
_Axes = Axes
_Measure = Measure
_Tree = Tree

@type_check_only
class Kernels(Protocol):
    Measure: type[Measure]
    Partition: type[Partition]
    Segments: type[Segments]
    Tail: type[Tail]
    ChosenRows: type[ChosenRows]
    Bins: type[Bins]
    Tree: type[Tree]
    Axes: type[Axes]
    OwnRows: type[OwnRows]
    SharedGraph: type[SharedGraph]
    def turn_tree_rows(self, axes: _Axes, source: _Tree, start: int, stop: int) -> float: ...
    def borrow_rows(self, rotated: _Tree, source: _Tree) -> bool: ...
    def tree_to_arrays(self, tree: _Tree) -> dict[str, np.ndarray]: ...
    def tree_from_arrays(
        self, measure: _Measure, rows: np.ndarray, arrays: dict[str, np.ndarray]
    ) -> _Tree: ...
    def normalize(self, rows: np.ndarray, units: np.ndarray) -> None: ...
    def measure_lengths(self, rows: np.ndarray, lengths: np.ndarray) -> None: ...
    def later_pairs(
        self,
        tree: _Tree,
        start: int,
        stop: int,
        max_key: float,
        allowed: np.ndarray | None,
        with_keys: bool,
        max_found: int,
        checkpoint: Callable[[], None],
    ) -> tuple[np.ndarray, ...]: ...
    def on_sphere(self, angles: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]: ...
    def pairwise_keys(
        self, measure: Any, queries: np.ndarray, array: np.ndarray, keys: np.ndarray, rooted: bool
    ) -> bool: ...
