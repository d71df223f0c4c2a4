"""The labels: measurements to estimate, or classes, which stay as written unless all are whole."""

import re
from decimal import Decimal
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Category, Quantity, read_values
from knnx.tables.infer.kinds import FEW_ROWS, MAX_LEVELS, as_quantity, levels_of
from knnx.tables.notes import TableError, counted, listed, quoted, refusal
from knnx.tables.read.source import Cells, Source, array_of
from knnx.tables.read.text import is_missing_mark, marks_among_text, text_of

FEW_CLASSES = 20  # half-star ratings are classes; prices are not
# 7, 7.0 or, as numpy.savetxt writes, 7.000e+00. Not 07, nor 7.000, which may be thousands.
WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})(?:[.,]0{1,2}|\.0{4,}|\.[0-9]+[eE]\+0[0-9])?")


def read_labels(cells: Cells, is_given: bool, source: Source) -> tuple[Any, np.ndarray]:
    """The labels, and the same as `targets`: float measurements, or integer codes of classes."""
    options = source.options
    if not is_given and options.label is None and options.task is None:
        _require_classes(cells, sum(it.count for it in source.notes if it.kind == "rows dropped"))
    is_text = is_given and pd.api.types.infer_dtype(cells.array, skipna=False) == "string"
    task = options.task or ("classification" if is_text else None)
    if (measurements := read_measurements(cells, source, task)) is not None:
        return measurements, measurements
    if cells.array.dtype.kind == "f" and (faulty := np.isinf(cells.as_floats())).any():
        raise cells.error(faulty, "is no class.", "Mend it, or drop the row.")
    _note_odd_classes(cells, source)
    if is_given:
        return cells.array, cells.codes
    classes: Any = [_as_integer(text) for text in cells.texts[:-1]]  # one for each distinct cell
    if None not in classes or cells.array.dtype.kind in "fiub":
        classes = np.array(cells.distinct[:-1] if None in classes else classes)
    else:
        classes = array_of(pd.Series(map(levels_of(cells, source, set()).get, cells.texts[:-1])))
    return classes.take(cells.codes), cells.per_row(pd.factorize(classes)[0])


def unlabelled(cells: Cells, source: Source) -> np.ndarray:
    """Which rows of a label column have no label."""
    missing = source.options.missing
    column = Quantity(cells.name, "number", missing)
    if cells.stores_numbers:
        return np.isnan(column.read(cells, source))
    texts, is_word = cells.text_counts.keys(), np.isnan(cells.numbers)
    words = texts if is_word.all() else cells[is_word].text_counts.keys() - set(missing or ())
    if not is_word.all() and all(map(is_missing_mark, words)):  # Marks among numbers are gaps.
        return is_word | np.isin(cells.numbers, column.missing_numbers)
    if missing is None and (in_doubt := marks_among_text(texts)):
        faulty, problem = cells.rows_with(in_doubt), "may be a class or a missing label."
        advice = "Say which: {missing} leaves such rows out, and {missing:[]} keeps them."
        raise cells.error(faulty, problem, advice, missing=sorted(in_doubt))
    return cells.rows_with({"", *(missing or ())})


def _has_too_many_classes(cells: Cells) -> bool:
    """True for prices or names; not for grades from 3 to 8, nor for classes numbered 0 to 999."""
    n_rows, n_classes = len(cells), cells.n_distinct
    if n_classes <= 3:
        return False
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if 2 * len(numbers) < n_rows:  # mostly text
        return n_classes > max(FEW_CLASSES, n_rows / 2)
    if (numbers % 1).any():
        return n_classes > min(FEW_CLASSES, n_rows / 2)
    low, high = numbers.min(), numbers.max()
    if low in (0, 1) and high - low < n_classes <= n_rows / 2:  # numbered without a gap
        return False
    # A few scattered values, such as 7 prices in 10 rows, are measurements too.
    always_few = FEW_CLASSES if high - low < MAX_LEVELS else FEW_CLASSES / 3
    return n_classes > max(always_few, min(n_rows / 2, 3 * sqrt(n_rows), MAX_LEVELS))


def _require_classes(cells: Cells, n_dropped: int) -> None:
    """Refuse a last column that was taken as the label but holds one value, or no classes."""
    n_rows, n_values = len(cells), cells.n_distinct
    is_constant = n_values == 1 and (n_rows >= FEW_ROWS or n_dropped > 0)
    if _has_too_many_classes(cells) or n_dropped > n_rows or is_constant:
        fact = f"{cells.places.source}: the last column, {quoted(cells.name)}, does not look like"
        values, rows = counted(n_values, "different value"), f"{n_rows:,} of {n_rows + n_dropped:,}"
        advice = "Name the label with {label}; a column of measurements then means regression."
        raise refusal(f"{fact} classes: it has {values} in {rows} rows.", advice)


def read_measurements(cells: Cells, source: Source, task: str | None) -> np.ndarray | None:
    """The labels as numbers to estimate, or None if they are classes."""
    if task == "classification" or not (task or _has_too_many_classes(cells)):
        return None
    column = as_quantity(cells, source)
    if not task:
        are_ids = cells.array.dtype.kind != "f" and (abs(cells.numbers) >= 2**53).any()
        if column is None or column.kind == "date" or are_ids:  # Floats would merge such IDs.
            return None
        fact = f"The label {quoted(cells.name)} holds measurements, so this is regression."
        source.note("task", cells.name, fact, 'For classes, say {task:"classification"}.')
    column = Quantity(cells.name, "number", unit=column.unit if column else "")
    return read_values([column], [cells], source)[:, 0]


def _note_odd_classes(cells: Cells, source: Source) -> None:
    """Many classes may be measurements. Among common ones, a class of one row is often a slip."""
    n_classes, name = cells.n_distinct, cells.name
    if n_classes > FEW_CLASSES and (_has_too_many_classes(cells) or cells.numbers.min() > 1):
        advice = 'For measurements, say {task:"regression"}; for another column, {label}.'
        source.note("task", name, f"The label has {n_classes:,} classes.", advice)
    elif len(cells) >= max(FEW_ROWS, 5 * n_classes) and 1 in cells.counts:
        lone = cells[cells.per_row(cells.counts) == 1]
        fact = f"Classes with only one row: {listed(lone.texts[:-1], 3)} ({lone.places})."
        source.note("reading", name, fact)


def _as_integer(text: str) -> int | None:
    is_whole = WHOLE.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number)
    return int(number) if is_whole and abs(int(number)) < 2**63 else None


def spelled_like(cells: Cells, training_labels: pd.Series, source: Source) -> np.ndarray:
    """A test file's classes, in the training table's type and spellings."""
    classes = training_labels.drop_duplicates().tolist()
    known = Category(cells.name, tuple(map(text_of, classes)), missing=())
    exact = dict(zip(classes, classes, strict=True))

    def respelled(cell: object) -> object:
        if cell in exact:
            return exact[cell]
        if (code := known.read_one(cell)) >= 0:
            return classes[int(code)]
        return text_of(cell) if isinstance(classes[0], str) else _as_integer(text_of(cell))

    labels = pd.Series(cells.per_row(np.array(list(map(respelled, cells.distinct)), object)))
    if labels.hasnans:
        raise cells.error(labels.isna().to_numpy(), "is unlike the training labels.", "Mend it.")
    if n_new := len(new := labels[~labels.isin(classes)]):
        shown = listed(new.unique().tolist(), 3)
        if n_new == len(labels):
            fact = f"{source.name} has the labels {shown}, and the training table has"
            raise TableError(f"{fact} {listed(classes, 3)}. Write them alike.")
        fact = f"Training had no class {shown} ({counted(n_new, 'row')})."
        source.note("unseen", None, fact, count=n_new)
    return labels.infer_objects().to_numpy()
