"""Rows of totals or means at the foot of a table. A word alone proves none: the numbers must."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from math import isclose

import numpy as np

from knnx.tables.read.cells import Cells
from knnx.tables.read.text import letters, text_of

Summary = Callable[[np.ndarray], float | np.floating]

SUMMARIES: dict[str, Summary] = {
    "(grand)?totals?|sum|summe|gesamt|合计|总计|итого": np.sum,
    "average|avg|mean|mittelwert|moyenne|promedio|平均": np.mean,
    "sd|std|stdev|stddev": partial(np.std, ddof=1),
}
FIRST_ROWS = 3  # are never totals
LAST_ROWS = 8  # are checked for totals
COLUMNS_CHECKED = 9  # in each of those rows, the first that hold a number other than 0
ROWS_GLANCED_AT = 1000
# A few small numbers add up by chance, so 7 below 1, 2, 4 needs more than a word beside it.
MIN_TERMS, MIN_TERMS_BESIDE_A_WORD = 8, 2
ROUNDINGS = range(2, 7)  # significant digits. That 2.9 rounds to 3 would prove nothing.
TOLERANCE = 1e-4


def totals_rows(table: list[Cells]) -> np.ndarray:
    """The last row if it holds sums, and rows near it that hold what a word such as Mean says."""
    n_rows = len(table[0])
    is_totals = np.zeros(n_rows, bool)
    last_rows = range(max(FIRST_ROWS, n_rows - LAST_ROWS), n_rows)
    for row in reversed(last_rows):
        if any(text_of(cells.array[row]) for cells in table):
            is_totals[row] = _is_summary(table, row, row, None)
            break
    texts = [cells for cells in table if not cells.stores_numbers]
    for cells, row in product(texts, last_rows):
        if summary := _summary_named(cells, row):
            ends = range(last_rows.start, row + 1)  # Other summaries may lie in between.
            is_totals[row] |= any(_is_summary(table, row, end, summary) for end in ends)
    return is_totals


def _summary_named(cells: Cells, row: int) -> Summary | None:
    """A word that recurs in its column, as Average may, is a value like any other."""
    text = text_of(cells.array[row])
    for words, summary in SUMMARIES.items():
        if re.fullmatch(words, letters(text)) and cells.text_counts[text] == 1:
            return summary
    return None


def _is_summary(table: list[Cells], row: int, end: int, summary: Summary | None) -> bool:
    """Whether most of a row's numbers are the `summary`, or else the sum, of rows before `end`."""
    min_terms = MIN_TERMS_BESIDE_A_WORD if summary and len(table) > 2 else MIN_TERMS
    numbers = ((cells, cells[row : row + 1].numbers.item()) for cells in table)
    nonzero = ((cells, number) for cells, number in numbers if abs(number) > 0)
    verdicts = [
        _summarises(number, cells, end, summary, min_terms)
        for cells, number in islice(nonzero, COLUMNS_CHECKED)
    ]
    return 2 * sum(verdicts) > len(verdicts)


def _summarises(
    number: float, cells: Cells, end: int, summary: Summary | None, min_terms: int
) -> bool:
    sizes = np.nan_to_num(abs(cells[: min(end, ROWS_GLANCED_AT)].numbers))
    if np.count_nonzero(sizes) < min_terms:
        return False
    if summary is None and sizes.max() >= abs(number):  # This glance clears most rows.
        return False
    above = cells.numbers[:end]
    with np.errstate(all="ignore"):
        exact = (summary or np.sum)(above[~np.isnan(above)])
    rounded = (float(f"{exact:.{digits}g}") for digits in ROUNDINGS)
    return any(isclose(each, number, rel_tol=TOLERANCE) for each in rounded)
