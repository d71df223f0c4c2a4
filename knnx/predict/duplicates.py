"""Groups of equal training rows. A search that meets one finds the group, not each of its rows."""

from itertools import pairwise
from typing import Any

import numpy as np

from knnx.core.distinct import number_distinct


class RowGroups:
    """Group i holds `rows[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, group_of_row: np.ndarray) -> None:
        self.group_of_row = group_of_row
        self.sizes = np.bincount(group_of_row)
        self.offsets = np.append(0, self.sizes.cumsum())
        # NumPy sorts 16-bit numbers in linear time.
        narrow = group_of_row.astype(np.min_scalar_type(len(self.sizes)))
        self.rows = narrow.argsort(kind="stable")
        self.remembered: dict[Any, Any] = {}  # tallies of large sets of these groups

    @property
    def first_rows(self) -> np.ndarray:
        return self.rows[self.offsets[:-1]]

    def rows_of(self, groups: np.ndarray) -> np.ndarray:
        """The rows of each of `groups` in turn."""
        sizes = self.sizes[groups]
        shifts = self.offsets[groups] - (sizes.cumsum() - sizes)
        return self.rows[shifts.repeat(sizes) + np.arange(sizes.sum())]


def number_equal_rows(rows: Any) -> np.ndarray:
    """One number a row of an array or a CSR matrix, the same for rows of the same bytes."""
    if isinstance(rows, np.ndarray):
        cells = np.ascontiguousarray(rows)
        return number_distinct(cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel())[1]
    pairs = np.rec.fromarrays([rows.indices, rows.data])
    stored, starts = pairs.tobytes(), (rows.indptr.astype(np.intp) * pairs.itemsize).tolist()
    pieces = (stored[start:stop] for start, stop in pairwise(starts))
    return number_distinct(np.fromiter(pieces, object, rows.shape[0]))[1]
