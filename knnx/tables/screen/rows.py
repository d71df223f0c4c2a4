"""Rows that are not data: repeats of the header, totals, and rows without a label."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice, product, starmap
from math import isclose
from typing import Any

import numpy as np

from knnx.tables.infer.contents import LIST_TYPES
from knnx.tables.infer.labels import unlabelled, unlabelled_given
from knnx.tables.notes import refusal
from knnx.tables.read.frames import given_column
from knnx.tables.read.source import Cells, Source
from knnx.tables.read.text import letters, text_of

SUMMARIES: dict[str, Callable] = {
    "(grand)?totals?|sum|summe|gesamt|合计|总计|итого": np.sum,
    "average|avg|mean|mittelwert|moyenne|promedio|平均": np.mean,
    "sd|std|stdev|stddev": partial(np.std, ddof=1),
}
LAST_ROWS = 8  # are checked for totals
COLUMNS_CHECKED = 9  # in each of those rows, the first that hold a number other than 0


def data_rows(source: Source, table: list[Cells]) -> list[Cells]:
    for reason, check in {"like the header": _header_rows, "of totals": _totals_rows}.items():
        if (dropped := check(table)).any():
            source.notes += table[0].places[dropped].left_out(reason)
            table = [cells[~dropped] for cells in table]
    return table


def labelled_rows(source: Source, table: list, label: int | None, given: Any) -> tuple[list, Cells]:
    """The rows that have a label, and their labels: from a column, or else as passed separately."""
    if label is None:
        cells = given_column(given, "labels", table[0].places)
        no_label = unlabelled_given(cells, source)
    else:
        table = data_rows(source, table)
        no_label = unlabelled(cells := table[label], source)
    if not no_label.any():
        return table, cells
    if no_label.all():
        raise refusal(f"{source.name} has no labels.", "Name their column with {label}.")
    is_blank = np.all([each[no_label].rows_with({""}) for each in table], axis=0)
    source.notes += cells.places[no_label][~is_blank].left_out("with no label")
    return [each[~no_label] for each in table], cells[~no_label]


def _header_rows(table: list[Cells]) -> np.ndarray:
    """Rows that repeat the columns' names, as where files were joined."""
    named = [cells for cells in table if not str(cells.name).startswith("Unnamed")]
    under_words = [cells for cells in named if str(cells.name)[0].isalpha()]
    has_lists = any(isinstance(cell, LIST_TYPES) for cells in named for cell in cells.array[:1])
    if not under_words or has_lists or any(cells.stores_numbers for cells in under_words):
        return np.zeros(len(table[0]), bool)
    return np.all([cells.rows_with({str(cells.name)}) for cells in named], axis=0)


def _totals_rows(table: list[Cells]) -> np.ndarray:
    """The last row if it holds sums, and rows near it that hold what a word such as Mean says."""
    is_totals, last_rows = np.zeros(len(table[0]), bool), range(len(table[0]))[3:][-LAST_ROWS:]
    filled = (row for row in last_rows[::-1] if any(text_of(it.array[row]) for it in table))
    if last := next(filled, None):
        is_totals[last] = _is_summary(table, last, last, None)
    texts = [cells for cells in table if not cells.stores_numbers]
    for cells, row, words in product(texts, last_rows, SUMMARIES):
        text = text_of(cells.array[row])
        if re.fullmatch(words, letters(text)) and cells.text_counts[text] == 1:
            ends = range(last_rows.start, row + 1)  # Other summaries may lie in between.
            is_totals[row] |= any(_is_summary(table, row, end, SUMMARIES[words]) for end in ends)
    return is_totals


def _is_summary(table: list[Cells], row: int, end: int, summary: Callable | None) -> bool:
    """Whether most of a row's numbers are the `summary`, or else the sum, of the rows before `end`.

    A few small numbers add up by chance, so 7 below 1, 2, 4 needs more than a word beside it.
    """
    n_needed = 2 if summary and len(table) > 2 else 8

    def matches(cells: Cells, total: float) -> bool:
        sizes = np.nan_to_num(abs(cells[: min(end, 1000)].numbers))  # a quick look clears most
        if np.count_nonzero(sizes) < n_needed or (not summary and sizes.max() >= abs(total)):
            return False
        above = cells.numbers[:end]
        with np.errstate(all="ignore"):
            exact = (summary or np.sum)(above[~np.isnan(above)])
        # It may be rounded to two digits or more. That 2.9 rounds to 3 would prove nothing.
        return any(isclose(float(f"{exact:.{n}g}"), total, rel_tol=1e-4) for n in range(2, 7))

    totals = ((cells, cells[row : row + 1].numbers.item()) for cells in table)
    checked = list(islice((each for each in totals if abs(each[1]) > 0), COLUMNS_CHECKED))
    return 2 * sum(starmap(matches, checked)) > len(checked)
