"""A label of classes. They stay as written, unless all are whole numbers."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from knnx.tables.infer.category import Category
from knnx.tables.infer.spellings import levels_of
from knnx.tables.notes import TableError, counted, listed
from knnx.tables.read.arrays import Array, array_of
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

# 7, 7.0 or, as numpy.savetxt writes, 7.000e+00. Not 07, nor 7.000, which may be thousands.
WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})(?:[.,]0{1,2}|\.0{4,}|\.[0-9]+[eE]\+0[0-9])?")
CLASSES_SHOWN = 3


def read_classes(cells: Cells, source: Source) -> tuple[Array, np.ndarray]:
    """Each row's class, and a code for it."""
    texts = cells.texts[:-1]  # one for each distinct cell, less the null
    integers = list(map(_as_integer, texts))
    classes: Array
    if None not in integers:
        classes = np.array(integers)
    elif cells.array.dtype.kind in "fiub":
        classes = np.array(cells.distinct[:-1])
    else:
        level_of = levels_of(cells, source, set(), is_label=True)
        classes = array_of(pd.Series([level_of.get(text) for text in texts]))
    return classes.take(cells.codes), cells.per_row(pd.factorize(np.asarray(classes))[0])


def _as_integer(text: str) -> int | None:
    if not WHOLE.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    fits = number == int(number) and abs(number) <= np.iinfo(np.int64).max
    return int(number) if fits else None


def spelled_like(cells: Cells, training_labels: pd.Series, source: Source) -> np.ndarray:
    """A test file's classes, in the training table's type and spellings."""
    classes = training_labels.drop_duplicates().tolist()
    known = Category(cells.name, tuple(map(text_of, classes)), missing=())
    exact = {each: each for each in classes}  # so that 1.0 finds 1

    def respelled(cell: object) -> object:
        if cell in exact:
            return exact[cell]
        if (code := known.read_one(cell)) >= 0:
            return classes[int(code)]
        return text_of(cell) if isinstance(classes[0], str) else _as_integer(text_of(cell))

    per_distinct = np.array(list(map(respelled, cells.distinct)), object)
    labels = pd.Series(cells.per_row(per_distinct))
    if labels.hasnans:
        raise cells.error(labels.isna().to_numpy(), "is unlike the training labels.", "Mend it.")
    _report_unseen(labels, classes, source)
    return labels.infer_objects().to_numpy()


def _report_unseen(labels: pd.Series, classes: list[object], source: Source) -> None:
    unseen = labels[~labels.isin(classes)]
    if unseen.empty:
        return
    shown = listed(unseen.unique().tolist(), CLASSES_SHOWN)
    if len(unseen) == len(labels):
        raise TableError(
            f"{source.name} has the labels {shown}, and the training table has "
            f"{listed(classes, CLASSES_SHOWN)}. Write them alike."
        )
    fact = f"Training had no class {shown} ({counted(len(unseen), 'row')})."
    source.note("unseen", None, fact, count=len(unseen))
