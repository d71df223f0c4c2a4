"""From a table's values to the scaled matrix that is searched.

All that an encoder learns comes from the rows that it is made from.

    encoder = Encoder(table.schema, table.values[train], metric)  # a search `Metric`
    encoder.encode(values)          the scaled matrix; search it with no column weights
    encoder.encode_one(row, notes)  the same bits for one dict, as a matrix of one row
    encoder.unseen(rows, subset)    notes on categories that training lacked
    encoder.sources                 for each matrix column, its position in `schema.names`
"""

from collections.abc import Mapping
from functools import cached_property
from math import inf, isfinite, isnan
from typing import Any

import numpy as np

from knnx.estimators.scaling import MinMaxScaler
from knnx.search.metrics import Metric
from knnx.tables import UNKNOWN, Category, NameFinder, Quantity
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.schema import Schema
from knnx.tables.table import Rows

MAX_CATEGORY_COLUMNS = 10_000
PLAIN_NUMBERS = frozenset({float, int, np.float64, np.int64})
GAP = -2  # in a category column, a gap counts as one more level


class Encoder:
    """Fills gaps, encodes categories and scales, by what the training rows held.

    A gap in a number or a date becomes the training median. Two rows that differ in one category
    are as far apart as the two ends of a numeric column. `sources` gives the table's column for
    each column of the matrix.
    """

    def __init__(self, schema: Schema, values: np.ndarray, metric: Metric) -> None:
        self.schema = schema
        self._quantities, categories = _split(schema)
        ranges = [_range(values[:, at], schema.names[at]) for at in self._quantities]
        self._ranges = np.array(ranges).reshape(-1, 3)
        widths = np.ones(len(schema.columns), dtype=np.intp)
        self._categories = {at: _CategoryCode(values[:, at], metric) for at in categories}
        widths[categories] = [code.width for code in self._categories.values()]
        if (n_columns := widths[categories].sum()) > MAX_CATEGORY_COLUMNS:
            raise TableError(
                f"The categories need {n_columns:,} encoded columns, and the limit is "
                f"{MAX_CATEGORY_COLUMNS:,}. Leave out {quoted(schema.names[widths.argmax()])}, "
                f"which needs {widths.max():,}, or others like it, with drop=."
            )
        self.sources = np.repeat(np.arange(len(widths)), widths)
        self._starts = np.cumsum(widths) - widths
        self._scaler = MinMaxScaler().fit(self._ranges.T) if self._quantities else None

    def encode(self, values: np.ndarray) -> np.ndarray:
        if not self._categories:
            return self._scaled(values)
        matrix = np.zeros((len(values), len(self.sources)))
        matrix[:, self._starts[self._quantities]] = self._scaled(values[:, self._quantities])
        rows = np.arange(len(values))
        for at, code in self._categories.items():
            offsets, heights = code.tables(_n_levels(self.schema, at))
            levels = _levels(values[:, at])
            matrix[rows, self._starts[at] + offsets[levels]] = heights[levels]
        return matrix

    def _scaled(self, quantities: np.ndarray) -> np.ndarray:
        if self._scaler is None or not len(quantities):
            return quantities
        gaps = np.isnan(quantities)
        filled = np.where(gaps, self._ranges[:, 1], quantities) if gaps.any() else quantities
        return self._scaler.transform(np.ascontiguousarray(filled))

    def unseen(self, rows: Rows, subset: np.ndarray | None = None) -> list[Note]:
        """Notes on the categories that training lacked, in `rows` or in that subset of them."""
        notes = []
        chosen = np.arange(len(rows)) if subset is None else subset
        for at, code in self._categories.items():
            levels = _levels(rows.values[chosen, at])
            if len(found := chosen[~np.isin(levels, [GAP, *code.seen])]):
                name = self.schema.names[at]
                notes.append(_unseen_note(name, rows.texts(name, found), len(found)))
        return notes

    def encode_one(self, row: Mapping[Any, Any], notes: list[Note] | None = None) -> np.ndarray:
        """One row as a matrix, with the bits that `encode` gives. Adds to `notes` if given."""
        quantities, categories = self._plan
        encoded = np.zeros(len(self.sources))
        n_gaps = 0
        try:
            for name, column, is_plain, start, low, median, span in quantities:
                value = row[name]
                if is_plain and type(value) in PLAIN_NUMBERS and -1e300 < value < 1e300:
                    value = float(value)
                elif isnan(value := column.read_one(value)):
                    value, n_gaps = median, n_gaps + 1
                if span:
                    encoded[start] = scaled = (value - low) / span
                    if not isfinite(scaled):
                        raise TableError(
                            f"Column {quoted(name)}: a value of magnitude {abs(value):.3g} "
                            "overflows when it is scaled. It lies far outside the training range."
                        )
            for name, column, by_text, by_level, unseen in categories:
                cell = row[name]
                entry = by_text.get(cell) if type(cell) is str else None
                if entry is None:
                    level = column.read_one(cell)
                    n_gaps += isnan(level)
                    entry = by_level.get(GAP if isnan(level) else level, unseen)
                    if entry is unseen and notes is not None and not isnan(level):
                        notes.append(_unseen_note(name, [str(cell)], 1))
                encoded[entry[0]] = entry[1]
        except KeyError:
            return self.encode_one(self._renamed(row), notes)
        if n_gaps == len(self.schema.columns):
            raise TableError("Every feature of this row is missing, so there is nothing to go on.")
        return encoded[None]

    @cached_property
    def _plan(self) -> tuple[list, list]:
        """What `encode_one` needs for each column, as plain Python values."""
        columns, starts = self.schema.columns, self._starts.tolist()
        quantities, categories = [], []
        for at, (low, median, high) in zip(self._quantities, self._ranges.tolist(), strict=True):
            column, is_plain = columns[at], columns[at].is_plain
            quantities.append((column.name, column, is_plain, starts[at], low, median, high - low))
        for at, code in self._categories.items():
            column, texts = columns[at], getattr(columns[at], "levels", ())
            offsets, heights = code.tables(len(texts))
            entries = list(zip((starts[at] + offsets).tolist(), heights.tolist(), strict=True))
            by_level = {level: entries[level] for level in code.seen}
            by_text = {texts[level]: entries[level] for level in code.seen if level != GAP}
            categories.append((column.name, column, by_text, by_level, entries[int(UNKNOWN)]))
        return quantities, categories

    def _renamed(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        keys = list(row.keys())
        positions = NameFinder(keys).find_all(self.schema.names, "The row")
        return {name: row[keys[at]] for name, at in zip(self.schema.names, positions, strict=True)}


class _CategoryCode:
    """Where each level goes in the matrix. Every unseen level is equally far from all seen ones."""

    def __init__(self, values: np.ndarray, metric: Metric) -> None:
        self.seen = seen = (np.flatnonzero(np.bincount(_levels(values) - GAP)) + GAP).tolist()
        self.width = 1
        self.offsets: Any = 0
        if metric.name == "hamming":  # it only asks whether values differ
            self.heights, self.unseen = list(map(float, range(len(seen)))), -1.0
        elif len(seen) <= 2:
            self.heights, self.unseen = [0.0, 1.0][: len(seen)], (len(seen) - 1) / 2
        else:
            # One column for each level. Two levels differ in two columns, so 2 * height**p = 1.
            self.width, self.offsets = len(seen), range(len(seen))
            self.heights, self.unseen = [0.5 ** (1 / power_of(metric))] * len(seen), 0.0

    def tables(self, n_levels: int) -> tuple[np.ndarray, np.ndarray]:
        """Each level's column and the value in it. GAP and UNKNOWN index them from the end."""
        offsets, heights = np.zeros(n_levels + 2, np.intp), np.full(n_levels + 2, self.unseen)
        offsets[self.seen], heights[self.seen] = self.offsets, self.heights
        return offsets, heights


def power_of(metric: Metric) -> float:
    """The power to which a metric raises each column's difference."""
    return {"manhattan": 1, "chebyshev": inf, "minkowski": metric.p}.get(metric.name, 2)


def _split(schema: Schema) -> tuple[list[int], list[int]]:
    """The positions of the quantities, and of the categories."""
    return (
        [at for at, column in enumerate(schema.columns) if isinstance(column, Quantity)],
        [at for at, column in enumerate(schema.columns) if isinstance(column, Category)],
    )


def _n_levels(schema: Schema, at: int) -> int:
    return len(getattr(schema.columns[at], "levels", ()))


def _levels(values: np.ndarray) -> np.ndarray:
    return np.fmax(values, GAP).astype(np.intp)


def _range(values: np.ndarray, name: Name) -> tuple[float, float, float]:
    """The minimum, the median and the maximum."""
    ordered = np.sort(values)  # gaps go last
    count = int(np.searchsorted(ordered, np.nan))
    if not count:
        return 0.0, 0.0, 0.0
    places = [0, (count - 1) // 2, count // 2, count - 1]
    low, below, above, high = (ordered[places] + 0.0).tolist()  # adding 0 turns -0.0 into 0.0
    if not isfinite(high - low):
        raise TableError(
            f"Column {quoted(name)} runs from {low:.3g} to {high:.3g}: a range of that magnitude "
            "overflows float64. Divide it by a constant first."
        )
    return low, below if below == above else below / 2 + above / 2, high


def _unseen_note(name: Any, texts: list[str], count: int) -> Note:
    message = (
        f"Column {quoted(name)} has {listed(texts, 3)}, which training lacked "
        f"({counted(count, 'row')}); taken as equally far from every known value."
    )
    return Note("unseen", message, name, count)
