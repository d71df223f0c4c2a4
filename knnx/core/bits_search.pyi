"""bits_search.pyx, which is compiled for each target. `dispatch.kernels("bits")` returns it."""

import numpy as np

from knnx.core.tree_search import Searcher

class PackedRows:
    def __init__(self, n_rows: int, n_columns: int) -> None: ...
    def pack(self, first: int, cells: np.ndarray, sort_keys: np.ndarray | None = None) -> None: ...

class BitIndex(Searcher):
    n_blocks: int
    nbytes: int
    def __init__(self, term: str, rows: PackedRows, sorted_keys: np.ndarray) -> None: ...
    def fill(self, rows: PackedRows, first_block: int, stop: int) -> None: ...
    def read(self, packed: np.ndarray, first_block: int, stop: int) -> None: ...

def pairwise_keys(
    term: str,
    queries: PackedRows,
    rows: PackedRows,
    first_query: int,
    first_row: int,
    keys: np.ndarray,
) -> None: ...
