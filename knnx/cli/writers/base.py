"""The interface that each output format implements."""

from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd

Column: TypeAlias = Any  # an array of NumPy or of pandas

CELLS_AT_A_TIME = 1 << 16  # as Python objects, these stay in the cache
MAX_EXACT_INTEGER = 10**15  # a float, and so Excel, keeps 15 digits


class Writer:
    """Nothing is written before the first batch, so input that cannot be read gives no output.

    With `verbatim`, the output is for a program, and is not made safe for a spreadsheet.
    """

    keeps_types = False  # whether the format tells the number 1 from the text "1"

    def __init__(self, stream: BinaryIO, header: list[str], verbatim: bool) -> None:
        self.stream, self.header, self.verbatim, self.n_rows = stream, header, verbatim, 0

    def prepare(self, column: Column) -> Column:
        """A column whose cells will be written many times, in the form that is quickest then."""
        return column

    def write(self, columns: list[Column]) -> None:
        step = max(1, CELLS_AT_A_TIME // len(columns))
        for start in range(0, len(columns[0]), step):
            batch = [_with_lists(column[start : start + step]) for column in columns]
            self._write(batch)
            self.n_rows += len(batch[0])

    def _write(self, columns: list[Column]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called once every batch has been written."""

    def close(self) -> None:
        """Called last, also after a failure."""


def _with_lists(column: Column) -> Column:
    """As text, an array is rounded and cut short, and a list is not."""
    filled = (cell for cell in column if cell is not None)
    if column.dtype != object or not isinstance(next(filled, None), np.ndarray):
        return column
    cells = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in column)
    return np.fromiter(cells, object, len(column))


def as_series(column: Column) -> pd.Series:
    return pd.Series(column, dtype=column.dtype, copy=False)
