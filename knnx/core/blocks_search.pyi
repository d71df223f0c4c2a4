"""blocks_search.pyx, which `dispatch.kernels("blocks")` returns as compiled for this processor."""

from collections.abc import Callable

import numpy as np

from knnx.core.tree_search import Searcher

class BoxedBlocks(Searcher):
    nbytes: int
    def __init__(
        self,
        rows: np.ndarray,
        term: str,
        weights: np.ndarray | None,
        checkpoint: Callable[[], None],
        searchable: bool = True,
    ) -> None: ...
    def rows(self, checkpoint: Callable[[], None]) -> np.ndarray: ...
    def fill_keys(self, queries: np.ndarray, keys: np.ndarray) -> None: ...

class GivenKeys:
    def __init__(self, cells: np.ndarray, offsets: np.ndarray, rows: np.ndarray | None) -> None: ...
    def __len__(self) -> int: ...
    def part(self, start: int, stop: int) -> GivenKeys: ...

class Selector(Searcher):
    def __init__(self, n_keys: int) -> None: ...

def project(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray: ...
