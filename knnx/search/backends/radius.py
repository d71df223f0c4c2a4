"""Radius searches, whose size is not known beforehand, in batches of bounded memory."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from knnx.core.errors import TooManyNeighbors
from knnx.search import limits
from knnx.search.progress import progress_of
from knnx.search.threads import checkpoint, for_each_range

# A first batch of PROBE_QUERIES shows how many results a query has, and later batches aim at
# BATCH_RESULTS. A batch that finds four times as many is abandoned, and searched in parts.
BATCH_RESULTS = 1 << 18
PROBE_QUERIES = 256
IN_RADIUS = "the neighbours within this radius"

Arrays = Sequence[np.ndarray]  # equally long: one item for each result


def search_in_growing_batches(
    search: Callable[[int, int, int], Arrays], n_queries: int, step: int, n_threads: int
) -> Arrays:
    """Join what `search(start, stop, max_found)` returns, on threads that take `step` queries."""
    allowance = limits.MAX_RESULTS
    parts: dict[int, Arrays] = {}
    first_size, advance = PROBE_QUERIES, progress_of(n_queries)

    def search_range(first: int, last: int) -> None:
        nonlocal allowance, first_size
        start, size, n_found = first, first_size, 0
        while start < last:
            checkpoint()  # A short batch ends before the kernel would call it.
            stop = min(start + size, last)
            room = allowance if stop == start + 1 else min(allowance, 4 * BATCH_RESULTS)
            try:
                parts[start] = found = search(start, stop, room)
            except TooManyNeighbors:
                if room >= allowance:
                    raise limits.too_many_results(IN_RADIUS) from None
                size = -(-(stop - start) // 4)
                continue
            allowance -= len(found[0])
            if allowance < 0:  # Batches on different threads may exceed it only together.
                raise limits.too_many_results(IN_RADIUS)
            advance(stop - start)
            start, n_found = stop, n_found + len(found[0])
            first_size = size = BATCH_RESULTS * (start - first) // (n_found + 1) + 1

    for_each_range(search_range, n_queries, step, n_threads)
    return _joined([parts.pop(start) for start in sorted(parts)], n_threads)


def _joined(parts: list[Arrays], n_threads: int) -> Arrays:
    """Each part is let go once it is copied. Row numbers become intp."""
    types = [np.dtype(np.intp) if array.dtype.kind == "i" else array.dtype for array in parts[0]]
    if len(parts) == 1:
        return [array.astype(kind, copy=False) for array, kind in zip(parts[0], types, strict=True)]
    starts = [0, *accumulate(len(part[0]) for part in parts)]
    wholes = [
        np.empty((starts[-1], *array.shape[1:]), kind)
        for array, kind in zip(parts[0], types, strict=True)
    ]

    def copy(first: int, last: int) -> None:
        for at in range(first, last):
            for whole, array in zip(wholes, parts[at], strict=True):
                whole[starts[at] : starts[at + 1]] = array
            parts[at] = ()

    for_each_range(copy, len(parts), 1 if starts[-1] > BATCH_RESULTS else len(parts), n_threads)
    return wholes
