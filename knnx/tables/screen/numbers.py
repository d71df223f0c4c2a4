"""What a feature's numbers say once they are read: marks for a gap, wild values and its scale."""

from dataclasses import replace

import numpy as np

from knnx.tables.infer.columns import Column
from knnx.tables.infer.outliers import (
    gap_marks,
    glance_at,
    is_low_mark,
    may_hold_marks,
    may_hold_wild,
    wild_rows,
)
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import Name, listed, quoted
from knnx.tables.read.cells import Places
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

LARGE_SHARE = 1.5  # A column of shares has few values beyond 150%.


def blank_marks(
    columns: list[Column], values: np.ndarray, lows: np.ndarray, highs: np.ndarray, source: Source
) -> tuple[list[Column], set[float]]:
    """Turn marks such as -999 into gaps, in `values` itself.

    Returns the columns, which then read later rows alike, and all the marks.
    """
    open_to_marks = _open_to_marks(columns)
    suspects = [at for at in may_hold_marks(values, lows, highs) if at in open_to_marks]
    found = {at: gap_marks(values[:, at]) for at in suspects}
    proven = {mark for marks in found.values() for mark in marks}
    for at in open_to_marks:
        if lows[at] in proven:  # An instrument has one mark for all its columns.
            found[at] = gap_marks(values[:, at], proven)

    columns = columns.copy()
    for at, marks in sorted(found.items()):
        column = open_to_marks[at]
        if marks:
            columns[at] = _blanked(column, values[:, at], marks)
            fact = f"Read {listed(list(map(text_of, marks)))} in {quoted(column.name)} as a gap."
            advice = "{missing} keeps it."
            source.note("reading", column.name, fact, advice, missing={column.name: []})
        else:
            _note_doubtful_mark(column.name, values[:, at], lows[at], source)
    return columns, proven


def blank_wild(
    columns: list[Column],
    values: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    places: Places,
    source: Source,
) -> list[Column]:
    """Likewise for wild values. One would squeeze the rest of its column into a point."""
    columns, open_to_marks = columns.copy(), _open_to_marks(columns)
    for at in may_hold_wild(values, lows, highs):
        if (column := open_to_marks.get(at)) and (is_wild := wild_rows(values[:, at])).any():
            wild = np.unique(values[is_wild, at]).tolist()
            columns[at] = _blanked(column, values[:, at], wild)
            fact = (
                f"Read {listed(list(map(text_of, wild)), 5)} in {quoted(column.name)} "
                f"({places[is_wild]}) as a gap: it lies far beyond all the others."
            )
            advice = "{missing} keeps it."
            source.note("reading", column.name, fact, advice, missing={column.name: []})
    return columns


def _open_to_marks(columns: list[Column]) -> dict[int, Quantity]:
    return {
        at: column
        for at, column in enumerate(columns)
        if isinstance(column, Quantity) and column.kind == "number" and column.missing != ()
    }


def _blanked(column: Quantity, values: np.ndarray, marks: list[float]) -> Quantity:
    values[np.isin(values, marks)] = np.nan
    return replace(column, missing=(*(column.missing or ()), *map(text_of, marks)))


def _note_doubtful_mark(name: Name, values: np.ndarray, low: float, source: Source) -> None:
    """For a -999 that the values neither prove to be a mark nor lead up to, as -800 would."""
    if is_low_mark(low) and not ((low < values) & (values < low / 5)).any():
        mark = text_of(float(low))
        fact = f"Column {quoted(name)} has {mark} far below the rest."
        source.note(
            "reading", name, fact, "If it marks a gap, say {missing}.", missing={name: [mark]}
        )


def with_scales(columns: list[Column], values: np.ndarray) -> list[Column]:
    """The columns, each knowing whether its plain numbers are too large to be shares of 1."""
    sizes = abs(glance_at(values))
    are_large = (sizes > LARGE_SHARE).sum(axis=0) > (sizes <= LARGE_SHARE).sum(axis=0)
    return [
        replace(column, exceeds_shares=True)
        if is_large and isinstance(column, Quantity) and column.kind == "number" and not column.unit
        else column
        for column, is_large in zip(columns, are_large.tolist(), strict=True)
    ]
