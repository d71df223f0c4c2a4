"""How much each row counts, from the column or the values that `sample_weight` gives."""

from typing import cast

import numpy as np
from pandas.api.types import is_list_like

from knnx.settings import MAX_WEIGHT, MIN_WEIGHT
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import Name, refusal
from knnx.tables.read.cells import Cells, Places
from knnx.tables.read.given import given_column
from knnx.tables.read.source import Source


def weight_cells(source: Source, table: list[Cells]) -> Cells | None:
    """`table` must still have all its rows."""
    if (given := source.options.sample_weight) is None:
        return None
    if is_list_like(given):
        return given_column(given, "weights", table[0].places)
    return table[source.position(cast(Name, given), "sample_weight")]


def read_weights(cells: Cells | None, kept: Places, source: Source) -> np.ndarray | None:
    """The weights of the rows that are kept."""
    if cells is None:
        return None
    cells = cells[cells.places.numbers.searchsorted(kept.numbers)]
    weights = Quantity(cells.name, "number").read(cells, source)
    is_valid = (weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))
    if not is_valid.all():
        rule = f"A weight is 0, or a number from {MIN_WEIGHT} to {MAX_WEIGHT}."
        raise cells.error(~is_valid, "is no weight.", rule)
    if not weights.any():
        raise refusal(f"Every row of {source.name} has the weight 0.", "Check {sample_weight}.")
    return weights.copy()  # They may be the caller's own array.
