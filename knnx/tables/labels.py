"""The label column: kept as written, unless it is all whole numbers."""

import re
from math import isfinite, sqrt
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.columns import Category
from knnx.tables.grid import Cells
from knnx.tables.inference import merged_levels
from knnx.tables.notes import Note, TableError, counted, listed, quoted
from knnx.tables.options import Options
from knnx.tables.quantities import is_quantity, missing_numbers, read_number
from knnx.tables.screening import FEW_ROWS
from knnx.tables.spellings import is_mark, marks_among_text, text_of

WHOLE = re.compile(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0{1,2}|\.0{4,})?")
WHOLE_WITH_EXPONENT = re.compile(r"[-+]?[0-9]\.[0-9]+[eE]\+0[0-9]")  # as numpy.savetxt writes


def unlabelled(cells: Cells, options: Options) -> np.ndarray:
    """Which rows have no label."""
    texts = cells.text_counts.keys()
    marks = set(options.missing or ())
    values = {text for text in texts - marks if not is_mark(text)}
    if values and all(map(is_quantity, values)):
        numbers = missing_numbers(options.missing)
        marks = texts - {text for text in values if read_number(text).usual not in numbers}
    elif options.missing is None and (in_doubt := marks_among_text(texts)):
        mark = min(in_doubt)
        raise cells.error(
            cells.rows_with({mark}),
            f"may be a class or a missing label. Say which: missing=[{quoted(mark)}] leaves such "
            "rows out, and missing=[] keeps them.",
        )
    return cells.rows_with({"", *marks})


def read_labels(cells: Cells, options: Options, notes: list[Note]) -> pd.Series:
    """The labels of rows that all have one."""
    series, counts = cells.series, cells.text_counts
    if series.dtype.kind in "biu":
        return series.rename(cells.name)
    wholes = {text: _whole(text) for text in counts}
    labels: Any
    if None not in wholes.values():
        labels = cells.spread([wholes.get(text, 0) for text in cells.texts])
    elif series.dtype.kind == "f":
        return series.rename(cells.name)
    else:
        classes = Category(cells.name, merged_levels(cells, counts, options, notes), missing=())
        codes = np.nan_to_num([classes.read_one(cell) for cell in cells.distinct]).astype(np.intp)
        labels = pd.Series(classes.levels).array.take(cells.spread(codes))
    return pd.Series(labels, series.index, name=cells.name, copy=False)


def lone_class_notes(labels: pd.Series, cells: Cells) -> list[Note]:
    """Among common classes, a class of one row is often a slip, or a row that is not data."""
    counts = cells.text_counts
    if counts.total() < max(FEW_ROWS, 5 * len(counts)) or 1 not in counts.values():
        return []
    rows = np.flatnonzero(~labels.duplicated(keep=False))
    shown = ", ".join(
        f"{quoted(labels.iloc[row])} ({cells.places.unit} {cells.places.numbers[row]})"
        for row in rows[:3]
    )
    message = f"Classes with only one row: {shown}{', ...' if len(rows) > 3 else '.'}"
    return [Note("reading", message, cells.name, len(rows))] if len(rows) else []


def _whole(text: str) -> int | None:
    if match := WHOLE.fullmatch(text):
        return int(match[1])
    is_whole = WHOLE_WITH_EXPONENT.fullmatch(text) and float(text).is_integer()
    return int(float(text)) if is_whole else None


def require_classes(cells: Cells, n_dropped: int) -> None:
    """Refuse a last column that was taken as the label but holds one value, or no classes."""
    n_rows, n_values = len(cells.series), len(cells.text_counts)
    some = list(cells.text_counts)[:100]
    numeric = all(isfinite(min(read_number(text)[:2])) for text in some)
    if numeric and any(re.search(r"[.,][0-9]*[1-9]", text) for text in some):
        most = min(20, max(n_rows / 2, 3))
    else:
        most = max(20, min(n_rows / 2, 3 * sqrt(n_rows)) if numeric else n_rows / 2)
    is_constant = n_values == 1 and (n_rows >= FEW_ROWS or n_dropped > 0)
    if n_values > most or n_dropped > n_rows or is_constant:
        raise TableError(
            f"{cells.places.source}: the last column, {quoted(cells.name)}, does not look like "
            f"classes: it has {counted(n_values, 'different value')} in {n_rows:,} of "
            f"{n_rows + n_dropped:,} rows. "
            "Name the label column with label=."
        )


def spelled_like(labels: Cells, training_labels: pd.Series, notes: list[Note]) -> pd.Series:
    """A test file's labels, in the training table's type and spellings."""
    classes = training_labels.drop_duplicates().tolist()
    known = Category(labels.name, tuple(map(text_of, classes)), missing=())
    are_text, exact = isinstance(classes[0], str), dict(zip(classes, classes, strict=True))

    def respelled(cell: object) -> object:
        if cell in exact:
            return exact[cell]
        text = text_of(cell)
        if (code := known.read_one(text)) >= 0:
            return classes[int(code)]
        return text if are_text else _whole(text)

    matched = np.array([respelled(cell) for cell in labels.distinct], dtype=object)
    if (strange := labels.spread(pd.isna(matched))).any():
        raise labels.error(strange, "is not like the labels of the training table.")
    result = pd.Series(
        labels.spread(matched), labels.series.index, name=labels.name
    ).infer_objects()
    new = result[~result.isin(classes)]
    if len(new) == len(result):
        raise TableError(
            f"{labels.places.source} has the labels {listed(new.unique().tolist(), 3)}, and the "
            f"training table has {listed(classes, 3)}. Write them alike."
        )
    if len(new):
        message = f"Training had no class {listed(new.unique().tolist(), 3)}"
        notes.append(Note("unseen", f"{message} ({counted(len(new), 'row')}).", count=len(new)))
    return result
