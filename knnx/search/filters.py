"""Searches among some of the rows, at a cost that follows how many those are.

The estimates here choose among three ways, and change no result.
"""

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.search.backends import Backend
from knnx.search.backends.chosen import ChosenBackend, Renumbered
from knnx.search.layout import Layout
from knnx.search.prepare import cell_type
from knnx.search.request import Request

# In nanoseconds
BUILD_OVERHEAD, BUILD_PER_ROW, BUILD_PER_CELL = 80_000, 50, 3
MASK_PER_ROW = 0.5  # to look up a row's flag in a search
READ_PER_BYTE = 0.1  # from main memory, where a large table's rows and codes lie
CODE_BYTES = 0.5  # that a single query reads for each cell


def narrowed(
    layout: Layout, numbers: np.ndarray, n_queries: int, request: Request
) -> tuple[Backend, Request]:
    """What to ask, and how, to search just the rows with these rising int32 numbers."""
    if not len(numbers):
        return indexed_apart(layout, numbers, request.n_jobs), request
    n_columns = layout.settings.n_columns
    masking = _masking_nanoseconds(layout, len(numbers), n_queries, request.k)
    indexing = BUILD_OVERHEAD + len(numbers) * (BUILD_PER_ROW + BUILD_PER_CELL * n_columns)
    indexing += masking * len(numbers) / layout.backend.n_rows
    if pieces := _readable_pieces(layout, numbers):
        chosen = ChosenBackend(layout.backend, pieces)
        reading = n_queries * chosen.searcher.nanoseconds_per_query(request.k)
        if reading + READ_PER_BYTE * chosen.nbytes < min(masking, indexing):
            return chosen, request
    if indexing < masking:
        return indexed_apart(layout, numbers, request.n_jobs), request
    return layout.backend, request._replace(allowed=as_flags(numbers, layout.backend.n_rows))


def indexed_apart(layout: Layout, numbers: np.ndarray, n_jobs: int | None) -> Backend:
    return Renumbered(layout.only(numbers, n_jobs).backend, numbers)


def as_flags(allowed: np.ndarray, n_rows: int) -> np.ndarray:
    """A contiguous boolean for each row, which the kernels read without bounds checks."""
    if allowed.dtype == np.int32:
        flags = np.zeros(n_rows, bool)
        flags[allowed] = True
        return flags
    if allowed.dtype != bool or allowed.shape != (n_rows,):
        raise InputError(OptionName("allowed"), f" needs {n_rows} booleans, one for each row.")
    return np.ascontiguousarray(allowed)


def _masking_nanoseconds(layout: Layout, n_allowed: int, n_queries: int, k: int) -> float:
    n_rows, n_columns = layout.backend.n_rows, layout.settings.n_columns
    unmasked = layout.backend.searcher.nanoseconds_per_query(k)
    # With fewer rows to choose from a query must look further, up to passing every row's flag.
    masked = min(unmasked * n_rows / n_allowed, unmasked + MASK_PER_ROW * n_rows)
    codes = 0 if layout.backend.path == "exact" else n_rows * n_columns * CODE_BYTES
    return n_queries * masked + READ_PER_BYTE * codes


def _readable_pieces(
    layout: Layout, numbers: np.ndarray
) -> list[tuple[np.ndarray, int, np.ndarray]] | None:
    """The pieces of a `ChosenBackend`, if the stored rows are what the kernel reads."""
    settings = layout.settings
    if not settings.keeps_given or not layout.segments[0].backend.sums_plain_rows:
        return None
    pieces = []
    for part, start, places in layout.split(numbers):
        table = part.rows()
        if not isinstance(table, np.ndarray) or table.dtype != cell_type(table.dtype):
            return None
        pieces.append((table, start, places))
    first_row = pieces[0][0][:1]
    return pieces if settings.metric.transform(first_row) is first_row else None
