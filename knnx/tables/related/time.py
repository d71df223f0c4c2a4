"""The column that orders a table's rows in time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Column, read_values
from knnx.tables.infer.kinds import as_quantity
from knnx.tables.infer.limits import FEW_ROWS
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import Name, TableError, quoted, refusal
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.screen.roles import Roles

BIRTH = re.compile(
    r"birth|born|bday|d\W?o\W?b(?![a-z])|geb[ou]|naiss|nacim|nasc|рожд|出生|生年|生日",
    re.IGNORECASE,
)
# Such numbers could be amounts, so it takes the name as well.
DATE_NAME = re.compile(
    r"(?:^|[\W_])(?i:date|datetime|timestamp|datum|fecha|created|posted|listed)(?![a-z])"
    r"|[a-z](?:Date|Timestamp)(?![a-z])|_at$"
)
# From about 1980 to 2060: a spreadsheet's days, and Unix seconds and milliseconds.
COUNTED_TIMES = ((29_000, 59_000), (3e8, 3e9), (3e11, 3e12))
FEW_GAPS = 0.05  # With more, a date is that of something that only some rows have done.


class Time(NamedTuple):
    name: Name
    values: np.ndarray  # one number a row; later rows have larger ones


def find_time(
    roles: Roles, table: list[Cells], read: Iterable[tuple[Column, np.ndarray]] = ()
) -> Time | None:
    """The column that the option names, or else the first full column of dates but for births.

    Failing that, a column with a few gaps will do.
    It need not be a feature: rows of one week are alike whether or not the model sees their date.
    `read` has the features that have been read, with their values.
    """
    source = roles.source
    if source.options.time is False:
        return None
    if source.options.time is not None:
        return _named_time(table[source.position(source.options.time, "time")], source)
    if len(table[0]) < FEW_ROWS:  # Forward folds would have next to nothing to train on.
        return None
    others = [cells for at, cells in enumerate(table) if at != roles.label]
    if isinstance(index := source.index, pd.DatetimeIndex | pd.PeriodIndex) and index.name is None:
        places = table[0].places
        others.insert(0, Cells("index", index.array[places.numbers], places))
    dates = {it.name: values if it.kind == "date" else values[:0] for it, values in read}
    nearly_full = None
    for cells in others:
        if BIRTH.search(str(cells.name)):
            continue
        if cells.stores_numbers and _counts_time(cells):
            values = cells.numbers
        else:
            values = dates[cells.name] if cells.name in dates else _dates(cells, source)
        if len(values) and values.min() < values.max():  # which a gap makes false
            return Time(cells.name, values)
        if not nearly_full and _varies(values) and np.isnan(values).mean() <= FEW_GAPS:
            nearly_full = _with_gaps_first(cells.name, values)
    return nearly_full


def _varies(values: np.ndarray) -> bool:
    return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))


def _with_gaps_first(name: Name, values: np.ndarray) -> Time:
    """A row without a time counts as the earliest, so that it is never scored as a later one."""
    return Time(name, np.fmax(values, np.nanmin(values)))


def _counts_time(cells: Cells) -> bool:
    """True for a `date` of 45296, as spreadsheets count days, or a `timestamp` of 1704412800."""
    if not DATE_NAME.search(str(cells.name)):
        return False
    low, high = np.fmin.reduce(cells.numbers), np.fmax.reduce(cells.numbers)
    return any(first <= low and high <= last for first, last in COUNTED_TIMES)


def quantity_of(cells: Cells, source: Source) -> Quantity | None:
    """How a column would be read as numbers or dates. Asking leaves no note, and is no error."""
    with suppress(TableError):
        column = as_quantity(cells.sample, trial := source.for_a_trial())
        return None if trial.bad_cells else column
    return None


def _dates(cells: Cells, source: Source) -> np.ndarray:
    """Of a column that may have been left out because it cannot be read. Empty if it has none."""
    if (column := quantity_of(cells, source)) and column.kind == "date":
        with suppress(TableError):
            return read_values([column], [cells], source.for_a_trial())[:, 0]
    return np.empty(0)


def _named_time(cells: Cells, source: Source) -> Time:
    source = source.for_a_trial()
    column = as_quantity(cells, source)
    values = read_values([column], [cells], source)[:, 0] if column else np.empty(0)
    if not _varies(values):
        fact = f"Column {quoted(cells.name)} does not hold different dates or numbers."
        raise refusal(fact, "Name one that does with {time}.")
    return _with_gaps_first(cells.name, values)
