"""Which rows have no label. NA is a gap among numbers, but among text it may be North America."""

from math import isinf

import numpy as np
import pandas as pd

from knnx.tables.infer.labels import has_too_many_classes, holds_numbers
from knnx.tables.infer.limits import FEW_CLASSES
from knnx.tables.infer.quantity import Quantity
from knnx.tables.read.cells import Cells
from knnx.tables.read.numbers import read_number
from knnx.tables.read.source import Source
from knnx.tables.read.text import is_missing_mark, marks_among_text


def unlabelled(cells: Cells, source: Source) -> np.ndarray:
    """For a column of the table."""
    missing = source.marks_for(cells.name)
    as_numbers = Quantity(cells.name, "number", missing)
    if cells.stores_numbers:
        return np.isnan(as_numbers.read(cells, source))
    marks = {"", *(missing or ())}
    is_word = np.isnan(cells.numbers)
    if not is_word.all():
        words = cells[is_word].text_counts.keys() - marks
        usual_marks = set(filter(is_missing_mark, words))
        has_many_numbers = cells.n_distinct - len(words) > max(FEW_CLASSES, len(words))
        if usual_marks == words or has_many_numbers:
            is_marked_number = np.isin(cells.numbers, as_numbers.missing_numbers)
            return cells.rows_with(marks | usual_marks) | is_marked_number
    if missing is None and (in_doubt := marks_among_text(cells.text_counts.keys())):
        problem = "may be a class or a missing label."
        advice = "Say which: {missing} leaves such rows out, and {missing:[]} keeps them."
        raise cells.error(cells.rows_with(in_doubt), problem, advice, missing=sorted(in_doubt))
    return cells.rows_with(marks)


def unlabelled_given(cells: Cells, source: Source) -> np.ndarray:
    """For labels that were passed separately, whose classes stay as given.

    Marks for every column are meant for the table: `missing=[0]` must not remove the labels of 0.
    Only words and negative numbers carry over, and only to measurements.
    """
    marks = set(source.marks_for(cells.name, alone=True) or ())
    general = source.marks_for(cells.name) or ()
    may_have_marks = bool(general) or not cells.stores_numbers
    if may_have_marks and has_too_many_classes(cells) and holds_numbers(cells):
        marks.update(filter(_is_word_or_negative, general))
        if not cells.stores_numbers:
            marks.update(filter(is_missing_mark, cells.text_counts))
    if cells.stores_numbers and not marks:
        return np.asarray(pd.isna(cells.array))
    return cells.rows_with({"", *marks})


def _is_word_or_negative(mark: str) -> bool:
    number = read_number(mark).value
    return isinf(number) or number < 0
