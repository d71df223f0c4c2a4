"""Leave-one-out without a fit for every row."""

import numpy as np
import pandas as pd

from knnx.tables import Table
from knnx.workflow.fitting.scaling import median

RANGE_SCALINGS = ("minmax", "none")  # these learn at most the extremes of a column


def effects_on_encoder(table: Table) -> np.ndarray:
    """One code a row. Rows whose absence changes the encoder alike can share one index.

    Under `RANGE_SCALINGS`, a row changes the encoder only by being the sole holder of a category,
    a minimum or a maximum, or by moving a median that fills gaps. Which way it moves depends only
    on the row's side of that median.
    """
    codes = np.zeros(len(table), np.intp)
    for column, values in zip(table.schema.columns, table.values.T, strict=True):
        gaps = np.isnan(values)
        distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        is_sole = counts[places] == 1
        effect = np.zeros(len(table), np.intp)
        if column.kind != "category" and not gaps.all():
            is_sole &= (values == distinct[0]) | (values == np.nanmax(distinct))
            if gaps.any():
                effect = _effects_on_median(values)
        effect[is_sole] = 4 + np.flatnonzero(is_sole)
        codes, _ = pd.factorize(codes * (4 + len(table)) + effect)
    return codes


def _effects_on_median(column: np.ndarray) -> np.ndarray:
    """A code below 4 for each row, the same for rows whose absence leaves the same median."""
    middle = np.sort(column)[np.count_nonzero(~np.isnan(column)) // 2]
    sides = 1 * (column < middle) + 2 * (column == middle) + 3 * (column > middle)  # 0 for a gap
    _, examples, side_of_row = np.unique(sides, return_index=True, return_inverse=True)
    medians = [median(np.delete(column, row)) for row in examples]
    return np.unique(medians, return_inverse=True)[1][side_of_row]
