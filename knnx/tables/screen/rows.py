"""Set aside rows that are not data: repeats of the header, totals, and those without a label."""

import numpy as np

from knnx.tables.infer.contents import LIST_TYPES
from knnx.tables.notes import quoted, refusal
from knnx.tables.read.cells import Cells
from knnx.tables.read.given import given_column
from knnx.tables.read.source import Source
from knnx.tables.screen.totals import totals_rows
from knnx.tables.screen.unlabelled import unlabelled, unlabelled_given


def data_rows(source: Source, table: list[Cells]) -> list[Cells]:
    for reason, find in {"like the header": _header_rows, "of totals": totals_rows}.items():
        dropped = find(table)
        if dropped.any():
            source.notes += table[0].places[dropped].left_out(reason)
            table = [cells[~dropped] for cells in table]
    return table


def labelled_rows(
    source: Source, table: list[Cells], label: int | None, given: object
) -> tuple[list[Cells], Cells]:
    """The rows that have a label, and their labels: from a column, or else as passed separately."""
    if label is None:
        labels = given_column(given, "labels", table[0].places)
        no_label = unlabelled_given(labels, source)
    else:
        table = data_rows(source, table)
        labels = table[label]
        no_label = unlabelled(labels, source)
    if not no_label.any():
        return table, labels
    if no_label.all():
        fact = f"{source.name} has no labels: every cell of {quoted(labels.name)} is a gap."
        raise refusal(fact, "Fill it in, or name another column with {label}.")
    is_blank = np.all([cells[no_label].rows_with({""}) for cells in table], axis=0)
    source.notes += labels.places[no_label][~is_blank].left_out("with no label")
    return [cells[~no_label] for cells in table], labels[~no_label]


def _header_rows(table: list[Cells]) -> np.ndarray:
    """Rows that repeat the columns' names, as where files were joined."""
    named = [cells for cells in table if not str(cells.name).startswith("Unnamed")]
    under_words = [cells for cells in named if str(cells.name)[0].isalpha()]
    has_lists = any(isinstance(cell, LIST_TYPES) for cells in named for cell in cells.array[:1])
    if not under_words or has_lists or any(cells.stores_numbers for cells in under_words):
        return np.zeros(len(table[0]), bool)
    return np.all([cells.rows_with({str(cells.name)}) for cells in named], axis=0)
