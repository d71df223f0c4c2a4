"""The kinds of column, and reading several at once."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from knnx.tables.infer.bad_cells import refuse_bad_cells
from knnx.tables.infer.category import Category
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.infer.quantity import Quantity
from knnx.tables.read.cells import BadCells, Cells
from knnx.tables.read.source import Source

Column: TypeAlias = Quantity | Category | Text | Embedding


def read_values(
    columns: Sequence[Quantity | Category], cells: Sequence[Cells], source: Source
) -> np.ndarray:
    """A matrix with each column's values. A cell that cannot be read is an error."""
    pairs = zip(columns, cells, strict=True)
    values = np.array([column.read(own_cells, source) for column, own_cells in pairs], ndmin=2).T
    is_faulty = np.isinf(values)
    for at in np.flatnonzero(is_faulty.any(axis=0)).tolist():
        column = columns[at]
        if isinstance(column, Quantity):
            found = BadCells(cells[at], is_faulty[:, at], column.complaint)
            source.bad_cells.setdefault(cells[at].name, found)
    refuse_bad_cells(source)
    return values
