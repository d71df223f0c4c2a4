"""The labels: measurements to estimate, or classes, which stay as written unless all are whole."""

import re
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.infer.columns import Category, Quantity, read_values
from knnx.tables.infer.kinds import FEW_ROWS, MAX_LEVELS, Inference
from knnx.tables.notes import Note, TableError, advised, counted, listed, quoted, refusal
from knnx.tables.read.cells import Cells
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.text import is_mark, marks_among_text, text_of

FEW_CLASSES = 20  # half-star ratings are classes; prices are not
WHOLE = re.compile(r"([-+]?(?:0|[1-9][0-9]{0,18}))(?:[.,]0{1,2}|\.0{4,})?")
WHOLE_WITH_EXPONENT = re.compile(r"[-+]?[0-9]\.[0-9]+[eE]\+0[0-9]")  # as numpy.savetxt writes


def unlabelled(cells: Cells, inference: Inference) -> np.ndarray:
    """Which rows of a label column have no label."""
    missing = inference.options.missing
    column = Quantity(cells.name, "number", missing)
    if cells.stores_numbers:
        return np.isnan(column.read(cells, inference.conventions))
    marks = set(filter(is_mark, texts := cells.text_counts.keys()))
    if (values := texts - marks - set(missing or ())) and all(map(is_quantity, values)):
        is_named = np.isin(cells.numbers, column.missing_numbers)
        return is_named | cells.rows_with({"", *(texts - values)})
    if missing is None and (in_doubt := marks_among_text(texts)):
        faulty, problem = cells.rows_with(in_doubt), "may be a class or a missing label."
        advice = "Say which: {missing} leaves such rows out, and {missing:[]} keeps them."
        raise cells.error(faulty, problem, advice, missing=sorted(in_doubt))
    return cells.rows_with({"", *(missing or ())})


def has_too_many_classes(cells: Cells) -> bool:
    """True for prices or names; not for grades from 3 to 8, nor for classes numbered 0 to 999."""
    n_rows, n_classes = len(cells), cells.n_distinct
    if n_classes <= 3:
        return False
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    if 2 * len(numbers) < n_rows:
        return n_classes > max(FEW_CLASSES, n_rows / 2)
    if (numbers % 1).any():
        return n_classes > min(FEW_CLASSES, n_rows / 2)
    low, high = numbers.min(), numbers.max()
    if low in (0, 1) and high - low < n_classes <= n_rows / 2:
        return False
    always_few = FEW_CLASSES if high - low < MAX_LEVELS else FEW_CLASSES / 3
    return n_classes > max(always_few, min(n_rows / 2, 3 * sqrt(n_rows), MAX_LEVELS))


def require_classes(cells: Cells, n_dropped: int) -> None:
    """Refuse a last column that was taken as the label but holds one value, or no classes."""
    n_rows, n_values = len(cells), cells.n_distinct
    is_constant = n_values == 1 and (n_rows >= FEW_ROWS or n_dropped > 0)
    if has_too_many_classes(cells) or n_dropped > n_rows or is_constant:
        raise refusal(
            f"{cells.places.source}: the last column, {quoted(cells.name)}, does not look like "
            f"classes: it has {counted(n_values, 'different value')} in {n_rows:,} of "
            f"{n_rows + n_dropped:,} rows.",
            "Name the label column with {label}; a column of measurements then means regression.",
        )


def read_measurements(cells: Cells, inference: Inference, task: str | None) -> np.ndarray | None:
    """The labels as numbers to estimate, or None if they are classes."""
    if task == "classification" or not (task or has_too_many_classes(cells)):
        return None
    column = inference.quantity(cells)
    if task and (column is None or column.kind != "number"):
        column = Quantity(cells.name, "number")  # which names the first cell that is none
    if column is None or column.kind != "number":
        return None
    values = read_values([column], [cells], inference.conventions)[:, 0]
    if task:
        return values
    if np.abs(values).max() >= 2**53 and not (values % 1).any():  # IDs, which floats would merge
        return None
    fact = f"The label {quoted(cells.name)} holds measurements, so this is regression."
    parts = advised(fact, 'For classes, say {task:"classification"}.')
    inference.notes.append(Note("task", parts, cells.name))
    return values


def read_classes(cells: Cells, inference: Inference) -> Any:
    """The labels of rows that all have one."""
    if cells.array.dtype.kind in "biu":
        return np.asarray(cells.array)
    if None not in (wholes := [_whole(text) for text in cells.texts[:-1]]):
        return cells.spread(wholes)
    if cells.stores_numbers:
        return cells.numbers
    classes = Category(cells.name, inference.levels(cells, set()), missing=())
    return pd.Series(classes.levels).array.take(classes.read(cells).astype(np.intp))


def class_notes(cells: Cells) -> list[Note]:
    """Many classes may be measurements. Among common ones, a class of one row is often a slip."""
    n_classes, name = cells.n_distinct, cells.name
    if n_classes > FEW_CLASSES and (has_too_many_classes(cells) or cells.numbers.min() > 1):
        advice = 'For measurements, say {task:"regression"}; for another column, {label}.'
        return [Note("task", advised(f"The label has {n_classes:,} classes.", advice), name)]
    if len(cells) < max(FEW_ROWS, 5 * n_classes) or 1 not in cells.counts:
        return []
    lone = cells.places[cells.spread(cells.counts) == 1]
    where = f"{lone.unit} {lone.numbers[0]}"
    texts = [text for text, count in zip(cells.texts, cells.counts, strict=True) if count == 1]
    return [Note("reading", f"Classes with only one row: {listed(texts, 3)} ({where}).", name)]


def _whole(text: str) -> int | None:
    if match := WHOLE.fullmatch(text):
        return int(match[1]) if abs(int(match[1])) < 2**63 else None
    is_whole = WHOLE_WITH_EXPONENT.fullmatch(text) and float(text).is_integer()
    return int(float(text)) if is_whole else None


def spelled_like(cells: Cells, training_labels: pd.Series, notes: list[Note]) -> np.ndarray:
    """A test file's classes, in the training table's type and spellings."""
    classes = training_labels.drop_duplicates().tolist()
    known = Category(cells.name, tuple(map(text_of, classes)), missing=())
    exact = dict(zip(classes, classes, strict=True))

    def respelled(cell: object) -> object:
        if cell in exact:
            return exact[cell]
        if (code := known.read_one(cell)) >= 0:
            return classes[int(code)]
        return text_of(cell) if isinstance(classes[0], str) else _whole(text_of(cell))

    labels = pd.Series(cells.spread(np.array(list(map(respelled, cells.distinct)), object)))
    if labels.hasnans:
        raise cells.error(labels.isna().to_numpy(), "is unlike the training labels.", "Mend it.")
    if len(new := labels[~labels.isin(classes)]):
        shown = listed(new.unique().tolist(), 3)
        if len(new) == len(labels):
            fact = f"{cells.places.source} has the labels {shown}, and the training table has"
            raise TableError(f"{fact} {listed(classes, 3)}. Write them alike.")
        message = f"Training had no class {shown} ({counted(len(new), 'row')})."
        notes.append(Note("unseen", message, count=len(new)))
    return labels.infer_objects().to_numpy()
