"""Rows that are not data: repeats of the header, totals, and rows without a label."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.infer.kinds import Inference
from knnx.tables.infer.labels import unlabelled
from knnx.tables.notes import Note, refusal
from knnx.tables.read.cells import Cells, Chunk
from knnx.tables.read.frames import append_column
from knnx.tables.read.text import letters, text_of

SUMMARIES: dict[str, Callable] = {
    "(grand)?totals?|sum|summe|gesamt|合计|总计|итого": np.sum,
    "average|avg|mean|mittelwert|moyenne|promedio|平均": np.mean,
    "sd|std|stdev|stddev": partial(np.std, ddof=1),
}
LAST_ROWS = 8  # are checked for totals
COLUMNS_ADDED = 9


def data_rows(chunk: Chunk, notes: list[Note]) -> Chunk:
    for reason, check in {"like the header": _header_rows, "of totals": _totals_rows}.items():
        dropped = check(chunk)
        notes += chunk.places[dropped].left_out(reason)
        chunk = chunk.without(dropped)
    return chunk


def labelled_rows(
    chunk: Chunk, label: int | None, given: Any, inference: Inference
) -> tuple[Chunk, Cells]:
    """The rows that have a label, and their labels: from a column, or else as given apart."""
    if label is None:
        cells = chunk.columns[label := append_column(chunk, given, "labels")]
        no_label = pd.isna(cells.array) if cells.stores_numbers else cells.rows_with({""})
    else:
        chunk = data_rows(chunk, inference.notes)
        no_label = unlabelled(chunk.columns[label], inference)
    if no_label.any():
        if no_label.all():
            raise refusal(
                f"{chunk.places.source} has no labels.", "Name their column with {label}."
            )
        is_blank = np.all([cells[no_label].rows_with({""}) for cells in chunk.columns], axis=0)
        inference.notes += chunk.places[no_label][~is_blank].left_out("with no label")
        chunk = chunk.without(no_label)
    return chunk, chunk.columns[label]


def _header_rows(chunk: Chunk) -> np.ndarray:
    """Rows that repeat the columns' names, as where files were joined."""
    named = [cells for cells in chunk.columns if not str(cells.name).startswith("Unnamed")]
    under_words = [cells for cells in named if str(cells.name)[0].isalpha()]
    if not under_words or any(cells.stores_numbers for cells in under_words):
        return np.zeros(len(chunk), bool)
    return np.all([cells.rows_with({str(cells.name)}) for cells in named], axis=0)


def _totals_rows(chunk: Chunk) -> np.ndarray:
    """The last row if it holds sums, and rows near it that hold what a word such as Mean says."""
    is_totals, last_rows = np.zeros(len(chunk), bool), range(len(chunk))[3:][-LAST_ROWS:]
    filled = (row for row in last_rows[::-1] if any(text_of(it.array[row]) for it in chunk.columns))
    if last := next(filled, None):
        is_totals[last] = _sums_up(chunk, last, last, None)
    texts = [cells for cells in chunk.columns if not cells.stores_numbers]
    for cells, row, words in product(texts, last_rows, SUMMARIES):
        text = text_of(cells.array[row])
        if re.fullmatch(words, letters(text)) and cells.text_counts[text] == 1:
            ends = range(last_rows.start, row + 1)  # Other summaries may lie in between.
            is_totals[row] |= any(_sums_up(chunk, row, end, SUMMARIES[words]) for end in ends)
    return is_totals


def _sums_up(chunk: Chunk, row: int, end: int, summary: Callable | None) -> bool:
    """Whether most of a row's numbers sum up the rows before `end`, as far as they are written.

    A few small numbers add up by chance, so 7 below 1, 2, 4 needs more than a word beside it.
    """
    has_more = summary and len(chunk.columns) > 2
    totals = ((cells, cells[row : row + 1].numbers.item()) for cells in chunk.columns)
    matches = []
    for cells, total in islice((each for each in totals if abs(each[1]) > 0), COLUMNS_ADDED):
        sizes = np.nan_to_num(abs(cells[: min(end, 1000)].numbers))
        enough = np.count_nonzero(sizes) >= (2 if has_more else 8)
        matches.append(bool(enough and (summary or sizes.max() < abs(total))))
        if matches[-1]:
            above = cells.numbers[:end]
            with np.errstate(all="ignore"):
                exact = float((summary or np.sum)(above[~np.isnan(above)]))
            matches[-1] = any(isclose(round(exact, at), total, rel_tol=1e-4) for at in range(16))
    return 2 * sum(matches) > len(matches)
