"""The ways in to a table to learn from: as a DataFrame and a Series, or as a `Table`."""

import numpy as np
import pandas as pd

from knnx.tables.notes import Note, refusal
from knnx.tables.options import Options
from knnx.tables.read.arrays import EXACT_INTEGERS
from knnx.tables.remembered import REMEMBERED, new_levels, to_remember, with_remembered
from knnx.tables.screen.roles import NO_LABELS
from knnx.tables.table import Rows, Table
from knnx.tables.training import read_training_table


def load_table(source: object, **options: object) -> tuple[pd.DataFrame, pd.Series]:
    """Read a path, `"-"`, an open file or a DataFrame as features `X` and labels `y`.

    `X` holds float64 numbers, dates and categories, with nulls for gaps. `X.attrs["notes"]` says
    what was read and what was left out. A table that can be read in two ways raises a
    `ValueError` that names the option that settles it. docs/tables.md describes the options:

    Roles of columns : label, task, features, include, drop, groups, time, id, sample_weight
    Cells : categorical, text, missing, spellings, decimal, dayfirst
    Files : sep, quote, header, skip, encoding, sheet
    """
    settings = Options.of(options)
    table = read_training_table(source, None, settings)
    y = table.labels.copy()
    if table.task == "regression" and ((y % 1 == 0) & (y.abs() < EXACT_INTEGERS)).all():
        y = y.astype(np.int64)
    if levels := new_levels(table, settings, y.index):
        y.index = pd.DataFrame(levels, y.index).set_index(list(levels), append=True).index
    X = table.schema.frame(table.values, y.index, table.contents)
    X.attrs["notes"] = "\n".join(note.message for note in table.notes + table.gap_notes())
    X.attrs[REMEMBERED] = to_remember(table, settings)
    return X, y


def read_table(source: object, labels: object = None, **options: object) -> Table:
    """As `load_table`, without the rows that have no feature or a weight of 0.

    With `labels`, every column of `source` may be a feature, and classes stay as given.
    `with_text` keeps the columns of texts and embeddings, for a caller that can use them.
    """
    settings = Options.of(with_remembered(source, labels, options))
    if settings.text and not settings.with_text:
        advice = 'Use tune or {metric:"learned"}, or leave out {text}.'
        raise refusal("A plain distance cannot compare texts.", advice)
    return read_training_table(source, labels, settings).usable()


def read_features(source: object, **options: object) -> tuple[Rows, list[Note]]:
    """As `read_table`, for a table that needs no label. One that `label` names is left out."""
    table = read_table(source, NO_LABELS, **options | {"task": None})
    return table, table.notes
