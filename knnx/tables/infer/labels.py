"""Read the label column: as measurements to estimate, or as classes."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from knnx.tables.infer.classes import CLASSES_SHOWN, read_classes
from knnx.tables.infer.kinds import as_quantity
from knnx.tables.infer.limits import FEW_CLASSES, FEW_ROWS
from knnx.tables.infer.measurements import read_measurements
from knnx.tables.infer.tally import NUMBERS_FOR_A_WORD
from knnx.tables.infer.task import ALWAYS_CLASSES, FEW_SCATTERED, Task, task_by_rows, task_by_values
from knnx.tables.notes import counted, listed, quoted, refusal
from knnx.tables.read.arrays import EXACT_INTEGERS, Array
from knnx.tables.read.cells import Cells
from knnx.tables.read.numbers import read_number
from knnx.tables.read.source import Source

PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+(?:e[-+]?[0-9]+)?")
COMMON_CLASS = 5  # rows, on average


class Labels(NamedTuple):
    values: Array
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
        _require_classes(cells, source, has_too_many_classes(cells))
    task = options.task or _task_of(cells, is_given, source, witnesses)
    if not is_confirmed:
        _require_classes(cells, source, task == "regression")
    if task == "regression" and (measurements := _as_measurements(cells, source)):
        return measurements
    if not options.task:
        _require_no_dates(cells, source)
    if cells.array.dtype.kind == "f" and (faulty := np.isinf(cells.as_floats())).any():
        raise cells.error(faulty, "is no class.", "Mend it, or drop the row.")
    _note_odd_classes(cells, source)
    return Labels(cells.array, cells.codes) if is_given else Labels(*read_classes(cells, source))


def _as_measurements(cells: Cells, source: Source) -> Labels | None:
    """None for what only looks like numbers, such as 02139, unless regression was asked for."""
    column = as_quantity(cells, source, is_label=True)
    if not source.options.task:
        if column is None or column.kind != "number":
            return None
        fact = f"The label {quoted(cells.name)} holds measurements, so this is regression."
        source.note("task", cells.name, fact, 'For classes, say {task:"classification"}.')
    unit = column.unit if column else ""
    measurements = read_measurements(cells, unit, source)
    return Labels(measurements, measurements, unit)


def _task_of(
    cells: Cells, is_given: bool, source: Source, witnesses: Callable[[], list[Cells]]
) -> Task:
    if cells.n_distinct <= ALWAYS_CLASSES or not holds_numbers(cells):
        return "classification"
    if is_given and _are_digits_as_text(cells) and not _count_dropped(source):
        return "classification"  # as y.astype(str) asks; unless a word in a dropped row made text
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if cells.array.dtype.kind != "f" and (abs(numbers) >= EXACT_INTEGERS).any():
        return "classification"  # IDs, which floats would merge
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


def holds_numbers(cells: Cells) -> bool:
    """True for prices, even where most rows say "On request"; not for names with a few numbers."""
    is_word = np.isnan(cells.numbers)
    if 2 * np.count_nonzero(is_word) <= len(cells):
        return True
    n_words = cells[is_word].n_distinct
    return cells.n_distinct - n_words > max(NUMBERS_FOR_A_WORD * n_words, FEW_SCATTERED)


def has_too_many_classes(cells: Cells) -> bool:
    """True for prices or names; not for grades from 3 to 8, nor for classes numbered 0 to 999."""
    if cells.n_distinct <= ALWAYS_CLASSES:
        return False
    if not holds_numbers(cells):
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
    if cells.stores_numbers or not has_too_many_classes(cells):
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
    if n_classes > FEW_CLASSES and (has_too_many_classes(cells) or cells.numbers.min() > 1):
        advice = "For another column, say {label}."
        if holds_numbers(cells):
            advice = 'For measurements, say {task:"regression"}; for another column, {label}.'
        source.note("task", name, f"The label has {n_classes:,} classes.", advice)
    elif len(cells) >= max(FEW_ROWS, COMMON_CLASS * n_classes) and 1 in cells.counts:
        lone = cells[cells.per_row(cells.counts) == 1]
        fact = (
            f"Classes with only one row: {listed(lone.texts[:-1], CLASSES_SHOWN)} ({lone.places})."
        )
        source.note("reading", name, fact)
