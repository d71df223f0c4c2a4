"""Searches among some of the rows, at a cost that follows how many those are.

The estimates here choose among three ways, and change no result.
"""

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.search.backends import Searchable
from knnx.search.backends.batches import BatchedSearch
from knnx.search.backends.chosen import ChosenBackend, Renumbered
from knnx.search.layout import Layout
from knnx.search.request import Request

FLAGS, ROW_NUMBERS = np.dtype(bool), np.dtype(np.int32)  # the two forms of `allowed`

# In nanoseconds
BUILD_OVERHEAD, BUILD_PER_ROW, BUILD_PER_CELL = 80_000, 50, 3
MASK_PER_ROW = 0.5  # to look up a row's flag in a search
READ_PER_BYTE = 0.1  # from main memory, where a large table's rows and codes lie
CODE_BYTES = 0.5  # that a single query reads for each cell


def narrowed(
    layout: Layout, numbers: np.ndarray, n_queries: int, request: Request
) -> tuple[Searchable, Request]:
    """What to ask, and how, to search just the rows with these rising int32 numbers."""
    k, max_keys, _, n_jobs = request
    whole, unmasked = layout.backend, Request(k, max_keys, None, n_jobs)
    if not len(numbers) or not isinstance(whole, BatchedSearch):
        return indexed_apart(layout, numbers, n_jobs), unmasked
    n_columns = layout.settings.n_columns
    masking = _masking_nanoseconds(whole, n_columns, len(numbers), n_queries, k)
    building = BUILD_OVERHEAD + len(numbers) * (BUILD_PER_ROW + BUILD_PER_CELL * n_columns)
    indexing = building + masking * len(numbers) / whole.n_rows
    if rows := layout.plain_rows:
        chosen = ChosenBackend(rows, layout.split(numbers))
        comparing = n_queries * chosen.searcher.nanoseconds_per_query(k)
        if comparing + READ_PER_BYTE * chosen.nbytes < min(masking, indexing):
            return chosen, unmasked
    if indexing < masking:
        return indexed_apart(layout, numbers, n_jobs), unmasked
    return whole, request._replace(allowed=as_flags(numbers, whole.n_rows))


def indexed_apart(layout: Layout, numbers: np.ndarray, n_jobs: int | None) -> Searchable:
    return Renumbered(layout.only(numbers, n_jobs).backend, numbers)


def as_flags(allowed: np.ndarray, n_rows: int) -> np.ndarray:
    """A contiguous boolean for each row, which the kernels read without bounds checks."""
    if allowed.dtype == ROW_NUMBERS:
        flags = np.zeros(n_rows, bool)
        flags[allowed] = True
        return flags
    if allowed.dtype != FLAGS or allowed.shape != (n_rows,):
        raise InputError(OptionName("allowed"), f" needs {n_rows} booleans, one for each row.")
    return np.ascontiguousarray(allowed)


def _masking_nanoseconds(
    whole: BatchedSearch, n_columns: int, n_allowed: int, n_queries: int, k: int
) -> float:
    unmasked = whole.searcher.nanoseconds_per_query(k)
    # With fewer rows to choose from a query must look further, up to passing every row's flag.
    masked = min(unmasked * whole.n_rows / n_allowed, unmasked + MASK_PER_ROW * whole.n_rows)
    code_bytes = 0 if whole.path == "exact" else whole.n_rows * n_columns * CODE_BYTES
    return n_queries * masked + READ_PER_BYTE * code_bytes
