"""The labels: measurements to estimate, or classes, which stay as written unless all are whole."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Category, Quantity
from knnx.tables.infer.kinds import FEW_ROWS, as_quantity, levels_of
from knnx.tables.infer.measurements import read_measurements
from knnx.tables.infer.task import (
    ALWAYS_CLASSES,
    FEW_CLASSES,
    FEW_SCATTERED,
    Task,
    task_by_rows,
    task_by_values,
)
from knnx.tables.notes import TableError, counted, listed, quoted, refusal
from knnx.tables.read.quantities import read_number
from knnx.tables.read.source import Cells, Source, array_of
from knnx.tables.read.text import is_missing_mark, marks_among_text, text_of

# 7, 7.0 or, as numpy.savetxt writes, 7.000e+00. Not 07, nor 7.000, which may be thousands.
WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})(?:[.,]0{1,2}|\.0{4,}|\.[0-9]+[eE]\+0[0-9])?")
PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+(?:e[-+]?[0-9]+)?")
NUMBERS_FOR_A_WORD = 3  # distinct ones, where words such as "On request" fill most rows
COMMON_CLASS = 5  # rows, on average


class Labels(NamedTuple):
    values: Any  # NumPy's array or pandas'
    targets: np.ndarray  # float measurements, or integer codes of classes
    unit: str = ""

    @property
    def task(self) -> Task:
        return "regression" if self.targets.dtype.kind == "f" else "classification"


def read_labels(
    cells: Cells, is_given: bool, source: Source, witnesses: Callable[[], list[Cells]]
) -> Labels:
    """`witnesses` gives the other columns, in case the label's values leave the task in doubt."""
    options = source.options
    is_confirmed = is_given or options.label is not None or options.task is not None
    if not is_confirmed:
        _require_classes(cells, source, _has_too_many_classes(cells))
    task = options.task or _task_of(cells, is_given, source, witnesses)
    if not is_confirmed:
        _require_classes(cells, source, task == "regression")
    if task == "regression":
        column = as_quantity(cells, source, is_label=True)
        if options.task or (column and column.kind == "number"):
            if not options.task:
                fact = f"The label {quoted(cells.name)} holds measurements, so this is regression."
                source.note("task", cells.name, fact, 'For classes, say {task:"classification"}.')
            unit = column.unit if column else ""
            measurements = read_measurements(cells, unit, source)
            return Labels(measurements, measurements, unit)
    if not options.task:
        _require_no_dates(cells, source)
    return _read_classes(cells, is_given, source)


def _task_of(
    cells: Cells, is_given: bool, source: Source, witnesses: Callable[[], list[Cells]]
) -> Task:
    if cells.n_distinct <= ALWAYS_CLASSES or not _holds_numbers(cells):
        return "classification"
    if is_given and _are_digits_as_text(cells) and not _count_dropped(source):
        return "classification"  # as y.astype(str) asks; unless a word in a dropped row made text
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if cells.array.dtype.kind != "f" and (abs(numbers) >= 2**53).any():  # Floats would merge them.
        return "classification"
    if cells.n_distinct <= FEW_CLASSES or (numbers % 1).any():
        return task_by_values(numbers)
    texts = () if cells.stores_numbers else cells.text_counts
    has_units = 2 * sum(bool(read_number(text).unit) for text in texts) > len(texts)
    if has_units:
        return "regression"
    is_declared = (is_given or source.has_types) and isinstance(cells.array, pd.Categorical)
    by_rows = None if is_declared else task_by_rows(cells.numbers, witnesses())
    return by_rows or task_by_values(numbers)


def _are_digits_as_text(cells: Cells) -> bool:
    is_text = pd.api.types.infer_dtype(cells.array, skipna=False) == "string"
    return is_text and all(map(PLAIN_NUMBER.fullmatch, cells.text_counts))


def _count_dropped(source: Source) -> int:
    return sum(note.count for note in source.notes if note.kind == "rows dropped")


def _holds_numbers(cells: Cells) -> bool:
    """True for prices, even where most rows say "On request"; not for names with a few numbers."""
    is_word = np.isnan(cells.numbers)
    if 2 * np.count_nonzero(is_word) <= len(cells):
        return True
    n_words = cells[is_word].n_distinct
    return cells.n_distinct - n_words > max(NUMBERS_FOR_A_WORD * n_words, FEW_SCATTERED)


def _read_classes(cells: Cells, is_given: bool, source: Source) -> Labels:
    if cells.array.dtype.kind == "f" and (faulty := np.isinf(cells.as_floats())).any():
        raise cells.error(faulty, "is no class.", "Mend it, or drop the row.")
    _note_odd_classes(cells, source)
    if is_given:
        return Labels(cells.array, cells.codes)
    texts = cells.texts[:-1]  # one for each distinct cell, less the null
    integers = list(map(_as_integer, texts))
    if None not in integers:
        classes = np.array(integers)
    elif cells.array.dtype.kind in "fiub":
        classes = np.array(cells.distinct[:-1])
    else:
        level_of = levels_of(cells, source, set(), is_label=True)
        classes = array_of(pd.Series(map(level_of.get, texts)))
    return Labels(classes.take(cells.codes), cells.per_row(pd.factorize(classes)[0]))


def unlabelled(cells: Cells, source: Source) -> np.ndarray:
    """Which rows of a label column have no label."""
    missing = source.marks_for(cells.name)
    column = Quantity(cells.name, "number", missing)
    if cells.stores_numbers:
        return np.isnan(column.read(cells, source))
    texts, is_word = cells.text_counts.keys(), np.isnan(cells.numbers)
    if not is_word.all():
        words = cells[is_word].text_counts.keys() - set(missing or ())
        marks = set(filter(is_missing_mark, words))
        is_varied = cells.n_distinct - len(words) > max(FEW_CLASSES, len(words))
        if marks == words or is_varied:  # Marks among numbers are gaps.
            is_marked = cells.rows_with({"", *marks, *(missing or ())})
            return is_marked | np.isin(cells.numbers, column.missing_numbers)
    if missing is None and (in_doubt := marks_among_text(texts)):
        faulty, problem = cells.rows_with(in_doubt), "may be a class or a missing label."
        advice = "Say which: {missing} leaves such rows out, and {missing:[]} keeps them."
        raise cells.error(faulty, problem, advice, missing=sorted(in_doubt))
    return cells.rows_with({"", *(missing or ())})


def unlabelled_given(cells: Cells, source: Source) -> np.ndarray:
    """The same for labels that were passed separately, which stay as given where they can.

    Marks for every column are meant for the table: `missing=[0]` must not remove the class 0.
    """
    marks = set(source.marks_for(cells.name, alone=True) or ())
    general = source.marks_for(cells.name) or ()
    if (general or not cells.stores_numbers) and _has_too_many_classes(cells):
        marks.update(mark for mark in general if not read_number(mark).value >= 0)
        if not cells.stores_numbers and _holds_numbers(cells):
            marks.update(mark for mark in general if np.isinf(read_number(mark).value))
            marks.update(filter(is_missing_mark, cells.text_counts))
    if cells.stores_numbers and not marks:
        return pd.isna(cells.array)
    return cells.rows_with({"", *marks})


def _has_too_many_classes(cells: Cells) -> bool:
    """True for prices or names; not for grades from 3 to 8, nor for classes numbered 0 to 999."""
    if cells.n_distinct <= ALWAYS_CLASSES:
        return False
    if not _holds_numbers(cells):
        return cells.n_distinct > max(FEW_CLASSES, len(cells) / 2)
    return task_by_values(cells.numbers[~np.isnan(cells.numbers)]) == "regression"


def _require_classes(cells: Cells, source: Source, has_too_many: bool) -> None:
    """Refuse a last column that was taken as the label but holds one value, or no classes."""
    n_dropped = _count_dropped(source)
    n_rows, n_values = len(cells), cells.n_distinct
    is_constant = n_values == 1 and (n_rows >= FEW_ROWS or n_dropped > 0)
    if has_too_many or n_dropped > n_rows or is_constant:
        values = counted(n_values, "different value")
        raise refusal(
            f"{cells.places.source}: the last column, {quoted(cells.name)}, does not look like "
            f"classes: it has {values} in {n_rows:,} of {n_rows + n_dropped:,} rows.",
            "Name the label with {label}; a column of measurements then means regression.",
        )


def _require_no_dates(cells: Cells, source: Source) -> None:
    """Hundreds of dates would become as many classes, which is seldom what is meant."""
    if cells.stores_numbers or not _has_too_many_classes(cells):
        return
    column = as_quantity(cells.sample, source.for_a_trial(), is_label=True)
    if column and column.kind == "date":
        raise refusal(
            f"The label {quoted(cells.name)} holds dates. To estimate them, give the number of "
            "days since some start.",
            'For classes, say {task:"classification"}.',
        )


def _note_odd_classes(cells: Cells, source: Source) -> None:
    """Many classes may be measurements. Among common ones, a class of one row is often a slip."""
    n_classes, name = cells.n_distinct, cells.name
    if n_classes > FEW_CLASSES and (_has_too_many_classes(cells) or cells.numbers.min() > 1):
        advice = "For another column, say {label}."
        if _holds_numbers(cells):
            advice = 'For measurements, say {task:"regression"}; for another column, {label}.'
        source.note("task", name, f"The label has {n_classes:,} classes.", advice)
    elif len(cells) >= max(FEW_ROWS, COMMON_CLASS * n_classes) and 1 in cells.counts:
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
