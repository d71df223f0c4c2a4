"""The range of the training rows in each column, and how far other rows lie beyond it."""

import numpy as np

from knnx.tables import Note, Table, counted, listed

MARGIN = 0.1  # of a column's range. Rows that are drawn like the training rows seldom pass it.
TESTED_SHARE = 0.2  # of a dated table's rows, the latest, in a hold-out


class Extent:
    """Categories, and columns that are constant or weigh nothing, have no bounds.

    Attributes
    ----------
    lows, highs : the bounds of each column. Time reaches on for as long as a hold-out would test.
    spans : each column's range in training.
    near_lows, near_highs : the wider bounds, beyond which a row deserves a warning.
    """

    def __init__(self, table: Table, column_weights: list[float]) -> None:
        self._names = table.schema.names
        lows, highs = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
        is_amount = [column.kind in ("number", "date") for column in table.schema.columns]
        with np.errstate(over="ignore"):
            spans = highs - lows
            is_bounded = is_amount & (spans > 0) & (spans < np.inf) & np.greater(column_weights, 0)
            self.spans = np.where(is_bounded, spans, 1)
            self.lows = np.where(is_bounded, lows, -np.inf)
            self.highs = np.where(is_bounded, highs, np.inf)
            self.near_lows = self.lows - MARGIN * self.spans
            self.near_highs = self.highs + MARGIN * self.spans
        if (at := table.time_column) is not None and is_bounded[at] and table.times is not None:
            self.highs[at] = self.near_highs[at] = highs[at] + _horizon(table.times)

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far each cell lies above or below the bounds, in spans. 0 inside, and for a gap."""
        with np.errstate(over="ignore"):
            return np.nan_to_num((values - values.clip(self.lows, self.highs)) / self.spans)

    def notes(self, values: np.ndarray) -> list[Note]:
        is_far = (values < self.near_lows) | (values > self.near_highs)
        if not is_far.any():
            return []
        names = [self._names[at] for at in np.flatnonzero(is_far.any(axis=0))]
        count = int(is_far.any(axis=1).sum())
        columns = (
            f"Column {listed(names)} has" if len(names) == 1 else f"Columns {listed(names)} have"
        )
        message = (
            f"{columns} values well beyond those of the training rows ({counted(count, 'row')}); "
            "the model was not tested so far out."
        )
        return [Note("beyond the range", message, names[0], count)]


def _horizon(times: np.ndarray) -> float:
    """How far ahead a hold-out would test, if the table went on as in its latest rows."""
    start = np.quantile(times, 1 - TESTED_SHARE, method="lower")
    before = times[times < start]
    return float(times.max() - (before.max() if len(before) else start)) / (1 - TESTED_SHARE)
